import { chmodSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import type { ModelServer } from "../peers/model-server.ts";
import { addExtension, withModel } from "../support/agent.ts";
import { writeFiles } from "../support/scratch.ts";
import { needsTmux, Terminal } from "../support/terminal.ts";
import { User } from "../support/user.ts";

beforeEach(needsTmux);

const lastPrompt = (model: ModelServer) => model.requests.at(-1)!.messages.at(-1)!.text;

/** Waits until the lines between the editor's two rules are `text`. */
function editorHolds(terminal: Terminal, text: string) {
  const held = () =>
    terminal
      .screen()
      .split(/^─{20,}$/m)
      .at(-2)
      ?.replace(/^ | +$/gm, "")
      .trim();
  return vi.waitFor(() => expect(held(), terminal.screen()).toBe(text), { timeout: 25_000 });
}

/** Until an aborted run has ended, a prompt would join its queue, and come back. */
const idle = (terminal: Terminal) =>
  vi.waitFor(() => expect(terminal.screen()).not.toContain("to abort"), { timeout: 25_000 });

async function open(...how: ConstructorParameters<typeof Terminal>) {
  const terminal = new Terminal(...how);
  await terminal.waitFor("────");
  return terminal;
}

test("a paste arrives as it was, small or of 1 MB, and a later run has it in its history", async () => {
  const { user, model } = await withModel(["One", "Two", "Three"]);
  model.configure(user, undefined, { contextWindow: 4_000_000 });
  const terminal = await open(user, [], { columns: 40 });
  const small = "  all:\n\tcc 日本語.c 🙂";
  terminal.paste(`${small}\x1b]0;title\x07\x1b[31m`);
  terminal.press("Enter");
  await terminal.waitFor("One");
  expect(lastPrompt(model)).toBe(small);
  terminal.press("C-d");
  expect(await terminal.exitCode()).toBe(0);

  const later = await open(user, ["-c"], { columns: 40 });
  await later.waitFor("One");
  later.press("Up");
  await editorHolds(later, "all:\n⇥\u034fcc 日本語.c 🙂");
  later.press("C-c");
  const big = Array.from({ length: 30_000 }, (_, at) => `line ${at}\t$& 日本語 and some more`).join("\n");
  expect(Buffer.byteLength(big)).toBeGreaterThan(1_000_000);
  later.paste(big);
  expect((await later.waitFor("[paste #")).split("\n").length).toBeLessThan(30);
  later.press("Enter");
  await later.waitFor("Two");
  expect(lastPrompt(model) === big).toBe(true);
  later.press("Up", "Enter");
  await later.waitFor("Three");
  expect(lastPrompt(model) === big).toBe(true);
});

test("typing in a run steers or follows up; alt+up and Escape give it back", async () => {
  let release!: (text: string) => void;
  const second = new Promise<string>((resolve) => (release = resolve));
  const { user, model } = await withModel([{ text: "Hanging", hang: true }, () => second, "Steered", "Followed"]);
  const terminal = await open(user, []);
  terminal.press("go", "Enter");
  await terminal.waitFor("Hanging");
  terminal.press("later", "M-Enter", "sooner", "Enter");
  await terminal.waitFor("Steering: sooner");
  await editorHolds(terminal, "");
  terminal.press("draft", "M-Up");
  await editorHolds(terminal, "sooner\n\nlater\n\ndraft");
  terminal.press("C-c", "queued", "Enter");
  await terminal.waitFor("Steering: queued");
  await editorHolds(terminal, "");
  terminal.press("Escape");
  await editorHolds(terminal, "queued");
  await idle(terminal);

  terminal.press("Enter");
  await vi.waitFor(() => expect(model.requests).toHaveLength(2), { timeout: 25_000 });
  terminal.press("afterwards", "M-Enter", "turn left", "Enter");
  await terminal.waitFor("Steering: turn left");
  await editorHolds(terminal, "");
  release("Second");
  await terminal.waitFor("Followed");
  expect(model.requests.map(({ messages }) => messages.at(-1)!.text.split("\n").at(-1))).toEqual([
    "go",
    "queued",
    "turn left",
    "afterwards",
  ]);
});

test("Escape ends the wait for a retry and a compaction, and what was typed meanwhile comes back", async () => {
  const { user, model } = await withModel(["One", { status: 529 }, { hang: "headers" }]);
  const settings = { retry: { baseDelayMs: 60_000 }, compaction: { keepRecentTokens: 1 } };
  writeFiles(user.agentDir, { "settings.json": settings });
  const terminal = await open(user, ["first", "second"]);
  await terminal.waitFor("Retry 1");
  terminal.press("Escape");
  await vi.waitFor(() => expect(terminal.screen()).not.toContain("Retry 1"), { timeout: 25_000 });
  terminal.press("/compact", "Enter");
  await vi.waitFor(() => expect(model.requests).toHaveLength(3), { timeout: 25_000 });
  terminal.press("meanwhile", "Enter");
  await terminal.waitFor("Steering: meanwhile");
  terminal.press("Escape");
  await terminal.waitFor("Compaction cancelled");
  await editorHolds(terminal, "meanwhile");
  expect(model.requests).toHaveLength(3);
});

test("!command reaches the model, !!command does not, and Escape stops one", async () => {
  const { user, model } = await withModel(["Seen"]);
  const terminal = await open(user, []);
  terminal.press("!echo shown$((1+1)); sleep 100", "Enter");
  await terminal.waitFor("shown2");
  terminal.press("Escape");
  await terminal.waitFor("Cancelled");
  terminal.press("!!echo private$((1+2))", "Enter");
  await terminal.waitFor("private3");
  terminal.press("look", "Enter");
  await terminal.waitFor("Seen");
  const sent = JSON.stringify(model.requests[0]!.messages);
  expect(sent).toContain("shown2");
  expect(sent).not.toContain("private");
});

test("a prompt with no model, a mistyped command and cleared text all come back", async () => {
  const user = new User();
  const terminal = await open(user, ["a long thought"], { env: { PI_LOCAL_SERVERS: "none" } });
  await terminal.waitFor("No model has an API key");
  await editorHolds(terminal, "a long thought");
  terminal.press(" and more", "Enter");
  await terminal.waitFor("×2");
  await editorHolds(terminal, "a long thought and more");
  terminal.press("C-c", "/compcat the tests", "Enter");
  await terminal.waitFor("Did you mean /compact?");
  await editorHolds(terminal, "/compcat the tests");
  terminal.press("C-c", "never sent", "C-c");
  await editorHolds(terminal, "");
  terminal.press("Up");
  await editorHolds(terminal, "never sent");
  terminal.press("C-c", "C-c", "C-c");
  expect(await terminal.exitCode()).toBe(0);
});

test("completes commands, their arguments, and files that git does not ignore", async () => {
  const { user, model } = await withModel(["Read"], {
    ".gitignore": "dist\n",
    "dist/parser.js": "",
    "src/parser.ts": "",
    "my notes/plan.md": "",
  });
  writeFiles(user.agentDir, { "prompts/review.md": "---\ndescription: Look it over\n---\nReview $1" });
  addExtension(
    user,
    "deploy",
    `pi.registerCommand("deploy", {
      getArgumentCompletions: (typed) => ["staging"].filter((each) => each.startsWith(typed)).map((value) => ({ value, label: value })),
      handler: (args, ctx) => ctx.ui.notify("Deployed to " + args),
    });
    pi.registerCommand("help", { handler: (_, ctx) => ctx.ui.notify("Their help") });`,
  );
  const terminal = await open(user, []);
  await terminal.waitFor("/extension:help");
  terminal.press("/deploy st");
  await terminal.waitFor("staging");
  terminal.press("Tab", "Enter");
  await terminal.waitFor("Deployed to staging");
  terminal.press("/extension:help", "Enter");
  await terminal.waitFor("Their help");

  terminal.press("/revi");
  await terminal.waitFor("Look it over");
  terminal.press("Tab", "@pars");
  expect(await terminal.waitFor("src/parser.ts")).not.toContain("dist/");
  terminal.press("Tab", "@plan");
  await terminal.waitFor("my notes/plan.md");
  terminal.press("Tab");
  await editorHolds(terminal, '/review src/parser.ts "my notes/plan.md"');
  terminal.press("Enter");
  await terminal.waitFor("Read");
  expect(lastPrompt(model)).toBe('Review src/parser.ts\n\n"my notes/plan.md"');
});

test("keybindings.json as people save it, extensions' shortcuts, and the external editor", async () => {
  const { user } = await withModel([]);
  writeFiles(user.agentDir, {
    "keybindings.json":
      '\ufeff{\r\n// mine\r\n"app.editor.external": "Ctrl + O", "app.exitt": "f2", "app.clear": ["hyper+c"],\r\n"app.tree.foldOrUp": "left",}',
  });
  addExtension(
    user,
    "keys",
    `for (const key of ["alt+k", "ctrl+l"]) pi.registerShortcut(key, { handler: (ctx) => ctx.ui.notify("Pressed " + key) });`,
  );
  const editor = join(
    writeFiles(join(user.root, "my tools"), { edit: '#!/bin/sh\necho " and more" >> "$1"\n' }),
    "edit",
  );
  chmodSync(editor, 0o755);
  const terminal = await open(user, [], { columns: 200, env: { EDITOR: `"${editor}"` } });
  const screen = await terminal.waitFor("keys's shortcut ctrl+l is off");
  expect(screen).toContain('Did you mean "app.exit"?');
  expect(screen).toContain('"hyper+c" of "app.clear" is not a key');
  expect(screen).not.toContain("foldOrUp");
  terminal.press("M-k");
  await terminal.waitFor("Pressed alt+k");
  terminal.press("draft", "C-o");
  await editorHolds(terminal, "draft and more");
  // No shell controls jobs here, so pi is back at once.
  terminal.press("C-z", " still");
  await editorHolds(terminal, "draft and more still");
  terminal.press("C-c", "C-l");
  expect(await terminal.waitFor("make it the default")).not.toContain("Pressed ctrl+l");
});

test("a prompt that comes back from the queue or from /tree keeps its image", async () => {
  const { user, model } = await withModel([{ text: "Hanging", hang: true }, "Seen", "Seen again"]);
  const data = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
  const content = JSON.stringify([
    { type: "text", text: "look" },
    { type: "image", mimeType: "image/png", data },
  ]);
  const handler = `() => void pi.sendUserMessage(${content}, { deliverAs: "followUp" })`;
  addExtension(user, "camera", `pi.registerCommand("snap", { handler: ${handler} });`);
  writeFiles(user.agentDir, { "settings.json": { branchSummary: { skipPrompt: true } } });
  const terminal = await open(user, ["go"]);
  const sendsIt = async (reply: string) => {
    await editorHolds(terminal, "look [image\u034f #1]");
    terminal.press("Enter");
    await terminal.waitFor(reply);
    expect(lastPrompt(model)).toBe("look");
    expect(JSON.stringify(model.requests.at(-1)!.body.messages.at(-1))).toContain(data);
  };
  await terminal.waitFor("Hanging");
  terminal.press("/snap", "Enter");
  await terminal.waitFor("Follow-up: look");
  terminal.press("Escape");
  await terminal.waitFor("Aborted");
  await idle(terminal);
  await sendsIt("Seen");
  terminal.press("/tree", "Enter");
  await terminal.waitFor("Session tree");
  terminal.press("Up", "Enter");
  await sendsIt("Seen again");
});
