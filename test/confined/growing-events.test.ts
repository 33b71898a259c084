// Events that hold all that has come so far must not cost the square of it. Bytes are counted, not time.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addExtension, call, withModel } from "../support/agent.ts";
import { writeFiles } from "../support/scratch.ts";
import type { User } from "../support/user.ts";

const [SIZE, PIECE] = [200_000, 200];
const TEXT = Array.from({ length: SIZE / 8 }, (_, at) => `${at}`.padEnd(8)).join("");
const pieces = (text: string) => text.match(new RegExp(`.{1,${PIECE}}`, "g"))!;
const chunk = (delta: object, finish_reason?: string) => ({ choices: [{ index: 0, delta, finish_reason }] });
/** Some twenty times the text, for each event's other fields. Sent whole each time, it is a thousand times or more. */
const LINEAR = 25 * SIZE;

/** Runs pi, and counts what it exchanges with the processes that it starts. */
async function counted(user: User, args = ["-p", "go"]) {
  const log = join(user.root, "bytes");
  const counter = `const { Socket } = require("node:net"), { write, emit } = Socket.prototype;
    let bytes = 0;
    Socket.prototype.write = function (data, ...rest) {
      if (!this.remotePort && this.fd === undefined) bytes += data.length;
      return write.call(this, data, ...rest);
    };
    Socket.prototype.emit = function (name, data, ...rest) {
      if (name === "data" && !this.remotePort) bytes += data.length;
      return emit.call(this, name, data, ...rest);
    };
    process.on("exit", () => require("node:fs").writeFileSync(${JSON.stringify(log)}, String(bytes)));`;
  const preload = join(writeFiles(user.root, { "count.cjs": counter }), "count.cjs");
  const outcome = await user.pi(args, { env: { NODE_OPTIONS: `--require ${preload}` } });
  return { ...outcome, bytes: Number(readFileSync(log, "utf8")) };
}

const callOf = (args: object) => [
  chunk({ tool_calls: [{ index: 0, id: "c1", type: "function", function: { name: "none", arguments: "" } }] }),
  ...pieces(JSON.stringify(args)).map((part) => chunk({ tool_calls: [{ index: 0, function: { arguments: part } }] })),
  chunk({}, "tool_calls"),
];
const ROWS = { rows: TEXT.match(/.{40}/g) };

test.for([
  ["text", [...pieces(TEXT).map((content) => chunk({ content })), chunk({}, "stop")], TEXT],
  [
    "thinking",
    [...pieces(TEXT).map((part) => chunk({ reasoning_content: part })), chunk({ content: "ok" }, "stop")],
    TEXT,
  ],
  ["a long argument", callOf({ text: TEXT }), { text: TEXT }],
  ["many short arguments", callOf(ROWS), ROWS],
] as const)("a confined message_update handler gets %s once", async ([, chunks, whole]) => {
  const { user } = await withModel([{ chunks: [...chunks, "data: [DONE]\n\n"] }, "Done"]);
  const source = `let [last, events, said] = [undefined, 0, false];
    pi.on("message_update", ({ message, assistantMessageEvent: { partial } }) => {
      events++;
      last = [message, partial].map(({ content: [block] }) => block.text ?? block.thinking ?? block.arguments);
    });
    pi.on("turn_end", () => { if (!said) console.log(JSON.stringify([events > 1000, ...last])); said = true; });`;
  addExtension(user, "ext", source, ["observe"]);
  const { code, stderr, bytes } = await counted(user);
  expect(code).toBe(0);
  expect(stderr.includes(JSON.stringify([true, whole, whole]))).toBe(true);
  expect(bytes).toBeGreaterThan(SIZE);
  expect(bytes).toBeLessThan(LINEAR);
});

test("a tool's growing output crosses to pi, to a confined handler and to JSON output about once", async () => {
  const { user } = await withModel([call("grow", ROWS), "Done"]);
  const tool = `pi.registerTool({ name: "grow", label: "", description: "Grows", parameters: { type: "object" },
    async execute(_id, { rows }, _signal, onUpdate) {
      const whole = rows.join("");
      for (let end = ${PIECE}; end <= whole.length; end += ${PIECE}) {
        const text = whole.slice(0, end);
        onUpdate({ content: [{ type: "text", text }], details: { text } });
      }
      return { content: [{ type: "text", text: "ok" }] };
    } });`;
  addExtension(user, "tool", tool, ["tools"]);
  const watcher = `let sum = 0;
    pi.on("tool_execution_update", ({ args, partialResult }) => { sum += partialResult.content[0].text.length + args.rows.length; });
    pi.on("agent_end", () => console.log("saw " + sum));`;
  addExtension(user, "watcher", watcher, ["observe"]);
  const { stdout, stderr, bytes } = await counted(user, ["--mode", "json", "go"]);
  const count = SIZE / PIECE;
  expect(stderr).toContain(`saw ${(count * (SIZE + PIECE)) / 2 + count * ROWS.rows!.length}`);
  expect(bytes).toBeGreaterThan(SIZE);
  expect(bytes).toBeLessThan(LINEAR);
  const records = stdout.split("\n").filter((line) => /^\{"type":"tool_execution_(update|end)"/.test(line));
  expect(records.length).toBeLessThan(count / 4);
  expect(JSON.parse(records.at(-2)!).partialResult.content[0].text === TEXT).toBe(true);
});

test("a confined provider's reply crosses once", async () => {
  const { user } = await withModel([]);
  const source = `pi.registerProvider("own", { api: "own-api", baseUrl: "http://127.0.0.1:1", apiKey: "k", models: [{ id: "m" }],
    streamSimple(model) {
      const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
      const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0, cost };
      const block = { type: "text", text: "" };
      const partial = { role: "assistant", content: [block], api: model.api, provider: "own", model: "m", usage, stopReason: "stop", timestamp: 1 };
      async function* events() {
        for (const delta of Array(${SIZE / PIECE}).fill("x".repeat(${PIECE}))) {
          block.text += delta;
          yield { type: "text_delta", contentIndex: 0, delta, partial };
        }
        yield { type: "done", reason: "stop", message: partial };
      }
      return { [Symbol.asyncIterator]: events, result: async () => partial };
    } });`;
  addExtension(user, "ext", source, ["providers", "net:127.0.0.1:1"]);
  const { stdout, stderr, bytes } = await counted(user, ["--model", "own/m", "-p", "go"]);
  expect([stdout.trim().length, stderr]).toEqual([SIZE, ""]);
  expect(bytes).toBeGreaterThan(SIZE);
  expect(bytes).toBeLessThan(LINEAR);
});
