// Each built-in entry, with only its address changed to the scripted server's.
import { expect, test } from "vitest";
import { type Format, type Script, startModelServer } from "../peers/model-server.ts";
import { completionChunk } from "../peers/model-server-replies.ts";
import { call } from "../support/agent.ts";
import { writeFiles } from "../support/scratch.ts";
import { User } from "../support/user.ts";

const CHAT = "openai-completions";
const BEDROCK = "bedrock-converse-stream";
const READ = call("read", { path: "a.txt" });
const readCall = (id: string) => ({ index: 0, id, function: { name: "read", arguments: '{"path":"a.txt"}' } });
const chunks = (...deltas: object[]) => ({
  chunks: [...deltas.map((delta) => completionChunk(delta)), completionChunk({}, "tool_calls")],
});

async function entry(id: string, api: Format, script: Script, fields: object = {}) {
  const [user, server] = [new User({ "a.txt": "text" }), await startModelServer(script)];
  user.env.AWS_EC2_METADATA_DISABLED = "true";
  writeFiles(user.agentDir, { "models.json": { providers: { [id]: { baseUrl: server.baseUrl(api), ...fields } } } });
  async function ask(env: Record<string, string>, ...args: string[]) {
    expect(await user.pi(["-p", "go", ...args], { env })).toEqual({ code: 0, stdout: "done\n", stderr: "" });
    expect(server.rejected).toEqual([]);
    return server.requests.at(-1)!;
  }
  return { user, server, ask };
}

const bearer = { authorization: "Bearer the-key" };

test.each([
  {
    id: "anthropic",
    variable: "ANTHROPIC_API_KEY",
    format: "anthropic-messages",
    headers: { "x-api-key": "the-key" },
    body: { model: "claude-sonnet-5-6", thinking: { type: "adaptive" }, output_config: { effort: "medium" } },
  },
  {
    id: "openai",
    variable: "OPENAI_API_KEY",
    format: "openai-responses",
    body: { model: "gpt-6.2-sol", reasoning: { effort: "medium" }, store: false },
  },
  {
    id: "google",
    variable: "GEMINI_API_KEY",
    format: "google-generative-ai",
    path: expect.stringContaining("/v1beta/models/gemini-3.8-flash:"),
    headers: { "x-goog-api-key": "the-key" },
    body: { generationConfig: { thinkingConfig: { thinkingLevel: "MEDIUM" } } },
  },
  {
    id: "xai",
    variable: "XAI_API_KEY",
    format: "openai-responses",
    body: { model: "grok-4.7", include: ["reasoning.encrypted_content"], prompt_cache_key: expect.any(String) },
  },
  {
    id: "deepseek",
    variable: "DEEPSEEK_API_KEY",
    format: CHAT,
    body: {
      model: "deepseek-v4-pro",
      thinking: { type: "enabled" },
      reasoning_effort: "high",
      messages: [{ role: "system" }, {}, { reasoning_content: "hmm" }, {}],
    },
  },
  {
    id: "groq",
    variable: "GROQ_API_KEY",
    format: CHAT,
    body: { model: "openai/gpt-oss-120b", reasoning_effort: "medium" },
  },
  {
    id: "amazon-bedrock",
    variable: "AWS_BEARER_TOKEN_BEDROCK",
    format: BEDROCK,
    path: "/model/global.anthropic.claude-sonnet-5-5/converse-stream",
    body: { additionalModelRequestFields: { thinking: { type: "adaptive" } } },
  },
] as const)("$variable alone gives a tool call and its follow-up", async ({ id, variable, ...expected }) => {
  const { ask } = await entry(id, expected.format, [{ ...READ, thinking: "hmm" }, "done"]);
  expect(await ask({ [variable]: "the-key" })).toMatchObject({ headers: bearer, toolResults: ["text"], ...expected });
});

test("Mistral gets its thinking back in parts, short call ids and no field that it refuses", async () => {
  const thought = (text: string) => ({ content: [{ type: "thinking", thinking: [{ type: "text", text }] }] });
  const first = chunks(thought("h"), thought("mm"), { content: "Reading" }, { tool_calls: [readCall("call_foreign")] });
  const { ask } = await entry("mistral", CHAT, [first, "done"]);
  const { body, headers } = await ask({ MISTRAL_API_KEY: "the-key" });
  expect(headers).toMatchObject(bearer);
  expect(Object.keys(body).sort().join(" ")).toBe(
    "max_tokens messages model prompt_cache_key reasoning_effort stream tools",
  );
  expect(body.messages.slice(2)).toMatchObject([
    { content: [...thought("hmm").content, { type: "text", text: "Reading" }] },
    { name: "read", tool_call_id: expect.stringMatching(/^[a-z\d]{9}$/i) },
  ]);
});

test("OpenRouter gets its reasoning details back whole, cache marks and the user's routing", async () => {
  const detail = (fields: object) => [{ type: "reasoning.text", index: 0, ...fields }];
  const sealed = [{ type: "reasoning.encrypted", index: 0, id: "b", data: "opaque" }];
  const first = chunks(
    ...["h", "mm"].map((text) => ({ reasoning: text, reasoning_details: detail({ text }) })),
    { reasoning_details: detail({ signature: "signed" }) },
    { tool_calls: [readCall("a")] },
  );
  const script = [first, chunks({ tool_calls: [readCall("b")], reasoning_details: sealed }), "done"];
  const { ask } = await entry("openrouter", CHAT, script, { compat: { openRouterRouting: { zdr: true } } });
  const marked = { content: [{ cache_control: { type: "ephemeral" } }] };
  const signed = { reasoning_details: detail({ text: "hmm", signature: "signed" }) };
  expect(await ask({ OPENROUTER_API_KEY: "the-key" })).toMatchObject({
    headers: { ...bearer, "x-session-id": expect.any(String) },
    body: {
      model: "anthropic/claude-sonnet-5.6",
      reasoning: { effort: "medium" },
      provider: { zdr: true },
      messages: [
        marked,
        {},
        signed,
        { content: [{ type: "text", text: "text" }] },
        { reasoning_details: sealed },
        marked,
      ],
    },
  });
});

test("Ollama needs no key and no file", async () => {
  const { server, ask } = await entry("other", CHAT, ["done"]);
  const { body, headers } = await ask({ OLLAMA_HOST: new URL(server.url).host }, "--model", "ollama/qwen3:8b");
  expect([body.model, headers.authorization]).toEqual(["qwen3:8b", undefined]);
});

test("Bedrock signs with AWS's variables, with its files once named, and as auth.json says", async () => {
  const { user, ask } = await entry("amazon-bedrock", BEDROCK, () => "done");
  const signer = async (...args: Parameters<typeof ask>) =>
    /Credential=(\w+)\/\d+\/([\w-]+)/.exec((await ask(...args)).headers.authorization!)?.slice(1);
  const keys = (id: string) => ({ AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: "s" });
  expect(await signer(keys("ENV"))).toEqual(["ENV", "us-east-1"]);

  const profile = (name: string) => `[${name}]\naws_access_key_id = ${name}\naws_secret_access_key = s\n`;
  writeFiles(user.home, { ".aws/credentials": profile("default") + profile("work") });
  expect((await user.pi(["-p", "go"])).stderr).toContain("--provider amazon-bedrock uses your AWS profile");
  expect((await user.pi(["--list-models", "sonnet"])).stdout).toMatch(/^amazon-bedrock +global\.anthropic/m);
  expect(await signer({}, "--provider", "amazon-bedrock")).toEqual(["default", "us-east-1"]);

  const store = (env: object) => writeFiles(user.agentDir, { "auth.json": { "amazon-bedrock": { env } } });
  store({ AWS_PROFILE: "work", AWS_REGION: "eu-west-1" });
  expect(await signer({})).toEqual(["work", "eu-west-1"]);
  store(keys("STORED"));
  expect(await signer({ AWS_PROFILE: "work" })).toEqual(["STORED", "us-east-1"]);
});

test("a models.json with every field of upstream's manual works, or says what it cannot do", async () => {
  const rates = { input: 1, output: 2, cacheRead: 0, cacheWrite: 0 };
  const resize = { maxWidth: 9, maxHeight: 9, maxBytes: 999, jpegQuality: 50 };
  const chat = {
    ...{ type: "chat", id: "m", name: "M", input: ["text", "image"], reasoning: true, headers: { "x-model": "$TEAM" } },
    inputLimits: { maxRequestBytes: 1e6, images: { resize, maxPerMessage: 1, maxPerRequest: 1 } },
    cost: { ...rates, imageOutput: 3, tiers: [{ ...rates, inputTokensAbove: 1000 }] },
    ...{ thinkingLevelMap: { medium: "mid", low: null }, promptCache: { short: 300, long: 3600 } },
    ...{ contextWindow: 64_000, maxTokens: 4096, samplingParams: { top_p: 0.9, top_k: 1 } },
    samplingParamsByThinkingLevel: { medium: { top_k: 20 } },
    compat: { thinkingFormat: "chat-template", chatTemplateKwargs: { depth: { $var: "thinking.effort" }, keep: 1 } },
  };
  const { user, ask } = await entry("home", CHAT, ["done"], {
    ...{ name: "Home", api: CHAT, apiKey: "!echo the-key", authHeader: true, oauth: "radius" },
    headers: { "x-team": "${TEAM}" },
    compat: {
      ...{ supportsThinkingTokenBudget: true, vllmPriority: 2, zaiToolStream: true, sendSessionAffinityHeaders: true },
      ...{ supportsStrictMode: true, vercelGatewayRouting: { only: ["a"] } },
    },
    models: [
      chat,
      { type: "classifier", id: "m", api: "typesafe-system-one", contextWindow: 1, compat: { imageInput: "assets" } },
      { type: "image", id: "m", api: "openrouter-images", output: ["image"] },
      { id: "radius", api: "pi-messages" },
      { id: "odd", reasoning: true, compat: { thinkingFormat: "odd" } },
    ],
    modelOverrides: { m: { samplingParams: { top_p: 0.5 } }, unknown: { name: "?" } },
    imageModelOverrides: { m: { name: "Painter" } },
    classifierModelOverrides: { m: { name: "Judge" } },
  });
  const env = { TEAM: "red" };
  expect(await ask(env)).toMatchObject({
    headers: { ...bearer, "x-team": "red", "x-model": "red", "x-session-affinity": expect.any(String) },
    body: {
      ...{ model: "m", top_p: 0.5, top_k: 20, priority: 2, tool_stream: true, thinking_token_budget: 3072 },
      ...{ chat_template_kwargs: { depth: "mid", keep: 1 }, providerOptions: { gateway: { only: ["a"] } } },
    },
  });
  const refusal = async (model: string) => (await user.pi(["-p", "go", "--model", model], { env })).stderr;
  expect(await refusal("home/radius")).toContain('needs the API "pi-messages"');
  expect(await refusal("home/odd")).toContain('unknown thinkingFormat "odd"');
});
