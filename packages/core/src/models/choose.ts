import { join } from "node:path";
import { splitThinkingLevel } from "../ai/thinking.ts";
import type { Model, ThinkingLevel } from "../ai/types.ts";
import { PiError } from "../base/errors.ts";
import { AZURE, NO_AZURE_RESOURCE } from "./azure-resource.ts";
import { BUILTIN_PROVIDERS, builtinModels } from "./builtin.ts";
import { stemOf } from "./compose.ts";
import type { ModelRegistry } from "./registry.ts";

export interface ModelQuery {
  provider?: string;
  /** An id, `provider/id` or part of an id or name, with an optional `:thinking` level. */
  pattern?: string;
  /** The caller has a key for the model, so the keys that pi has do not sway the choice. */
  bringsKey?: boolean;
  settings?: { defaultProvider?: string; defaultModel?: string };
}

export interface ModelChoice {
  model: Model;
  /** Only where the pattern named one. */
  thinkingLevel?: ThinkingLevel;
}

const same = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

const isDefault = ({ provider, id }: Model): boolean => BUILTIN_PROVIDERS.get(provider)?.defaultModel === id;

function defaultAmong(models: Model[]): Model | undefined {
  return models.find((model) => model.provider === models[0]?.provider && isDefault(model)) ?? models[0];
}

/** Many have AWS's or gcloud's files for other work, and do not expect their code to go to that account, or its bill. */
function mayBeDefault(registry: ModelRegistry, models: Model[]): Model[] {
  const waitsToBeNamed = (id: string): boolean =>
    registry.needsNaming(id) || ["aws-files", "google-files"].includes(registry.keySource(id)?.kind ?? "");
  const skipped = [...new Set(models.map(({ provider }) => provider))].filter(waitsToBeNamed);
  return models.filter(({ provider }) => !skipped.includes(provider));
}

const normalizeName = (text: string): string => text.toLowerCase().replace(/[ ._]+/g, "-");

/** Of the first provider's models that contain the text: its default, else the latest version. */
function fuzzyMatch(models: Model[], text: string): Model | undefined {
  const all = models.filter(({ id, name }) => normalizeName(`${id}\n${name}`).includes(normalizeName(text)));
  const matches = all.filter(({ provider }) => provider === all[0]?.provider);
  const version = ({ id }: Model): string => id.replace(/\d+/g, (digits) => digits.padStart(10, "0"));
  const later = (best: Model, model: Model): Model => {
    // A variant, such as `-mini` or a date, is no later version.
    if (/^-(\D|\d{4})/.test(model.id.replace(best.id, "")) && model.id.startsWith(best.id)) return best;
    return version(model) > version(best) ? model : best;
  };
  if (matches.length === 0) return undefined;
  return matches.find(isDefault) ?? matches.toSorted((a, b) => a.id.length - b.id.length).reduce(later);
}

/** The catalogue is short, so `openai/gpt-5` is more likely a model that it leaves out than a part of `gpt-5.5`. */
const isWholeId = (provider: string, id: string): boolean =>
  /\d/.test(id) && builtinModels(provider).some((model) => stemOf(model.id).startsWith(stemOf(id)));

function match(registry: ModelRegistry, pattern: string, { provider, bringsKey }: ModelQuery): ModelChoice | undefined {
  const within = (models: Model[], id: string | undefined): Model[] =>
    models.filter((model) => (id ? model.provider === id : !registry.needsNaming(model.provider)));
  // A key that comes with the query must not go to a reseller of the model, just because that has a key too.
  const available = bringsKey ? [] : registry.getAvailable();
  const candidates = provider ? [provider] : registry.getProviderIds();
  const prefix = candidates.find((id) => same(pattern.slice(0, id.length + 1), `${id}/`));
  const exact = (text: string): Model | undefined => {
    const among = (models: Model[]): Model | undefined =>
      models.find((model) => same(`${model.provider}/${model.id}`, text)) ?? models.find(({ id }) => same(id, text));
    return among(within(available, provider)) ?? among(within(registry.getAll(), prefix ?? provider));
  };
  // An id may itself hold a colon or a slash, so the whole pattern is tried first.
  const whole = exact(pattern);
  if (whole) return { model: whole };

  const [text, thinkingLevel] = splitThinkingLevel(pattern);
  const scope = prefix ?? provider;
  const id = prefix ? text.slice(prefix.length + 1) : text;
  if (!id) return undefined;
  const similar = (): Model | undefined =>
    fuzzyMatch(within(available, scope), id) ?? fuzzyMatch(within(registry.getAll(), scope), id);
  // OpenRouter's own models have its name in their ids.
  const unlistedId = prefix === "openrouter" && !/^[@~]|\//.test(id) ? `${prefix}/${id}` : id;
  const model =
    exact(text) ??
    (scope && isWholeId(scope, id) ? undefined : similar()) ??
    (scope ? registry.unlisted(scope, unlistedId) : undefined);
  return model && { model, ...(thinkingLevel && { thinkingLevel }) };
}

function fromSettings(registry: ModelRegistry, available: Model[], query: ModelQuery["settings"]): Model | undefined {
  const { defaultProvider: provider, defaultModel: id } = query ?? {};
  const offered = available.filter((model) =>
    provider ? model.provider === provider : !registry.needsNaming(model.provider),
  );
  if (!id) return provider ? defaultAmong(offered) : undefined;
  const listed = offered.find((model) => model.id === id || `${model.provider}/${model.id}` === id);
  if (listed) return listed;
  const [owner = "", ...rest] = provider ? [provider, id] : id.split("/");
  const ownId = rest.join("/");
  if (!ownId) return undefined;
  // A server that lists its own models has none beside them.
  const takesAny = provider || !registry.isLive(owner);
  const model = registry.find(owner, ownId) ?? (takesAny ? registry.unlisted(owner, ownId) : undefined);
  return model && registry.hasConfiguredAuth(model) ? model : undefined;
}

/** The model asked for, else that of the settings, else one that has a key. `undefined` where none has. */
export function chooseModel(registry: ModelRegistry, query: ModelQuery): ModelChoice | undefined {
  const known = registry.getProviderIds();
  const provider = known.find((id) => same(id, query.provider ?? ""));
  if (query.provider && !provider) {
    const hint = `Use one of ${known.join(", ")}, or add it to models.json.`;
    throw new PiError("NO_MODEL", `There is no provider "${query.provider}"`, hint);
  }
  if (query.pattern) {
    const choice = match(registry, query.pattern.trim(), { ...query, provider });
    if (choice) return choice;
    const bare = provider ?? known.find((id) => query.pattern?.startsWith(`${id}/`));
    if (bare && !registry.unlisted(bare, "any")) {
      const hint = 'Give it an "api" and a "baseUrl" in models.json.';
      throw new PiError("NO_MODEL", `${bare} is not built in, and has no wire format`, hint);
    }
    const hint = `Name it as provider/id. The providers are ${known.join(", ")}; models.json adds others.`;
    throw new PiError("NO_MODEL", `No model matches "${query.pattern}"`, hint);
  }
  if (provider) {
    const models = registry.getAll().filter((model) => model.provider === provider);
    const saved =
      query.settings?.defaultProvider === provider ? fromSettings(registry, models, query.settings) : undefined;
    const model = saved ?? defaultAmong(models);
    if (model) return { model };
    throw new PiError("NO_MODEL", `The provider ${provider} lists no models`, "Name one with --model.");
  }
  const available = registry.getAvailable();
  const model = fromSettings(registry, available, query.settings) ?? defaultAmong(mayBeDefault(registry, available));
  return model && { model };
}

function globMatches(models: Model[], pattern: string): ModelChoice[] {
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
    if (/[*?[]/.test(pattern)) return globMatches(registry.getAvailable().filter(inReach), pattern);
    const choice = chooseModel(registry, { pattern });
    return choice && registry.hasConfiguredAuth(choice.model) ? [choice] : [];
  } catch (error) {
    if (error instanceof PiError || error instanceof SyntaxError) return [];
    throw error;
  }
}

export function noModelError(agentDir: string, registry?: ModelRegistry): PiError {
  const offered = registry?.getAvailable().find((model) => registry.needsNaming(model.provider));
  if (offered) {
    const hint = `An extension's model is used only where you name it: --model ${offered.provider}/${offered.id}, or defaultProvider in settings.`;
    return new PiError("NO_MODEL", "No model is chosen", hint);
  }
  if (registry?.keySource(AZURE)?.ready) return new PiError("NO_MODEL", "No model can be asked", NO_AZURE_RESOURCE);
  const google = registry?.keySource("google-vertex") ? " --provider google-vertex uses your Google credentials." : "";
  const aws =
    registry?.keySource("amazon-bedrock")?.kind === "aws-files"
      ? " --provider amazon-bedrock uses your AWS profile."
      : "";
  const hint = `Set ANTHROPIC_API_KEY or another that \`pi auth list\` names, run \`pi auth login\`, or describe an endpoint in ${join(agentDir, "models.json")}.${aws}${google}`;
  return new PiError("NO_MODEL", "No model has an API key", hint);
}
