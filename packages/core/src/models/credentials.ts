import { PiError } from "../base/errors.ts";
import { authPath, readAuthFile, storeCredential } from "./auth-file.ts";
import type { OAuthCredentials } from "./provider-config.ts";

const MAX_KEY = 16_384;

/** Stores a key as it was typed or pasted. It is kept as text: no `$` in it names a variable, no `!` a command. */
export async function saveApiKey(agentDir: string, provider: string, typed: string): Promise<void> {
  const key = typed.trim().replace(/^(["'])(.*)\1$/, "$2");
  if (!/^[!-~]+$/.test(key) || key.length > MAX_KEY) {
    const fault = key ? "is too long, or has a space or a character that no key has" : "is empty";
    throw new PiError("USAGE", `The key ${fault}, so it was not saved`, "Paste the key alone.");
  }
  const literal = key.replace(/^!|\$/g, (mark) => `$${mark}`);
  await storeCredential(authPath(agentDir), provider, (old) => ({
    ...(old?.type === "oauth" ? { env: old.env } : old),
    type: "api_key",
    key: literal,
  }));
}

export async function saveSignIn(agentDir: string, provider: string, signIn: OAuthCredentials): Promise<void> {
  if (typeof signIn?.access !== "string") {
    throw new PiError("EXTENSION_FAILED", `The sign-in to ${provider} gave no token`, "Tell the extension's author.");
  }
  await storeCredential(authPath(agentDir), provider, (old) => ({ env: old?.env, ...signIn, type: "oauth" }));
}

/** Stores where a provider's server is. A key that was stored beside another address is not carried over to it. */
export const saveAddress = (agentDir: string, provider: string, variable: string, url: string): Promise<void> =>
  storeCredential(authPath(agentDir), provider, (old) => ({
    ...old,
    type: "api_key",
    key: (old?.env?.[variable] ?? url) === url ? old?.key : undefined,
    env: { ...old?.env, [variable]: url },
  }));

export const removeCredential = (agentDir: string, provider: string): Promise<void> =>
  storeCredential(authPath(agentDir), provider, () => undefined);

export function storedCredentials(agentDir: string): { provider: string; isSignIn: boolean }[] {
  return [...readAuthFile(authPath(agentDir))].map(([provider, { type }]) => ({
    provider,
    isSignIn: type === "oauth",
  }));
}
