import { computeScopeUnion, type FetchLike } from "@modelcontextprotocol/client";
import { abortable, type BrowserVisit, getAgentDir } from "@pi-market/core";
import { Deadlines, FOREVER_MS } from "../client/deadline.ts";
import { type Challenge, causeOf, Failure, SignInNeeded, toUserError } from "../client/failure.ts";
import { createFetch } from "../client/fetch.ts";
import { openRemote } from "../client/handshake.ts";
import { type Target, targetOf } from "../client/remote.ts";
import { Secrets } from "../client/secrets.ts";
import type { ClientSettings } from "../client/types.ts";
import type { HttpEndpoint, Server } from "../server.ts";
import { throwOnChallenge } from "./authorized-fetch.ts";
import { listenAsConfigured } from "./callback.ts";
import { issuerOf, runCodeFlow } from "./code-flow.ts";
import { discover } from "./discovery.ts";
import { keyHeaderOf, oauthFetch } from "./requests.ts";
import { Account } from "./store.ts";

export type Interaction = ClientSettings & BrowserVisit;

/** What the server asks of a caller with no token. `undefined` where it lets one in. */
function challengeOf(server: Server, { type }: HttpEndpoint, target: Target, { proxy, signal: caller }: Interaction) {
  const deadlines = new Deadlines(server.timeoutMs);
  const fetch = createFetch(proxy);
  const anonymous: FetchLike = (url, init) => fetch(url, init).then(throwOnChallenge);
  const probe = async (signal: AbortSignal): Promise<undefined> => {
    const handshake = { protocol: server.protocol, signal, deadlines, warn() {} };
    const { client, end } = await openRemote(type, target, anonymous, handshake);
    try {
      await client.listTools(undefined, { signal, timeout: FOREVER_MS });
    } finally {
      await end().catch(() => {});
      await client.close();
    }
  };
  return deadlines
    .run(caller, probe)
    .catch(
      (error: unknown): Challenge | Promise<never> => causeOf(error, SignInNeeded)?.challenge ?? Promise.reject(error),
    );
}

async function runSignIn(server: Server, endpoint: HttpEndpoint, interaction: Interaction) {
  const { oauth } = endpoint;
  const target = targetOf(endpoint);
  const header = keyHeaderOf(endpoint, target);
  if (header) throw new Failure(`is set to use its ${header} header`, "To sign in with OAuth, remove that header.");
  const account = new Account(interaction.agentDir, server.name, target.url);
  const { grant: earlier, wanted } = account.read();
  const challenge = await challengeOf(server, endpoint, target, interaction);
  const fetchFn = oauthFetch(target, interaction.proxy);
  const discovery = await discover(target.url, oauth, challenge ?? wanted ?? {}, fetchFn);
  if (!challenge && !wanted && !discovery.authorizationServerMetadata) return "not-needed";
  if (earlier && earlier.client.client_id === oauth.clientId && earlier.issuer !== issuerOf(discovery)) {
    const problem = `now signs in at ${issuerOf(discovery)}, but its clientId was used with ${earlier.issuer}`;
    throw new Failure(problem, `If that is right, first run: pi mcp logout ${server.name}`);
  }

  const callback = await listenAsConfigured(oauth);
  try {
    const signIn = await runCodeFlow({
      serverUrl: target.url,
      oauth,
      scope: computeScopeUnion(oauth.scope, challenge?.scope, wanted?.scope),
      discovery,
      callback,
      fetchFn,
      visit: (page) =>
        callback.visit(
          page,
          interaction,
          (seconds) => new Failure(`got no answer to its sign-in within ${seconds} s`, "Run the command again."),
        ),
    });
    await account.exclusively(() => account.update(() => ({ grant: signIn })));
    return "signed-in";
  } finally {
    callback.close();
  }
}

/** Signs in with OAuth and stores the tokens. "not-needed" where the server offers no sign-in and wants none. */
export async function login(server: Server, interaction: Interaction): Promise<"signed-in" | "not-needed"> {
  const { signal } = interaction;
  const endpoint = await server.endpoint();
  if (endpoint.type === "stdio") return "not-needed";
  return abortable(signal, runSignIn(server, endpoint, interaction)).catch((error: unknown) => {
    throw signal?.aborted
      ? signal.reason
      : toUserError(server.name, error, new Secrets(endpoint, server.summary, interaction.proxy));
  });
}

/** Forgets a server's sign-in. False where it had none. */
export async function logout(server: Server, agentDir: string = getAgentDir()): Promise<boolean> {
  const url = URL.parse(server.address() ?? "");
  if (!url) return false;
  const account = new Account(agentDir, server.name, url);
  const { grant: signIn, wanted } = account.read();
  if (signIn || wanted) await account.exclusively(() => account.update(() => undefined));
  return signIn !== undefined;
}
