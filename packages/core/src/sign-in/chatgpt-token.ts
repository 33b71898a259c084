// The access token of a ChatGPT sign-in that several processes share.
import { ModelFailure } from "../ai/failure.ts";
import { finishBeforeExit } from "../base/exit-cleanup.ts";
import { apiOf, type ChatGptFile, readChatGptFile, SIGN_IN_HINT, withChatGptFile } from "./chatgpt-file.ts";

/** After these the refresh token is of no use. No other failure may cost the user the sign-in. */
const ENDED = /^(invalid_grant|invalid_refresh_token|token_expired|refresh_token_(expired|invalidated|reused))$/;

export interface TokenRequest {
  /** Where the token is to be sent. */
  baseUrl: string;
  proxy?: string;
  /** A token that the API has just refused. */
  refused?: string;
}

function usable(stored: ChatGptFile, { baseUrl, refused }: TokenRequest) {
  const { tokens, registration } = stored;
  if (!tokens || !registration) throw new ModelFailure("key", `You are not signed in with ChatGPT. ${SIGN_IN_HINT}`);
  if (baseUrl !== apiOf(stored)) {
    throw new ModelFailure(
      "key",
      `A ChatGPT sign-in goes only to ${apiOf(stored)}, and this model has another baseUrl.`,
    );
  }
  return { tokens, registration, isFresh: Date.now() < tokens.renewAt && tokens.access !== refused };
}

/** A refresh token works once. So one process renews, under the lock, and the others then find its result. */
function renew(path: string, request: TokenRequest): Promise<string> {
  return withChatGptFile(path, async (stored, save) => {
    const { tokens, registration, isFresh } = usable(stored, request);
    if (isFresh) return tokens.access;
    const { connect, Refusal } = await import("./chatgpt-service.ts");
    // On a full disk this fails while the token is still unspent.
    await save({});
    try {
      const openAI = await connect(stored.standIn, { proxy: request.proxy });
      const exchange = async () => {
        const renewed = await openAI.refresh(registration.clientId, tokens.refresh);
        await save({ tokens: renewed });
        return renewed;
      };
      const renewed = await finishBeforeExit(exchange());
      const models = await openAI.listModels(renewed);
      if (models?.length) await save({ models });
      return renewed.access;
    } catch (error) {
      if (error instanceof Refusal && ENDED.test(error.reason ?? "")) {
        await save({ tokens: undefined });
        throw new ModelFailure("key", `Your ChatGPT sign-in has ended (${error.reason}). ${SIGN_IN_HINT}`);
      }
      if (Date.now() < tokens.expires && tokens.access !== request.refused) return tokens.access;
      const message = `Cannot renew your ChatGPT sign-in: ${(error as Error).message}.`;
      if (!(error instanceof Refusal) || error.reason !== "invalid_client") throw new ModelFailure("network", message);
      await save({ tokens: undefined, registration: undefined });
      throw new ModelFailure("key", `${message} ${SIGN_IN_HINT}`);
    }
  });
}

/** From the file each time, since another pi may have renewed it or signed out. */
export async function chatGptToken(path: string, request: TokenRequest): Promise<string> {
  const { tokens, isFresh } = usable(readChatGptFile(path), request);
  return isFresh ? tokens.access : renew(path, request);
}
