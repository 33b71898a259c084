import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { addExtension, call, withModel } from "../support/agent.ts";
import { needsTmux, Terminal } from "../support/terminal.ts";

beforeEach(needsTmux);

const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 25_000, interval: 50 });
const rulesOf = (screen: string) => screen.match(/^─+$/gm) ?? [];

test("wide letters and resizing keep the screen whole", async () => {
  const text = `${"日本語の文章です。".repeat(9)}\n\n${"🎉👍 ".repeat(25)}\n\n| 名前 | b |\n|---|---|\n| 値 | ${"x".repeat(90)} |\n\nEND`;
  const { user } = await withModel([call("bash", { command: `printf '表\\t%s\\n' ${"漢".repeat(50)}` }), text]);
  const terminal = new Terminal(user, ["こんにちは"], { columns: 40 });
  await terminal.waitFor("END");
  for (const columns of [40, 101, 7, 41]) {
    terminal.tmux("resize-window", "-x", `${columns}`);
    await eventually(() => {
      const screen = terminal.screen();
      expect(rulesOf(screen).slice(-2)).toEqual(["─".repeat(columns), "─".repeat(columns)]);
      if (columns < 40) return;
      expect([/語/g, /🎉/g, /漢/g, /END/g].map((each) => screen.match(each)?.length)).toEqual([9, 25, 100, 1]);
      // No line was so long that the terminal had to wrap it.
      expect(terminal.tmux("capture-pane", "-p", "-J", "-S", "-").trimEnd().split("\n")).toHaveLength(
        screen.split("\n").length,
      );
    });
  }
});

test("control sequences from a model, a tool or a console do nothing", async () => {
  const codes = "\x1b]0;TAKEN\x07\x1b[?1049h\x1b[2J\x1b[8m\x9b?1049h\x1b]52;c;VEFLRU4=\x07";
  const encoded = "&#27;]0;TAKEN&#7; [link](http://a/&#27;]0;TAKEN&#7;) [b](<http://a/\x07\x1b]0;TAKEN\x07>)";
  const { user } = await withModel(
    [
      {
        thinking: `mull${codes}`,
        calls: [
          { name: "bash", args: { command: `cat codes # ${codes}` } },
          { name: "read", args: { path: "codes" } },
          { name: `odd${codes}`, args: { [codes]: codes } },
        ],
      },
      `${encoded}\n\n\`\`\`js${codes}\nlet a${codes}\n\`\`\`\n\nsaid${codes}END`,
    ],
    { codes: `file${codes}text` },
  );
  const noise = `console.log("out" + ${JSON.stringify(codes)} + "put"); console.error("err" + "or line");`;
  addExtension(user, "noisy", `pi.on("agent_end", () => { ${noise} });`);
  const terminal = new Terminal(user, ["go"]);
  const screen = await terminal.waitFor("error line");
  expect(screen).toMatch(/Pi Market.*mull.*✓ \$ cat codes.*file.*text.*✗ odd.*said.*END.*\n out.*put\n error line/s);
  expect(rulesOf(screen)).toHaveLength(2);
  expect(terminal.tmux("display", "-p", "#{alternate_on} #{pane_title}")).not.toMatch(/^1|TAKEN/);
  expect(terminal.tmux("capture-pane", "-p", "-e")).not.toContain("\x1b[8m");
});

test("what a child process or a write to the descriptor prints becomes a notice", async () => {
  const { user } = await withModel(["ok"]);
  const body = `const { spawn, execSync } = await import("node:child_process");
    const { writeSync } = await import("node:fs");
    pi.on("agent_end", () => {
      writeSync(2, "direct\\n");
      execSync("echo waited", { stdio: "inherit" });
      spawn("sh", ["-c", "echo inherited"], { stdio: ["ignore", "inherit", "inherit"] });
    });`;
  addExtension(user, "noisy", body);
  const screen = await new Terminal(user, ["go"]).waitFor("inherited");
  expect(screen).toMatch(/\n direct\s+\n? waited\s+\n? inherited\n+─+\n/);
  expect(rulesOf(screen)).toHaveLength(2);
});

const WAYS_OUT: [string, (terminal: Terminal, pid: number) => unknown, number, string][] = [
  ["ctrl+d", (terminal) => terminal.press("C-d"), 0, ""],
  ["SIGTERM", (_, pid) => process.kill(pid, "SIGTERM"), 143, ""],
  ["SIGINT", (_, pid) => process.kill(pid, "SIGINT"), 130, ""],
  ["SIGQUIT", (_, pid) => process.kill(pid, "SIGQUIT"), 131, ""],
  ["process.exit", (terminal) => terminal.press("/bail", "Enter"), 7, "leaver called process.exit"],
  [
    "a stray throw, then quitting",
    async (terminal) => {
      terminal.press("/crash", "Enter");
      await terminal.waitFor("boom");
      terminal.press("C-d");
    },
    0,
    "leaver failed in background work: boom",
  ],
];

async function chatting() {
  const { user } = await withModel(["Answered"]);
  addExtension(
    user,
    "leaver",
    `const { writeFileSync } = await import("node:fs");
    writeFileSync("pid", String(process.pid));
    process.on("exit", () => writeFileSync("exited", ""));
    pi.on("session_shutdown", () => writeFileSync("shut", ""));
    pi.registerCommand("bail", { handler: () => process.exit(7) });
    pi.registerCommand("crash", { handler: () => void setTimeout(() => { throw new Error("boom"); }) });`,
  );
  const terminal = new Terminal(user, ["go"]);
  await terminal.waitFor("Answered");
  await eventually(() => expect(terminal.screen()).not.toContain("Working"));
  return { user, terminal, pid: Number(readFileSync(join(user.project, "pid"), "utf8")) };
}

test.for(WAYS_OUT)("the terminal is restored after %s", async ([, leave, code, said]) => {
  const { terminal, pid } = await chatting();
  await leave(terminal, pid);
  expect(await terminal.exitCode()).toBe(code);
  expect(terminal.screen()).toMatch(/Answered.*\nTo resume: pi --session \S+\n/s);
  expect(terminal.screen()).toContain(said);
  const [cursor, tty] = terminal.tmux("display", "-p", "#{cursor_flag} #{pane_tty}").trim().split(" ");
  expect(cursor).toBe("1");
  expect(execFileSync("stty", ["-a", "-F", tty!], { encoding: "utf8" })).toMatch(/ icanon .* echo /s);
  terminal.paste("pasted");
  expect(await terminal.waitFor("pasted")).not.toContain("^[");
});

test("closing the terminal shuts pi down in order", async () => {
  const { user, terminal } = await chatting();
  terminal.tmux("new-window", "sleep 600", ";", "kill-window", "-t", ":0");
  await eventually(() =>
    expect(["shut", "exited"].filter((file) => !existsSync(join(user.project, file)))).toEqual([]),
  );
});

test("the theme follows the terminal's background, and NO_COLOR leaves colour out", async () => {
  const { user } = await withModel(() => "```js\nconst a = 1;\n```");
  const coloured = (terminal: Terminal) => terminal.tmux("capture-pane", "-p", "-e");
  const terminal = new Terminal(user, ["go"], { env: { NO_COLOR: "", COLORTERM: "truecolor" }, background: "#ffffff" });
  await eventually(() => expect(coloured(terminal)).toContain("\x1b[38;2;116;64;184mconst"));
  const plain = new Terminal(user, ["go"], { env: { NO_COLOR: "1" } });
  await plain.waitFor("const a");
  expect(coloured(plain)).not.toMatch(/\[[34][0-8][;m]/);
});

test("with 256 colours a panel is grey and has an ink of its own, and a status follows the theme", async () => {
  const { user } = await withModel(["Answered"]);
  addExtension(
    user,
    "painter",
    `pi.on("session_start", (_, { ui }) => ui.setStatus("s", { type: "text", text: "status", color: "error" }));
    pi.registerCommand("paint", { handler: (name, { ui }) => void ui.setTheme(name) });`,
  );
  const terminal = new Terminal(user, ["prompt"], { background: "#000000" });
  const coloured = () => terminal.tmux("capture-pane", "-p", "-e");
  await terminal.waitFor("Answered");
  for (const part of ["48;5;236m", "38;5;254mprompt", "38;5;210mstatus"]) expect(coloured()).toContain(part);
  terminal.press("/paint light", "Enter");
  await eventually(() => expect(coloured()).toContain("38;5;124mstatus"));
});

test("a theme that an extension names is kept, confined or not, unless it passes an object", async () => {
  const { user } = await withModel([]);
  const painter = (command: string, theme: string) =>
    `pi.registerCommand("${command}", { handler: (name, { ui }) => ui.notify("${command} " + name + " " + ui.setTheme(${theme}).success) });`;
  addExtension(user, "painter", painter("keep", "name") + painter("try", "ui.getTheme(name)"));
  addExtension(user, "guest", painter("guest", "name") + painter("visit", "ui.getTheme(name)"), ["commands", "ui"]);
  const terminal = new Terminal(user, []);
  await terminal.waitFor("──");
  for (const [line, success] of [
    ["keep dark", true],
    ["keep light", true],
    ["keep nonesuch", false],
    ["try dark", true],
  ]) {
    terminal.press(`/${line}`, "Enter");
    await terminal.waitFor(`${line} ${success}`);
  }
  const saved = () => JSON.parse(readFileSync(join(user.agentDir, "settings.json"), "utf8")).theme;
  await eventually(() => expect(saved()).toBe("light"));
  for (const [line, success] of [
    ["guest dark", true],
    ["guest nonesuch", false],
    ["visit light", true],
  ]) {
    terminal.press(`/${line}`, "Enter");
    await terminal.waitFor(`${line} ${success}`);
  }
  terminal.press("C-d");
  await terminal.waitFor("[exit 0]");
  expect(saved()).toBe("dark");
});
