import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { completionChunk } from "../peers/model-server-replies.ts";
import { withModel } from "../support/agent.ts";
import { needsTmux, Terminal } from "../support/terminal.ts";

const lines = (count: number) => Array.from({ length: count }, (_, at) => `const line${at} = "é\\";\n`).join("");

/** A write in fragments of `size` characters. Like some servers', each repeats the tool's name. */
function fragments(json: string, size: number): object[] {
  return Array.from({ length: Math.ceil(json.length / size) }, (_, at) => {
    const piece = { name: "write", arguments: json.slice(at * size, (at + 1) * size) };
    return completionChunk({ tool_calls: [{ index: 0, id: "c1", function: piece }] });
  });
}

test("a write of a megabyte arrives in JSON events of its fragments alone, and is written whole", async () => {
  const content = lines(45_000);
  const json = JSON.stringify({ path: "big.js", content });
  const chunks = [...fragments(json, 50), completionChunk({}, "tool_calls")];
  const { user, model } = await withModel([{ chunks }, "done"]);
  model.configure(user, "openai-completions", { contextWindow: 2_000_000 });
  const { code, stdout } = await user.pi(["--mode", "json", "go"]);
  expect(code).toBe(0);
  const updates = stdout.split("\n").filter((line) => line.includes('"toolcall_delta"'));
  expect(updates.map((line) => JSON.parse(line).assistantMessageEvent.delta).join("")).toBe(json);
  expect(updates).toHaveLength(chunks.length - 1);
  expect(updates.filter((line) => line.length > 500)).toEqual([]);
  expect(readFileSync(join(user.project, "big.js"), "utf8")).toBe(content);
});

test("the terminal shows the latest lines of a file that is still arriving", async (context) => {
  needsTmux(context);
  const json = JSON.stringify({ path: "big.js", content: `${lines(2000)}\u001b[2Jhalf a li` }).slice(0, -2);
  const { user } = await withModel([{ chunks: fragments(json, 40), hang: true }]);
  const screen = await new Terminal(user, ["go"]).waitFor("half a li");
  expect(screen).toContain("write big.js");
  expect(screen).toContain('const line1999 = "é\\";');
  expect(screen).not.toContain("line1990 ");
});
