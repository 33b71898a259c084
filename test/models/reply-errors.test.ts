import { expect, test } from "vitest";
import { completionChunk } from "../peers/model-server-replies.ts";
import { impatientUser, refusal } from "../support/recovery.ts";

const LONG = "words ".repeat(300);
const inStream = (error: unknown) => ({ chunks: [completionChunk({ content: "half" }), { error }] });

test("each passing error is retried", async () => {
  const errors = [
    inStream({ message: "Internal server error" }),
    inStream({ message: "Provider returned error" }),
    inStream("The engine has died"),
    { ...refusal("Held by other requests", 402), headers: { "retry-after": "0" } },
    // Groq's.
    refusal("Flex tier capacity exceeded", 498),
  ];
  const { user, model } = await impatientUser(errors.flatMap((error) => [error, "whole"]));
  expect(await user.pi(["-p", ...errors.map(() => "go")])).toMatchObject({ code: 0, stdout: "whole\n" });
  expect(model.requests).toHaveLength(2 * errors.length);
});

test.each([
  [402, "Insufficient Balance", "Add credit"],
  [429, "Insufficient balance or no resource package. Please recharge.", "Add credit"],
  [403, "Country, region, or territory not supported", "in your region"],
  [400, "User location is not supported for the API use.", "in your region"],
  [403, "Your input was flagged by moderation", "Reword"],
])("%i %s is sent once, with a hint that fits", async (status, message, hint) => {
  const { user, model } = await impatientUser(() => refusal(message, status));
  const { code, stderr } = await user.pi(["-p", "go"]);
  expect([code, model.requests.length]).toEqual([1, 1]);
  expect(stderr).toMatch(new RegExp(`MODEL_FAILED.*${message}\n.*${hint}`));
});

const raw = JSON.stringify({ error: { message: "Input length 131393 exceeds the allowed 131040" } });

test.each([
  refusal("Please reduce the length of the messages or completion."),
  refusal("Invalid request: Your request exceeded model token limit: 262144"),
  refusal("Range of input length should be [1, 129024]"),
  refusal("Prompt 超长"),
  inStream({ code: 400, message: "Provider returned error", metadata: { raw } }),
])("an overflow leads to a compaction: %j", async (step) => {
  const { user, model } = await impatientUser(["one", step, "SUMMARY", "whole"]);
  expect(await user.pi(["-p", LONG, "second"])).toMatchObject({ code: 0, stdout: "whole\n" });
  expect(model.requests[3].messages[0].text).toContain("SUMMARY");
});

test.each([
  [940_000, 0],
  [500_000, 1],
])("a 400 that gives no cause, at %i tokens of a million, ends in exit code %i", async (input, code) => {
  const script = [{ text: "one", usage: { input, output: 5 } }, { status: 400, body: "" }, "SUMMARY", "whole"];
  const { user } = await impatientUser(script, { modelFields: { contextWindow: 1_000_000 } });
  expect(await user.pi(["-p", LONG, "second"])).toMatchObject({ code, stdout: code ? "" : "whole\n" });
});

test.each([
  [413, "Request too large on tokens per minute (TPM): Limit 6000, Requested 12328", "your plan's rate limit"],
  [400, "`max_tokens` must be at most `8192`, which is less than the `context_window` for this model", "maxTokens"],
])("%i %s is no overflow", async (status, message, hint) => {
  const { json } = await impatientUser(({ messages }) => (messages.length === 1 ? "one" : refusal(message, status)));
  const { of, stderr } = await json(LONG, "second");
  expect(of("compaction_start")).toEqual([]);
  expect(stderr).toContain(hint);
});

test("a prompt that a content filter refuses does not fail every later one", async () => {
  const flagged = ({ messages }) => messages.some(({ text }) => text.includes("rude"));
  const { user } = await impatientUser((request) => (flagged(request) ? refusal("Input was flagged", 403) : "whole"));
  expect((await user.pi(["-p", "rude"])).code).toBe(1);
  expect(await user.pi(["-c", "-p", "polite"])).toMatchObject({ code: 0, stdout: "whole\n" });
});
