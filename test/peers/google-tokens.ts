// A stand-in for Google's token service, and the credential files that lead to it.
import { generateKeyPairSync, verify } from "node:crypto";
import { text } from "node:stream/consumers";
import { originOf } from "./front.ts";

const SCOPE = "https://www.googleapis.com/auth/cloud-platform";
const REFRESH_TOKEN = "1//dummy-refresh-token";
const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

function isValidAssertion(jwt: string): boolean {
  const [head, claims = "", signature = ""] = jwt.split(".");
  const { scope, aud, exp } = JSON.parse(Buffer.from(claims, "base64url").toString());
  const isSigned = verify("sha256", Buffer.from(`${head}.${claims}`), publicKey, Buffer.from(signature, "base64url"));
  return isSigned && scope === SCOPE && aud === "https://oauth2.googleapis.com/token" && exp * 1000 > Date.now();
}

function isGranted(form: URLSearchParams): boolean {
  const type = form.get("grant_type");
  if (type === "refresh_token") return form.get("refresh_token") === REFRESH_TOKEN && form.has("client_secret");
  if (type === "urn:ietf:params:oauth:grant-type:token-exchange") return form.get("subject_token") === "dummy-subject";
  return type === "urn:ietf:params:oauth:grant-type:jwt-bearer" && isValidAssertion(form.get("assertion") ?? "");
}

/** Its tokens are `ya29.token-1`, `ya29.token-2` and so on. */
export async function startGoogleTokens({ lifeSeconds = 3600 } = {}) {
  const issued: string[] = [];
  const issue = () => issued[issued.push(`ya29.token-${issued.length + 1}`) - 1];
  const url = await originOf(async (request, response) => {
    const form = new URLSearchParams(await text(request));
    const answer = (status: number, body: object) =>
      response
        .writeHead(status, { "content-type": "application/json", "metadata-flavor": "Google" })
        .end(JSON.stringify(body));
    if (request.url?.endsWith(":generateAccessToken") && request.headers.authorization === `Bearer ${issued.at(-1)}`)
      return answer(200, { accessToken: issue(), expireTime: new Date(Date.now() + lifeSeconds * 1000).toISOString() });
    const isMachine = request.url?.includes("/service-accounts/default/token") && request.headers["metadata-flavor"];
    if (isMachine || isGranted(form))
      return answer(200, { access_token: issue(), expires_in: lifeSeconds, token_type: "Bearer" });
    answer(400, { error: "invalid_grant", error_description: `Token ${form.get("refresh_token")} has been revoked.` });
  });
  const token_uri = `${url}/token`;
  const user = {
    type: "authorized_user",
    client_id: "id",
    client_secret: "dummy-secret",
    refresh_token: REFRESH_TOKEN,
    token_uri,
  };
  return {
    url,
    issued,
    user,
    serviceAccount: {
      type: "service_account",
      project_id: "key-project",
      client_email: "robot@example.invalid",
      private_key: privateKey.export({ type: "pkcs8", format: "pem" }),
      token_uri,
    },
    impersonated: {
      type: "impersonated_service_account",
      service_account_impersonation_url: `${url}/v1/projects/-/serviceAccounts/robot@example.invalid:generateAccessToken`,
      endpoint: url,
      source_credentials: user,
    },
    /** `file` holds `dummy-subject`. */
    federated: (file: string) => ({
      type: "external_account",
      audience: "//iam.googleapis.com/locations/global/workforcePools/pool/providers/provider",
      subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
      token_url: token_uri,
      credential_source: { file },
    }),
  };
}
