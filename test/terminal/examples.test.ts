// Upstream's examples and a real package, unchanged, in a real terminal.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, type TestContext, test } from "vitest";
import { type Script, startModelServer } from "../peers/model-server.ts";
import { upstream } from "../peers/upstream.ts";
import { call, withModel } from "../support/agent.ts";
import { connectedUser } from "../support/connected.ts";
import { succeeds } from "../support/installing.ts";
import { writeFiles } from "../support/scratch.ts";
import { needsTmux, Terminal } from "../support/terminal.ts";

async function withExamples(context: TestContext, names: string[], script: Script, capabilities?: string[]) {
  needsTmux(context);
  const folder = join((await upstream(context)).path, "examples/extensions");
  const { user, model } = await withModel(script);
  for (const name of capabilities ? names : []) {
    writeFiles(join(user.agentDir, "extensions", name), {
      "package.json": { name, pi: { extensions: ["./index.ts"], capabilities } },
      "index.ts": readFileSync(join(folder, `${name}.ts`), "utf8"),
    });
  }
  const paths = names.map((name) => join(folder, name === "plan-mode" ? "plan-mode/index.ts" : `${name}.ts`));
  const terminal = new Terminal(user, capabilities ? [] : paths.flatMap((path) => ["-e", path]));
  await terminal.waitFor("────");
  return { terminal, model };
}

test.for([
  ["in process", undefined],
  ["confined", ["tools", "commands", "ui", "observe"]],
] as const)("todo and question, %s", async ([, capabilities], context) => {
  const options = [{ label: "Tea" }, { label: "Coffee", description: "Black" }];
  const ask = call("question", { question: "Which drink?", options });
  const script = [call("todo", { action: "add", text: "Water the fern" }), ask, ask, "Noted"];
  const { terminal, model } = await withExamples(
    context,
    ["todo", "question"],
    script,
    capabilities && [...capabilities],
  );
  terminal.press("go", "Enter");
  await terminal.waitFor("✓ Added #1 Water the fern");
  expect((await terminal.waitFor("> 1. Tea")).includes("extensions/question]")).toBe(Boolean(capabilities));
  terminal.press("Down", "Enter");
  await terminal.waitFor("✓ 2. Coffee");
  await terminal.waitFor("> 1. Tea");
  terminal.press("Down", "Down", "Enter");
  await terminal.waitFor("Your answer:");
  terminal.press("Cocoa", "Enter");
  await terminal.waitFor("(wrote) Cocoa");
  await terminal.waitFor("Noted");
  expect(JSON.stringify(model.requests.at(-1)!.messages)).toMatch(/User selected: 2. Coffee.*User wrote: Cocoa/);
  terminal.press("/todos", "Enter");
  expect(await terminal.waitFor("0/1 completed")).toContain("○ #1 Water the fern");
  terminal.press("Escape");
  await expect.poll(() => terminal.screen(), { timeout: 25_000 }).not.toContain("0/1 completed");
});

test("plan-mode", async (context) => {
  const plan = "Plan:\n1. Inspect the garden beds\n2. Water the ferns well";
  const script = [plan, { text: "[DONE:1]", ...call("bash", { command: "sleep 600" }) }];
  const { terminal } = await withExamples(context, ["plan-mode"], script);
  terminal.press("C-M-p");
  await terminal.waitFor("⏸ plan");
  terminal.press("go", "Enter");
  await terminal.waitFor("Plan mode - what next?");
  terminal.press("Enter");
  expect(await terminal.waitFor("📋 0/2")).toMatch(/☐ Inspect the garden beds\n ☐ Water the ferns well/);
  await terminal.waitFor("sleep 600");
  terminal.press("Escape");
  expect(await terminal.waitFor("📋 1/2")).toContain("☑ Inspect the garden beds");
});

test("custom-footer, message-renderer and modal-editor", async (context) => {
  const names = ["custom-footer", "message-renderer", "modal-editor"];
  const { terminal, model } = await withExamples(context, names, ["Heard"]);
  await terminal.waitFor("INSERT");
  terminal.press("/footer", "Enter");
  await terminal.waitFor("↑0 ↓0 $0.000");
  terminal.press("/status warn Low on tea", "Enter");
  await terminal.waitFor("[WARN] Low on tea");
  terminal.press("xhello", "Escape");
  await terminal.waitFor("NORMAL");
  terminal.press("0", "x", "i", "Enter");
  await terminal.waitFor("Heard");
  expect(model.requests[0]!.messages.at(-1)).toMatchObject({ text: "hello" });
});

test("pi-mermaid draws a diagram", async (context) => {
  needsTmux(context);
  const user = connectedUser();
  (await startModelServer(["```mermaid\ngraph LR\n  Seed --> Tree\n```", " "])).configure(user);
  await succeeds(user, "install", "pi-mermaid@latest", "--yes");
  const terminal = new Terminal(user, ["draw"]);
  expect(await terminal.waitFor("┌")).toMatch(/│ *Seed *[│├].*Tree *│/);
});
