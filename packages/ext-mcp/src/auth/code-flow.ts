import {
  auth,
  type FetchLike,
  type OAuthClientInformation,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  OAuthError,
  validateAuthorizationResponseIssuer,
} from "@modelcontextprotocol/client";
import type { Callback } from "@pi-market/core";
import { webAddress } from "@pi-market/core";
import { Failure } from "../client/failure.ts";
import type { OAuthSettings } from "../server.ts";
import { type SignIn, tokensOf } from "./store.ts";

const CLIENT_AUTH = ["none", "client_secret_basic", "client_secret_post"];

interface CodeFlow {
  serverUrl: URL;
  oauth: OAuthSettings;
  scope: string | undefined;
  discovery: OAuthDiscoveryState;
  callback: Callback;
  fetchFn: FetchLike;
  /** Sends the user to the sign-in page, and gives what their browser brought back. */
  visit(page: string): Promise<URLSearchParams>;
}

export function issuerOf({ authorizationServerMetadata, authorizationServerUrl }: OAuthDiscoveryState): string {
  return authorizationServerMetadata?.issuer ?? authorizationServerUrl;
}

/**
 * One authorization code flow with PKCE, kept in memory so that a failed one costs no earlier sign-in. Without a
 * `clientId` it registers afresh: an old registration names another port, and may have expired unannounced.
 */
export async function runCodeFlow(flow: CodeFlow): Promise<SignIn> {
  const { serverUrl, oauth, scope, discovery, callback, fetchFn } = flow;
  const { clientId, clientSecret, clientName = "Pi Market", clientMetadataUrl } = oauth;
  const metadata = discovery.authorizationServerMetadata;
  const issuer = issuerOf(discovery);
  const takesDocument = clientMetadataUrl && metadata?.client_id_metadata_document_supported;
  if (metadata && !metadata.registration_endpoint && !clientId && !takesDocument) {
    const hint = `Register an app at ${new URL(issuer).host}, and put its "clientId" under "oauth" in the entry.`;
    throw new Failure("signs in only clients that were registered beforehand", hint);
  }

  let client: OAuthClientInformation | undefined;
  if (clientId) client = { client_id: clientId, client_secret: clientSecret };
  let verifier = "";
  let page: URL | undefined;
  const got: Pick<SignIn, "resource" | "scope" | "tokens"> = {};
  const provider: OAuthClientProvider = {
    redirectUrl: callback.url,
    clientMetadataUrl,
    clientMetadata: {
      client_name: clientName,
      redirect_uris: [callback.url],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method:
        CLIENT_AUTH.find((method) => metadata?.token_endpoint_auth_methods_supported?.includes(method)) ?? "none",
    },
    sdkLogger: {},
    state: () => callback.state,
    discoveryState: () => discovery,
    clientInformation: () => client,
    tokens: () => undefined,
    codeVerifier: () => verifier,
    saveClientInformation(value) {
      client = value;
    },
    saveCodeVerifier(value) {
      verifier = value;
    },
    redirectToAuthorization(value) {
      page = value;
      got.scope = value.searchParams.get("scope") ?? undefined;
    },
    saveResourceUrl(value) {
      got.resource = value;
    },
    saveTokens(value) {
      got.tokens = tokensOf(value);
      got.scope = value.scope ?? got.scope;
    },
  };

  await auth(provider, { serverUrl, scope, fetchFn });
  const address = webAddress(String(page));
  if (!address || !client) throw new Failure("has a sign-in address that is not a web page", "Tell its author.");
  const answer = await flow.visit(address);
  const iss = answer.get("iss") ?? undefined;
  const issParameterSupported = metadata?.authorization_response_iss_parameter_supported === true;
  // Before the answer's error is shown, which could come from another issuer too.
  validateAuthorizationResponseIssuer({ iss, expectedIssuer: metadata?.issuer, issParameterSupported });
  const authorizationCode = answer.get("code");
  if (!authorizationCode) throw new OAuthError(answer.get("error") ?? "no code", answer.get("error_description") ?? "");
  await auth(provider, { serverUrl, scope, fetchFn, authorizationCode, iss });
  return { issuer, metadata, client: clientId ? { client_id: clientId } : client, ...got };
}
