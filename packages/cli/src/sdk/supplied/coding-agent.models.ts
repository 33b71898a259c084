import { getAgentDir } from "@pi-market/core/config/locations";
import { type ModelChoice, modelsMatching } from "@pi-market/core/models/choose";
import { ModelRegistry as Registry } from "@pi-market/core/models/registry";
import type { ModelRuntime } from "../model-runtime.ts";

/** Upstream's is made from a runtime, which here already has one. */
export const ModelRegistry = new Proxy(Registry, {
  construct: (_, [runtime]: ModelRuntime[]) => runtime?.registry ?? Registry.create(getAgentDir()),
});

/** The models that `--models` would pick, each once, and the patterns that match none. */
export async function resolveModelScopeWithDiagnostics(patterns: string[], { registry }: ModelRuntime) {
  const byName = new Map<string, ModelChoice>();
  const diagnostics: { type: "warning"; code: "no-match"; message: string; pattern: string }[] = [];
  for (const pattern of patterns) {
    const matches = modelsMatching(registry, pattern);
    if (matches.length === 0)
      diagnostics.push({ type: "warning", code: "no-match", message: `No model matches "${pattern}"`, pattern });
    for (const choice of matches) {
      const name = `${choice.model.provider}/${choice.model.id}`;
      if (!byName.has(name)) byName.set(name, choice);
    }
  }
  return { scopedModels: [...byName.values()], diagnostics };
}
