import { spawn } from "node:child_process";
import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test, vi } from "vitest";
import { addExtension, call, toolSource, withModel } from "../support/agent.ts";
import { writeFiles } from "../support/scratch.ts";
import { echo, heard, recordsOf, savedFiles } from "../support/sessions.ts";
import { outcomeOf, PI, User } from "../support/user.ts";

async function afterOneTurn(...args: string[]) {
  const { user, model } = await withModel(echo);
  expect(await user.pi(["-p", ...args, "one"])).toEqual({ code: 0, stdout: "re:one\n", stderr: "" });
  return { user, model, file: savedFiles(user)[0]! };
}

test("a session is saved privately in upstream's layout, and -c goes on with it", async () => {
  const { user, model, file } = await afterOneTurn("-n", "First try");
  expect(dirname(file)).toBe(join(user.agentDir, "sessions", `--${user.project.slice(1).replaceAll("/", "-")}--`));
  expect([file, dirname(file)].map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o700]);
  await user.pi(["-c", "-p", "two"]);
  expect(heard(model)).toEqual(["one", "re:one", "two"]);
  expect(savedFiles(user)).toEqual([file]);
  expect(recordsOf(file).map((each) => each.message?.role ?? each.type)).toEqual(
    "session session_info model_change thinking_level_change system user assistant user assistant".split(" "),
  );
  const listed = await user.pi(["-r"]);
  expect(listed.stdout).toMatch(new RegExp(`^${recordsOf(file)[0].id} .* 4 messages +First try\n$`));
  expect(listed.stderr).toContain("pi --session ID");
  expect((await user.pi(["-r", "-p", "three"])).code).toBe(1);
});

test("--session with -c goes on with the named session, and not the latest", async () => {
  const { user, model } = await afterOneTurn("--session", "./helper.json");
  await user.pi(["-p", "later"]);
  expect(await user.pi(["-p", "--session", "./helper.json", "-c", "two"])).toMatchObject({ code: 0, stderr: "" });
  expect(heard(model)).toEqual(["one", "re:one", "two"]);
});

test("nothing is saved without a prompt, or with --no-session", async () => {
  const { user } = await withModel(echo);
  addExtension(user, "state", `pi.registerCommand("note", { handler: () => pi.appendEntry("note", 1) });`);
  expect((await user.pi(["-p", "-n", "Empty", "/note"])).code).toBe(0);
  expect((await user.pi(["-p", "--no-session", "one"])).code).toBe(0);
  expect(savedFiles(user)).toEqual([]);
});

test("--session-id creates and then opens, and --fork leaves its source alone", async () => {
  const { user, model, file } = await afterOneTurn("--session-id", "ticket-7");
  await user.pi(["-p", "--session-id", "ticket-7", "two"]);
  const before = readFileSync(file, "utf8");
  await user.pi(["-p", "--fork", "tick", "--session-id", "ticket-8", "three"]);
  expect(heard(model)).toEqual(["one", "re:one", "two", "re:two", "three"]);
  expect(readFileSync(file, "utf8")).toBe(before);
  expect(recordsOf(savedFiles(user)[1]!)[0]).toMatchObject({ id: "ticket-8", parentSession: file });
  expect((await user.pi(["-p", "--session", "tick", "x"])).stderr).toMatch(/2 sessions have an id/);
});

test.each([
  [["--session", "nonesuch"], /SESSION_NOT_FOUND/],
  [["--fork", "missing.jsonl"], /SESSION_NOT_FOUND/],
  [["--session-id", "../up"], /not a valid session id/],
  [["--fork", "a", "-c"], /--fork cannot be used with --continue/],
  [["--no-session", "--session", "a"], /--session cannot be used with --no-session/],
  [["--session", "./notes.txt"], /does not start with a session header/],
  [["--session", "new.jsonl"], /FILE_NEWER.*version 4/],
])("pi %j says what is wrong, and changes no file", async (args, message) => {
  const files = { "notes.txt": "My notes\n", "new.jsonl": '{"type":"session","version":4,"id":"n","cwd":""}\n' };
  const user = new User(files);
  expect(await user.pi(["-p", ...args, "go"])).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  for (const [name, text] of Object.entries(files)) expect(readFileSync(join(user.project, name), "utf8")).toBe(text);
});

test("the flag beats the variable, which beats the setting, and a project's setting needs consent", async () => {
  const { user } = await withModel(echo, { ".pi/settings.json": { sessionDir: "by-setting" } });
  const env = { PI_CODING_AGENT_SESSION_DIR: "by-variable" };
  await user.pi(["-p", "one"]);
  expect(existsSync(join(user.project, "by-setting"))).toBe(false);
  await user.pi(["-p", "-a", "one"]);
  await user.pi(["-p", "-a", "one"], { env });
  await user.pi(["-p", "-a", "--session-dir", "by-flag", "one"], { env });
  for (const by of ["setting", "variable", "flag"]) expect(readdirSync(join(user.project, `by-${by}`))).toHaveLength(1);
});

test("resuming restores the model, the thinking level and the tools, and flags win", async () => {
  const { user, model } = await withModel(echo);
  const config = JSON.parse(readFileSync(join(user.agentDir, "models.json"), "utf8"));
  config.providers.scripted.models.push({ id: "deep", reasoning: true });
  writeFiles(user.agentDir, { "models.json": config });
  const on = `pi.registerCommand("on", { handler: () => pi.setActiveTools(["read", "extra"]) });`;
  addExtension(user, "extra", toolSource("extra", "1", "defaultActive: false,") + on);
  const sent = async (...args: string[]) => {
    await user.pi(["-p", ...args, "go"]);
    const { body, tools } = model.requests.at(-1)!;
    return [body.model, body.reasoning_effort, tools];
  };
  await sent("--models", "de*:high", "/on");
  expect(await sent("-c")).toEqual(["deep", "high", ["read", "extra"]]);
  expect(await sent("-c", "--thinking", "low", "-t", "ls")).toEqual(["deep", "low", ["ls"]]);
  expect((await sent("-c", "--model", "scripted-1"))[0]).toBe("scripted-1");
  expect((await user.pi(["--list-models", "dee"])).stdout).toMatch(/^provider .*\nscripted +deep .* yes +no\n$/);
});

test("on resuming, a tool that was switched off stays off, and a new extension's is on", async () => {
  const { user, model } = await withModel(echo);
  const off = `pi.registerCommand("off", { handler: () => pi.setActiveTools(["read"]) });`;
  addExtension(user, "old", toolSource("old") + off);
  await user.pi(["-p", "one", "/off", "two"]);
  addExtension(user, "fresh", toolSource("fresh"));
  await user.pi(["-c", "-p", "three"]);
  expect(model.requests.at(-1)!.tools).toEqual(["read", "fresh"]);
});

test("a session of another folder runs there, behind that folder's trust gate", async () => {
  const { user, model } = await withModel(["ok", call("bash", { command: "pwd" }), "done"]);
  const other = writeFiles(join(user.root, "other"), {});
  await user.pi(["-p", "--session-id", "away", "one"], { cwd: other });
  await user.pi(["-p", "--session", "away", "two"]);
  expect(model.requests.at(-1)!.toolResults[0]!.trim()).toBe(other);
  writeFiles(other, { ".pi/extensions/theirs.ts": "export default () => {};" });
  expect((await user.pi(["-p", "--session", "away", "three"])).stderr).toContain("CONSENT_NEEDED");
  rmSync(other, { recursive: true });
  expect((await user.pi(["-p", "--session", "away", "three"])).stderr).toMatch(/no longer exists\n.*--fork/);
});

test("a second writer is refused and may fork or export; a killed one blocks nobody", async () => {
  const { user, model } = await withModel([{ hang: "headers" }, "forked", "resumed"]);
  const first = user.start(["-p", "one"]);
  first.stdin.end();
  await vi.waitFor(() => expect(model.requests).toHaveLength(1), 20_000);
  const file = savedFiles(user)[0]!;
  expect((await user.pi(["-c", "-p", "two"])).stderr).toMatch(/FILE_BUSY.*\n.*pi --fork /);
  expect((await user.pi(["--export", file])).code).toBe(0);
  expect((await user.pi(["--fork", file, "-p", "two"])).stdout).toBe("forked\n");
  first.kill("SIGKILL");
  await outcomeOf(first);
  expect((await user.pi(["--session", file, "-p", "two"])).stdout).toBe("resumed\n");
  expect(savedFiles(user).filter((path) => !path.endsWith(".jsonl"))).toEqual([]);
});

test("a torn last line, then two more turns, keeps every intact entry", async () => {
  const { user, model, file } = await afterOneTurn();
  appendFileSync(file, '{"type":"message","id":"torn","parentId":null,"mess');
  await user.pi(["-c", "-p", "two"]);
  await user.pi(["-c", "-p", "three"]);
  expect(heard(model)).toEqual(["one", "re:one", "two", "re:two", "three"]);
});

test("an append that the disk refuses is an error, and the file is as it was", async () => {
  const { user, model, file } = await afterOneTurn();
  const before = readFileSync(file, "utf8");
  const limited = ["-c", 'ulimit -f 64; exec "$@"', "sh", process.execPath, PI, "-c", "-p", "long ".repeat(20_000)];
  const child = spawn("sh", limited, { cwd: user.project, env: user.env });
  child.stdin.end();
  expect(await outcomeOf(child)).toMatchObject({ code: 1, stderr: expect.stringMatching(/Cannot save the session/) });
  expect(readFileSync(file, "utf8")).toBe(before);
  await user.pi(["-c", "-p", "two"]);
  expect(heard(model)).toEqual(["one", "re:one", "two"]);
});

test("an export shows the conversation, and none of it becomes markup", async () => {
  const markup = `<script>alert(1)</script><img src=x onerror=alert(1)>`;
  const answer = `**bold** ${markup} [a](javascript:alert(1)) ![b](https://example.invalid/b.png)\n\n${markup}`;
  const { user } = await withModel([call("bash", { command: `echo '${markup}'` }), answer]);
  await user.pi(["-p", "-n", `</title>${markup}`, markup]);
  const file = savedFiles(user)[0]!;
  expect((await user.pi(["--export", file, "out.html"])).code).toBe(0);
  const page = readFileSync(join(user.project, "out.html"), "utf8");
  expect(page).toContain("<strong>bold</strong> &#60;script&#62;alert(1)");
  expect(page).toContain("Result of bash echo &#39;&#60;script");
  expect(page).not.toMatch(/<(script|img|a)\b/);
  const before = readFileSync(file, "utf8");
  expect((await user.pi(["--export", file, file])).code).toBe(1);
  expect(readFileSync(file, "utf8")).toBe(before);
});

test("a version 1 session goes on, with its unknown entries and its old lines as they were", async () => {
  const { user, model } = await withModel(echo);
  const said = (role: string, content: string) => ({ type: "message", message: { role, content } });
  const lines = [
    { type: "session", id: "old", cwd: user.project },
    said("user", "dropped"),
    said("hookMessage", "kept"),
    { type: "from_the_future", x: 1 },
    { type: "compaction", summary: "the gist", firstKeptEntryIndex: 2 },
  ];
  const text = `\ufeff${lines.map((line) => JSON.stringify(line)).join("\r\n")}`;
  writeFileSync(join(user.project, "old.jsonl"), text);
  await user.pi(["--session", "old.jsonl", "-p", "one"]);
  await user.pi(["--session", "old.jsonl", "-p", "two"]);
  expect(heard(model).join("|")).toMatch(/^[^|]*the gist[^|]*\|kept\|one\|re:one\|two$/);
  expect(readFileSync(join(user.project, "old.jsonl"), "utf8").startsWith(text)).toBe(true);
});
