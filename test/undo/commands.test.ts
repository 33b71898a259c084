import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { addExtension, call } from "../support/agent.ts";
import { contentsOf, writeFiles } from "../support/scratch.ts";
import { needsTmux, Terminal } from "../support/terminal.ts";
import { bash, withUndo } from "../support/undo.ts";

test("/undo lists what it restored, moves the conversation and gives the prompt back; /redo reverses it", async () => {
  const { user, open, state, commit } = await withUndo({ "docs/a.md": "a", "docs/b.md": "b", "src/x.ts": "x" });
  commit();
  const before = state();
  const rpc = open([], { cwd: join(user.project, "src") });
  expect(await rpc.slash("/undo")).toBe("There is no prompt to undo.");
  await rpc.run("look", call("read", { path: "x.ts" }));
  expect(existsSync(join(user.agentDir, "undo"))).toBe(false);
  await rpc.run("tidy", bash("rm -rf ../docs; touch \"$(printf 'e\\033[2J\\n')x\"; git commit -qam gone"));
  const [after, head] = [state(), user.git(["rev-parse", "HEAD"])];
  expect(statSync(join(user.agentDir, "undo")).mode & 0o777).toBe(0o700);

  expect((await rpc.slash("/undo")).split("\n")).toEqual([
    "Undid the last prompt. /redo reverses this.",
    "  restored docs/a.md",
    "  restored docs/b.md",
    "  removed  src/e\\x1b[2Jx",
    "A commit or checkout stays: git's branches, index and stash are untouched.",
    expect.stringMatching(/^In case a change was yours, copies/),
  ]);
  expect(state()).toEqual(before);
  expect(user.git(["rev-parse", "HEAD"])).toBe(head);
  expect((await rpc.waitFor("set_editor_text")).text).toBe("tidy");
  expect(await rpc.prompts()).toEqual(["look"]);
  expect(await rpc.slash("/undo")).toContain("with no file to restore");
  expect(await rpc.prompts()).toEqual([]);

  await rpc.slash("/redo");
  await rpc.slash("/redo");
  expect(state()).toEqual(after);
  expect(await rpc.prompts()).toEqual(["look", "tidy"]);
  await rpc.slash("/undo");
  await rpc.run("something else");
  expect(await rpc.slash("/redo")).toBe("There is nothing to redo.");
});

test("a later edit is asked about, kept with nobody to ask, and never lost when it is overwritten", async () => {
  const { user, open, read } = await withUndo({ a: "old", b: "old" });
  const rpc = open();
  await rpc.run("change", bash("echo new | tee a b c"));
  writeFiles(user.project, { a: "mine" });
  expect(await rpc.slash("/undo", "Cancel")).toBe("These have changes that may be yours:\n  a\nNothing was undone.");
  expect([read("a"), read("b")]).toEqual(["mine", "new\n"]);

  const copies = /overwritten are in (.*)/.exec(await rpc.slash("/undo", "Overwrite"))![1]!;
  expect(contentsOf(user.project)).toEqual({ a: "old", b: "old" });
  expect(contentsOf(copies)).toEqual({ a: "mine", b: "new\n", c: "new\n" });
  writeFiles(user.project, { b: "mine too" });
  expect(await rpc.slash("/redo", "Keep")).toContain("Kept, since the change may be yours:\n  b");
  expect(contentsOf(user.project)).toEqual({ a: "mine", b: "mine too", c: "new\n" });
  await rpc.close();

  const { stdout, stderr } = await user.pi(["-c", "-p", "/undo"]);
  expect(stdout + stderr).toMatch(/Kept, since the change may be yours:\s+a\s+b/);
  expect(contentsOf(user.project)).toEqual({ a: "mine", b: "mine too" });
});

test("an edit during a prompt, or between two, is told from the tools' work", async () => {
  const { user, open } = await withUndo({ a: "old", b: "old", c: "old", d: "old" });
  // The pauses are the model's time to think, which is what sets the user's edit apart.
  const meanwhile =
    (files: Record<string, string>, next: object, pause = 30) =>
    async () => {
      await sleep(30);
      writeFiles(user.project, files);
      await sleep(pause);
      return next;
    };
  const rpc = open();
  await rpc.run("first", bash("echo 1 > d"));
  writeFiles(user.project, { d: "mine" });
  await rpc.run(
    "second",
    bash("echo 2 | tee d e"),
    meanwhile(
      { a: "mine", b: "mine", notes: "mine" },
      call("edit", { path: "b", edits: [{ oldText: "e", newText: "e!" }] }),
    ),
    meanwhile({ c: "mine" }, bash("printf ! >> c"), 400),
  );
  await rpc.slash("/undo", "Keep");
  const kept = { a: "mine", b: "mine!", c: "mine!", d: "mine", notes: "mine" };
  expect(contentsOf(user.project)).toEqual(kept);
  expect(await rpc.slash("/undo", "Keep")).toContain("may be yours:\n  d");
  expect(contentsOf(user.project)).toEqual(kept);
});

test("an edit made while `write` runs, or before a batch of calls, is the user's", async () => {
  const { user, open } = await withUndo({ a: "old", b: "old", c: "old", d: "old", e: "old" });
  // The user saves `a` in the midst of the first call.
  const save = `if (input.path === "d") (await import("node:fs")).writeFileSync("a", "mine");`;
  addExtension(user, "saver", `pi.on("tool_call", async ({ input }) => { ${save} });`);
  // Each look at the files is slow, as on a busy machine.
  const stall = `const fs = require("fs"), { readdirSync } = fs;
    fs.readdirSync = (path, encoding) => {
      if (encoding === "latin1" && String(path).startsWith(process.cwd())) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
      return readdirSync(path, encoding);
    };
    require("module").syncBuiltinESMExports();`;
  const env = { NODE_OPTIONS: `--require ${join(writeFiles(user.root, { "stall.cjs": stall }), "stall.cjs")}` };
  const edit = (path: string) => ({ name: "edit", args: { path, edits: [{ oldText: "e", newText: "e!" }] } });
  const write = (path: string) => ({ name: "write", args: { path, content: "new" } });
  const rpc = open([], { env });
  await rpc.run(
    "go",
    { calls: [write("d")] },
    async () => {
      await sleep(30);
      writeFiles(user.project, { b: "mine", c: "mine" });
      await sleep(400);
      return { calls: [write("e"), edit("e"), edit("b")] };
    },
    bash("printf ! >> c"),
  );
  expect(await rpc.slash("/undo", "Keep")).toMatch(
    /^These have changes that may be yours:\n {2}a\n {2}b\n {2}c\nUndid/,
  );
  expect(contentsOf(user.project)).toEqual({ a: "mine", b: "mine!", c: "mine!", d: "old", e: "old" });
});

test("an edit made during a command can be had back after the next prompt, and a job's later write is kept", async () => {
  const { user, open, read } = await withUndo({ a: "old", b: "old" });
  const rpc = open();
  const tmp = user.env.TMPDIR!;
  const until = (name: string) => `until [ -e ${tmp}/${name} ]; do sleep 0.02; done`;
  const run = rpc.run(
    "go",
    bash(`(${until("later")}; printf job > b) >/dev/null 2>&1 & printf new > b; ${until("saved")}`),
  );
  await vi.waitFor(() => expect(read("b")).toBe("new"), 25_000);
  writeFiles(user.project, { a: "mine", notes: "mine" });
  writeFiles(tmp, { saved: "" });
  await run;
  // It waits for the prompt's last snapshot.
  await rpc.slash("/redo");
  writeFiles(tmp, { later: "" });
  await vi.waitFor(() => expect(read("b")).toBe("job"), 25_000);
  const said = await rpc.slash("/undo", "Keep");
  expect(said).toContain("restored a\n  removed  notes\nKept, since the change may be yours:\n  b");
  await rpc.run("next", bash("touch c"));
  expect(contentsOf(/overwritten are in (.*)/.exec(said)![1]!)).toEqual({ a: "mine", notes: "mine" });
});

test("uncommitted work comes back after the model's checkout, reset or stash, in the next pi", async () => {
  const { user, steps, state, commit } = await withUndo({ a: "old", "docs/b": "old" });
  commit();
  writeFiles(user.project, { a: "mine", notes: "mine" });
  const before = state();
  for (const command of [
    "git checkout -q . && rm -rf docs",
    "git reset -q --hard && git clean -fdq",
    "git stash -qu",
  ]) {
    steps.push(bash(command));
    await user.pi(["-p", "go"]);
    expect(state()["/a"]).toMatch(/old$/);
    await user.pi(["-c", "-p", "/undo"]);
    expect(state()).toEqual(before);
  }
});

test("an edit made while a call waits for an answer is the user's", async () => {
  const { user, open, steps } = await withUndo({ a: "old", b: "old" });
  const rpc = open();
  steps.push(call("bash", { command: "echo new > b", outsideSandbox: true }));
  const run = rpc.prompt("go");
  const question = await rpc.waitFor("select");
  // As above, the pauses are what sets the edit apart.
  await sleep(50);
  writeFiles(user.project, { a: "mine" });
  await sleep(50);
  rpc.answer(question, { value: question.options[1] });
  await run;
  expect(await rpc.slash("/undo", "Keep")).toContain("restored b");
  expect(contentsOf(user.project)).toEqual({ a: "mine", b: "old" });
});

test("each queued prompt is undone by itself, and so is one that was compacted", async () => {
  const { user, open, read, steps } = await withUndo({ a: "0" });
  writeFiles(user.agentDir, { "settings.json": { compaction: { keepRecentTokens: 1 } } });
  const rpc = open();
  const queue = async () => {
    await rpc.call("follow_up", { message: "second" });
    return "ok";
  };
  await rpc.run("first", bash("printf 1 > a"), queue, bash("printf 2 > a"));
  steps.push("summary", "summary");
  await rpc.call("compact");
  await rpc.slash("/undo");
  expect([read("a"), await rpc.prompts()]).toEqual(["1", ["first"]]);
  await rpc.slash("/undo");
  expect(read("a")).toBe("0");
});

test("a prompt that was killed is undone by the next pi, which keeps what was written since", async () => {
  const { user, open, steps } = await withUndo({ "docs/a": "a", b: "old" });
  const rpc = open();
  steps.push(bash("rm -r docs; echo new | tee b c"), { hang: "headers" });
  await rpc.call("prompt", { message: "go" });
  await rpc.waitFor("turn_end");
  rpc.child.kill("SIGKILL");
  await rpc.exited;
  const probe = join(user.project, "mine");
  const killed = Date.now();
  await vi.waitFor(() => {
    writeFileSync(probe, "mine");
    expect(statSync(probe).ctimeMs).toBeGreaterThan(killed);
  });
  await user.pi(["-c", "-p", "/undo"]);
  expect(contentsOf(user.project)).toEqual({ "docs/a": "a", b: "old", mine: "mine" });
});

test("a restore that was killed can be finished, and then reversed whole", async () => {
  const { user, steps, state } = await withUndo({ a: "old", b: "old", c: "old" });
  const before = state();
  steps.push(bash("echo new | tee a b c d"));
  await user.pi(["-p", "go"]);
  const after = state();
  const killer = `const fs = require("fs"), { renameSync } = fs;
    fs.renameSync = (from, to) => (String(to).endsWith("/b") ? process.kill(process.pid, 9) : renameSync(from, to));`;
  const env = { NODE_OPTIONS: `--require ${join(writeFiles(user.root, { "kill.cjs": killer }), "kill.cjs")}` };
  expect((await user.pi(["-c", "-p", "/undo"], { env })).code).toBe(null);
  expect(contentsOf(user.project)).toMatchObject({ a: "old", b: "new\n" });
  await user.pi(["-c", "-p", "/undo"]);
  expect(state()).toEqual(before);
  await user.pi(["-c", "-p", "/redo"]);
  expect(state()).toEqual(after);
});

test("two pis in one folder each undo their own, and session files in the project are left alone", async () => {
  const { user, open, read } = await withUndo({ a: "old", b: "old" });
  const [one, two] = [open(["--session-dir", "sessions"]), open(["--session-dir", "sessions"])];
  await one.run("a", bash("printf new > a"));
  await two.run("b", bash("printf new > b"));
  expect(await one.slash("/undo")).toContain("/redo reverses this.\n  restored a\nIn case");
  expect([read("a"), read("b")]).toEqual(["old", "new"]);
  await two.slash("/undo");
  expect([read("a"), read("b")]).toEqual(["old", "old"]);
  const sessions = Object.values(contentsOf(join(user.project, "sessions")));
  expect(sessions.map((text) => text.includes('"done"'))).toEqual([true, true]);
});

test("a move in the tree and a fork offer to restore the files", async () => {
  const { user, open, read } = await withUndo({ a: "0" });
  const go = "async (id, ctx) => { await ctx.navigateTree(id); ctx.ui.notify('moved'); }";
  addExtension(user, "go", `pi.registerCommand("go", { handler: ${go} });`);
  const rpc = open();
  for (const n of [1, 2, 3]) await rpc.run(`p${n}`, bash(`printf ${n} > a`));
  const [, second, third] = (await rpc.call("get_fork_messages")).messages;
  const { leafId } = await rpc.call("get_entries");
  expect(await rpc.slash(`/go ${second.entryId}`, "Restore")).toContain("at this point?\n  a\nRestored the files.");
  expect(read("a")).toBe("1");
  await rpc.slash(`/go ${leafId}`, "Restore");
  expect(read("a")).toBe("3");
  await rpc.slash(`/go ${third.entryId}`, "Leave");
  expect(read("a")).toBe("3");
  expect(await rpc.slash(`/go ${leafId}`)).toBe("moved");

  rpc.onDialog = ({ options }) => ({ value: options[1] });
  await rpc.call("fork", { entryId: third.entryId });
  expect(read("a")).toBe("2");
  await rpc.slash("/undo");
  expect(read("a")).toBe("1");
  await rpc.slash("/redo");
  await rpc.slash("/redo");
  expect(read("a")).toBe("3");
});

test("--no-session can undo, and leaves no snapshot behind", async () => {
  const { user, open, read } = await withUndo({ a: "old" });
  const rpc = open(["--no-session"]);
  await rpc.run("go", bash("rm a"));
  await rpc.slash("/undo");
  expect(read("a")).toBe("old");
  await rpc.close();
  expect(readdirSync(join(user.agentDir, "undo/1"))).toEqual([]);
});

test("with no git, or in the home folder, tools still run and /undo says why it cannot help", async () => {
  const { user, open } = await withUndo();
  const cases = [
    [{ env: { PATH: user.root } }, user.project, "git is not installed"],
    [{ cwd: user.home }, user.home, "holds your whole home folder"],
  ] as const;
  for (const [options, folder, cause] of cases) {
    const rpc = open(["--no-sandbox"], options);
    for (const content of ["1", "2"]) await rpc.run(content, call("write", { path: "a", content }));
    expect(rpc.notices.filter((notice) => notice.includes(cause))).toHaveLength(1);
    expect(await rpc.slash("/undo")).toMatch(new RegExp(`^Cannot undo: .*${cause}`));
    expect([readFileSync(join(folder, "a"), "utf8"), await rpc.prompts()]).toEqual(["2", ["1", "2"]]);
  }
});

test("it yields to an extension with its own /undo, and can be switched off", async () => {
  const { user, open, steps } = await withUndo();
  steps.push(bash("touch a"));
  expect((await user.pi(["disable", "undo", "--global"])).code).toBe(0);
  await user.pi(["-p", "go"]);
  await user.pi(["enable", "undo", "--global"]);
  addExtension(user, "own", 'pi.registerCommand("undo", { handler: (_, ctx) => ctx.ui.notify("theirs") });');
  const rpc = open();
  await rpc.run("go", bash("touch b"));
  expect(await rpc.slash("/undo")).toBe("theirs");
  expect(existsSync(join(user.agentDir, "undo"))).toBe(false);
});

test("in a terminal, /undo asks, lists the files and puts the prompt in the editor", async (context) => {
  needsTmux(context);
  const { user, steps, read } = await withUndo({ a: "old", "docs/b": "old", ".gitignore": ".env", ".env": "1" });
  const terminal = new Terminal(user, []);
  steps.push(bash("rm -r docs; echo new | tee a .env"), "All tidy.");
  await terminal.waitFor("scripted-1");
  terminal.press("tidy up", "Enter");
  await terminal.waitFor("All tidy.");
  await vi.waitFor(
    () => expect(JSON.stringify(contentsOf(join(user.agentDir, "undo")))).toContain('\\"after\\"'),
    25_000,
  );
  writeFiles(user.project, { a: "mine" });
  terminal.press("/undo", "Enter");
  await terminal.waitFor("Keep these, and restore the rest");
  terminal.press("Enter");
  const screen = await terminal.waitFor("restored docs/b");
  expect(screen).toContain(".env (ignored)");
  expect(await terminal.waitFor("tidy up")).not.toContain("All tidy.");
  expect([read("a"), read("docs/b")]).toEqual(["mine", "old"]);
});

test("in a terminal, /fork and /tree offer to restore the files", async (context) => {
  needsTmux(context);
  const { user, steps, read } = await withUndo({ a: "0" });
  for (const n of [1, 2]) {
    steps.push(bash(`printf ${n} > a`), `Wrote ${n}.`);
    await user.pi(["-c", "-p", `write ${n}`]);
  }
  const terminal = new Terminal(user, ["-c"]);
  await terminal.waitFor("Wrote 2.");
  terminal.press("/fork", "Enter");
  await terminal.waitFor("→");
  terminal.press("Enter");
  await terminal.waitFor("Restore 1 file");
  terminal.press("Down", "Enter");
  expect(await terminal.waitFor("Forked into")).toContain("restored a");
  expect(read("a")).toBe("1");

  terminal.press("C-u", "/tree", "Enter");
  await terminal.waitFor("Session tree");
  terminal.press("Up", "Up", "Enter");
  await terminal.waitFor("No summary");
  terminal.press("Enter");
  await terminal.waitFor("Restore 1 file");
  terminal.press("Down", "Enter");
  await terminal.waitFor("Moved.");
  expect(read("a")).toBe("0");
});
