import { readFileSync } from "node:fs";
import { join } from "node:path";
import { BUILTIN_PROVIDERS } from "./builtin.ts";
import type { ModelEntry } from "./provider-config.ts";

type CatalogueEntry = ModelEntry & { isMain?: boolean };

const loaded = new Map<string, CatalogueEntry[]>();

/** A built-in provider's models. Each provider has a file, which the build puts beside the bundle. */
export function catalogueModels(provider: string): CatalogueEntry[] {
  // One with no default learns its models from its server.
  if (!BUILTIN_PROVIDERS.get(provider)?.defaultModel) return [];
  const models =
    loaded.get(provider) ??
    (JSON.parse(readFileSync(join(import.meta.dirname, "catalogue", `${provider}.json`), "utf8")) as CatalogueEntry[]);
  loaded.set(provider, models);
  return models;
}

/** Where the catalogue marks a provider's main models: the ids of its others. */
export function minorModelIds(provider: string): Set<string> {
  const models = catalogueModels(provider);
  const minor = models.some(({ isMain }) => isMain) ? models.filter(({ isMain }) => !isMain) : [];
  return new Set(minor.map(({ id }) => id));
}
