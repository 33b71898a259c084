// One suite for both hosts: the same source must draw alike inside the agent and from a process of its own.
import { beforeEach, describe, expect, test, vi } from "vitest";
import { addExtension, call, toolSource, withModel } from "../support/agent.ts";
import { startRpc } from "../support/rpc.ts";
import { needsTmux, Terminal } from "../support/terminal.ts";
import type { User } from "../support/user.ts";

const CONFINED = ["tools", "commands", "ui", "observe", "steer"];
const LINES = "const lines = (render, more) => ({ render, invalidate() {}, ...more });";
const command = (name: string, body: string) =>
  `pi.registerCommand("${name}", { handler: async (args, ctx) => { const { ui } = ctx; ${body} } });`;

const DATA = `
  ui.setWidget("list", { type: "list", title: "Plan", items: [{ text: "Read", state: "done" }, "Wri\\x1b[2Jte"] });
  ui.setWidget("table", { type: "table", columns: ["Name", "Count"], rows: [["名前です", 7], ["b", 1200]] });
  ui.setStatus("build", { type: "progress", label: "Build", value: 1, max: 4 });`;
const DRAWN = ["Plan", "✓ Read", "• Write", "Name      Count", "名前です      7", "b          1200"];

async function open(user: User, columns = 80): Promise<Terminal> {
  const terminal = new Terminal(user, [], { columns });
  await terminal.waitFor("────");
  return terminal;
}

const gone = (terminal: Terminal, text: string) =>
  vi.waitFor(() => expect(terminal.screen()).not.toContain(text), { timeout: 25_000, interval: 50 });

beforeEach((context) => needsTmux(context));

describe.each([
  ["in process", undefined],
  ["confined", CONFINED],
])("%s", (_host, capabilities) => {
  const add = (user: User, ...parts: string[]) => addExtension(user, "ext", LINES + parts.join("\n"), capabilities);
  const signed = (title: string) => (capabilities ? `extensions/ext] ${title}` : title);

  test("dialogs, screens and overlays give their answers", async () => {
    const { user } = await withModel([]);
    add(
      user,
      command(
        "ask",
        `const screen = (name) => (tui, theme, keys, done) => {
          let typed = "";
          return lines((width) => [name + " " + width + "/" + tui.terminal.columns + " <" + typed + ">"], {
            handleInput(data) {
              if (keys.matches(data, "tui.select.confirm")) return done(typed);
              if (data === "?") return void ui.input("Inner").then((text) => { typed += text; tui.requestRender(); });
              typed += data;
              tui.requestRender();
            },
            dispose: () => answers.push("disposed"),
          });
        };
        const answers = [];
        answers.push(await ui.select("Fruit", ["fig", "pear"]), await ui.confirm("Sure", "It is final"));
        answers.push(await ui.input("Name"), await ui.editor("Notes", "a"), await ui.confirm("Late", "", { timeout: 1 }));
        const inline = await ui.custom(screen("inline"));
        const over = await ui.custom(screen("over"), { overlay: true, overlayOptions: () => ({ width: 30 }) });
        const thrown = await ui.custom(() => { throw new Error("no screen"); }).catch((error) => error.message);
        ui.notify([...answers, inline, over].join() + "," + thrown);`,
      ),
    );
    const terminal = await open(user, 100);
    const steps = [
      ["────", "/ask", "Enter"],
      [signed("Fruit"), "Down", "Enter"],
      ["It is final", "Enter"],
      [signed("Name"), "Ada", "Enter"],
      [signed("Notes"), "b", "Enter"],
      ["inline 100/100 <>", "xy"],
      ["<xy>", "Enter"],
      ["over 30/100 <>", "?"],
      [signed("Inner"), "in", "Enter"],
      ["<in>", "z", "Enter"],
    ];
    for (const [text, ...keys] of steps) {
      const screen = await terminal.waitFor(text!);
      if (text!.includes("<")) expect(screen.includes("[extension")).toBe(Boolean(capabilities));
      terminal.press(...keys);
    }
    await terminal.waitFor("pear,true,Ada,ab,false,disposed,disposed,xy,inz,no screen");
  });

  test("what it puts on the screen is drawn, spoils nothing else, and goes with it", async () => {
    const { user } = await withModel([]);
    add(
      user,
      command(
        "show",
        `${DATA}
        ui.setHeader(() => lines(() => ["my header"]));
        ui.setWidget("wide", () => lines(() => ["wide\\x1b[2J\\x1b]0;title\\x07 " + "=".repeat(500)]));
        ui.setWidget("broken", () => lines(() => { throw new Error("oops"); }));
        ui.setWidget("under", ["lines below"], { placement: "belowEditor" });
        ui.setWidget("tick", (tui) => {
          let text = "early";
          setTimeout(() => { text = "ticked"; tui.requestRender(); }, 100);
          return lines(() => [text]);
        });
        ui.setFooter((tui, theme, data) => lines(() => ["my footer " + [...data.getExtensionStatuses()].flatMap(([key, text]) => (key === "builtin:sandbox" ? [] : text))]));`,
      ),
    );
    const terminal = await open(user, 40);
    for (const [leave, said] of [
      ["/reload", "Reloaded"],
      ["/new", "New session"],
    ] as const) {
      terminal.press("/show", "Enter");
      for (const text of ["my header", "ticked", "this: oops", `wide ${"=".repeat(34)}…`]) await terminal.waitFor(text);
      const screen = await terminal.waitFor("my footer Build ██░░░░░░ 1/4");
      expect(screen).toContain(DRAWN.map((line) => ` ${line}`).join("\n"));
      expect(screen).toMatch(/────\n lines below\nmy footer/);
      terminal.press(leave, "Enter");
      await terminal.waitFor(said);
      for (const text of ["my header", "Plan", "ticked", "lines below", "my footer", "Build"])
        await gone(terminal, text);
    }
  });

  test("data widgets reach an RPC client as the same lines", async () => {
    const { user } = await withModel([]);
    add(
      user,
      command(
        "show",
        `${DATA} ui.setFooter({ type: "text", text: "foot" });
        try { ui.setWidget("bad", { type: "list", items: 3 }); } catch (error) { ui.notify(error.message); }`,
      ),
    );
    const rpc = startRpc(user);
    await rpc.prompt("/show");
    expect((await rpc.waitFor(({ method }) => method === "notify")).message).toContain("items");
    const sent = (name: string) => rpc.records.filter(({ method }) => method === name);
    expect(sent("setWidget").flatMap(({ widgetLines }) => widgetLines)).toEqual(DRAWN);
    expect(sent("setStatus")).toMatchObject([{ statusText: "Build ██░░░░░░ 1/4", widget: { value: 1, max: 4 } }]);
    expect(sent("setFooter")).toMatchObject([{ footerLines: ["foot"] }]);
  });

  test("renderers draw tools, messages, entries and Markdown", async () => {
    const { user } = await withModel([call("count", { n: 3 }), call("bash", { command: "echo shell" }), "a cat"]);
    add(
      user,
      toolSource(
        "count",
        '"counted"',
        `renderCall: (args, theme, { state }) => { state.n = args.n; return lines(() => ["call " + args.n]); },
        renderResult: (result, { expanded }, theme, { state }) =>
          lines(() => [result.content[0].text + " to " + state.n + (expanded ? " in full" : "")]),`,
      ),
      `pi.registerToolRenderer((name, next) =>
        name === "bash" ? { ...next(), renderCall: (args) => lines(() => ["runs " + args.command]) } : next());
      pi.registerMessageRenderer("note", (message) => lines(() => ["note: " + message.content]));
      pi.registerMessageRenderer("bad", () => { throw new Error("oops"); });
      pi.registerEntryRenderer("mark", (entry) => lines(() => [entry.customType + ": " + entry.data]));
      pi.registerMarkdownTransformer((text) => text.replace("a cat", "a lion"));`,
      command(
        "more",
        `pi.sendMessage({ customType: "note", content: "hello", display: true });
        pi.sendMessage({ customType: "bad", content: "still shown", display: true });
        pi.appendEntry("mark", 42);
        ui.setToolsExpanded(true);`,
      ),
    );
    const terminal = await open(user);
    terminal.press("go", "Enter");
    for (const text of ["call 3", "counted to 3", "runs echo shell", "a lion"]) await terminal.waitFor(text);
    terminal.press("/more", "Enter");
    for (const text of ["note: hello", "still shown", "ext could not draw this: oops", "mark: 42", "to 3 in full"])
      await terminal.waitFor(text);
  });
});

test("a confined extension has no real terminal, no other's keys, and cannot hold the user", async () => {
  const { user } = await withModel([]);
  const others = `ui.setStatus("k", "their status"); ui.setWidget("k", ["their widget"]);`;
  addExtension(user, "other", `pi.on("session_start", (_, { ui }) => { ${others} });`);
  const parts = [
    command(
      "keys",
      `console.log("one\\nError: two"); ui.setTitle("my title");
      ui.setStatus("k", undefined); ui.setWidget("k", ["my widget"], { placement: "belowEditor" });
      ui.setHeader((tui) => lines(() => ["has " + Object.keys(tui.terminal) + " " + typeof tui.addInputListener]));`,
    ),
    command(
      "flood",
      `for (const key of "abcdefgh") ui.setWidget(key, Array(10).fill("flood"), { placement: "belowEditor" });
      await ui.confirm("Long", "\\n".repeat(100) + "Trust this project?");`,
    ),
    command("die", `await ui.custom(() => lines(() => ["dying"], { handleInput: () => process.exit(3) }));`),
    command("spin", `await ui.custom(() => lines(() => Array(200).fill("tall"), { handleInput() { for (;;); } }));`),
  ];
  addExtension(user, "ext", LINES + parts.join("\n"), ["commands", "ui"]);
  const terminal = await open(user);
  terminal.press("/keys", "Enter");
  expect(await terminal.waitFor("has rows,columns undefined")).toMatch(/their widget.*my widget.*their status/s);
  await terminal.waitFor("/ext] one\n [~/.pi/agent/extensions/ext] Error: two");
  expect(terminal.tmux("display", "-p", "#{pane_title}")).toBe("my title\n");

  terminal.press("/flood", "Enter");
  expect(await terminal.waitFor("Trust this project?")).toMatch(/Trust this project\?.*↑ \[extension .*ext\] Long/s);
  terminal.press("Escape");
  expect((await terminal.waitFor("… 69 more")).match(/ flood/g)).toHaveLength(11);

  terminal.press("/die", "Enter");
  expect((await terminal.waitFor("dying")).split("dying")[1]).not.toContain("my widget");
  terminal.press("x");
  await terminal.waitFor("exit code 3");
  await gone(terminal, "dying");

  terminal.press("/spin", "Enter");
  const rows = (await terminal.waitFor("tall")).split("\n");
  expect(rows.slice(-50).join("\n")).toContain("[extension ~/.pi/agent/extensions/ext]");
  terminal.press("x", "C-c");
  await gone(terminal, "tall");
  terminal.press("still typing");
  await terminal.waitFor("still typing");
});

test("an extension with full access has the editor, raw keys, completion and the spinner", async () => {
  const { user } = await withModel([call("bash", { command: "sleep 600" })]);
  const parts = [
    `pi.on("session_start", (_, { ui }) => {
      ui.onTerminalInput((data) => (data === "%" ? { data: "percent" } : undefined));
      ui.setWorkingMessage("Pondering");
      ui.setWorkingIndicator({ frames: ["@@"] });
      ui.addAutocompleteProvider((current) => ({
        triggerCharacters: ["#"],
        applyCompletion: (...args) => current.applyCompletion(...args),
        getSuggestions: async (lines, ...rest) =>
          lines[0] === "#" ? { prefix: "#", items: [{ value: "#7", label: "issue seven" }] } : current.getSuggestions(lines, ...rest),
      }));
    });`,
    command("text", `ui.setEditorText("one"); ui.pasteToEditor(" two"); ui.notify("has " + ui.getEditorText());`),
    command(
      "break",
      `const { CustomEditor } = await import("@earendil-works/pi-coding-agent");
      ui.setEditorComponent((...parts) => Object.assign(new CustomEditor(...parts), { render() { throw new Error("oops"); } }));`,
    ),
  ];
  addExtension(user, "ext", parts.join("\n"));
  const terminal = await open(user);
  terminal.press("/text", "Enter");
  await terminal.waitFor("has one two");
  terminal.press("%");
  await terminal.waitFor("one twopercent");
  terminal.press("C-u", "#");
  await terminal.waitFor("issue seven");
  terminal.press("BSpace");
  await gone(terminal, "issue seven");
  terminal.press("/break", "Enter");
  await terminal.waitFor("ext failed in its editor: oops");
  terminal.press("go", "Enter");
  await terminal.waitFor("@@ Pondering");
  terminal.press("Escape");
  await gone(terminal, "Pondering");
});
