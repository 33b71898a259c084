import { AZURE } from "./azure-resource.ts";
import { BUILTIN_PROVIDERS } from "./builtin.ts";
import type { ModelRegistry } from "./registry.ts";

/** Providers that settings written for upstream name, and that pi lacks. */
const LEFT_OUT = ["github-copilot", "google-ai-ultra", "radius", "typesafe"];

/** Why a provider that settings or a session name gives no model, and what mends that. */
export function whyUnavailable(models: ModelRegistry, id: string): string {
  if (models.getProvider(id)?.getModels().length || BUILTIN_PROVIDERS.has(id)) {
    const key = models.keySource(id);
    if (!key) return models.missingKeyAdvice(id);
    if (!key.ready) return `The key of ${id} names a variable that is not set.`;
    const problem = models.addressProblem(id);
    if (problem) return problem;
  } else if (LEFT_OUT.includes(id)) return `pi has no provider ${id}; docs/models.md says why.`;
  else if (id === "azure-openai-responses") return `Its id is now ${AZURE}: use that in your settings and auth.json.`;
  else if (!models.getProvider(id)) return `${id} is not built in, and neither models.json nor an extension adds it.`;
  return "`pi --list-models` shows the models that can be used.";
}
