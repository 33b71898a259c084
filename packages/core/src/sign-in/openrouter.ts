// https://openrouter.ai/docs/guides/overview/auth/oauth: PKCE with no client, which ends in an ordinary API key.
import { calculatePKCECodeChallenge, generateRandomCodeVerifier } from "oauth4webapi";
import { listenForCallback } from "../http/callback.ts";
import { ask, bodyOf, noAnswer, requireApproval, type SignInUser, signInError, standInOrigin } from "./service.ts";

/** Returns a new key of the user's. */
export async function signInToOpenRouter(user: SignInUser): Promise<string> {
  const origin = standInOrigin() ?? "https://openrouter.ai";
  const verifier = generateRandomCodeVerifier();
  const callback = await listenForCallback({ host: "localhost", path: "/callback", stateInPath: true });
  const query = new URLSearchParams({
    callback_url: callback.url,
    code_challenge: await calculatePKCECodeChallenge(verifier),
    code_challenge_method: "S256",
  });
  const answer = await callback.visit(`${origin}/auth?${query}`, user, noAnswer).finally(callback.close);
  requireApproval(answer, "OpenRouter");
  const response = await ask(`${origin}/api/v1/auth/keys`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ code: answer.get("code"), code_verifier: verifier, code_challenge_method: "S256" }),
    proxy: user.proxy,
    signal: user.signal,
  });
  const { key } = await bodyOf(response);
  if (response.ok && typeof key === "string") return key;
  throw signInError(`OpenRouter gave no key for the sign-in (status ${response.status})`);
}
