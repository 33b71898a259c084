import { expect, test } from "vitest";
import { type Format, startModelServer } from "../../../../test/peers/model-server.ts";
import { modelAt, said } from "../../../../test/peers/model-server-fixtures.ts";
import { chunksOf } from "../../../../test/peers/model-server-replies.ts";
import { openAICacheFields } from "./cache.ts";
import { stream } from "./stream.ts";
import type { Model } from "./types.ts";

const context = { systemPrompt: "s", messages: [said("hi")], tools: [{ name: "f", description: "", parameters: {} }] };
const LONG = { env: { PI_CACHE_RETENTION: "long" }, sessionId: "s1", apiKey: "key" };
const cost = { input: 4, output: 0, cacheRead: 0.4, cacheWrite: 5 };
const MILLION = 1e6;

/** A reply whose counts are these. */
function counted(api: Format, usage: object) {
  const { opening, closing } = chunksOf(api, { text: "a" }, 1);
  const text = JSON.stringify([...opening, ...closing], (key, value) =>
    key === "usage" && Object.keys(value).length > 1 ? usage : value,
  );
  return { chunks: JSON.parse(text) };
}

const split = { ephemeral_1h_input_tokens: MILLION / 2, ephemeral_5m_input_tokens: MILLION / 2 };
const gateway = { prompt_tokens: MILLION, prompt_tokens_details: { cache_write_tokens: MILLION } };
const bedrock = { inputTokens: 0, outputTokens: 0, cacheWriteInputTokens: MILLION };

test.for([
  ["anthropic-messages", {}, { cache_creation_input_tokens: MILLION, cache_creation: split }, 3, 6.5],
  ["anthropic-messages", {}, { cache_creation_input_tokens: MILLION }, 3, 8],
  [
    "anthropic-messages",
    { compat: { supportsLongCacheRetention: false } },
    { cache_creation_input_tokens: MILLION },
    0,
    5,
  ],
  ["openai-completions", { compat: { cacheControlFormat: "anthropic" } }, gateway, 2, 8],
  ["openai-completions", {}, gateway, 0, 5],
  [
    "bedrock-converse-stream",
    { id: "anthropic.claude-sonnet-4-5" },
    { ...bedrock, cacheDetails: [{ ttl: "1h", inputTokens: MILLION }] },
    2,
    8,
  ],
  ["bedrock-converse-stream", { id: "anthropic.claude-opus-4-1" }, bedrock, 0, 5],
  ["bedrock-converse-stream", { id: "amazon.nova-pro-v1:0" }, bedrock, 0, 5],
] as const)("%s %j with long retention and the counts %j has %i long marks and costs $%d", async (row) => {
  const [api, fields, usage, marks, dollars] = row;
  const server = await startModelServer(() => counted(api, usage));
  const model = { ...modelAt(server, api), ...fields, cost };
  expect((await stream(model, context, LONG).result()).usage.cost.cacheWrite).toBe(dollars);
  await stream(model, context, { apiKey: "key" }).result();
  const sent = server.requests.map(({ body }) => JSON.stringify(body));
  expect(sent.map((body) => body.split('"ttl":"1h"').length - 1)).toEqual([marks, 0]);
  expect(sent[0]).not.toContain("prompt_cache");
});

test.for([
  ["gpt-5.5", "long", { prompt_cache_key: "s1", prompt_cache_retention: "24h" }],
  ["gpt-6.2-sol", "long", { prompt_cache_key: "s1", prompt_cache_options: { ttl: "30m" } }],
  ["gpt-4o", "long", { prompt_cache_key: "s1" }],
  ["gpt-5.5", "short", { prompt_cache_key: "s1" }],
  ["gpt-5.5", "none", {}],
  ["gpt-6.2-sol", "none", { prompt_cache_options: { mode: "explicit" } }],
] as const)("OpenAI's %s with %s retention", ([id, cacheRetention, fields]) => {
  const model = { id, baseUrl: "https://api.openai.com/v1" } as Model;
  expect(openAICacheFields(model, { ...LONG, cacheRetention })).toEqual(fields);
});

test.for(["anthropic-messages", "openai-responses"] as const)("%s keeps a session on one replica", async (api) => {
  const server = await startModelServer(() => "a");
  await stream({ ...modelAt(server, api), compat: { sendSessionAffinityHeaders: true } }, context, LONG).result();
  await stream(modelAt(server, api), context, LONG).result();
  expect(server.requests.map(({ headers }) => headers["x-session-affinity"])).toEqual(["s1", undefined]);
});

test("pi's betas are added to the user's", async () => {
  const server = await startModelServer(() => "a");
  const model = { ...modelAt(server, "anthropic-messages"), id: "claude-opus-4-5", reasoning: true };
  await stream(model, context, { headers: { "Anthropic-Beta": "mine" } }).result();
  expect(server.requests[0]!.headers["anthropic-beta"]).toBe("mine,interleaved-thinking-2025-05-14");
});
