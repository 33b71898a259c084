import { join } from "node:path";
import { Type } from "@sinclair/typebox";
import { PiError } from "../base/errors.ts";
import { readJson } from "../base/json.ts";
import { isRecord } from "../base/record.ts";
import { checkShape } from "../base/shape.ts";
import { BUILTIN_PROVIDERS } from "./builtin.ts";
import type { OAuthCredentials, ProviderConfig } from "./provider-config.ts";

export const authPath = (agentDir: string): string => join(agentDir, "auth.json");

export interface StoredCredential {
  type?: string;
  key?: string;
  /** Variables that come before the process's own, for this provider. */
  env?: Record<string, string>;
}

const Credential = Type.Partial(
  Type.Object({ type: Type.String(), key: Type.String(), env: Type.Record(Type.String(), Type.String()) }),
);
const AuthFile = Type.Object({ $schema: Type.Optional(Type.String()) }, { additionalProperties: Credential });

function read(path: string): Record<string, unknown> {
  const all: Record<string, unknown> = checkShape(AuthFile, readJson(path) ?? {}, path);
  for (const [provider, entry] of Object.entries(all)) {
    if (!isRecord(entry) || entry.key || (entry.type ?? "api_key") !== "api_key") continue;
    // Passing over the entry would send the work under another key, or to another provider.
    const field = Object.keys(entry).find((name) => name !== "key" && /^((api[_-]?)?key|token)$/i.test(name));
    if (!field) continue;
    const hint = `Rename it, as in "${provider}": { "type": "api_key", "key": "…" }.`;
    throw new PiError("FILE_INVALID", `${path}: the entry for ${provider} has "${field}" where "key" belongs`, hint);
  }
  return all;
}

export function readAuthFile(path: string): Map<string, StoredCredential> {
  return new Map(Object.entries(read(path)).filter((entry): entry is [string, StoredCredential] => isRecord(entry[1])));
}

/** Runs `work` on a provider's entry under the file lock. Once it has saved, only the user can read the file. */
async function withEntry<T>(
  path: string,
  provider: string,
  work: (stored: unknown, save: (entry: object | undefined) => Promise<void>) => Promise<T>,
): Promise<T> {
  const [{ withLock }, { writeDataFile }] = await Promise.all([
    import("../base/file-lock.ts"),
    import("../files/data-file.ts"),
  ]);
  return withLock(path, () => {
    const all = read(path);
    return work(all[provider], (entry) =>
      writeDataFile(path, { ...all, [provider]: entry }, { from: all, mode: 0o600 }),
    );
  });
}

/** Sets a provider's entry, or with none removes it. */
function storeCredential(
  agentDir: string,
  provider: string,
  change: (old: StoredCredential | undefined) => object | undefined,
): Promise<void> {
  return withEntry(authPath(agentDir), provider, (stored, save) => save(change(isRecord(stored) ? stored : undefined)));
}

/** The key of a stored sign-in, renewed where it has expired. A refresh token works once, hence the file lock. */
export async function oauthKey(
  path: string,
  provider: string,
  oauth: NonNullable<ProviderConfig["oauth"]>,
): Promise<string> {
  const current = await withEntry(path, provider, async (entry, save) => {
    const stored = entry as OAuthCredentials | undefined;
    if (!stored) throw new Error(`${path} no longer holds its sign-in`);
    if (stored.expires > Date.now()) return stored;
    const renewed = { ...stored, ...(await oauth.refreshToken(stored, AbortSignal.timeout(30_000))) };
    await save(renewed);
    return renewed;
  });
  return oauth.getApiKey(current);
}

const MAX_KEY = 16_384;

/** Stores a key as it was typed or pasted. It is kept as text: no `$` in it names a variable, no `!` a command. */
export async function saveApiKey(agentDir: string, provider: string, typed: string): Promise<void> {
  const key = typed.trim().replace(/^(["'])(.*)\1$/, "$2");
  if (!/^[!-~]+$/.test(key) || key.length > MAX_KEY) {
    const fault = key ? "is too long, or has a space or a character that no key has" : "is empty";
    throw new PiError("USAGE", `The key ${fault}, so it was not saved`, "Paste the key alone.");
  }
  const literal = key.replace(/^!|\$/g, (mark) => `$${mark}`);
  // A sign-in to a built-in provider may be another program's, so the key goes beside it, and comes first.
  await storeCredential(agentDir, provider, (old) => ({
    ...(old?.type === "oauth" && !BUILTIN_PROVIDERS.has(provider) ? { env: old.env } : old),
    type: old?.type === "oauth" && BUILTIN_PROVIDERS.has(provider) ? "oauth" : "api_key",
    key: literal,
  }));
}

export async function saveSignIn(agentDir: string, provider: string, signIn: OAuthCredentials): Promise<void> {
  if (typeof signIn?.access !== "string") {
    throw new PiError("EXTENSION_FAILED", `The sign-in to ${provider} gave no token`, "Tell the extension's author.");
  }
  await storeCredential(agentDir, provider, (old) => ({ env: old?.env, ...signIn, type: "oauth" }));
}

/** Stores where a provider's server is. A key that was stored beside another address is not carried over to it. */
export const saveAddress = (agentDir: string, provider: string, variable: string, url: string): Promise<void> =>
  storeCredential(agentDir, provider, (old) => ({
    ...old,
    type: "api_key",
    key: (old?.env?.[variable] ?? url) === url ? old?.key : undefined,
    env: { ...old?.env, [variable]: url },
  }));

/** Where a key stands beside a sign-in, only the key goes. */
export const removeCredential = (agentDir: string, provider: string): Promise<void> =>
  storeCredential(agentDir, provider, (old) =>
    old?.type === "oauth" && old.key && BUILTIN_PROVIDERS.has(provider) ? { ...old, key: undefined } : undefined,
  );

export function storedCredentials(agentDir: string): { provider: string; isSignIn: boolean }[] {
  return [...readAuthFile(authPath(agentDir))].map(([provider, { type, key }]) => ({
    provider,
    isSignIn: type === "oauth" && !key,
  }));
}
