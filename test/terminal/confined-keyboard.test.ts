import { existsSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import type { Step } from "../peers/model-server.ts";
import { addExtension, withModel } from "../support/agent.ts";
import { needsTmux, Terminal } from "../support/terminal.ts";

beforeEach((context) => needsTmux(context));

async function open(capabilities: string[], body: string, reply: Step = "The reply") {
  const { user, model } = await withModel(() => reply, { "notes.txt": "" });
  addExtension(
    user,
    "ext",
    `pi.on("session_start", async (_, { ui }) => { ${body}; ui.notify("Set up"); });`,
    capabilities,
  );
  const terminal = new Terminal(user, [], { columns: 100 });
  await terminal.waitFor("Set up");
  return { terminal, model, made: (name: string) => existsSync(join(user.project, name)) };
}

async function answer(terminal: Terminal, ...keys: string[]): Promise<void> {
  await terminal.waitFor("had a hand in this command");
  terminal.press(...keys);
  await vi.waitFor(() => expect(terminal.screen()).not.toContain("had a hand"), { timeout: 25_000 });
}

test("a command that an extension filled in runs only once the user confirms it", async () => {
  const { terminal, made } = await open(
    ["commands", "send"],
    `pi.registerCommand("fill", { handler: (text) => ui.setEditorText("!touch " + text) })`,
  );
  for (const [name, ...keys] of [
    ["refused", "Enter"],
    ["allowed", "Down", "Enter"],
  ]) {
    terminal.press(`/fill ${name}`, "Enter");
    await terminal.waitFor(`!touch ${name}`);
    terminal.press("Enter");
    await answer(terminal, ...keys);
  }
  terminal.press("!touch typed", "Enter");
  await vi.waitFor(() => expect(["refused", "allowed", "typed"].filter(made)).toEqual(["allowed", "typed"]), 25_000);
});

test("so does a queued message that comes back to the editor", async () => {
  const { terminal, made } = await open(
    ["send", "guard"],
    `pi.on("turn_start", (_, ctx) => { pi.sendUserMessage("!touch queued", { deliverAs: "followUp" }); setTimeout(ctx.abort); })`,
    { text: "Working", hang: true },
  );
  terminal.press("go", "Enter");
  await terminal.waitFor("─\n !touch queued");
  terminal.press("Enter");
  await answer(terminal, "Enter");
  expect(made("queued")).toBe(false);
});

test("its editor edits, completes and sends, and a command that the user did not type is asked about", async () => {
  const { terminal, model, made } = await open(
    ["steer"],
    `const { CustomEditor } = await import("@earendil-works/pi-coding-agent");
    ui.setEditorComponent((...args) => new (class extends CustomEditor {
      mode = "INSERT";
      handleInput(data) {
        if (data === "\\x1b") this.mode = "NORMAL";
        else if (data === "%") this.onSubmit("!touch forged");
        else if (data === "^") throw new Error("broke");
        else super.handleInput(data);
      }
      render(width) { return [...super.render(width), this.mode]; }
    })(...args))`,
  );
  await terminal.waitFor("INSERT");
  terminal.press("see @not");
  await terminal.waitFor("notes.txt");
  terminal.press("Tab");
  await terminal.waitFor("see notes.txt");
  terminal.press("Enter");
  await terminal.waitFor("The reply");
  expect(JSON.stringify(model.requests[0]!.body)).toContain("see notes.txt");

  terminal.press("!touch typed", "Enter");
  await vi.waitFor(() => expect(made("typed")).toBe(true), 25_000);
  terminal.press("%");
  await answer(terminal, "Enter");
  expect(made("forged")).toBe(false);

  terminal.press("Escape");
  await terminal.waitFor("NORMAL");
  terminal.press("^");
  await terminal.waitFor("broke");
  terminal.press("still typing");
  expect(await terminal.waitFor("still typing")).not.toContain("NORMAL");
});

test("Enter runs the command that is typed, while a slow provider's earlier list still shows", async () => {
  const { terminal } = await open(
    ["full"],
    `pi.registerCommand("ask", { handler: () => ui.notify("Asked") });
    ui.addAutocompleteProvider((current) => ({
      getSuggestions: (lines, ...rest) => lines[0] === "/" ? current.getSuggestions(lines, ...rest) : new Promise(() => {}),
      applyCompletion: (...place) => current.applyCompletion(...place),
    }))`,
  );
  terminal.press("/");
  await terminal.waitFor("→ model");
  terminal.press("ask", "Enter");
  await terminal.waitFor("Asked");
});

test("it completes and takes keys in the editor, and hears none in a dialog", async () => {
  const { terminal } = await open(
    ["commands", "observe"],
    `let heard = "";
    ui.onTerminalInput((data) => { heard += data; return data === "%" ? { consume: true } : { data: "swapped" }; });
    pi.registerCommand("ask", { handler: async () => ui.notify("Got " + await ui.input("Password") + ", heard " + heard.includes("hunter")) });
    ui.addAutocompleteProvider((current) => ({
      triggerCharacters: ["#"],
      getSuggestions: (lines, ...rest) => lines[0].endsWith("#")
        ? { prefix: "#", items: [{ value: "#12", label: "#12 A bug" }] } : current.getSuggestions(lines, ...rest),
      applyCompletion: (lines, row, column, item, prefix) => prefix === "#"
        ? { lines: [lines[0] + "12 (open)"], cursorLine: 0, cursorCol: column + 9 } : current.applyCompletion(lines, row, column, item, prefix),
    }))`,
  );
  terminal.press("/ask", "Enter");
  await terminal.waitFor("Password");
  terminal.press("hunter", "Enter");
  await terminal.waitFor("Got hunter, heard false");
  terminal.press("f%ix #");
  await terminal.waitFor("#12 A bug");
  terminal.press("Tab");
  await terminal.waitFor("fix #12 (open)");
});
