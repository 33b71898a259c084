import { readFileSync } from "node:fs";
import { join } from "node:path";
import { BUILTIN_PROVIDERS } from "./builtin.ts";
import type { ModelEntry } from "./provider-config.ts";

const loaded = new Map<string, ModelEntry[]>();

/** A built-in provider's models. Each provider has a file, which the build puts beside the bundle. */
export function catalogueModels(provider: string): ModelEntry[] {
  // One with no default learns its models from its server.
  if (!BUILTIN_PROVIDERS.get(provider)?.defaultModel) return [];
  const models =
    loaded.get(provider) ??
    (JSON.parse(readFileSync(join(import.meta.dirname, "catalogue", `${provider}.json`), "utf8")) as ModelEntry[]);
  loaded.set(provider, models);
  return models;
}
