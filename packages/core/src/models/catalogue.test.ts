import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { type Format, startModelServer } from "../../../../test/peers/model-server.ts";
import { scratch } from "../../../../test/support/scratch.ts";
import { supportedThinkingLevels } from "../ai/thinking.ts";
import type { Context, Model } from "../ai/types.ts";
import { BUILTIN_PROVIDERS } from "./builtin.ts";
import { ModelRegistry } from "./registry.ts";

const open = (env: Record<string, string>, files = {}) => ModelRegistry.create(scratch(files), { env });
const hello = (): Context => ({ systemPrompt: "Be brief.", messages: [{ role: "user", content: "hi", timestamp: 1 }] });
const account = { type: "api_key", env: { CLOUDFLARE_ACCOUNT_ID: "acc", CLOUDFLARE_GATEWAY_ID: "gw" } };

const withKey = (provider: string, auth: object = account) =>
  open({ [BUILTIN_PROVIDERS.get(provider)!.keyVariable!]: "the-key" }, { "auth.json": { [provider]: auth } });

/** Asks a model at a server that takes the place of its host alone, and refuses. */
async function requestOf(registry: ModelRegistry, model: Model) {
  const seen: IncomingMessage[] = [];
  const server = createServer((request, response) => seen.push(request) && response.writeHead(400).end());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const baseUrl = model.baseUrl.replace(/^https:\/\/[^/]+/, `http://127.0.0.1:${(server.address() as any).port}`);
  const reply = await registry.complete({ ...model, baseUrl }, hello(), { sessionId: "s1" });
  return { reply, path: seen[0]?.url, headers: seen[0]?.headers ?? {} };
}

/** Asks a provider's model at a stand-in. */
async function standIn(provider: string) {
  const server = await startModelServer(() => "hello");
  const registry = withKey(provider);
  async function ask(model: Model, reasoning = supportedThinkingLevels(model).at(-1)) {
    const baseUrl = server.baseUrl(model.api as Format);
    const reply = await registry.complete({ ...model, baseUrl }, hello(), { reasoning, sessionId: "s1" });
    return { reply, ...server.requests.at(-1)! };
  }
  return { registry, ask };
}

const KEY_HEADERS: Record<string, object> = {
  "anthropic-messages": { "x-api-key": "the-key" },
  "google-generative-ai": { "x-goog-api-key": "the-key" },
};

// Azure and Vertex AI have tests of their own.
const keyed = [...BUILTIN_PROVIDERS].filter(([id, row]) => row.keyVariable && !/azure|vertex/.test(id));

test.each(keyed.map(([id]) => id))(
  "each kind of model of %s answers, at its lowest and highest level",
  async (id) => {
    const { registry, ask } = await standIn(id);
    const models = registry.getAvailable(id);
    expect(models.map((model) => model.id)).toContain(registry.defaultModelOf(id));
    const kinds = new Map(models.map((each) => [JSON.stringify([each.api, each.compat, each.thinkingLevelMap]), each]));
    for (const model of kinds.values()) {
      const levels = supportedThinkingLevels(model);
      for (const level of new Set([levels[0], levels.at(-1)])) {
        const { reply, format, headers } = await ask(model, level);
        expect(reply.errorMessage, `${model.id} ${level}`).toBeUndefined();
        expect(format).toBe(model.api);
        if (id === "cloudflare-ai-gateway") continue;
        expect(headers).toMatchObject(KEY_HEADERS[model.api] ?? { authorization: "Bearer the-key" });
      }
    }
  },
  30_000,
);

test.each([
  ["opencode", "anthropic-messages", "/inference/anthropic/v1/messages"],
  ["opencode", "openai-responses", "/inference/openai/v1/responses"],
  ["opencode-go", "openai-completions", "/inference/go/openai/v1/chat/completions"],
  ["opencode-go", "google-generative-ai", "/inference/go/google/v1beta/models/"],
  ["fireworks", "anthropic-messages", "/inference/v1/messages"],
  ["fireworks", "openai-completions", "/inference/v1/chat/completions"],
  ["cloudflare-ai-gateway", "anthropic-messages", "/v1/acc/gw/anthropic/v1/messages"],
  ["cloudflare-ai-gateway", "openai-responses", "/v1/acc/gw/openai/responses"],
  ["cloudflare-workers-ai", "openai-completions", "/client/v4/accounts/acc/ai/v1/chat/completions"],
])("%s is asked in %s at %s", async (id, api, wanted) => {
  const registry = withKey(id);
  const { path = "", headers } = await requestOf(
    registry,
    registry.getAvailable(id).find((model) => model.api === api)!,
  );
  expect(path.slice(0, wanted.length)).toBe(wanted);
  expect(headers["x-opencode-session"]).toBe(id.startsWith("opencode") ? "s1" : undefined);
  if (id !== "cloudflare-ai-gateway") return;
  // The gateway would pass any other header on to the model's maker.
  const holders = Object.keys(headers).filter((name) => String(headers[name]).includes("the-key"));
  expect(holders).toEqual(["cf-aig-authorization"]);
});

test("an address that lacks its account names the variable", async () => {
  const registry = withKey("cloudflare-workers-ai", { type: "api_key" });
  const { reply, path } = await requestOf(registry, registry.getAvailable("cloudflare-workers-ai")[0]!);
  expect([reply.errorMessage, path]).toEqual([expect.stringContaining("needs CLOUDFLARE_ACCOUNT_ID"), undefined]);
});

test.each([
  ["zai", "glm-5.3", { thinking: { type: "enabled", clear_thinking: false }, reasoning_effort: "high" }],
  ["qwen-token-plan", "qwen3.8-max", { enable_thinking: true, reasoning_effort: expect.any(String) }],
  ["together", "moonshotai/Kimi-K3", { reasoning: { enabled: true } }],
  ["groq", "qwen/qwen3.8-27b", { reasoning_format: "parsed", reasoning_effort: "high" }],
  ["openrouter", "anthropic/claude-opus-5.6", { reasoning: { effort: "high" } }],
])("%s/%s is asked to think in its own words", async (id, model, fields) => {
  const { registry, ask } = await standIn(id);
  expect((await ask(registry.find(id, model)!, "high")).body).toMatchObject(fields);
});

test("no model of a gateway stays at the service's address once models.json gives another", () => {
  const addresses = (opencode: object) => {
    const models = open({}, { "models.json": { providers: { opencode } } })
      .getProvider("opencode")!
      .getModels();
    return [...new Set(models.map(({ baseUrl }) => baseUrl))].sort();
  };
  expect(addresses({ baseUrl: "http://p.invalid/one" })).toEqual(["http://p.invalid/one"]);
  expect(addresses({ baseUrl: "http://p.invalid/openai/v1" })).toEqual(
    ["anthropic", "google/v1beta", "openai/v1"].map((path) => `http://p.invalid/${path}`),
  );
});

test("the user's compat outranks a model's, and a model's its provider's", () => {
  const compat = (providers: object) =>
    open({}, { "models.json": { providers } }).find("moonshotai", "kimi-k3")?.compat;
  expect(compat({})).toMatchObject({ thinkingFormat: "openai" });
  expect(compat({ moonshotai: { compat: { thinkingFormat: "qwen" } } })).toMatchObject({ thinkingFormat: "qwen" });
});

test("a provider with only a general key is offered to the user, and hidden from extensions until chosen", () => {
  const registry = open({ HF_TOKEN: "k" });
  expect([registry.getAvailable().length, registry.getOffered().length > 0]).toEqual([0, true]);
  registry.noteChosen("huggingface");
  expect(registry.getAvailable()).toEqual(registry.getOffered());
  expect(open({}, { "auth.json": { huggingface: { type: "api_key", key: "k" } } }).getAvailable()).not.toEqual([]);
});
