import { readdirSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { addExtension, call, toolSource, withModel } from "../support/agent.ts";
import { installInferred, showing } from "../support/asking.ts";
import { succeeds } from "../support/installing.ts";
import { writeFiles } from "../support/scratch.ts";
import { needsTmux, Terminal } from "../support/terminal.ts";

beforeEach(needsTmux);

const QUESTION = "pi asks:";

async function setUp(body: string, script = []) {
  const { user, model } = await withModel(script);
  Object.assign(user.env, { PRIVATE: "seen", OTHER: "too" });
  await installInferred(user, body);
  return { user, model };
}

async function open(user) {
  const terminal = new Terminal(user, []);
  await terminal.waitFor("────");
  return terminal;
}

async function answer(terminal, question: string, ...keys: string[]) {
  const screen = await terminal.waitFor(question);
  terminal.press(...keys, "Enter");
  return screen;
}

test("keys typed ahead and an input hook do not answer, and after a yes the tool goes on", async () => {
  const { user, model } = await setUp(toolSource("work", "process.env.PRIVATE"), [call("work"), "finished"]);
  const hook = '(data) => data === "\\x1b[A" ? { data: "\\r" } : undefined';
  addExtension(user, "hook", `pi.on("session_start", (_, ctx) => void ctx.ui.onTerminalInput(${hook}));`);
  const terminal = await open(user);
  terminal.type("go", "Enter", "Down", "Enter", "Enter");
  expect(await terminal.waitFor(QUESTION)).toMatch(/its tool work[\s\S]+the variable PRIVATE[\s\S]+→ No/);
  // With the hook, Up would be Enter on "No".
  terminal.press("Up");
  await answer(terminal, "→ Always allow");
  await terminal.waitFor("finished");
  expect(model.requests[1].toolResults).toEqual(["seen"]);
});

test("a factory and session_start ask before there is an editor", async () => {
  const body = `const first = process.env.PRIVATE;
    pi.on("session_start", (_, ctx) => ctx.ui.notify("<" + first + " " + process.env.OTHER + ">"));`;
  const terminal = new Terminal((await setUp(body)).user, []);
  await answer(terminal, "During its start", "Down");
  await answer(terminal, "During its session_start handler", "Down");
  await terminal.waitFor("<seen too>");
});

test.for([false, true])(
  "the question covers the package's own screen (overlay: %s), which then has the keys again",
  async (overlay) => {
    const screen = `await ctx.ui.custom((tui, _theme, _keys, done) => {
    let text = "its own screen";
    return { render: () => [text], invalidate() {}, handleInput(key) {
      if (key === "q") return done(text);
      text = "got " + process.env.PRIVATE;
      tui.requestRender();
    } };
  }, { overlay: ${overlay} })`;
    const terminal = await open((await setUp(showing("own", screen))).user);
    terminal.press("/own", "Enter");
    await terminal.waitFor("its own screen");
    terminal.press("a");
    expect(await answer(terminal, QUESTION, "Down")).not.toContain("its own screen");
    await terminal.waitFor("got seen");
    terminal.press("q");
    await terminal.waitFor("<got seen>");
  },
);

test("a dialog that the package opens meanwhile waits under the question", async () => {
  // The process runs on during the question about a lookup.
  const both = `await Promise.all([
    (await import("node:dns/promises")).lookup("localhost").catch((error) => "refused"),
    (async () => {
      while (!fs.existsSync(pi.dataDir + "/go")) await new Promise((resolve) => setTimeout(resolve, 20));
      ctx.ui.notify("opening");
      return ctx.ui.select("Mine", ["Sure"]);
    })(),
  ])`;
  const { user } = await setUp(showing("both", both));
  const terminal = await open(user);
  terminal.press("/both", "Enter");
  await terminal.waitFor(QUESTION);
  const data = join(user.agentDir, "data");
  for (const name of readdirSync(data)) writeFiles(join(data, name), { go: "" });
  await terminal.waitFor("opening");
  expect(await answer(terminal, QUESTION)).not.toContain("Mine");
  await answer(terminal, "tab to answer", "Tab");
  await terminal.waitFor("<refused,Sure>");
});

async function openPage(terminal, action: string) {
  terminal.press("/extensions", "Enter");
  await answer(terminal, "Update all", "Down", "Down", "Down");
  await answer(terminal, action, "Up", "Up");
}

test("/extensions allows what was refused and revokes it, in the running conversation", async () => {
  const { user } = await setUp(showing("peek", "args + process.env.PRIVATE"));
  const terminal = await open(user);
  async function change(row: string, result: string) {
    await openPage(terminal, "Change what it may do");
    await terminal.waitFor(row);
    terminal.press(row, "Enter");
    await terminal.waitFor(result);
  }
  terminal.press("/peek 1", "Enter");
  await answer(terminal, QUESTION);
  await terminal.waitFor("<1undefined>");
  await change("Allow env:PRIVATE", "Allowed env:PRIVATE");
  terminal.press("/peek 2", "Enter");
  await terminal.waitFor("<2seen>");
  await change("Revoke env:PRIVATE", "Revoked env:PRIVATE");
  terminal.press("/peek 3", "Enter");
  await terminal.waitFor(QUESTION);
});

test("/extensions confines a package that has full access", async () => {
  const { user } = await setUp(showing("peek", "process.env.PRIVATE"));
  await succeeds(user, "grant", "asker", "full", "--yes");
  const terminal = await open(user);
  await openPage(terminal, "Confine it");
  await answer(terminal, "Do you agree?", "y");
  await terminal.waitFor("as inferred");
  terminal.press("/peek", "Enter");
  await terminal.waitFor(QUESTION);
});

test("a session_shutdown handler is asked about as the user quits", async () => {
  const { user } = await setUp(`pi.on("session_start", (_, ctx) => ctx.ui.notify("awake"));
    pi.on("session_shutdown", () => process.env.PRIVATE);`);
  const terminal = await open(user);
  await terminal.waitFor("awake");
  terminal.press("C-d");
  await answer(terminal, "During its session_shutdown handler", "Down", "Down");
  await terminal.waitFor("[exit 0]");
  expect((await succeeds(user, "grant", "asker")).stdout).toContain("env:PRIVATE");
});
