import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { type Script, startModelServer } from "../../../../../test/peers/model-server.ts";
import { modelAt, resultOf, said } from "../../../../../test/peers/model-server-fixtures.ts";
import { scratch, writeFiles } from "../../../../../test/support/scratch.ts";
import { stream } from "../stream.ts";

const DEFAULT = "https://bedrock-runtime.us-east-1.amazonaws.com";
const KEYS = { AWS_ACCESS_KEY_ID: "AKIDDUMMY", AWS_SECRET_ACCESS_KEY: "dummy-secret" };
const context = { systemPrompt: "s", messages: [said("hi")] };

beforeEach(() => {
  for (const name of Object.keys(process.env))
    if (/^AWS_(?!EC2_METADATA_DISABLED)/.test(name)) vi.stubEnv(name, undefined);
  const home = writeFiles(scratch(), {
    ".aws/config": "[profile work]\nregion = ap-south-1\naws_access_key_id = AKIDWORK\naws_secret_access_key = dummy\n",
  });
  vi.stubEnv("HOME", home);
  onTestFinished(() => void vi.unstubAllEnvs());
});

async function setUp(script: Script, fields = {}, env = {}) {
  const server = await startModelServer(script);
  for (const [name, value] of Object.entries({ ...env, AWS_ENDPOINT_URL: server.url })) vi.stubEnv(name, value);
  const model = modelAt(server, "bedrock-converse-stream", { provider: "amazon-bedrock", baseUrl: DEFAULT, ...fields });
  return { server, ask: (options = {}, sent = context) => stream(model, sent, options).result() };
}

test.each([
  [{}, KEYS, {}, "AKIDDUMMY", "us-east-1"],
  [{}, { ...KEYS, AWS_DEFAULT_REGION: "eu-west-3" }, {}, "AKIDDUMMY", "eu-west-3"],
  [{}, { AWS_PROFILE: "work" }, {}, "AKIDWORK", "ap-south-1"],
  [{}, { AWS_PROFILE: "work", AWS_REGION: "us-west-2" }, {}, "AKIDWORK", "us-west-2"],
  [{}, KEYS, { env: { AWS_PROFILE: "work" } }, "AKIDWORK", "ap-south-1"],
  [{}, { AWS_PROFILE: "work" }, { env: KEYS }, "AKIDDUMMY", "ap-south-1"],
  [{ id: "arn:aws:bedrock:ca-central-1:1:inference-profile/x" }, KEYS, {}, "AKIDDUMMY", "ca-central-1"],
])(
  "a model with %j, the variables %j and the options %j is signed by %s for %s",
  async (fields, env, options, key, region) => {
    const { server, ask } = await setUp(["a"], fields, env);
    expect((await ask(options)).stopReason).toBe("stop");
    expect(server.requests[0]!.headers.authorization).toMatch(new RegExp(`Credential=${key}/\\d+/${region}/bedrock/`));
  },
);

test("a key wins over AWS's credentials, and having neither is explained", async () => {
  const { server, ask } = await setUp(["a"]);
  expect(await ask()).toMatchObject({ failure: { kind: "key" }, errorMessage: expect.stringContaining("AWS_PROFILE") });
  await ask({ apiKey: "bedrock-key", env: KEYS });
  expect(server.requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer bedrock-key"]);
});

test("a refusal that quotes the session token does not show it", async () => {
  const quote = ({ headers }) => ({ status: 403, body: { message: `Not ${headers["x-amz-security-token"]}` } });
  const { ask } = await setUp([quote], {}, { ...KEYS, AWS_SESSION_TOKEN: "dummy-session-token" });
  expect(await ask()).toMatchObject({ errorMessage: "403 Not [redacted]", failure: { kind: "key" } });
});

test.each([
  ["throttlingException", "Too many tokens", "rate"],
  ["validationException", "Input is too long for requested model.", "overflow"],
  ["validationException", "Bad field", "request"],
  ["modelStreamErrorException", "Try again", "overload"],
])("%s (%s) is told apart, first in the stream or later", async (name, message, kind) => {
  const failure = { [name]: { message } };
  const { ask } = await setUp([{ chunks: [failure] }, { chunks: [{ messageStart: {} }, failure] }], {}, KEYS);
  expect([await ask(), await ask()]).toMatchObject(Array(2).fill({ errorMessage: message, failure: { kind } }));
});

test.each([
  [
    "us.anthropic.claude-sonnet-4-20250514-v1:0",
    { thinking: { type: "enabled", budget_tokens: 2048 }, anthropic_beta: ["interleaved-thinking-2025-05-14"] },
    2,
  ],
  [
    "us.anthropic.claude-haiku-4-5-20251001-v1:0",
    { thinking: { type: "enabled", budget_tokens: 2048 }, anthropic_beta: ["interleaved-thinking-2025-05-14"] },
    2,
  ],
  [
    "us.anthropic.claude-sonnet-5",
    { thinking: { type: "adaptive", display: "summarized" }, output_config: { effort: "low" } },
    2,
  ],
  ["us.amazon.nova-2-lite-v1:0", { reasoningConfig: { type: "enabled", maxReasoningEffort: "low" } }, 2],
  ["openai.gpt-oss-120b-1:0", { reasoning_effort: "low" }, 0],
  ["global.openai.gpt-5.6-sol", { reasoning: { effort: "low" } }, 0],
  ["us.deepseek.r1-v1:0", undefined, 0],
])("%s is asked to think and to cache in its own way", async (id, thinking, cachePoints) => {
  const { server, ask } = await setUp(["a", "b"], { id, reasoning: true }, KEYS);
  await ask({ reasoning: "low" });
  await ask({ cacheRetention: "none" });
  expect(server.requests[0]!.body.additionalModelRequestFields).toEqual(thinking);
  const counts = server.requests.map(({ body }) => JSON.stringify(body).split("cachePoint").length - 1);
  expect(counts).toEqual([cachePoints, 0]);
});

test("redacted reasoning goes back whole, and unsigned reasoning not at all", async () => {
  const piece = (reasoningContent) => ({ contentBlockDelta: { delta: { reasoningContent } } });
  const toolUse = { toolUseId: "a", name: "f" };
  const chunks = [
    ...[piece({ redactedContent: btoa("op") }), piece({ redactedContent: btoa("aque") }), { contentBlockStop: {} }],
    ...[piece({ text: "unsigned" }), { contentBlockStart: { start: { toolUse } } }, { contentBlockStop: {} }],
    { messageStop: { stopReason: "tool_use" } },
  ];
  const { server, ask } = await setUp([{ chunks }, "done"], {}, KEYS);
  await ask({}, { ...context, messages: [said("hi"), await ask(), resultOf("a", "ok")] });
  expect(server.requests[1]!.body.messages[1].content).toEqual([
    { reasoningContent: { redactedContent: btoa("opaque") } },
    { toolUse: { ...toolUse, input: {} } },
  ]);
});
