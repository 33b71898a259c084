import { isDeepStrictEqual } from "node:util";
import { computeScopeUnion, extractWWWAuthenticateParams, type FetchLike } from "@modelcontextprotocol/client";
import { type Challenge, Failure, SignInNeeded } from "../client/failure.ts";
import { createFetch } from "../client/fetch.ts";
import type { Target } from "../client/remote.ts";
import type { Secrets } from "../client/secrets.ts";
import type { ClientSettings } from "../client/types.ts";
import type { HttpEndpoint } from "../server.ts";
import { renew } from "./renew.ts";
import { keyHeaderOf, oauthFetch } from "./requests.ts";
import { Account, type Stored, type Tokens } from "./store.ts";

/** Throws where a sign-in could mend the refusal. */
export async function throwOnChallenge(response: Response): Promise<Response> {
  const { error, scope, resourceMetadataUrl } = extractWWWAuthenticateParams(response);
  const wider = response.status === 403 && error === "insufficient_scope";
  if (response.status !== 401 && !wider) return response;
  await response.body?.cancel();
  const problem = wider ? `needs a sign-in with more access${scope ? ` (${scope})` : ""}` : "needs a sign-in";
  throw new SignInNeeded(problem, { scope, resourceMetadataUrl: resourceMetadataUrl?.href });
}

function withKey(header: string, fetch: FetchLike): FetchLike {
  return async (url, init) => {
    const response = await fetch(url, init);
    if (response.status !== 401) return response;
    await response.body?.cancel();
    throw new Failure(`refused its ${header} header (HTTP 401)`, "Check that key, or remove it to sign in with OAuth.");
  };
}

/** Scopes add up, or a sign-in for one request would cost what another was given. */
function wantedAfter({ grant: signIn, wanted = {} }: Stored, challenge: Challenge): Challenge {
  const scope = challenge.scope && computeScopeUnion(signIn?.scope, wanted.scope, challenge.scope);
  return JSON.parse(JSON.stringify({ ...challenge, scope: scope || wanted.scope }));
}

async function saveChallenge(account: Account, challenge: Challenge): Promise<void> {
  const known = account.read();
  if (isDeepStrictEqual(wantedAfter(known, challenge), known.wanted ?? {})) return;
  await account.update((stored) => ({ ...stored, wanted: wantedAfter(stored, challenge) }));
}

/** The `fetch` for a server's own requests. It sends and renews stored tokens, and never starts a sign-in. */
export function authorizedFetch(
  name: string,
  endpoint: HttpEndpoint,
  target: Target,
  { agentDir, proxy }: ClientSettings,
  secrets: Secrets,
): FetchLike {
  const fetch = createFetch(proxy);
  const header = keyHeaderOf(endpoint, target);
  secrets.add(target.headers.get("authorization")?.split(" ").at(-1));
  if (header) return withKey(header, fetch);
  const account = new Account(agentDir, name, target.url);
  const renewed = (stale: Tokens) => renew(account, stale, endpoint.oauth, oauthFetch(target, proxy));

  return async (url, init) => {
    const send = (tokens: Tokens | undefined): Promise<Response> => {
      const headers = new Headers(init?.headers);
      secrets.add(tokens?.access, tokens?.refresh);
      if (tokens) headers.set("authorization", `Bearer ${tokens.access}`);
      return fetch(url, { ...init, headers });
    };
    const signIn = account.read().grant;
    let tokens = signIn?.tokens;
    secrets.add(tokens?.refresh, signIn?.client.client_secret);
    // Ending a session is not worth a renewal. And where an early one fails, the old token may still do.
    const ending = init?.method === "DELETE";
    const due = !ending && tokens?.refresh && Date.now() >= (tokens.renewAt ?? Number.POSITIVE_INFINITY);
    if (tokens && due) tokens = await renewed(tokens).catch(() => tokens);
    let response = await send(tokens);
    if (ending) return response;
    if (tokens && response.status === 401) {
      await response.body?.cancel();
      tokens = await renewed(tokens);
      if (tokens) response = await send(tokens);
    }
    return throwOnChallenge(response).catch(async (error: unknown) => {
      if (error instanceof SignInNeeded) await saveChallenge(account, error.challenge);
      throw error;
    });
  };
}
