import { splitThinkingLevel } from "../ai/thinking.ts";
import type { Model } from "../ai/types.ts";
import { PiError } from "../base/errors.ts";
import { chooseModel, type ModelChoice } from "../models/choose.ts";
import type { ModelRegistry } from "../models/registry.ts";

function globbed(models: Model[], pattern: string): ModelChoice[] {
  const [glob, thinkingLevel] = splitThinkingLevel(pattern);
  // Not a path's glob: here `*` also crosses the slashes within an id.
  const source = glob.replace(/\*+|[^\w[\]-]/g, (sign) => (sign[0] === "*" ? ".*" : sign === "?" ? "." : `\\${sign}`));
  const expression = new RegExp(`^${source}$`, "i");
  const matches = models.filter(({ provider, id }) => expression.test(id) || expression.test(`${provider}/${id}`));
  return matches.map((model) => ({ model, thinkingLevel }));
}

/** The usable models that one pattern of `--models` or `enabledModels` stands for. */
export function modelsMatching(registry: ModelRegistry, pattern: string): ModelChoice[] {
  try {
    const inReach = ({ provider }: Model): boolean =>
      !registry.needsNaming(provider) || pattern.toLowerCase().startsWith(`${provider.toLowerCase()}/`);
    if (/[*?[]/.test(pattern)) return globbed(registry.getAvailable().filter(inReach), pattern);
    const choice = chooseModel(registry, { pattern });
    return choice && registry.hasConfiguredAuth(choice.model) ? [choice] : [];
  } catch (error) {
    if (error instanceof PiError || error instanceof SyntaxError) return [];
    throw error;
  }
}
