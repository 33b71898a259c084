import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listed, projectFile, refuses, succeeds, useRegistry } from "../support/installing.ts";
import { agentPlugin, claudePlugin, hook, REVIEW, ROOT, skill } from "../support/plugins.ts";
import { commitFiles } from "../support/repository.ts";
import { contentsOf, type Files, scratch, writeFiles } from "../support/scratch.ts";
import type { User } from "../support/user.ts";

const { publish, newUser } = useRegistry();

const PARTS = [
  ...["skill checklist", "command check", "agent critic", "hook PreToolUse Bash", "server notes", "inline check"],
  ...["bin lint", "option token"],
];
const SHOWN = [
  /Skills:? +checklist/,
  /Commands:? +check/,
  /Agents:? +critic/,
  /Hook:? +PreToolUse Bash: sh "\$\{CLAUDE_PLUGIN_ROOT\}\/hooks\/guard.sh"/,
  /MCP server:? +notes: node \$\{CLAUDE_PLUGIN_ROOT\}\/server.mjs/,
  /Inline program:? +check: git status/,
  /Left out:? +a hook at Stop/,
  /the MCP server later/,
  /the LSP server gopls/,
  /the output style terse/,
];
const namesOf = ({ parts }) => parts.map(({ kind, name }) => `${kind} ${name}`);

function fromGit(user: User, files: Files): { source: string; repo: string } {
  const repo = scratch();
  commitFiles(user, repo, files);
  return { source: `git+file://${repo}`, repo };
}

const SOURCES: Record<string, (user: User) => Promise<string> | string> = {
  "a path": () => scratch(REVIEW),
  git: (user) => fromGit(user, REVIEW).source,
  "a tarball"(user) {
    writeFiles(join(user.root, "review"), REVIEW);
    execFileSync("tar", ["czf", "review.tgz", "review"], { cwd: user.root });
    return join(user.root, "review.tgz");
  },
  async npm() {
    await publish({ ...REVIEW, "package.json": { name: "review", version: "1.0.0" } });
    return "review";
  },
};

test.each(Object.keys(SOURCES))("a plugin from %s is shown and listed part by part, and is confined", async (kind) => {
  const user = newUser();
  const source = await SOURCES[kind]!(user);
  const installed = await succeeds(user, "install", source, "--yes");
  const texts = [
    installed.stderr,
    (await succeeds(user, "list")).stdout,
    (await succeeds(user, "info", source)).stdout,
  ];
  for (const text of texts) for (const line of SHOWN) expect(text).toMatch(line);
  expect(installed.stderr).not.toContain("full access");
  expect(projectFile(user, "settings.json").extensions).toEqual(["builtin:mcp"]);
  const [row] = await listed(user);
  expect(row).toMatchObject({ version: "1.0.0", status: "ready", inferred: true, capabilities: ["read:."] });
  expect([namesOf(row), row.leftOut.length]).toEqual([PARTS, 4]);

  await succeeds(user, "rollback", "--yes");
  expect(await listed(user)).toEqual([]);
});

test("a teammate is shown the parts before any fetch, gets the same commit, and no part that the lock hides", async () => {
  const user = newUser();
  const { source, repo } = fromGit(user, REVIEW);
  await succeeds(user, "install", source, "--yes");
  commitFiles(user, repo, skill("later"));

  const mate = newUser(contentsOf(user.project));
  expect(await refuses(mate, "CONSENT_NEEDED", "install")).toMatch(SHOWN[3]!);
  await succeeds(mate, "install", "--yes");
  expect(namesOf((await listed(mate))[0])).toEqual(PARTS);

  const lock = projectFile(user, "pi-lock.json");
  lock.packages[source].parts = lock.packages[source].parts.filter(({ kind }) => kind !== "hook");
  const misled = newUser({ ...contentsOf(user.project), ".pi/pi-lock.json": lock });
  expect((await misled.pi(["install", "--yes"])).stderr).toMatch(/LOCK_MISMATCH.*parts|parts.*LOCK_MISMATCH/s);
});

test("an update asks again where it adds or changes what runs, and not for text", async () => {
  const user = newUser();
  const { source, repo } = fromGit(user, { ...claudePlugin("p"), ...skill("a") });
  expect((await succeeds(user, "install", source, "--yes")).stderr).toContain("no hooks, servers or programs");
  const changes: [Files, string][] = [
    [{ "hooks/hooks.json": { hooks: hook("Stop", `sh ${ROOT}/stop.sh`) }, "stop.sh": "true" }, "Hook (new)"],
    [{ "stop.sh": "false" }, "Hook (new)"],
    [{ ".mcp.json": { far: { url: "https://one.invalid" } } }, "MCP server (new)"],
    [{ ".mcp.json": { far: { url: "https://two.invalid" } } }, "MCP server (new)"],
    [{ "commands/c.md": "!`date`" }, "Inline program (new)"],
  ];
  for (const [files, row] of changes) {
    commitFiles(user, repo, files);
    const screen = await refuses(user, "CONSENT_NEEDED", "update");
    expect(screen.match(/\w[\w ]+\(new\) {2}/g)).toEqual([`${row}  `]);
    await succeeds(user, "update", "--yes");
  }
  const before = projectFile(user, "pi-lock.json");
  commitFiles(user, repo, { ...skill("b"), "commands/c.md": "Today is !`date`" });
  expect((await succeeds(user, "update")).stdout).toContain("Updated");
  await succeeds(user, "rollback");
  expect(projectFile(user, "pi-lock.json")).toEqual(before);
});

test("a linked plugin that gains a hook waits for consent", async () => {
  const [user, dir] = [newUser(), scratch(REVIEW)];
  await succeeds(user, "install", dir, "--yes");
  writeFiles(dir, skill("more"));
  expect((await listed(user))[0].status).toBe("ready");
  writeFiles(dir, { "hooks/hooks.json": { hooks: hook("Stop", "true") } });
  expect((await listed(user))[0].status).toBe("undecided");
});

test("a plugin that was locked for its skills alone stays so until an update, which asks", async () => {
  const user = newUser();
  const { source } = fromGit(user, REVIEW);
  await succeeds(user, "install", source, "--yes");
  const { integrity, commit } = projectFile(user, "pi-lock.json").packages[source];
  const name = source.split("/").at(-1);
  const old = { name, version: "0.0.0", integrity, commit, capabilities: ["full"], undeclared: true };
  const mate = newUser({
    ".pi/settings.json": { packages: [source] },
    ".pi/pi-lock.json": { lockVersion: 1, packages: { [source]: { ...old, skills: ["skills/checklist/SKILL.md"] } } },
  });
  await succeeds(mate, "install", "--frozen", "--yes");
  expect(namesOf((await listed(mate))[0])).toEqual(["skill checklist"]);
  expect(await refuses(mate, "CONSENT_NEEDED", "update")).toMatch(/Hook.*PreToolUse/);
});

test("one with only parts that pi leaves out is refused by their names, and an empty Agent Plugin is not", async () => {
  const user = newUser();
  const lsp = scratch({ ...claudePlugin("go"), ".lsp.json": { gopls: {} } });
  expect(await refuses(user, "NO_RESOURCES", "install", lsp, "--yes")).toContain("the LSP server gopls");
  const broken = scratch({ ...agentPlugin({ name: "No" }), ...skill("a") });
  expect(await refuses(user, "MANIFEST_INVALID", "install", broken, "--yes")).toContain('"name"');
  await succeeds(user, "install", scratch(agentPlugin()), "--yes");
});

test("a plugin's package.json is no reason to fail, where nothing of it would run", async () => {
  const user = newUser();
  const site = { name: "site", private: true, dependencies: { "never-published": "^1.0.0" } };
  const { source } = fromGit(user, { ...claudePlugin("docs"), ...skill("a"), "package.json": site });
  await succeeds(user, "install", source, "--yes");
  rmSync(join(user.agentDir, "store"), { recursive: true });
  await succeeds(user, "install", "--frozen");
  await succeeds(user, "remove", "docs");
});

test("none of a plugin's text can drive the terminal, or hide a command", async () => {
  const bad = "\x1b]0;title\x07\x1b[2J\x9b2J\u202e\rX\nFORGED";
  const user = newUser();
  const { source } = fromGit(user, {
    ...claudePlugin(`p${bad}`, {
      version: bad,
      description: bad,
      dependencies: [bad],
      userConfig: { [bad]: {}, key: { title: bad } },
      lspServers: { [bad]: {} },
      commands: { [bad]: { content: "!`echo \x1b[2J`" } },
      hooks: { ...hook("Stop", "true \x1b]0;; hidden-word\x07\nsecond", bad), ...hook(bad, "true") },
      mcpServers: { [bad]: { command: bad, args: [bad], env: { [bad]: bad } } },
    }),
    "skills/a/SKILL.md": `---\nname: ${JSON.stringify(bad)}\n---\n`,
    [`bin/${bad}`]: "",
  });
  const broken = scratch(agentPlugin({ name: bad }));
  for (const args of [["install", source, "--yes"], ["list"], ["info", source], ["trust"], ["install", broken]]) {
    const { stdout, stderr } = await user.pi(args);
    expect(stdout + stderr).not.toMatch(/(?!\n)\p{Cc}|\u202e|^FORGED/mu);
    if (args[0] === "list") expect(stdout).toContain("hidden-word ⏎ second");
  }
});
