import { execFile, execFileSync, spawn } from "node:child_process";
import {
  appendFileSync,
  copyFileSync,
  linkSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { startModelServer } from "../peers/model-server.ts";
import { call, withModel } from "../support/agent.ts";
import { needsProgram } from "../support/programs.ts";
import { contentsOf, writeFiles } from "../support/scratch.ts";
import { savedFiles } from "../support/sessions.ts";
import { edit, runTools } from "../support/tool-calls.ts";
import { CHECKOUT, User } from "../support/user.ts";

const NODE_OPTIONS = `--require ${JSON.stringify(join(CHECKOUT, "test/support/interrupt-write.cjs"))}`;
const textOf = (user: User, name: string) => readFileSync(join(user.project, name), "utf8");
const range = (count: number) => [...Array(count).keys()];
/** Makes a file large enough to be replaced by rename. */
const BULK = "filler".repeat(45_000);

test.each([
  { through: "one name", names: ["f", "f", "f", "f"], bulk: "" },
  { through: "links", names: ["f", "symbolic", "hard", "hard"], bulk: "" },
  { through: "a large file's names", names: ["f", "f", "symbolic", "symbolic"], bulk: BULK },
])(
  "four processes with homes of their own make 25 edits each through $through, and all are there",
  async ({ names, bulk }) => {
    const lines = (word: string) =>
      range(100)
        .map((n) => `${word} ${n};\n`)
        .join("") + bulk;
    const { project } = new User({ f: lines("old") });
    symlinkSync("f", join(project, "symbolic"));
    if (names.includes("hard")) linkSync(join(project, "f"), join(project, "hard"));
    const before = readdirSync(project);
    let arrived = 0;
    let start = () => {};
    const together = new Promise<void>((resolve) => (start = resolve));
    const runs = names.map(async (name, at) => {
      const edits = range(25).map((n) => edit(name, `old ${n * 4 + at};`, `changed ${n * 4 + at};`));
      const model = await startModelServer([
        async () => {
          if (++arrived === names.length) start();
          await together;
          return { calls: edits.map(([name, args]) => ({ name, args })) };
        },
        "done",
      ]);
      const user = new User();
      model.configure(user);
      await user.pi(["-p", "go"], { cwd: project });
      return model.requests.at(-1)!.toolResults;
    });
    const reported = (await Promise.all(runs)).flat().filter((result) => result.startsWith("Made 1 edit"));
    expect(reported).toHaveLength(100);
    expect(readFileSync(join(project, "f"), "utf8") === lines("changed")).toBe(true);
    expect(readdirSync(project)).toEqual(before);
  },
);

test.each([
  ["by rename", "sed -i s/two/TWO/ f"],
  ["in place", "printf 'one\\nTWO\\n' > f"],
  ["in place, with the old time", "touch -r f ../then; printf 'one\\nTWO\\n' > f; touch -r ../then f"],
])("an editor's save %s during an edit is kept, and so is the edit", async (_, SAVE) => {
  const user = new User({ f: "one\ntwo\n" });
  const results = await runTools(user, [edit("f", "one", "first")], ["--no-session"], { env: { NODE_OPTIONS, SAVE } });
  expect(results).toEqual(["Made 1 edit in f."]);
  expect(contentsOf(user.project)).toEqual({ f: "first\nTWO\n" });
});

test("write does not undo what was saved since the model read the file", async () => {
  let seen = "";
  const { user, model } = await withModel(
    [
      call("read", { path: "f" }),
      () => {
        appendFileSync(join(user.project, "f"), "the user's\n");
        return call(...edit("f", "one", "1"));
      },
      call("write", { path: "f", content: "two\n" }),
      () => {
        seen = textOf(user, "f");
        return call("read", { path: "f" });
      },
      call(...edit("f", "1", "2")),
      call("write", { path: "f", content: "two\nthe user's\n" }),
      "done",
    ],
    { f: "one\n" },
  );
  await user.pi(["-p", "go"]);
  expect(model.requests.at(-1)!.toolResults[2]).toContain("changed since you last saw it");
  expect([seen, textOf(user, "f")]).toEqual(["1\nthe user's\n", "two\nthe user's\n"]);
});

test("edit, write and a change of settings keep ACLs, extended attributes and the mode", async (context) => {
  for (const program of ["setfacl", "setfattr"]) needsProgram(context, program);
  const files = { edited: "old", written: "old", large: `old${BULK}`, plain: `old${BULK}`, ".pi/settings.json": "{}" };
  const user = new User(files);
  const sh = (script: string) => execFileSync("sh", ["-ec", script], { cwd: user.project, encoding: "utf8" });
  const names = Object.keys(files).join(" ");
  sh(
    `for f in ${names}; do chmod 600 $f; [ $f = plain ] || setfacl -m u:1234:rw $f; setfattr -n user.tag -v red $f; done`,
  );
  // A file made anew would inherit these.
  sh(`mkdir -p ${user.agentDir}; setfacl -dm u:4321:rw . ${user.agentDir}`);
  const attributes = () => sh(`getfacl -n ${names}; getfattr -d ${names}`);
  const before = attributes();
  const edits = ["edited", "large", "plain"].map((name) => edit(name, "old", "new"));
  await runTools(user, [...edits, ["write", { path: "written", content: "new" }]]);
  expect(await user.pi(["enable", "builtin:mcp"])).toMatchObject({ code: 0 });
  for (const name of Object.keys(files)) expect(textOf(user, name).slice(0, 99)).toMatch(/^new|builtin:mcp/);
  expect(attributes()).toBe(before);
});

test("a change of settings, and an export over an earlier one, keep a hard link", async () => {
  const user = new User({ "shared.json": "{}", ".pi/keep": "", "shared.html": "earlier" });
  linkSync(join(user.project, "shared.html"), join(user.project, "out.html"));
  await runTools(user, []);
  expect(await user.pi(["--export", savedFiles(user)[0]!, "out.html"])).toMatchObject({ code: 0 });
  expect(textOf(user, "shared.html")).toContain("<!doctype html>");
  linkSync(join(user.project, "shared.json"), join(user.project, ".pi/settings.json"));
  expect(await user.pi(["enable", "builtin:mcp"])).toMatchObject({ code: 0 });
  expect(textOf(user, "shared.json")).toContain("builtin:mcp");
});

test.for(["the same device", "another device"])(
  "a script or a program that is running is replaced whole, with the agent folder on %s",
  async (where, context) => {
    const script = "touch $0.began\nuntil [ -e go ]; do sleep 0.05; done\necho old\n";
    const user = new User({ "job.sh": script, marked: `#!/bin/sh\n${script}` });
    if (where === "another device") {
      const device = statSync("/dev/shm", { throwIfNoEntry: false })?.dev;
      if (!device || device === statSync(user.project).dev) context.skip("/dev/shm is no other device");
      const elsewhere = mkdtempSync("/dev/shm/pi-test-");
      context.onTestFinished(() => rmSync(elsewhere, { recursive: true }));
      mkdirSync(user.agentDir, { recursive: true });
      symlinkSync(elsewhere, join(user.agentDir, "history"));
    }
    const options = { cwd: user.project, signal: context.signal };
    const jobs = ["job.sh", "marked"].map((name) => promisify(execFile)("bash", [name], options));
    copyFileSync("/bin/sleep", join(user.project, "sleep"));
    const program = spawn("./sleep", ["600"], { cwd: user.project });
    context.onTestFinished(() => void program.kill());
    await expect.poll(() => readdirSync(user.project), { timeout: 30_000 }).toHaveLength(5);
    const edits = ["job.sh", "marked"].map((name) => edit(name, "touch", "# a long comment\ntouch"));
    await runTools(user, [...edits, ["write", { path: "sleep", content: "new" }]]);
    expect(readdirSync(user.project)).toHaveLength(5);
    writeFileSync(join(user.project, "go"), "");
    expect(await Promise.all(jobs)).toEqual(Array(2).fill({ stdout: "old\n", stderr: "" }));
    expect([textOf(user, "job.sh"), textOf(user, "sleep")]).toEqual([`# a long comment\n${script}`, "new"]);
  },
);

async function killedInMidWrite() {
  const { user } = await withModel([call("write", { path: "f", content: "NEW TEXT, LONGER" })], { f: "the old text" });
  linkSync(join(user.project, "f"), join(user.project, "twin"));
  expect(await user.pi(["--no-session", "-p", "go"], { env: { NODE_OPTIONS } })).toMatchObject({ code: null });
  expect(contentsOf(user.project)).toEqual({ f: "NEW TEXTtext", twin: "NEW TEXTtext" });
  return user;
}

test("a write in place that is killed half way is undone by the next start", async () => {
  const user = await killedInMidWrite();
  expect((await user.pi(["list"])).stderr).toContain("has its old content again");
  expect(contentsOf(user.project)).toEqual({ f: "the old text", twin: "the old text" });
  expect((await user.pi(["list"])).stderr).not.toContain("was stopped");
});

test("where the user has changed such a file since, it stays, and the old content is kept apart", async () => {
  const user = await killedInMidWrite();
  writeFileSync(join(user.project, "f"), "mended by hand");
  const kept = /is in (.*)\.\n/.exec((await user.pi(["list"])).stderr)?.[1];
  expect([textOf(user, "f"), kept && readFileSync(kept, "utf8")]).toEqual(["mended by hand", "the old text"]);
  expect(statSync(kept!).mode & 0o077).toBe(0);
});

test("write keeps a file's line ends, byte order mark and encoding", async () => {
  const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, "utf16le");
  const latin1 = (text: string) => Buffer.from(text, "latin1");
  const cases: [old: string | Buffer, content: string, saved: string | Buffer][] = [
    ["a\r\nb\r\n", "a\nc\nd", "a\r\nc\r\nd"],
    ["\ufeffa\n", "é\n", "\ufeffé\n"],
    ["\ufeffa\r\n", "\ufeffb\n", "\ufeffb\r\n"],
    ["a\nb\r\nc\n", "new\na\nb\nc\n", "new\na\nb\r\nc\n"],
    ["a\n", "meant\r\n", "meant\r\n"],
    ["a\r\n", "a\n", "a\r\n"],
    [utf16("a\r\n"), "é\n", utf16("é\r\n")],
    [utf16("a\n").swap16(), "é\n", utf16("é\n").swap16()],
    [latin1("caf\xe9\n"), "caf\ufffd\nmore\n", latin1("caf\xe9\n")],
    [latin1("caf\xe9\n"), "café\n", "café\n"],
  ];
  const user = new User(Object.fromEntries(cases.map(([old], at) => [at, old])));
  const results = await runTools(
    user,
    cases.map(([, content], at) => ["write", { path: `${at}`, content }]),
  );
  expect(cases.map((_, at) => readFileSync(join(user.project, `${at}`)))).toEqual(
    cases.map(([, , saved]) => Buffer.from(saved)),
  );
  expect(results[5]).toMatch(/^Nothing changed[\s\S]*CRLF.*For LF/);
  for (const result of results.slice(-2)) expect(result).toContain("not UTF-8");
});

test("write makes a new file beside one whose name only looks the same", async () => {
  const theirs = { "Bob’s notes.md": "precious", "a\u00a0b/c": "precious" };
  const user = new User(theirs);
  await runTools(
    user,
    ["Bob's notes.md", "a b/c"].map((path) => ["write", { path, content: "new" }]),
  );
  expect(contentsOf(user.project)).toEqual({ ...theirs, "Bob's notes.md": "new", "a b/c": "new" });
});

test.each([
  ["NFD", "NFC"],
  ["NFC", "NFD"],
])("a name stored as %s is found by its %s twin, and no second file or folder is made", async (stored, asked) => {
  const mixed = `${"été".normalize(stored)}/${"ü.txt".normalize(asked)}`;
  const user = new User();
  writeFiles(user.project, { ["café.txt".normalize(stored)]: "old", [mixed]: "old" });
  const results = await runTools(user, [
    ["write", { path: "café.txt".normalize(asked), content: "new" }],
    ["write", { path: "été/sub/new.txt".normalize(asked), content: "new" }],
    edit("été/ü.txt".normalize(asked), "old", "new"),
  ]);
  expect(results[2]).toMatch(/^Made 1 edit/);
  expect(contentsOf(user.project)).toEqual({
    ["café.txt".normalize(stored)]: "new",
    ["été/sub/new.txt".normalize(stored)]: "new",
    [mixed]: "new",
  });
});
