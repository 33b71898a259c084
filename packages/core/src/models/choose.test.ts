import { expect, test } from "vitest";
import { scratch } from "../../../../test/support/scratch.ts";
import { chooseModel, type ModelQuery, modelsMatching } from "./choose.ts";
import { ModelRegistry } from "./registry.ts";

const ids = ["first", "qwen:7b", "vendor/big-9", "vendor/big-10", "vendor/big-10-mini", "odd:high"];
const local = {
  baseUrl: "http://m.invalid",
  api: "openai-completions",
  apiKey: "k",
  models: ids.map((id) => ({ id })),
};

function chosen(wish: ModelQuery, env = {}, providers: object = { local }) {
  const choice = chooseModel(ModelRegistry.create(scratch({ "models.json": { providers } }), { env }), wish);
  return choice && `${choice.model.provider}/${choice.model.id} ${choice.thinkingLevel ?? ""}`.trim();
}

test.each([
  [{}, "local/first"],
  [{ pattern: "QWEN:7b" }, "local/qwen:7b"],
  [{ pattern: "local/qwen:7b:low" }, "local/qwen:7b low"],
  [{ pattern: "odd:high" }, "local/odd:high"],
  [{ pattern: "vendor/big-9" }, "local/vendor/big-9"],
  [{ pattern: "big" }, "local/vendor/big-10"],
  [{ pattern: "sonnet:high" }, "anthropic/claude-sonnet-5-6 high"],
  [{ pattern: "openai/unlisted" }, "openai/unlisted"],
  [{ provider: "local", pattern: "a/new" }, "local/a/new"],
  [{ provider: "OpenAI" }, "openai/gpt-6.2-sol"],
  [{ settings: { defaultProvider: "local", defaultModel: "qwen:7b" } }, "local/qwen:7b"],
  [{ settings: { defaultProvider: "local", defaultModel: "unlisted" } }, "local/unlisted"],
  [{ settings: { defaultModel: "ollama/library/qwen3:8b" } }, "ollama/library/qwen3:8b"],
  [{ settings: { defaultProvider: "openai", defaultModel: "gpt-4o" } }, "local/first"],
])("%j chooses %s", (wish, expected) => {
  expect(chosen(wish)).toBe(expected);
});

test("the default follows the key at hand", () => {
  expect(chosen({}, {}, {})).toBeUndefined();
  expect(chosen({}, { OPENAI_API_KEY: "k" }, {})).toBe("openai/gpt-6.2-sol");
  const both = { OPENAI_API_KEY: "k", ANTHROPIC_API_KEY: "k" };
  expect(chosen({}, both, {})).toBe("anthropic/claude-sonnet-5-6");
  expect(chosen({}, both)).toBe("local/first");
});

test.each([{ pattern: "nonesuch" }, { pattern: "nobody/x" }, { provider: "nobody" }])("%j is refused", (wish) => {
  expect(() => chosen(wish)).toThrow(expect.objectContaining({ code: "NO_MODEL" }));
});

const RESELLER = { OPENROUTER_API_KEY: "k" };

test.each([
  [{ pattern: "Opus 5.5" }, {}, "anthropic/claude-opus-5-5"],
  [{ pattern: "gpt" }, {}, "openai/gpt-6.2-sol"],
  [{ pattern: "opus" }, { ...RESELLER, ANTHROPIC_API_KEY: "k" }, "anthropic/claude-opus-5-6"],
  [{ pattern: "opus" }, RESELLER, "openrouter/anthropic/claude-opus-5.6"],
  [{ pattern: "opus", bringsKey: true }, RESELLER, "anthropic/claude-opus-5-6"],
  [{ pattern: "deepseek/deepseek-v4-pro", bringsKey: true }, RESELLER, "deepseek/deepseek-v4-pro"],
  [{ pattern: "openai/gpt-oss-120b" }, { GROQ_API_KEY: "k" }, "groq/openai/gpt-oss-120b"],
  [{ pattern: "openai/gpt-oss-120b", bringsKey: true }, { GROQ_API_KEY: "k" }, "openai/gpt-oss-120b"],
  [{ pattern: "openai/gpt-5" }, {}, "openai/gpt-5"],
  [{ pattern: "openai/o3" }, { ...RESELLER, OPENAI_API_KEY: "k" }, "openai/o3"],
  [{ settings: { defaultModel: "openai/o3" } }, { ...RESELLER, OPENAI_API_KEY: "k" }, "openai/o3"],
  [{ pattern: "openai/gpt-oss-120b" }, { GROQ_API_KEY: "k", OPENAI_API_KEY: "k" }, "groq/openai/gpt-oss-120b"],
  [{ pattern: "gpt-5" }, { OPENAI_API_KEY: "k" }, expect.stringMatching(/^openai\/gpt-5/)],
  [{ pattern: "opus" }, { AWS_BEARER_TOKEN_BEDROCK: "k" }, expect.stringMatching(/^amazon-bedrock\/global\./)],
  [{ pattern: "gemini" }, RESELLER, "openrouter/google/gemini-4-argon"],
  [{ pattern: "small" }, { MISTRAL_API_KEY: "k" }, "mistral/mistral-small-latest"],
  [{ pattern: "voxtral" }, { MISTRAL_API_KEY: "k" }, expect.stringContaining("mistral/voxtral-small")],
  [{ pattern: "deepseek" }, { MISTRAL_API_KEY: "k", DEEPSEEK_API_KEY: "k" }, "deepseek/deepseek-v4-pro"],
  [{ pattern: "openrouter/auto" }, {}, "openrouter/openrouter/auto"],
  [{ pattern: "openrouter/vendor/new:free" }, {}, "openrouter/vendor/new:free"],
])("%j with %j chooses %s", (wish, env, expected) => {
  expect(chosen(wish, env, {})).toEqual(expected);
});

test.each([
  "HF_TOKEN",
  "CLOUDFLARE_API_KEY",
  "META_API_KEY",
  "AI_GATEWAY_API_KEY",
  "GOOGLE_CLOUD_API_KEY",
  "GITHUB_TOKEN",
])("%s alone gives no model that was not named", (variable) => {
  const registry = ModelRegistry.create(scratch(), { env: { [variable]: "k" } });
  expect(chooseModel(registry, {})).toBeUndefined();
  expect(["*", "kimi", "gemini", "muse"].flatMap((pattern) => modelsMatching(registry, pattern))).toEqual([]);
});

test.each([
  { provider: "huggingface" },
  { pattern: "huggingface/kimi" },
  { settings: { defaultProvider: "huggingface" } },
])("%j names a provider with a general key", (wish) =>
  expect(chosen(wish, { HF_TOKEN: "k" }, {})).toBe("huggingface/moonshotai/Kimi-K2.7-Code"),
);

test("a server of the user's own keeps its default under a built-in name", () => {
  expect(chosen({}, {}, { together: local })).toBe("together/first");
});

test("a glob that starts with a provider which has a key stays there", () => {
  const registry = ModelRegistry.create(scratch(), { env: { ...RESELLER, OPENAI_API_KEY: "k" } });
  expect(new Set(modelsMatching(registry, "openai/*").map(({ model }) => model.provider))).toEqual(new Set(["openai"]));
});
