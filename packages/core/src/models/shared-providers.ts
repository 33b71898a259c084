// Providers that a parent agent serves for its children, so that neither their code nor their key has to travel.
import type { Model } from "../ai/types.ts";
import type { ModelRegistry } from "./registry.ts";

export interface SharedProvider {
  id: string;
  name: string;
  models: Model[];
  needsNaming: boolean;
  /** Whether its key is the parent's alone, so that the child's own copy of its extension would have none. */
  holdsKey: boolean;
  /** Whether an extension of the parent's made or changed it. */
  isRegistered: boolean;
}

/** Those that an extension registered, that have a key for this run alone, or that come from a parent in turn. */
export function providersToShare(registry: ModelRegistry): SharedProvider[] {
  const registered = registry.getRegisteredProviderIds();
  return registry.getProviderIds().flatMap((id) => {
    const inherited = registry.sharedProvider(id);
    if (inherited) return inherited;
    const holdsKey = registry.keySource(id)?.kind === "runtime";
    const isRegistered = registered.includes(id);
    if (!holdsKey && !isRegistered) return [];
    // Headers and addresses can hold secrets.
    const models = registry.getAvailable(id).map((model) => ({ ...model, baseUrl: "", headers: undefined }));
    const name = registry.getProviderDisplayName(id);
    return models.length > 0 ? { id, name, models, needsNaming: registry.needsNaming(id), holdsKey, isRegistered } : [];
  });
}
