// Keys that were meant for the editor answer no dialog.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { beforeEach, expect, test } from "vitest";
import { addExtension, call, withModel } from "../support/agent.ts";
import { withBridge } from "../support/mcp-bridge.ts";
import { writeFiles } from "../support/scratch.ts";
import { needsTmux, Terminal } from "../support/terminal.ts";
import { User } from "../support/user.ts";

/** The typist's own pause, which is part of the input. */
const hesitate = () => sleep(1000);
/** A tool call that ends when the test makes the file `go`. */
const WAIT = call("bash", { command: "until [ -e go ]; do sleep 0.05; done; rm go" });

const GUARD = `
  const screen = (title) => (tui, theme, keys, done) =>
    ({ render: () => [title], invalidate() {}, handleInput: (data) => (data === "\\r" || data === "y") && done(true) });
  const asks = {
    confirm: (ui) => ui.confirm("Allow confirm?", "rm -rf"),
    select: (ui) => ui.select("Allow select?", ["Allow", "Block"]),
    input: (ui) => ui.input("Allow input?"),
    editor: (ui) => ui.editor("Allow editor?"),
    screen: (ui) => ui.custom(screen("Allow screen?")),
    overlay: (ui) => ui.custom(screen("Allow overlay?"), { overlay: true, overlayOptions: { width: 40 } }),
  };
  async function ask(ui, kinds) {
    for (const kind of kinds.split(" ")) ui.notify(kind + " gave <" + (await asks[kind](ui)) + ">");
  }
  pi.on("tool_call", async ({ input }, { ui }) => {
    const [, kinds] = input.command.split(" # ");
    if (kinds) await ask(ui, kinds);
  });
  pi.registerCommand("ask", { handler: (kinds, { ui }) => ask(ui, kinds) });`;

/** Like `code --wait` it leaves the terminal alone at first, and then like `vim` it reads a line from it. */
const EDITOR = `echo EDITING; until [ -e saved ]; do sleep 0.05; done; read -r line; echo "$line" > "$1"`;
const OWN_EDITOR = `
  pi.registerShortcut("alt+e", { async handler({ ui, cwd }) {
    const { spawn } = await import("node:child_process");
    const { readFileSync } = await import("node:fs");
    let tui;
    await ui.custom((real, theme, keys, done) => { tui = real; done(); return { render: () => [], invalidate() {} }; });
    tui.stop();
    await new Promise((resolve) => spawn("sh", ["editor.sh", "own.md"], { cwd, stdio: "inherit" }).on("exit", resolve));
    tui.start();
    tui.requestRender(true);
    ui.setEditorText(readFileSync(cwd + "/own.md", "utf8").trim());
  } });
  pi.on("tool_call", async ({ input }, { cwd }) => {
    if (input.command.includes("rm -rf")) (await import("node:fs")).writeFileSync(cwd + "/asked", "");
  }, { priority: 1 });`;

/** Has pi send keys to its own terminal once the confirm is open. On its own clock, they cannot be late for its pause. */
const atConfirm = (...bursts: string[][]) => `
  const { execFileSync } = await import("node:child_process");
  async function type(ui) {
    for (const keys of ${JSON.stringify(bursts)}) {
      await new Promise((resolve) => setTimeout(resolve, 50));
      execFileSync("tmux", ["send-keys", ...keys]);
    }
    ui.notify("All typed");
  }
  pi.on("ui_prompt_start", ({ kind }, { ui }) => void (kind === "confirm" && type(ui)));`;

async function guarded(kinds: string, capabilities?: string[], more = "") {
  const script = [WAIT, call("bash", { command: `rm -rf docs # ${kinds}` }), "Done"];
  const { user, model } = await withModel(script, { "docs/a.md": "a", "editor.sh": EDITOR });
  addExtension(user, "guard", GUARD + more, capabilities);
  const terminal = new Terminal(user, ["start"], { env: { VISUAL: "sh editor.sh" } });
  await terminal.waitFor("until [");
  return { user, model, terminal, go: () => writeFiles(user.project, { go: "" }) };
}

beforeEach((context) => needsTmux(context));

test("Enter at the end of a message does not approve a guard's confirm, however late, and the text is kept", async () => {
  const { user, model, terminal, go } = await guarded("confirm");
  terminal.type("please keep");
  await terminal.waitFor("please keep");
  go();
  await terminal.waitFor("Allow confirm?");
  terminal.type(" the docx", "BSpace", "s", "Enter");
  await hesitate();
  terminal.type("Enter");
  await hesitate();
  expect(existsSync(join(user.project, "docs"))).toBe(true);
  expect(await terminal.waitFor("tab to answer")).toMatch(/Allow confirm\?.*please keep the docs/s);

  terminal.type("Down", "Enter", "Enter");
  await terminal.waitFor("confirm gave <false>");
  expect(await terminal.waitFor("Done")).toMatch(/─\n please keep the docs/);
  expect(JSON.stringify(model.requests.map(({ messages }) => messages))).not.toContain("please keep");
});

test.for([
  ["in process", undefined, "select input editor screen overlay"],
  ["confined", ["guard", "ui", "commands"], "confirm screen overlay"],
] as const)("no kind of dialog takes typed or pasted text, %s", async ([, capabilities, kinds]) => {
  const { terminal, go } = await guarded(kinds, capabilities && [...capabilities]);
  terminal.type("first");
  await terminal.waitFor("first");
  go();
  for (const kind of kinds.split(" ")) {
    await terminal.waitFor(`Allow ${kind}?`);
    terminal.type("Enter", "y", "Enter");
    terminal.paste(`for ${kind}`);
    await terminal.waitFor("tab to answer");
    terminal.type("Enter", "!");
    expect(await terminal.waitFor(`for ${kind}\n !`)).not.toContain(`${kind} gave`);
    await terminal.waitFor("tab to answer");
    terminal.type("Tab", ...(kind === "input" || kind === "editor" ? ["mine"] : []), "Enter");
    expect(await terminal.waitFor(`${kind} gave`)).toMatch(new RegExp(`${kind} gave <(true|Allow|mine)>`));
  }
});

test.for([
  ["the external editor", "C-g", "confirm"],
  ["the external editor", "C-g", "overlay"],
  ["an extension", "M-e", "confirm"],
] as const)(
  "while %s has the terminal (%s), a guard's %s waits, and then yields to the draft",
  async ([, key, kind]) => {
    const { user, terminal, go } = await guarded(kind, undefined, OWN_EDITOR);
    terminal.type(key);
    await terminal.waitFor("EDITING");
    go();
    await expect.poll(() => existsSync(join(user.project, "asked")), { timeout: 25_000 }).toBe(true);
    await hesitate();
    expect(terminal.screen()).not.toContain(`Allow ${kind}?`);
    writeFiles(user.project, { saved: "" });
    terminal.type("please keep the docs", "Enter");
    await terminal.waitFor(`Allow ${kind}?`);
    await hesitate();
    terminal.type("Enter");
    await hesitate();
    expect(existsSync(join(user.project, "docs"))).toBe(true);
    expect(await terminal.waitFor("tab to answer")).toMatch(/─\n please keep the docs/);
    terminal.type("Tab", "Enter");
    await terminal.waitFor(`${kind} gave <true>`);
  },
);

test("with an empty editor, a held Enter answers nothing, nor does a message that is begun late", async () => {
  const { terminal, go } = await guarded("confirm select", undefined, atConfirm(...Array(20).fill(["Enter"])));
  go();
  await terminal.waitFor("All typed");
  expect(await terminal.waitFor("enter choose")).not.toContain("confirm gave");
  terminal.type("Enter", "Enter");
  await terminal.waitFor("Allow select?");
  await terminal.waitFor("enter choose");
  terminal.type("and then", "Enter");
  expect(await terminal.waitFor("and then")).not.toContain("select gave");
});

test("a dialog that the user asked for takes keys at once, but not a doubled Enter", async () => {
  const { user } = await withModel([]);
  addExtension(user, "guard", GUARD + atConfirm(["Enter", "Down", "Enter"]));
  const terminal = new Terminal(user, []);
  await terminal.waitFor("scripted-1");
  terminal.type("/ask confirm input", "Enter");
  expect(await terminal.waitFor("Allow input?")).toContain("confirm gave <false>");
  terminal.type("quick", "Enter");
  await terminal.waitFor("input gave <quick>");
  terminal.type("a draft", "C-l");
  await terminal.waitFor("make it the default");
  terminal.type("Enter");
  expect(await terminal.waitFor("Model: ")).toContain("a draft");
});

test("a guard that interrupts another dialog leaves it what is typed", async () => {
  const { terminal, go } = await guarded("confirm");
  terminal.type("/name", "Enter");
  await terminal.waitFor("Name this session");
  terminal.type("spring");
  await terminal.waitFor("> spring");
  go();
  await terminal.waitFor("Allow confirm?");
  await hesitate();
  terminal.type("Enter", " clean");
  expect(await terminal.waitFor("> spring clean")).toMatch(/Allow confirm\?.*> spring clean/s);
});

test("an MCP server's question is not answered by typing", async () => {
  const params = { message: "Your order?", requestedSchema: { type: "object", properties: {} } };
  const tools = [{ name: "form", does: { ask: "elicitation/create", params } }];
  const { user, steps, model } = await withBridge({ cafe: { tools } });
  steps.push(WAIT, call("mcp__cafe__form"));
  const terminal = new Terminal(user, ["start"]);
  await terminal.waitFor("until [");
  terminal.type("no sugar");
  await terminal.waitFor("no sugar");
  writeFiles(user.project, { go: "" });
  await terminal.waitFor("Your order?");
  await hesitate();
  terminal.type("Enter", "Escape");
  await expect.poll(() => model.requests.length, { timeout: 25_000 }).toBe(3);
  expect(model.requests[2]!.toolResults.at(-1)).toContain("cancel");
  await terminal.waitFor("no sugar");
});

test("a message that is typed while pi starts does not answer the consent screen, and reaches the editor", async () => {
  const { user } = await withModel([], { ".pi/extensions/a.ts": "export default () => {};" });
  const terminal = new Terminal(user, [], { typedAhead: ["fix the build"] });
  await terminal.waitFor("Trust this item?");
  await hesitate();
  terminal.type("Enter");
  await hesitate();
  expect(existsSync(join(user.agentDir, "grants.json"))).toBe(false);
  terminal.type("Escape");
  expect(await terminal.waitFor("scripted-1")).toMatch(/─\n fix the build/);
});

test("a command's question takes nothing that was typed before it, nor the Enter that ends it", async () => {
  const user = new User({ ".pi/extensions/a.ts": "export default () => {};" });
  const terminal = new Terminal(user, ["trust"], { typedAhead: ["y", "Enter", "git status"] });
  await terminal.waitFor("[y/N");
  terminal.type("Enter");
  await terminal.waitFor("Type y");
  expect(existsSync(join(user.agentDir, "grants.json"))).toBe(false);
  terminal.type("y", "Enter");
  expect(await terminal.exitCode()).toBe(0);

  const source = writeFiles(join(user.root, "tool"), {
    "package.json": { name: "tool", version: "1.0.0", pi: { extensions: ["./index.ts"] } },
    "index.ts": "export default () => {};",
  });
  const install = new Terminal(user, ["install", source], { typedAhead: ["y", "Enter"] });
  await install.waitFor("Do you agree?");
  install.type("n", "Enter");
  expect(await install.exitCode()).toBe(1);
});
