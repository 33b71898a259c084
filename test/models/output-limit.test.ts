import { expect, test } from "vitest";
import type { ModelRequest } from "../peers/model-server.ts";
import { FORMATS } from "../peers/model-server-requests.ts";
import { impatientUser, refusal } from "../support/recovery.ts";

const limitOf = ({ body }: ModelRequest): number | undefined =>
  body.max_tokens ??
  body.max_output_tokens ??
  body.generationConfig?.maxOutputTokens ??
  body.inferenceConfig?.maxTokens;

test.each(FORMATS)("%s gets the model's limit, and then what the conversation leaves of the window", async (api) => {
  const script = [{ text: "one", usage: { input: 69_000, output: 1000 } }, "two"];
  const modelFields = { contextWindow: 100_000, maxTokens: 50_000 };
  const { user, model } = await impatientUser(script, { api, modelFields });
  expect((await user.pi(["-p", "first", "second"])).code).toBe(0);
  const [first, second] = model.requests.map(limitOf);
  expect(first).toBe(50_000);
  expect(second).toBeGreaterThan(29_000);
  expect(second).toBeLessThan(30_000);
});

test("a long first prompt leaves room though it takes more tokens than estimated", async () => {
  const { user, model } = await impatientUser(["ok"], { modelFields: { contextWindow: 65_536, maxTokens: 65_536 } });
  await user.pi(["-p"], { stdin: "a[i]+=1;\n".repeat(10_000) });
  const left = 65_536 - JSON.stringify(model.requests[0].body.messages).length / 3.4;
  expect(limitOf(model.requests[0])).toBeGreaterThan(left * 0.8);
  expect(limitOf(model.requests[0])).toBeLessThan(left);
});

test("a limit among the sampling parameters is the only one", async () => {
  const { user, model } = await impatientUser(["ok"], {
    modelFields: { samplingParams: { max_completion_tokens: 9 } },
  });
  expect((await user.pi(["-p", "go"])).code).toBe(0);
  expect(model.requests[0].body.max_completion_tokens).toBe(9);
  expect(limitOf(model.requests[0])).toBeUndefined();
});

test.each([
  ["The maximum tokens you requested exceeds the model limit of 8192.", 400, [16_384, 8192, 8192]],
  ["Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", 400, [16_384, undefined, undefined]],
  ["Request too large on tokens per minute (TPM): Limit 8000, Requested 18000", 413, [16_384, undefined, undefined]],
  [
    "This model's maximum context length is 9000 tokens. However, you requested 18000 tokens (1616 in the messages, 16384 in the completion).",
    400,
    [16_384, undefined, 16_384, undefined],
  ],
])("a limit that the server refuses is lowered: %s", async (words, status, limits) => {
  const { user, model } = await impatientUser((request) => (limitOf(request)! > 8192 ? refusal(words, status) : "ok"));
  expect(await user.pi(["-p", "first", "second"])).toEqual({ code: 0, stdout: "ok\n", stderr: "" });
  expect(model.requests.map(limitOf)).toEqual(limits);
});

test("a reply cut by a limit that was lowered to fit is written again after a compaction", async () => {
  const first = { text: "word ".repeat(8000), usage: { input: 2000, output: 10_000 } };
  const cut = (request) => ({
    text: "half",
    truncated: true,
    usage: { input: 12_500, output: limitOf(request)! - 300 },
  });
  const { user } = await impatientUser([first, cut, "summary", "whole"], { modelFields: { contextWindow: 20_000 } });
  expect((await user.pi(["-p", "first", "second"])).stdout).toBe("whole\n");
});
