import { getAgentDir } from "@pi-market/core/config/locations";
import { modelsInScope, modelsMatching } from "@pi-market/core/models/choose";
import { ModelRegistry as Registry } from "@pi-market/core/models/registry";
import type { ModelRuntime } from "../model-runtime.ts";

/** Upstream's is made from a runtime, which here already has one. */
export const ModelRegistry = new Proxy(Registry, {
  construct: (_, [runtime]: ModelRuntime[]) => runtime?.registry ?? Registry.create(getAgentDir()),
});

/** The models that `--models` would pick, each once, and the patterns that match none. */
export async function resolveModelScopeWithDiagnostics(patterns: string[], { registry }: ModelRuntime) {
  const diagnostics = patterns
    .filter((pattern) => modelsMatching(registry, pattern).length === 0)
    .map(
      (pattern) => ({ type: "warning", code: "no-match", message: `No model matches "${pattern}"`, pattern }) as const,
    );
  return { scopedModels: modelsInScope(registry, patterns), diagnostics };
}
