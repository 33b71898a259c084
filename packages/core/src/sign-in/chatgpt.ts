// Signing in to a ChatGPT plan, and out of it.
import { setTimeout as sleep } from "node:timers/promises";
import { calculatePKCECodeChallenge, generateRandomCodeVerifier, generateRandomNonce } from "oauth4webapi";
import type { Diagnostic } from "../base/diagnostic.ts";
import { printableLine } from "../base/printable.ts";
import { listenForCallback } from "../http/callback.ts";
import { CHATGPT, CHATGPT_API, chatGptPath, type Registration, withChatGptFile } from "./chatgpt-file.ts";
import { connect, type OpenAI, Refusal, tokensOf } from "./chatgpt-service.ts";
import { noAnswer, requireApproval, type SignInUser, signInError, standInOrigin } from "./service.ts";

/** Asks OpenAI to register this installation. It is no client's id, and gets no token. */
const NEW_CLIENT = "dynamic_agent_client";
const PLAN_SCOPE = "chatgpt.tokens.use.direct";
const SCOPE = `openid profile email offline_access resource.invoke ${PLAN_SCOPE}`;
const OTHER_ACCOUNT = `For another account or workspace, run \`pi auth login ${CHATGPT} --new-account\`.`;
const REVOKE_WAITS_MS = [0, 250, 1000];

/** Takes the user through OpenAI's page. */
async function authorize(openAI: OpenAI, hostId: string, known: Registration | undefined, user: SignInUser) {
  const [verifier, nonce] = [generateRandomCodeVerifier(), generateRandomNonce()];
  const { url, state, visit, close } = await listenForCallback({ host: "127.0.0.1", path: "/auth/callback" });
  // No `id_token_hint`, which would put a token on the screen.
  const query = new URLSearchParams({
    ...(known ? { client_id: known.clientId } : { client_id: NEW_CLIENT, agent_name_hint: "Pi Market" }),
    ...(known?.declined && { prompt: "consent" }),
    ext_agent_host_id: hostId,
    response_type: "code",
    redirect_uri: url,
    scope: SCOPE,
    resource: CHATGPT_API,
    state,
    nonce,
    code_challenge: await calculatePKCECodeChallenge(verifier),
    code_challenge_method: "S256",
  });
  const answer = await visit(`${openAI.page}?${query}`, user, noAnswer).finally(close);
  requireApproval(answer, "OpenAI");
  const clientId = answer.get("client_id") ?? known?.clientId;
  if (!clientId || clientId === NEW_CLIENT) throw signInError("OpenAI did not finish registering pi");
  if (known && clientId !== known.clientId) throw signInError("The answer is for another registration", OTHER_ACCOUNT);
  return { clientId, exchange: () => openAI.exchange(clientId, answer, { url, state, nonce, verifier }) };
}

/** Signs in, and returns what to tell the user. A failure leaves an earlier sign-in as it was. */
export async function signInToChatGpt(agentDir: string, user: SignInUser, newAccount = false): Promise<Diagnostic> {
  const path = chatGptPath(agentDir);
  const standIn = standInOrigin();
  const { hostId, known } = await withChatGptFile(path, async (stored, save) => {
    const { hostId = `urn:uuid:${crypto.randomUUID()}` } = stored;
    await save({ hostId });
    return { hostId, known: newAccount || stored.standIn !== standIn ? undefined : stored.registration };
  });
  /** So that the next attempt adds no second app to the user's ChatGPT settings. */
  const remember = (registration: Registration): Promise<void> =>
    withChatGptFile(path, async ({ tokens, registration: current }, save) => {
      if (!tokens || current?.clientId === registration.clientId) await save({ standIn, registration });
    });

  const openAI = await connect(standIn, user);
  const { clientId, exchange } = await authorize(openAI, hostId, known, user);
  if (!known) await remember({ clientId });
  const { reply, claims } = await exchange().catch((error: unknown) => {
    if (!(error instanceof Refusal && error.reason === "invalid_grant")) throw error;
    const hint = `Sign in again, with a plan that other apps may use, such as Plus or Pro. ${OTHER_ACCOUNT}`;
    throw signInError("OpenAI did not accept the sign-in (invalid_grant)", hint);
  });
  if (known?.subject && claims?.sub !== known.subject) throw signInError("That is another account", OTHER_ACCOUNT);
  const email = typeof claims?.email === "string" ? printableLine(claims.email) : undefined;
  const registration = { clientId, subject: claims?.sub, email };
  if (!reply.scope?.split(" ").includes(PLAN_SCOPE) || !reply.refresh_token) {
    await remember({ ...registration, declined: true });
    const hint = "Sign in again and allow it, or use an API key: `pi auth login openai`.";
    throw signInError("You signed in, but did not allow pi to use your ChatGPT plan", hint);
  }
  const tokens = tokensOf(reply);
  const models = await openAI.listModels(tokens);
  user.signal?.throwIfAborted();
  await withChatGptFile(path, (_, save) => save({ standIn, registration, tokens, models }));
  const message = `Signed in with ChatGPT${email ? ` as ${email}` : ""}`;
  if (!models?.length) {
    const hint = `Sign in again later, or name one: --model ${CHATGPT}/ID.`;
    return { level: "warning", message: `${message}, but OpenAI listed no models`, hint };
  }
  return {
    level: "info",
    message,
    hint: "Requests use your plan. See and limit that at https://chatgpt.com/settings/usage.",
  };
}

/** Revokes the tokens and deletes them. Returns what to tell the user. */
export function signOutOfChatGpt(agentDir: string, proxy?: string): Promise<Diagnostic> {
  return withChatGptFile(chatGptPath(agentDir), async ({ standIn, registration, tokens }, save) => {
    let isRevoked = !tokens;
    // Other processes wait for the lock meanwhile.
    const signal = AbortSignal.timeout(15_000);
    for (const wait of REVOKE_WAITS_MS) {
      if (isRevoked || !tokens || !registration) break;
      await sleep(wait);
      isRevoked = await connect(standIn, { proxy, signal })
        .then((openAI) => openAI.revoke(registration.clientId, tokens.refresh))
        .then(
          () => true,
          () => false,
        );
    }
    await save({ tokens: undefined, models: undefined });
    if (isRevoked) return { level: "info", message: "Signed out of ChatGPT." };
    const message = "Signed out of ChatGPT here, but OpenAI did not confirm that the sign-in is revoked";
    return { level: "warning", message, hint: "Disconnect Pi Market in ChatGPT's settings." };
  });
}
