// pi's own components under upstream's names, used as an extension uses them, in pi's process and in one of its own.
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { withModel } from "../support/agent.ts";
import { writeFiles } from "../support/scratch.ts";
import { needsTmux, Terminal } from "../support/terminal.ts";
import type { User } from "../support/user.ts";

beforeEach((context) => needsTmux(context));

/** Would clear the screen and set the title, if it were not shown as text. */
const HOSTILE = String.raw`\x1b[2J\x1b]0;pwned\x07`;

/** `body` is that of `/go`. `show(make)` opens a screen, and `say` reports a value as JSON. */
function install(user: User, body: string, capabilities?: string[]): void {
  writeFiles(join(user.agentDir, "extensions/ext"), {
    "package.json": { name: "ext", pi: { extensions: ["./index.ts"], capabilities } },
    "index.ts": `import * as agent from "@earendil-works/pi-coding-agent";
      import { Container, Text } from "@earendil-works/pi-tui";
      export default (pi) => pi.registerCommand("go", { handler: async (_args, ctx) => {
        const show = (make) => ctx.ui.custom((tui, _theme, keys, done) => make(done, () => done("cancelled"), tui, keys));
        const say = (...values) => ctx.ui.notify("said " + JSON.stringify(values));
        ${body}
      } });`,
  });
}

/** Each step waits for a text, and then presses keys. */
async function play(terminal: Terminal, ...steps: [seen: string, ...keys: string[]][]): Promise<string> {
  let screen = "";
  for (const [seen, ...keys] of steps) {
    screen = await terminal.waitFor(seen);
    if (keys.length > 0) terminal.press(...keys);
  }
  return screen;
}

async function start(user: User, env?: Record<string, string>): Promise<Terminal> {
  const terminal = new Terminal(user, [], { columns: 120, env });
  await play(terminal, ["────", "/go", "Enter"]);
  return terminal;
}

describe.each([
  ["in process", undefined],
  ["confined", ["commands", "ui", "observe", "models"]],
])("%s", (_host, capabilities) => {
  test("a screen sees the terminal's size, and ends with the very value that it gave", async () => {
    const { user } = await withModel([]);
    install(
      user,
      `const given = { day: new Date(0) };
      const got = await show((done) => (setTimeout(() => done(given)), new Text("wait")));
      say(got === given, got.day.getTime(), process.stdout.columns, process.stdout.rows > 0);`,
      capabilities,
    );
    expect(await (await start(user)).waitFor("said")).toContain("said [true,0,120,true]");
  });

  test("the dialogs and a sign-in give their answers", async () => {
    const { user } = await withModel([]);
    install(
      user,
      `say(
        await show((done, no) => new agent.ExtensionSelectorComponent("Fruit", ["fig${HOSTILE}", "pear"], done, no, { description: "Pick one" })),
        await show((done, no, tui) => new agent.ExtensionSelectorComponent("Late", ["a"], done, no, { tui, timeout: 1 })),
        await show((done, no) => new agent.ExtensionInputComponent("Name", "", done, no, { initialValue: "Ad" })),
        await show((done, no, tui, keys) => new agent.ExtensionEditorComponent(tui, keys, "Notes", "a\\tb", done, no)),
        await show((done, no) => new agent.OAuthSelectorComponent("login", [
          { id: "a", name: "Acme", authType: "api_key", status: { kind: "unresolved" } }, { id: "b", name: "Bolt", authType: "oauth" },
        ], (...picked) => done(picked), no)),
        await show((done, _no, tui) => {
          const dialog = new agent.LoginDialogComponent(tui, "acme", () => {}, "Acme");
          dialog.showDeviceCode({ verificationUri: "http://127.0.0.1/device", userCode: "AB-12" });
          dialog.showWaiting("Waiting${HOSTILE}");
          dialog.showManualInput("Paste the code").then((code) =>
            dialog.showPrompt("Team").catch((error) => done([code, error.message, dialog.signal.aborted])));
          return dialog;
        }),
      );`,
      capabilities,
    );
    const terminal = await start(user);
    await play(
      terminal,
      ["Pick one", "Down", "Enter"],
      ["> Ad", "a", "Enter"],
      ["Notes", "c", "Enter"],
      ["API key · gives no key", "bo", "Enter"],
      ["Paste the code", "xyz", "Enter"],
    );
    expect(await play(terminal, ["Team", "Escape"])).toMatch(/Sign in to Acme[^$]*\/device\n Enter the code AB-12/);
    await terminal.waitFor('said ["pear","cancelled","Ada","a\\tbc",["b","oauth"],["xyz","Login cancelled",true]]');
  });

  test("the selectors of models and settings call back", async () => {
    const { user } = await withModel([]);
    install(
      user,
      `const heard = [];
      const id = (done) => (model) => done(model.id === ctx.model.id);
      const scoped = [{ model: { ...ctx.model, id: "only-scoped" } }];
      const later = { getAvailable: async () => ctx.modelRegistry.getAvailable() };
      say(
        await show((done, no, tui) => new agent.ModelSelectorComponent(tui, ctx.model, later, scoped, no, no, "", id(done))),
        await show((done, no, tui) => new agent.ModelSelectorComponent(tui, ctx.model, {}, ctx.modelRegistry, [], id(done), no)),
        await show((done, no) => new agent.ThinkingSelectorComponent("low", ["off", "low", "high"], done, no)),
        await show((done, no) => {
          const selector = new agent.ThemeSelectorComponent("dark", done, no, (name) => heard.push(name));
          const list = selector.getSelectList();
          heard.push(list.getSelectedItem().value);
          return { render: (width) => selector.render(width), invalidate() {}, handleInput: (data) => list.handleInput(data) };
        }),
        await show((done, no) => new agent.ShowImagesSelectorComponent(true, done, no)),
        await show((done) => new agent.SettingsSelectorComponent({ currentTheme: "dark", availableThemes: ["dark", "mine"], autoCompact: true }, {
          onThemeChange: (name) => heard.push(name), onAutoCompactChange: (on) => heard.push(on), onCancel: () => done(heard),
        })),
      );`,
      capabilities,
    );
    await play(
      await start(user),
      ["only-scoped", "Tab"],
      ["tab enabled models", "C-s"],
      ["enter choose · escape cancel", "Enter"],
      ["✓ low", "Down", "Enter"],
      ["✓ dark", "Down", "Enter"],
      ["Show images", "Down", "Enter"],
      ["Auto-compact     on", "Enter"],
      ["mine", "Down", "Enter"],
      ["Theme            mine", "Down", "Enter"],
      ["Auto-compact     off", "Escape"],
      ['said [true,true,"high","light",false,["dark","light","mine",false]]'],
    );
  });

  test("the selectors of a session's entries label, copy and choose", async () => {
    const { user } = await withModel(["First reply"]);
    install(
      user,
      `const [log, heard] = [ctx.sessionManager, []];
      const picked = await show((done, no, tui) => {
        const selector = new agent.TreeSelectorComponent(log.getTree(), log.getLeafId(), tui.terminal.rows, done, no, (_id, label) => heard.push(label));
        selector.onCopy = (text) => heard.push(text, selector.getTreeList().getSelectedNode().entry.message.role);
        return selector;
      });
      const prompts = [{ id: "1", text: "One${HOSTILE}" }, { id: "2", text: "Two" }];
      say(heard, log.getEntry(picked).message.role, await show((done, no) => new agent.UserMessageSelectorComponent(prompts, done, no, "1")));`,
      capabilities,
    );
    await play(
      new Terminal(user, ["First prompt"], { columns: 120 }),
      ["First reply", "/go", "Enter"],
      ["• pi: First reply", "C-x", "Up", "L"],
      ["Label", "mark", "Enter"],
      ["[mark] you: First prompt", "Enter"],
      ["Two", "Enter"],
      ['said [["First reply","assistant","mark"],"user","1"]'],
    );
  });

  test("the session selector shows what its loader gives", async () => {
    const { user } = await withModel([]);
    install(
      user,
      `const load = async () => [{ path: "/a.jsonl", id: "a", modified: new Date(), messageCount: 1, firstMessage: "Hello${HOSTILE}" }];
      say(await show((done, no, tui) => new agent.SessionSelectorComponent(load, load, done, no, no, () => tui.requestRender())));`,
      capabilities,
    );
    await play(await start(user), ["now  Hello  1 message", "Enter"], ['said ["/a.jsonl"]']);
  });

  test("the conversation's parts and the footer draw as pi's own do, with others' text as text", async () => {
    const { user } = await withModel([]);
    install(
      user,
      `ctx.ui.setStatus("s", "my status");
      ctx.ui.setFooter((_tui, _theme, data) => {
        const footer = new agent.FooterComponent(ctx, data);
        footer.setAutoCompactEnabled(false);
        return footer;
      });
      const result = (text, isError) => ({ content: [{ type: "text", text }], isError });
      const raw = [];
      await show((done, _no, tui) => {
        const tool = (name, args, renderers) => new agent.ToolExecutionComponent(name, "id", args, undefined, renderers, tui, ctx.cwd);
        const read = tool("read", {}, agent.createReadToolDefinition(ctx.cwd));
        read.updateArgs({ path: "a${HOSTILE}.txt" });
        read.updateResult(result("r1\\nr2\\nr3\\nr4${HOSTILE}", false));
        const own = tool("own", {}, { renderCall: (_args, _theme, { executionStarted }) => new Text("own " + executionStarted, 0, 0), renderResult() { throw new Error("oops"); } });
        own.markExecutionStarted();
        own.updateResult(result("went wrong", true));
        const shell = new agent.BashExecutionComponent("make${HOSTILE}", tui, true);
        shell.appendOutput("bui");
        shell.appendOutput("lt${HOSTILE}");
        shell.setComplete(2, false);
        const note = { role: "custom", customType: "note${HOSTILE}", content: "A note${HOSTILE}", display: true };
        const parts = [
          read, own, shell,
          new agent.CustomMessageComponent(note),
          new agent.CustomMessageComponent(note, (_message, { expanded }) => new Text("expanded " + expanded, 0, 0)),
          new agent.CompactionSummaryMessageComponent({ tokensBefore: 1200, summary: "So far${HOSTILE}" }),
          new agent.BranchSummaryMessageComponent({ summary: "Left behind${HOSTILE}" }),
          new agent.SkillInvocationMessageComponent({ name: "tidy${HOSTILE}", content: "Tidy up${HOSTILE}" }),
        ];
        const all = Object.assign(new Container(), { handleInput(data) {
          for (const part of parts) part.setExpanded(true);
          raw.push(...all.render(80));
          if (data === "q") done();
          tui.requestRender();
        } });
        for (const part of parts) all.addChild(part);
        return all;
      });
      say(raw.length > 20, /\\x1b\\[2J|\\x07/.test(raw.join()), agent.truncateToVisualLines("a b c", 2, 1));`,
      capabilities,
    );
    const terminal = await start(user);
    const folded = await play(terminal, ["expanded false"], ["/skill:tidy", "e"]);
    for (const text of [
      "✓ read a",
      "1 more line",
      "✗ own true",
      "went wrong",
      "could not draw this: oops",
      "✗ !! make",
      "built",
      "Exit code 2",
      "A note",
      "Compacted from 1,200 tokens",
      "/skill:tidy",
    ])
      expect(folded).toContain(text);
    expect(folded).not.toMatch(/r4|So far|Left behind|Tidy up/);
    expect(await play(terminal, ["Tidy up", "q"])).toMatch(/r4.*expanded true.*So far.*Left behind.*Tidy up/s);
    await terminal.waitFor('said [true,false,{"visualLines":["b","c"],"skippedCount":1}]');
    await terminal.waitFor("0% of 128k · no auto-compact");
    await terminal.waitFor("my status");
  });
});

test("the session selector lists, renames and deletes, but not the session in use", async () => {
  const { user } = await withModel(() => "Reply");
  await user.pi(["-p", "Old prompt"]);
  install(
    user,
    `const { SessionManager } = agent;
    const renameSession = async (path, name) => { old = path; SessionManager.open(path).appendSessionInfo(name); };
    let old;
    const open = ctx.sessionManager.getSessionFile();
    const picked = await show((done, no, tui) => new agent.SessionSelectorComponent(
      () => SessionManager.list(ctx.cwd), () => Promise.reject(new Error("No others")), done, no, no, () => tui.requestRender(), { renameSession }, open));
    say(picked === open, require("node:fs").existsSync(old));`,
  );
  const terminal = new Terminal(user, ["New prompt"], { columns: 120 });
  await play(
    terminal,
    ["Reply", "/go", "Enter"],
    ["Old prompt", "Tab"],
    ["No others", "Tab"],
    ["Old prompt", "C-r"],
    ["Name the session", "Named", "Enter"],
    ["now  Named", "Up", "C-d"],
    ['Delete "New prompt"', "Down", "Enter"],
    ["That session is the open one"],
    ["now  Named", "C-d"],
    ['Delete "Named"', "Down", "Enter"],
    ["✓  New prompt", "Enter"],
    ["said [true,false]"],
  );
});

test("a theme made with the class can be used, and a dialog's text goes to the user's own editor", async () => {
  const { user } = await withModel([], { "edit.sh": 'echo " and more" >> "$1"' });
  install(
    user,
    `const theme = new agent.Theme({ accent: "#ff0000", dim: "" }, { userMessageBg: 17 }, "truecolor", { name: "red", dim: ["dim"] });
    let refused = false;
    try { new agent.Theme({ accent: "reddish" }, {}, "truecolor"); } catch { refused = true; }
    const own = ctx.ui.theme instanceof agent.Theme;
    const { success } = ctx.ui.setTheme(theme);
    const painted = ctx.ui.theme.fg("accent", "x") + theme.fg("dim", "y");
    say(own, refused, success, painted.replaceAll("\\x1b", ""), await ctx.ui.editor("Notes", "some"));`,
  );
  await play(
    await start(user, { EDITOR: "sh edit.sh" }),
    ["ctrl+g your editor", "C-g"],
    ["some and more", "Enter"],
    ['said [true,true,true,"[38;2;255;0;0mx[39m[2my[22;39m","some and more"]'],
  );
});

test("a confined extension draws in a theme that another has made, and cannot set one of its own", async () => {
  const { user } = await withModel([]);
  const red = 'new agent.Theme({ accent: "#ff0000" }, {}, "truecolor")';
  writeFiles(user.agentDir, {
    "extensions/red.ts": `import * as agent from "@earendil-works/pi-coding-agent";
      export default (pi) => pi.on("session_start", (_event, ctx) => void ctx.ui.setTheme(${red}));`,
  });
  install(
    user,
    `const painted = await ctx.ui.custom((_tui, theme, _keys, done) => (done(theme.fg("accent", "x")), new Text("")));
    say(painted.includes("255;0;0"), ctx.ui.setTheme(${red}).success);`,
    ["commands", "ui"],
  );
  await play(await start(user), ["said [true,false]"]);
});
