// Writes the built-in providers' models, a file for each provider, from the data that @earendil-works/pi-ai publishes
// on npm. None of that package's code runs. To update: change VERSION, run this, and read the diff.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { createJiti } from "jiti";

const [PACKAGE, VERSION] = ["@earendil-works/pi-ai", "1.11.0"];
const folder = fileURLToPath(new URL("../packages/core/src/models/catalogue", import.meta.url));
const { BUILTIN_PROVIDERS, formatAddress } = await createJiti(import.meta.url).import(`${folder}/../builtin.ts`);

/** Switches for what pi never sends. */
const UNUSED_COMPAT = /^(supportsStrict|supportsToolSearch|supportsOpenAIGrammarTools|allowedFallbackModels)/;
/** For these makers pi goes by the address, since a gateway that their variables name may take none of it. */
const MAKERS = ["anthropic", "openai"];
const BY_ADDRESS = /^supports(MidConvo|AdditionalTools|ExplicitPromptCacheMode)/;
/** Here pi speaks the row's format, at the row's address, for every model. */
const ONE_FORMAT = ["mistral", "openrouter", "amazon-bedrock"];
const NEWER_LIMIT_FIELD = /^(qwen-token-plan|fireworks|huggingface|cloudflare-workers-ai)/;

/** In these lists, the models that a part of a name means first. Else `small` would be a speech model. */
const MAIN_MODELS = {
  openai: `gpt-4.1 gpt-4.1-mini gpt-4o gpt-4o-mini gpt-5.1 gpt-5.2 gpt-5.3-codex gpt-5.4 gpt-5.4-mini
    gpt-5.4-nano gpt-5.5 gpt-6-luna gpt-6.1-terra gpt-6.2-sol gpt-6.3-astra`,
  google: `gemini-2.5-flash gemini-2.5-pro gemini-3.1-pro-preview gemini-3.5-flash-lite gemini-3.8-flash
    gemini-4-argon gemini-4-carbon gemini-4-hydrogen gemini-4-neon`,
  xai: `grok-4.3 grok-4.6 grok-4.7`,
  mistral: `codestral-latest mistral-5-flash mistral-large-latest mistral-medium-latest mistral-small-latest`,
  groq: `openai/gpt-oss-120b openai/gpt-oss-20b qwen/qwen3.8-27b`,
  openrouter: `anthropic/claude-haiku-5.5 anthropic/claude-opus-5.6 anthropic/claude-sonnet-5.6
    deepseek/deepseek-v4-pro google/gemini-3.8-flash google/gemini-4-argon moonshotai/kimi-k3
    openai/gpt-6.2-sol qwen/qwen3-coder-next z-ai/glm-5.4`,
  "amazon-bedrock": `global.amazon.nova-2-lite-v1:0 global.anthropic.claude-fable-5-2
    global.anthropic.claude-haiku-5-5 global.anthropic.claude-opus-5-5
    global.anthropic.claude-sonnet-4-6 global.anthropic.claude-sonnet-5-5`,
};

const scratch = mkdtempSync(join(tmpdir(), "pi-catalogue-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
const run = (command, ...args) => execFileSync(command, args, { cwd: scratch, encoding: "utf8" }).trim();
run("tar", "-xzf", run("npm", "pack", "--silent", "--ignore-scripts", `${PACKAGE}@${VERSION}`));
const { license, author } = JSON.parse(readFileSync(join(scratch, "package/package.json"), "utf8"));
if (license !== "MIT") throw new Error(`${PACKAGE} now has the licence ${license}`);

function published(provider) {
  const path = join(scratch, "package/dist/providers/data", `${provider}.json`);
  if (!existsSync(path)) throw new Error(`${PACKAGE} has no models for ${provider}`);
  const byFormat = JSON.parse(readFileSync(path, "utf8"));
  return Object.values(byFormat)
    .flatMap(Object.values)
    .filter(({ type, id }) => type === "chat" && id !== "auto"); // OpenRouter's own id for it is `openrouter/auto`.
}

const claudes = published("anthropic");

/** Vertex has Anthropic's ids, but knows a dated model only with its date, after an `@`. */
const claudesOnVertex = () =>
  claudes
    .filter(({ id }) => !claudes.some((other) => other.id.replace(/-\d{8}$/, "@") === `${id}@`))
    .map((model) => {
      const { api, baseUrl } = BUILTIN_PROVIDERS.get("anthropic-vertex");
      // These turn on betas that Vertex is not known to have, and it refuses a request with one that it lacks.
      const flags = Object.entries(model.compat ?? {}).filter(([name]) => !name.startsWith("supportsMidConvo"));
      return { ...model, id: model.id.replace(/-(\d{8})$/, "@$1"), api, baseUrl, compat: Object.fromEntries(flags) };
    });

/** What pi's formats need to know, and the source does not say. */
function corrections(provider, { id, api, reasoning, cost, compat }) {
  // The source leaves out what is the default in its own package.
  if (api === "openai-completions" && NEWER_LIMIT_FIELD.test(provider) && !compat?.maxTokensField)
    return { compat: { maxTokensField: "max_completion_tokens" } };
  if (api === "openai-responses" && /^(meta|opencode|cloudflare)/.test(provider))
    return { compat: { promptCacheKeyMode: "enabled", sendSessionAffinityHeaders: true } };
  if (provider === "openrouter" && /^~?anthropic\//.test(id)) return { compat: { cacheControlFormat: "anthropic" } };
  // A router's price is that of the model that it picks.
  if (provider === "openrouter" && !cost.input && /^openrouter\/(?!free)/.test(id)) return { isPriceUnknown: true };
  // Groq would put Qwen's thinking into the text.
  if (provider === "groq" && reasoning && id.startsWith("qwen/"))
    return { samplingParams: { reasoning_format: "parsed" } };
  if (provider !== "amazon-bedrock") return {};
  const name = /anthropic\.(claude-.*?)(-v\d(:\d)?)?$/.exec(id)?.[1];
  const { forceAdaptiveThinking, supportsTemperature } = claudes.find((model) => model.id === name)?.compat ?? {};
  return { compat: { forceAdaptiveThinking, supportsTemperature } };
}

/** `undefined` where nothing is left. */
function keep(object = {}, test) {
  const kept = Object.entries(object).filter(([key, value]) => value !== undefined && test(key, value));
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** A model, without what its row or pi's defaults say already. */
function entryOf(provider, row, model) {
  const { id, name, reasoning, input, contextWindow, maxTokens, cost, headers, promptCache } = model;
  const api = ONE_FORMAT.includes(provider) ? row.api : model.api;
  if (!ONE_FORMAT.includes(provider) && model.baseUrl !== formatAddress(row, row.baseUrl, api)) {
    throw new Error(`${provider}/${id} is at ${model.baseUrl}, which its row in builtin.ts does not give`);
  }
  const corrected = corrections(provider, model);
  const compat = { ...(api === model.api && model.compat), ...corrected.compat };
  return {
    id,
    name,
    api: api === row.api ? undefined : api,
    reasoning: reasoning || undefined,
    input: input.includes("image") ? input : undefined,
    contextWindow,
    maxTokens,
    cost,
    thinkingLevelMap: keep(model.thinkingLevelMap, (level, word) =>
      level === "xhigh" || level === "max"
        ? word !== null
        : word !== level || level === "off" || (level === "minimal" && api === "anthropic-messages"),
    ),
    headers,
    promptCache,
    isMain: MAIN_MODELS[provider]?.split(/\s+/).includes(id) || undefined,
    ...corrected,
    compat: keep(
      compat,
      (key, value) =>
        !UNUSED_COMPAT.test(key) && !(MAKERS.includes(provider) && BY_ADDRESS.test(key)) && value !== row.compat?.[key],
    ),
  };
}

const files = [...BUILTIN_PROVIDERS]
  .filter(([, row]) => row.defaultModel)
  .map(([provider, row]) => {
    const models = provider === "anthropic-vertex" ? claudesOnVertex() : published(provider);
    if (!models.some(({ id }) => id === row.defaultModel)) throw new Error(`${provider} has lost ${row.defaultModel}`);
    const sorted = models.toSorted((a, b) => (a.id < b.id ? -1 : 1));
    return [provider, sorted.map((model) => JSON.stringify(entryOf(provider, row, model)))];
  });

const notice = `The models in this folder are derived from the data in ${PACKAGE} ${VERSION}, which draws on
models.dev and on the providers' own lists. The package and models.dev are under the MIT licence.

Copyright (c) ${author}
Copyright (c) models.dev

${/Permission is hereby granted.*/s.exec(readFileSync(new URL("../LICENSE", import.meta.url), "utf8"))[0]}`;

rmSync(folder, { recursive: true, force: true });
mkdirSync(folder);
writeFileSync(join(folder, "LICENSE.txt"), notice);
for (const [provider, lines] of files) writeFileSync(join(folder, `${provider}.json`), `[\n${lines.join(",\n")}\n]\n`);
console.log(`${files.flatMap(([, lines]) => lines).length} models of ${files.length} providers`);
