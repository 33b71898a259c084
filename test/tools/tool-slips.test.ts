import { expect, test } from "vitest";
import { addExtension } from "../support/agent.ts";
import { contentsOf } from "../support/scratch.ts";
import { recordsOf, savedFiles } from "../support/sessions.ts";
import { type Call, runTools } from "../support/tool-calls.ts";
import { User } from "../support/user.ts";

const FILES = { f: "one\ntwo\nthree\nfour\n", "g.ts": "ONE\n" };
const GUARD = `pi.on("tool_call", ({ toolName, input }) => {
  process.getBuiltinModule("fs").appendFileSync(process.env.HOME + "/seen", JSON.stringify([toolName, input]) + "\\n");
});`;
const COUNTER = `pi.registerTool({
  name: "count_things", label: "count", description: "Counts",
  parameters: { type: "object", properties: { n: { type: "number" }, name: {}, vars: { type: "object", properties: { content: {} } }, dryRun: { type: "boolean" }, things: { type: "array", items: { type: "object", properties: { thingId: {} } } } } },
  execute: async (_id, args) => ({ content: [{ type: "text", text: JSON.stringify(args) }] }),
});`;
const one = (oldText: string, newText: string) => ({ path: "f", edits: [{ oldText, newText }] });

async function run(calls: Call[]) {
  const user = new User(FILES);
  addExtension(user, "guard", GUARD + COUNTER);
  const results = await runTools(user, calls, ["--tools", "read,bash,edit,write,grep,find,ls,count_things"]);
  return { user, results, files: contentsOf(user.project) };
}

test("a plain slip gives what the clean call gives, to the model, a guard and the session", async () => {
  const pairs: [slip: Call, clean: Call][] = [
    [
      ["read", { file_path: "f" }],
      ["read", { path: "f" }],
    ],
    [
      ["Read", { filePath: "f", start_line: 2, end_line: 3 }],
      ["read", { path: "f", offset: 2, limit: 2 }],
    ],
    [
      ["read_file", { arguments: { path: "f", view_range: [3, -1] } }],
      ["read", { path: "f", offset: 3 }],
    ],
    [
      ["Bash", { cmd: "echo hi", description: "Greets", timeout_ms: 60_000 }],
      ["bash", { command: "echo hi", timeout: 60 }],
    ],
    [
      ["grep", { query: "one", "-i": true, include: "*.ts" }],
      ["grep", { pattern: "one", ignoreCase: true, glob: "*.ts" }],
    ],
    [
      ["grep", { pattern: "one", case_sensitive: false, output_mode: "content" }],
      ["grep", { pattern: "one", ignoreCase: true }],
    ],
    [
      ["Glob", { pattern: "*", max_results: 1 }],
      ["find", { pattern: "*", limit: 1 }],
    ],
    [
      ["Edit", { file_path: "f", old_string: "one", new_string: "1", replace_all: false }],
      ["edit", one("one", "1")],
    ],
    [
      ["edit", { path: "f", edits: { old_str: "two", new_str: "" } }],
      ["edit", one("two", "")],
    ],
    [
      ["MultiEdit", { path: "f", edits: '[{"old_text":"three","new_text":"3"}]' }],
      ["edit", one("three", "3")],
    ],
    [
      ["write", { path: "h", file_path: "h", file_text: "x" }],
      ["write", { path: "h", content: "x" }],
    ],
    [
      ["read", { path: "f", encoding: "UTF-8" }],
      ["read", { path: "f" }],
    ],
    [
      ["write", { path: "h", content: "x", encoding: "utf8" }],
      ["write", { path: "h", content: "x" }],
    ],
    [
      ["grep", { pattern: "x", recursive: true }],
      ["grep", { pattern: "x" }],
    ],
    [
      ["ls", { all: true }],
      ["ls", {}],
    ],
    [
      ["bash", { command: "ls", cwd: ".", description: "Lists" }],
      ["bash", { command: "ls" }],
    ],
  ];
  const clean = pairs.map(([, call]) => call);
  const [slipped, reference] = [await run(pairs.map(([call]) => call)), await run(clean)];
  expect(slipped.results).toEqual(reference.results);
  expect(slipped.files).toEqual({ ...FILES, f: "1\n\n3\nfour\n", h: "x" });
  expect(recordsOf(`${slipped.user.home}/seen`)).toEqual(clean);
  const blocks = recordsOf(savedFiles(slipped.user)[0]!).flatMap((entry) => entry.message?.content ?? []);
  expect(blocks.filter(({ type }) => type === "toolCall").map((call) => [call.name, call.arguments])).toEqual(clean);
});

test("an extension's call is renamed only where it is invalid, and a number stays a number", async () => {
  const valid = { vars: { text: "hello" }, names: ["a"] };
  const { user, results } = await run([
    ["count_things", valid],
    ["CountThings", { dry_run: true, things: { thing_id: 1 } }],
    ["count_things", { n: "100000000000000000000000" }],
    ["read", { path: "f", limit: -1 }],
  ]);
  const inputs = [valid, { dryRun: true, things: [{ thingId: 1 }] }, { n: 1e23 }];
  expect(recordsOf(`${user.home}/seen`).slice(0, 3)).toEqual(inputs.map((input) => ["count_things", input]));
  expect(results.map((result) => result.split("\n")[0])).toEqual([
    ...inputs.map((each) => JSON.stringify(each)),
    "one",
  ]);
  expect(results[3]).toContain("four");
});

test("a slip whose meaning is not plain is named, and never ignored", async () => {
  const cases: [Call, string][] = [
    [["edit", { ...one("one", "1"), replace_all: true }], "replace_all: is not a parameter"],
    [["edit", { path: "f", edits: [{ oldText: "one", newText: "1", replaceAll: true }] }], "edits[0].replaceAll"],
    [["edit", { path: "f", old_string: "one" }], "newText"],
    [["write", { path: "f", file_path: "g.ts", content: "" }], "file_path: is not a parameter. Give path alone"],
    [["write", { path: "f", content: "five", append: true }], "append: is not a parameter"],
    [["bash", { command: "rm f", cwd: "elsewhere" }], "cwd: is not a parameter"],
    [["read", { path: "f", limt: 1 }], "Give limit"],
    [["read", { path: "f", limit: 1, end_line: 3 }], "end_line"],
    [["read", { path: "f", offset: -2 }], "offset: must not be negative"],
    [["read", { path: "f", encoding: "base64" }], "encoding: is not a parameter"],
    [["ls", { recursive: true }], "recursive: is not a parameter"],
    [["count_things", { dryRn: true }], "perhaps ignored: dryRn (dryRun?)"],
    [["count_things", { colour: "red" }], "perhaps ignored: colour"],
  ];
  const { results, files } = await run(cases.map(([call]) => call));
  expect(results).toEqual(cases.map(([, message]) => expect.stringContaining(message)));
  expect(files).toEqual(FILES);
});
