// Runs the code of providers that find their own key or list their own models.
import { mergeHeaders } from "../ai/transport.ts";
import { abortable } from "../base/async.ts";
import { messageOf } from "../base/errors.ts";
import { readAuthFile } from "./auth-file.ts";
import type { Provider } from "./compose.ts";
import type { Keys, RequestAuth } from "./keys.ts";
import type { Credential, RefreshModelsContext } from "./native-provider.ts";
import type { ProviderSet } from "./provider-set.ts";

export interface RefreshOptions {
  /** True by default. */
  allowNetwork?: boolean;
  providers?: readonly string[];
  force?: boolean;
  signal?: AbortSignal;
}

export interface RefreshResult {
  aborted: boolean;
  /** By provider. */
  errors: Map<string, Error>;
}

const LIMIT_MS = 10_000;

export class ProviderHooks {
  readonly #providers: ProviderSet;
  readonly #keys: Keys;
  readonly #authPath: string;

  constructor(providers: ProviderSet, keys: Keys, authPath: string) {
    this.#providers = providers;
    this.#keys = keys;
    this.#authPath = authPath;
  }

  /** Gives the provider its say over what pi found for it. `isGiven` says that the key is the caller's own. */
  async finishAuth(provider: Provider, found: RequestAuth, isGiven: boolean): Promise<RequestAuth> {
    const resolve = provider.hooks?.resolveAuth;
    if (!resolve || !found.ok) return found;
    try {
      const credential = this.#credential(provider, found.apiKey, isGiven);
      const own = await resolve(credential, AbortSignal.timeout(6 * LIMIT_MS));
      if (!own) throw new Error("its extension found none");
      return { ok: true, ...own, headers: mergeHeaders(own.headers, found.headers) };
    } catch (error) {
      return { ok: false, error: `Cannot get the key for ${provider.id}: ${messageOf(error)}.` };
    }
  }

  /** Has providers check for their key and list their models. A failure leaves the list as it was. */
  async update({ allowNetwork = true, providers, force, signal }: RefreshOptions = {}): Promise<RefreshResult> {
    const errors = new Map<string, Error>();
    const asked = this.#providers.all().filter(({ id, hooks }) => hooks && (providers?.includes(id) ?? true));
    const updates = asked.map(async (provider) => {
      const limit = AbortSignal.any([AbortSignal.timeout(LIMIT_MS), ...(signal ? [signal] : [])]);
      const publish: RefreshModelsContext["publish"] = async ({ update }) => {
        if (!limit.aborted) update?.();
        return !limit.aborted;
      };
      const run = async (): Promise<void> => {
        // Reading a key may run a command or renew a sign-in.
        const key = allowNetwork ? await this.#keys.source(provider)?.read() : undefined;
        const credential = this.#credential(provider, key, false);
        await provider.hooks?.update({
          credential,
          baseUrl: provider.baseUrl,
          allowNetwork,
          force,
          signal: limit,
          publish,
        });
      };
      await abortable(limit, run()).catch((error) => errors.set(provider.id, new Error(messageOf(error))));
    });
    await Promise.all(updates);
    if (asked.length > 0) this.#providers.compose();
    return { aborted: signal?.aborted ?? false, errors };
  }

  #credential(provider: Provider, key: string | undefined, isGiven: boolean): Credential | undefined {
    // From the file, which has any renewal.
    const stored = readAuthFile(this.#authPath).get(provider.id);
    if (!isGiven && this.#keys.source(provider)?.kind === "oauth") return stored as Credential;
    return key || stored?.env ? { type: "api_key", key, env: stored?.env } : undefined;
  }
}
