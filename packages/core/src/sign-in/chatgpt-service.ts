// OpenAI's side of "Sign in with ChatGPT": https://developers.openai.com/siwc/token-sharing-open-source
import * as oauth from "oauth4webapi";
import { THINKING_LEVELS } from "../ai/types.ts";
import { codeOf, messageOf, PiError } from "../base/errors.ts";
import { printableLine } from "../base/printable.ts";
import { recordOf } from "../base/record.ts";
import { apiOf, CHATGPT_API, type PlanModel, type Tokens } from "./chatgpt-file.ts";
import { ask, bodyOf, errorCode, signInError } from "./service.ts";

const ISSUER = "https://auth.openai.com";
const RENEW_EARLY_MS = 5 * 60_000;
const LIST_TIMEOUT_MS = 10_000;

/** A token request that OpenAI answered with an error. */
export class Refusal extends PiError {
  readonly reason: string | undefined;

  constructor(status: number, reason: string | undefined) {
    super("SIGN_IN_FAILED", `OpenAI answered ${status}${reason ? ` ${reason}` : ""}`, "Try again later.");
    this.reason = reason;
  }
}

export function tokensOf(reply: oauth.TokenEndpointResponse, earlierRefresh = ""): Tokens {
  const { access_token: access, refresh_token: refresh = earlierRefresh, expires_in: seconds = 3600 } = reply;
  const expires = Date.now() + seconds * 1000;
  const earliest = Number(reply.earliest_refresh_at) * 1000 || 0;
  return { access, refresh, expires, renewAt: Math.min(expires, Math.max(expires - RENEW_EARLY_MS, earliest)) };
}

/** The library's sentences name a field, and never its value. Its errors' other parts hold the reply. */
function withoutReply(error: unknown): never {
  if (error instanceof PiError) throw error;
  const detail = codeOf(error)?.startsWith("OAUTH_") ? `: ${printableLine(messageOf(error), 200)}` : "";
  throw signInError(`OpenAI's answer is not valid${detail}`, "Check this machine's clock, and try again.");
}

/** OpenAI gives an error in OAuth's shape or in its API's, and the library reads only the first. */
async function accepted(response: Response): Promise<Response> {
  if (response.ok) return response;
  throw new Refusal(response.status, errorCode((await bodyOf(response)).error));
}

/** Only `slug`, `display_name` and `visibility` are documented. */
function modelOf(entry: Record<string, unknown>): PlanModel[] {
  const { slug: id, display_name: name, visibility, context_window: window } = entry;
  if (visibility !== "list" || typeof id !== "string") return [];
  const { input_modalities: inputs, supported_reasoning_levels: levels } = entry;
  const efforts = Array.isArray(levels) ? levels.map((level) => recordOf(level).effort) : [];
  const words = THINKING_LEVELS.map((level) => [level, level === "off" ? "none" : level]);
  const thinkingLevelMap = Object.fromEntries(
    words.map(([level, word]) => [level, efforts.includes(word) ? word : null]),
  );
  return [
    {
      id,
      ...(typeof name === "string" && { name: printableLine(name) }),
      ...(typeof window === "number" && window > 0 && { contextWindow: window }),
      ...(Array.isArray(inputs) && { input: inputs.includes("image") ? ["text", "image"] : ["text"] }),
      ...(efforts.length > 0 && { reasoning: true, thinkingLevelMap }),
    },
  ];
}

export type OpenAI = Awaited<ReturnType<typeof connect>>;

/** Reads the addresses that OpenAI publishes, and gives the requests to them. */
export async function connect(
  standIn: string | undefined,
  { proxy, signal }: { proxy?: string; signal?: AbortSignal },
) {
  const issuer = new URL(standIn ?? ISSUER);
  const options = {
    additionalParameters: { resource: CHATGPT_API },
    [oauth.allowInsecureRequests]: standIn !== undefined,
    [oauth.customFetch]: (url: string, { method, headers, body }: oauth.CustomFetchOptions<string, unknown>) =>
      ask(url, { method, headers, body: body ? String(body) : undefined, proxy, signal }),
  };
  const server = await oauth
    .discoveryRequest(issuer, options)
    .then(accepted)
    .then((response) => oauth.processDiscoveryResponse(issuer, response))
    .catch(withoutReply);
  const page = URL.parse(server.authorization_endpoint ?? "");
  if (page?.protocol !== issuer.protocol) throw signInError("OpenAI names no page to sign in at");

  async function exchange(
    client_id: string,
    answer: URLSearchParams,
    { url, state, nonce, verifier }: Record<"url" | "state" | "nonce" | "verifier", string>,
  ) {
    const client = { client_id };
    const params = oauth.validateAuthResponse(server, client, answer, state);
    const response = await accepted(
      await oauth.authorizationCodeGrantRequest(server, client, oauth.None(), params, url, verifier, options),
    );
    const reply = await oauth.processAuthorizationCodeResponse(server, client, response, { expectedNonce: nonce });
    await oauth.validateApplicationLevelSignature(server, response, options);
    return { reply, claims: oauth.getValidatedIdTokenClaims(reply) };
  }

  async function refresh(client_id: string, token: string): Promise<Tokens> {
    const client = { client_id };
    const response = await accepted(await oauth.refreshTokenGrantRequest(server, client, oauth.None(), token, options));
    // pi has no use for the new ID token, and to refuse it, as for a wrong clock, would lose the only refresh token.
    const rest = Response.json({ ...(await bodyOf(response)), id_token: undefined });
    return tokensOf(await oauth.processRefreshTokenResponse(server, client, rest), token);
  }

  async function revoke(client_id: string, token: string): Promise<void> {
    const hinted = { ...options, additionalParameters: { token_type_hint: "refresh_token" } };
    await accepted(await oauth.revocationRequest(server, { client_id }, oauth.None(), token, hinted));
  }

  /** The account's models, in OpenAI's order. `undefined` where it does not tell. */
  async function listModels({ access }: Tokens): Promise<PlanModel[] | undefined> {
    const request = { headers: { authorization: `Bearer ${access}` }, proxy, signal, idleTimeoutMs: LIST_TIMEOUT_MS };
    const response = await ask(`${apiOf({ standIn })}/models`, request).catch(() => undefined);
    const models = response?.ok && (await bodyOf(response)).models;
    return Array.isArray(models) ? models.map(recordOf).flatMap(modelOf) : undefined;
  }

  return {
    page: page.href,
    exchange: (...args: Parameters<typeof exchange>) => exchange(...args).catch(withoutReply),
    refresh: (...args: Parameters<typeof refresh>) => refresh(...args).catch(withoutReply),
    revoke,
    listModels,
  };
}
