// Turns Google's default credentials into an access token.
import { readFileSync } from "node:fs";
import { type AuthClient, GoogleAuth, type JWTInput } from "google-auth-library";
import { codeOf, messageOf } from "../../base/errors.ts";
import { tryParseJson } from "../../base/json-text.ts";
import { isRecord } from "../../base/record.ts";
import { decodeText } from "../../base/text.ts";
import type { Assembler } from "../assembler.ts";
import { ModelFailure } from "../failure.ts";
import { send } from "../transport.ts";
import type { StreamOptions } from "../types.ts";

const SCOPES = ["https://www.googleapis.com/auth/cloud-platform"];
const TOKEN_URL = "https://oauth2.googleapis.com/token";
const SIGN_IN =
  "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS to a valid key file.";

export type Credentials = JWTInput & { token_uri?: string };

export function readCredentials(path: string): Credentials {
  if (path.startsWith("{"))
    throw new ModelFailure("key", "GOOGLE_APPLICATION_CREDENTIALS must be a file's path, not its content");
  let text: string;
  try {
    text = decodeText(readFileSync(path));
  } catch (error) {
    throw new ModelFailure("key", `Cannot read Google's credentials in ${path} (${codeOf(error)}). ${SIGN_IN}`);
  }
  // A parser's message would quote the file.
  const credentials = tryParseJson(text);
  if (isRecord(credentials) && credentials.type) return credentials;
  throw new ModelFailure("key", `${path} is not a file of Google credentials. ${SIGN_IN}`);
}

const secretsIn = (value: unknown): string[] =>
  Object.entries(isRecord(value) ? value : {}).flatMap(([name, field]) =>
    typeof field === "string" && /(secret|token|private_key)$/.test(name) ? [field] : secretsIn(field),
  );

/** Puts the library's requests on our transport, for its timeout and proxy. */
class FileAuth extends GoogleAuth {
  readonly #options: StreamOptions;

  constructor({ proxy, timeoutMs }: StreamOptions) {
    super({ scopes: SCOPES });
    this.#options = { proxy, timeoutMs };
  }

  /** The library also calls this for the account behind an impersonated one. */
  override fromJSON(credentials: Credentials): ReturnType<GoogleAuth["fromJSON"]> {
    const fetchImplementation: typeof fetch = (url, { method = "GET", headers, body, signal } = {}) => {
      // Google's other libraries follow the file's address, which a private network needs. This one does not.
      const address = String(url) === TOKEN_URL ? (credentials.token_uri ?? TOKEN_URL) : String(url);
      const request = { method, body: body?.toString(), signal };
      return send(new URL(address), Object.fromEntries(new Headers(headers)), request, this.#options);
    };
    const client = super.fromJSON(credentials, { transporterOptions: { fetchImplementation } });
    // A federated identity's exchange has a transport of its own, which no option reaches.
    const { stsCredential } = client as unknown as { stsCredential?: Pick<AuthClient, "transporter"> };
    if (stsCredential) stsCredential.transporter.defaults.fetchImplementation = fetchImplementation;
    return client;
  }
}

/** The last client, which keeps its token until that nears its end. A new sign-in changes the file, and so the key. */
let kept: { key: string; client: AuthClient } | undefined;

export function forgetToken(): void {
  kept = undefined;
}

async function clientFor(credentials: Credentials | undefined, options: StreamOptions): Promise<AuthClient> {
  const key = JSON.stringify([credentials, options.proxy, options.timeoutMs]);
  if (kept?.key === key) return kept.client;
  // Only the second asks the machine's metadata server. Given a project, it does not run gcloud to find one.
  const client = credentials
    ? new FileAuth(options).fromJSON(credentials)
    : await new GoogleAuth({ scopes: SCOPES, projectId: "unused" }).getClient();
  kept = { key, client };
  return client;
}

function failureOf(error: unknown): ModelFailure {
  const { cause, status = 0, response } = error as { cause?: unknown; status?: number; response?: { data?: unknown } };
  if (cause instanceof ModelFailure) return cause;
  const details = isRecord(response?.data) ? response.data : {};
  const words = [details.error, details.error_description].filter((word) => typeof word === "string");
  const reason = (words.join(": ") || messageOf(error)).replace(/\.$/, "");
  if (status === 429 || status >= 500) return new ModelFailure("overload", `Google gave no token: ${status} ${reason}`);
  const state = reason.includes("invalid_grant") ? "have expired or were revoked" : "cannot be used";
  return new ModelFailure("key", `Your Google credentials ${state} (${reason}). ${SIGN_IN}`);
}

/** With no `credentials`, the token is that of the Google Cloud machine that pi runs on. */
export async function accessToken(
  credentials: Credentials | undefined,
  options: StreamOptions,
  reply: Assembler,
): Promise<string> {
  reply.secrets.push(...secretsIn(credentials));
  try {
    const { token } = await (await clientFor(credentials, options)).getAccessToken();
    if (!token) throw new Error("the answer held no token");
    reply.secrets.push(token);
    return token;
  } catch (error) {
    throw failureOf(error);
  }
}
