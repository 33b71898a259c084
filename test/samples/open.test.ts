import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { startProtected } from "../peers/mcp-remote.ts";
import { startModelServer } from "../peers/model-server.ts";
import { startSignInServer } from "../peers/sign-in-server.ts";
import { call } from "../support/agent.ts";
import { listed, projectFile, refuses, succeeds } from "../support/installing.ts";
import { states } from "../support/mcp-witness.ts";
import { jiraAnswer } from "../support/packages.ts";
import { commitFiles } from "../support/repository.ts";
import { contentsOf, writeFiles } from "../support/scratch.ts";
import { heard, savedFiles } from "../support/sessions.ts";
import { User } from "../support/user.ts";
import { BASE64, HERE, NOWHERE, relocate, SAMPLES } from "./places.ts";

const names = readdirSync(SAMPLES).filter((name) => !name.endsWith(".ts"));

/** The user who stored the sample, with no registry to fall back on. */
async function userOf(name: string) {
  const user = new User();
  const { issuer, server } = await startProtected();
  const signIn = await startSignInServer();
  const here = { root: user.root, checkout: HERE, mcpUrl: server.url, issuerUrl: issuer.url, signInUrl: signIn.url };
  const files = relocate(contentsOf(join(SAMPLES, name)), NOWHERE, here);
  // The activity log forgets what is old, so its rows are dated as of today.
  for (const path of Object.keys(files).filter((each) => each.includes("/activity/")))
    files[path] = files[path]!.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, new Date().toISOString());
  const decoded = ([path, text]: [string, string]) =>
    path.endsWith(BASE64) ? [path.slice(0, -BASE64.length), Buffer.from(text, "base64")] : [path, text];
  writeFiles(user.root, Object.fromEntries(Object.entries(files).map(decoded)));
  commitFiles(user, user.project, {});
  writeFiles(user.home, { ".npmrc": "offline=true\n" });
  // Its access token has run out, and the issuer still knows the other.
  issuer.refreshable.set(/refresh-[\w-]+/.exec(files["home/.pi/agent/mcp-auth.json"]!)![0], "read");
  const model = await startModelServer(({ messages, toolResults }) =>
    messages.at(-1)!.text === "look" ? call("jira_issue", { key: "PI-2" }) : (toolResults.at(-1) ?? "ok"),
  );
  const openai = { baseUrl: model.baseUrl("openai-completions"), api: "openai-completions", models: [{ id: "m" }] };
  model.configure(user);
  const { providers } = JSON.parse(readFileSync(join(user.agentDir, "models.json"), "utf8"));
  writeFiles(user.agentDir, { "models.json": { providers: { ...providers, openai } } });
  return { user, model, signIn };
}

describe.each(names)("what pi %s stored", (name) => {
  test("opens whole", async () => {
    const { user, model } = await userOf(name);
    // Settings, lock, grants and store, then the session and the key.
    expect((await succeeds(user, "-c", "--model", "openai/m", "-p", "look")).stdout).toContain(jiraAnswer("PI-2"));
    expect(heard(model).join("|")).toMatch(/What is PI-1.*\[PI-1\] Login.*about Safari.*look/);
    expect(model.requests[0]!.headers.authorization).toBe("Bearer sample-key");
    expect(await states(user)).toEqual(expect.arrayContaining(["demo user connected"]));
    await succeeds(user, "doctor");

    expect(JSON.parse((await succeeds(user, "store", "prune", "--json")).stdout).removed).toEqual([]);
    await succeeds(user, "rollback", "--yes");
    expect(await listed(user)).toContainEqual(expect.objectContaining({ name: "app", version: "1.0.0" }));
    writeFiles(user.project, { ".pi/extensions/mine.ts": 'export default () => console.error("my edit");\n' });
    expect((await succeeds(user, "-p", "/app")).stderr).toMatch(/my edit[\s\S]*<app 1\.0\.0>/);
  });
});

test("the inferred list in a lock of version 2 confines its package", async () => {
  const { user } = await userOf("1.0.0-4");
  const capabilities = expect.not.arrayContaining(["full"]);
  expect(await listed(user)).toContainEqual(expect.objectContaining({ name: "plain", inferred: true, capabilities }));
  expect((await succeeds(user, "-p", "/plain")).stderr).toContain("<plain 1.0.0>");
});

test("answers about a package's capabilities hold", async () => {
  const { user } = await userOf("1.0.0-5");
  const { capabilities } = JSON.parse((await succeeds(user, "grant", "plain", "--json")).stdout);
  for (const capability of ["net:example.com", "read:.env"])
    expect(capabilities).toContainEqual({ capability, from: "user" });
});

test("a lock of version 3 runs its server and its marketplace's plugin, and keeps their provenance", async () => {
  const { user, model } = await userOf("1.1.0");
  const lock = projectFile(user, "pi-lock.json");
  expect(lock.lockVersion).toBe(3);
  expect((await states(user)).sort()).toEqual([
    "demo user connected",
    "review:notes project connected",
    "served project connected",
  ]);
  await succeeds(user, "--no-session", "--model", "openai/m", "-p", "/skill:checklist");
  expect(heard(model).join()).toContain("Do it well.");
  await succeeds(user, "install", "--frozen");
  expect(projectFile(user, "pi-lock.json")).toEqual(lock);

  const teammate = new User(contentsOf(user.project));
  const { stderr } = await teammate.pi(["install", "--offline", "--dry-run"]);
  expect(stderr.match(/Provenance +https:\/\/github.com\/acme\/tools, as the lock says/g)).toHaveLength(2);
});

test("a package's configuration, the activity log and who served a session's tool calls are read", async () => {
  const { user } = await userOf("1.1.0");
  const { packages } = JSON.parse((await succeeds(user, "activity", "caller", "--json")).stdout);
  expect(packages).toMatchObject([
    { version: "1.0.0", programs: [{ program: "true", count: 1 }], refused: [{ capability: "exec:false" }] },
  ]);
  // Only the stored secret is redacted, so the package was given that.
  expect((await succeeds(user, "-p", "/configured")).stderr).toContain("<https://example.com [redacted]>");
  await succeeds(user, "--export", savedFiles(user)[0]!, "session.html");
  const page = readFileSync(join(user.project, "session.html"), "utf8");
  for (const label of ["@acme/ext-jira@1.2.0", "mcp:served (served@1.0.0)"]) expect(page).toContain(label);
});

test("a prompt is undone, a package reads its own file, and the ChatGPT sign-in serves a request", async () => {
  const { user, signIn } = await userOf("1.1.0-2");
  // A repository keeps no empty folder, so the sample has lost these.
  const [store] = readdirSync(join(user.agentDir, "undo/1"));
  for (const folder of ["git/refs", "git/objects/pack", "restores"])
    mkdirSync(join(user.agentDir, "undo/1", store!, folder));
  await succeeds(user, "-c", "--model", "openai/m", "-p", "/undo");
  expect(readFileSync(join(user.project, "notes.txt"), "utf8")).toBe("before");
  expect((await succeeds(user, "--no-session", "--model", "openai/m", "-p", "/kept")).stderr).toContain('<"kept">');

  const file = JSON.parse(readFileSync(join(user.agentDir, "chatgpt-auth.json"), "utf8"));
  Object.assign(file.tokens, { expires: 9e15, renewAt: 9e15 });
  writeFiles(user.agentDir, { "chatgpt-auth.json": file });
  signIn.access.add(file.tokens.access);
  expect((await succeeds(user, "--no-session", "--model", "openai-codex/plan-one", "-p", "hi")).stdout).toBe("hello\n");
});

const withSwitches = names.filter((name) => existsSync(join(SAMPLES, name, "home/.pi/agent/history/switches")));

test.each(withSwitches)("the switch that pi %s recorded is rolled back with its package", async (name) => {
  const { user } = await userOf(name);
  expect((await succeeds(user, "rollback", "--global")).stdout).toBe("Disabled own@1.0.0\nDisabled mcp\n");
});

test("a switch on top of a history with no record of switches is all that is rolled back", async () => {
  const { user } = await userOf("1.0.0");
  await succeeds(user, "disable", "mcp");
  expect((await succeeds(user, "rollback")).stdout).toBe("Enabled mcp\n");
  await refuses(user, "NO_ROLLBACK", "rollback");
  expect(await listed(user)).toContainEqual(expect.objectContaining({ name: "app", version: "2.0.0" }));
});

const stored = (user: User) =>
  Object.entries(contentsOf(user.root)).filter(([path]) => /^\w+\/\.pi\/(?!agent\/(cache|data|activity))/.test(path));

test.each([
  ["pi-lock.json", ["-p hi", "list", "remove app", "store prune"]],
  ["grants.json", ["-p hi", "trust --yes", "trust --revoke", "store prune"]],
  ["history/", ["rollback", "remove app", "store prune", "enable mcp"]],
  ["history/switches/", ["rollback -g", "disable -g mcp", "disable -g own mcp"]],
  ["store.json", ["install app@1.0.0 --yes", "store prune", "doctor"]],
  ["own-edits/", ["trust --own-edits", "trust --no-own-edits", "trust --revoke"]],
  ["mcp-auth.json", ["mcp login demo", "mcp logout demo"]],
  ["package-config.json", ["configure caller CALLER_URL=https://example.org"]],
  ["sessions/", ["-c -p hi", "--session FILE -p hi", "--fork FILE -p hi", "--export FILE"]],
])("%s of a newer pi is refused, and nothing changes", async (part, lines) => {
  const { user } = await userOf(
    names.find((name) =>
      Object.keys(contentsOf(join(SAMPLES, name)))
        .join()
        .includes(part),
    )!,
  );
  const [path, text] = stored(user).find(([path]) => path.includes(part))!;
  writeFiles(user.root, { [path]: text.replace(/("(?:lockV|v)ersion": ?)\d+/, "$199") });
  const before = stored(user);
  for (const line of lines) {
    const { code, stdout, stderr } = await user.pi(line.replace("FILE", savedFiles(user)[0]!).split(" "));
    expect.soft(code, line).toBe(1);
    expect.soft(stdout + stderr, line).toMatch(new RegExp(`${part}.*(newer pi|version 99).*\\n.*Update pi`));
    expect.soft(stored(user), line).toEqual(before);
  }
});

test("a cache that is damaged changes no result", async () => {
  const { user } = await userOf(names[0]!);
  const run = async () => [
    await user.pi(["--no-session", "--model", "openai/m", "-p", "look"]),
    await user.pi(["list", "--json"]),
  ];
  await succeeds(user, "install", "--yes");
  const healthy = await run();
  expect(healthy[0]).toMatchObject({ code: 0, stdout: `${jiraAnswer("PI-2")}\n` });
  const damages = [
    (bytes: Buffer) => bytes.subarray(0, bytes.length / 2),
    (bytes: Buffer) => Buffer.alloc(bytes.length),
    () => "null",
    () => "{}",
  ];
  for (const damage of damages) {
    const caches = Object.keys(contentsOf(user.agentDir)).filter((path) => /^(cache|data)\//.test(path));
    expect(caches.join()).toMatch(/cache\/compiled.*cache\/packages.*cache\/registrations/);
    for (const path of caches.map((each) => join(user.agentDir, each))) writeFileSync(path, damage(readFileSync(path)));
    expect(await run()).toEqual(healthy);
  }
});

test.each([
  { order: "a switch after a change of packages", edit: { withPackages: false }, undone: "Disabled mcp\n" },
  { order: "a change of packages after a switch", edit: { batch: "earlier" }, undone: "Disabled own@1.0.0\n" },
  { order: "a switch alone", edit: { withPackages: false, batch: undefined }, undone: "Disabled mcp\n" },
])("of $order in history 1, the last is rolled back once, also from the migrated journal", async (row) => {
  for (const isMigrated of [false, true]) {
    const { user } = await userOf("1.0.0-2");
    const [journal, switches] = ["user.json", "switches/user.json"].map((name) => join(user.agentDir, "history", name));
    writeFileSync(switches!, JSON.stringify({ ...JSON.parse(readFileSync(switches!, "utf8")), ...row.edit }));
    if (row.order === "a switch alone") rmSync(journal!);
    if (isMigrated) {
      // It changes nothing, and saves the journal.
      await succeeds(user, "enable", "--global", "own");
      expect([JSON.parse(readFileSync(journal!, "utf8")).version, existsSync(switches!)]).toEqual([2, false]);
    }
    expect((await succeeds(user, "rollback", "--global")).stdout).toBe(row.undone);
    await refuses(user, "NO_ROLLBACK", "rollback", "--global");
  }
});

test("the server that pi 1.0.0-3 recorded is rolled back with its switch", async () => {
  const { user } = await userOf("1.0.0-3");
  expect((await succeeds(user, "rollback", "--global")).stdout).toBe("Removed mcp:demo\nDisabled mcp\n");
});
