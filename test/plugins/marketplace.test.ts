import { symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startModelServer } from "../peers/model-server.ts";
import { listed, projectFile, succeeds, useRegistry } from "../support/installing.ts";
import { claudePlugin, hook, skill } from "../support/plugins.ts";
import { commitFiles, inFolder } from "../support/repository.ts";
import { contentsOf, type Files, scratch, writeFiles } from "../support/scratch.ts";
import { needsTmux, Terminal } from "../support/terminal.ts";
import { answer, pick } from "../support/terminal-market.ts";
import type { User } from "../support/user.ts";

const { publish, newUser } = useRegistry();

const HOST = "https://git.example.invalid";
const CATALOGUE = ".claude-plugin/marketplace.json";
const json = async (user: User, ...args: string[]) => JSON.parse((await succeeds(user, ...args, "--json")).stdout);
const partsOf = async (user: User) => (await listed(user)).map(({ parts }) => parts?.map(({ name }) => name));

/** A user whose git finds the repositories of `HOST` in `server`. */
function userOf(server: string, files?: Files): User {
  const user = newUser(files);
  writeFiles(user.home, { ".gitconfig": `[url "file://${server}/"]\ninsteadOf = ${HOST}/\n` });
  return user;
}

async function fails(user: User, ...args: string[]): Promise<string> {
  const { code, stderr } = await user.pi(args);
  expect(code).toBe(1);
  return stderr;
}

test("a teammate gets the locked commits after the catalogue has moved on, and an update follows it", async () => {
  const server = scratch();
  const author = userOf(server);
  const first = commitFiles(author, join(server, "far"), skill("far"));
  const catalogue = (name: string, sha: string, renames = {}) => ({
    [CATALOGUE]: {
      name: "acme",
      renames,
      plugins: [
        { name: "near", source: "./near" },
        { name, source: { source: "url", url: `${HOST}/far`, sha } },
      ],
    },
  });
  const near = inFolder("near", { ...claudePlugin("near"), ...skill("near") });
  const old = commitFiles(author, join(server, "acme"), { ...catalogue("far", first), ...near });
  await succeeds(author, "marketplace", "add", `${HOST}/acme`);
  await succeeds(author, "install", "near@acme", "far@acme", "-y");

  const second = commitFiles(author, join(server, "far"), skill("more"));
  commitFiles(author, join(server, "far"), skill("unlisted"));
  commitFiles(author, join(server, "acme"), {
    ...catalogue("farther", second, { far: "farther" }),
    "near/hooks/hooks.json": { hooks: hook("Stop", "true") },
  });
  const teammate = userOf(server, contentsOf(author.project));
  expect((await succeeds(teammate, "search", "near")).stderr).toContain("acme waits for your consent");
  await succeeds(teammate, "install", "--frozen", "-y");
  const commits = () => Object.values<any>(projectFile(teammate, "pi-lock.json").packages).map(({ commit }) => commit);
  expect([commits(), await partsOf(teammate)]).toEqual([
    [old, first],
    [["near"], ["far"]],
  ]);

  await succeeds(teammate, "trust", "acme", "-y");
  expect((await succeeds(teammate, "outdated")).stdout).toContain(second.slice(0, 12));
  expect(await fails(teammate, "update")).toMatch(/near was not updated/);
  expect(commits()).toEqual([old, second]);
  await succeeds(teammate, "update", "near@acme", "-y");
  expect(await partsOf(teammate)).toEqual([
    ["near", "Stop"],
    ["far", "more"],
  ]);
  expect(projectFile(teammate, "settings.json").packages.map(({ plugin }) => plugin)).toEqual([
    "near@acme",
    "farther@acme",
  ]);

  await succeeds(teammate, "marketplace", "remove", "acme");
  await succeeds(teammate, "remove", "farther");
  expect(projectFile(teammate, "settings.json")).toEqual({
    packages: [expect.objectContaining({ plugin: "near@acme" })],
  });
});

test("entries that hold their components make two plugins of one folder, and npm keeps its tags", async () => {
  const server = scratch();
  const user = userOf(server);
  await publish({ ...skill("packed"), "package.json": { name: "packed", version: "1.0.0" } });
  const own = (name: string) => ({ name, source: "./", strict: false, skills: [`./skills/${name}`] });
  const plugins = [own("pdf"), own("art"), { name: "boxed", source: { source: "npm", package: "packed" } }];
  const files = { ".agents/plugins/marketplace.json": { name: "latest", plugins }, ...skill("pdf"), ...skill("art") };
  commitFiles(user, join(server, "skills"), files);
  expect(await fails(user, "marketplace", "add", `${HOST}/skills`)).toContain("--name");
  await succeeds(user, "marketplace", "add", `${HOST}/skills`, "--name", "acme", "--global");
  expect((await json(user, "info", "pdf@acme")).parts).toEqual([{ kind: "skill", name: "pdf" }]);
  await succeeds(user, "install", "pdf@acme", "art@acme", "boxed@acme", "-y");
  expect(await partsOf(user)).toEqual([["pdf"], ["art"], ["packed"]]);
  expect(await fails(user, "install", "pdf@acmee")).toMatch(/no marketplace here is called acmee\n.*pdf@acme\?/);
  expect(await fails(user, "info", "boxed")).toContain("Did you mean boxed@acme?");
  expect(await fails(user, "install", "npm:pdf@acme")).not.toContain("marketplace");
});

test("a folder's catalogue, saved on Windows, is searched beside npm, stays inside its root and passes policy", async () => {
  const user = newUser();
  const plugins = [
    { name: "notes", source: ".\\notes", description: "Takes \u001b[2Jnotes", commands: "./extra/jot.md" },
    { name: "denied-notes", source: { source: "url", url: `${HOST}/denied` } },
    { name: "linked", source: "./linked" },
    { name: "up\u001b]0;title\u0007", source: "./notes" },
    { name: "above", source: "../above" },
  ];
  const dir = scratch({ [CATALOGUE]: "", "notes/extra/jot.md": "Jot it down.\n" });
  const text = `\ufeff// Ours\n${JSON.stringify({ name: "acme", plugins }, null, 2)}`.replaceAll("\n", "\r\n");
  writeFileSync(join(dir, CATALOGUE), text, "utf16le");
  symlinkSync(scratch(skill("outside")), join(dir, "linked"));
  writeFiles(user.agentDir, { "settings.json": { policy: { deny: ["git:git.example.invalid/denied"] } } });

  const added = (await succeeds(user, "marketplace", "add", dir)).stdout;
  expect(added).toMatch(/3 plugins\n {2}Left out: entry 4 .*\n {2}Left out: above \(..\/above leads out/);
  const found = (await succeeds(user, "search", "NOTES")).stdout;
  expect(found).toMatch(/^notes@acme\n.*denied-notes@acme\n.*Cannot be installed/s);
  expect(added + found).not.toContain("\u001b");
  expect(await fails(user, "install", "denied-notes@acme", "-y")).toContain("POLICY_DENIED");
  expect(await fails(user, "install", "linked@acme", "-y")).toContain("leads out of its marketplace");
  await succeeds(user, "install", "notes@acme", "-y");
  expect(await partsOf(user)).toEqual([["jot"]]);

  // This registry is gone.
  const closed = await new Promise<number>((resolve) => {
    const server = createServer().listen(0, "127.0.0.1", () => {
      const { port } = server.address() as { port: number };
      server.close(() => resolve(port));
    });
  });
  writeFiles(user.home, { ".npmrc": `registry=http://127.0.0.1:${closed}\nfetch-retries=0\n` });
  expect((await json(user, "search", "notes")).packages.map(({ name }) => name)).toEqual([
    "notes@acme",
    "denied-notes@acme",
  ]);
});

test("a Copilot catalogue is taken from the branch that it is published on", async () => {
  const server = scratch();
  const [user, repo] = [userOf(server), join(server, "copilot")];
  const catalogue = { name: "acme", plugins: [{ name: "one", source: "plugins/one" }] };
  commitFiles(user, repo, { ".github/plugin/marketplace.json": catalogue });
  user.git(["checkout", "-b", "marketplace"], repo);
  const commit = commitFiles(user, repo, inFolder("plugins/one", skill("one")));
  user.git(["checkout", "main"], repo);
  await succeeds(user, "marketplace", "add", `${HOST}/copilot`);
  const expected = [{ name: "acme", source: `${HOST}/copilot#marketplace`, plugins: 1, commit }];
  expect(await json(user, "marketplace", "update")).toMatchObject(expected);
  expect(await json(user, "marketplace", "list")).toMatchObject(expected);
});

test("/extensions finds a marketplace's plugin and installs it", async (context) => {
  needsTmux(context);
  const user = newUser();
  const notes = inFolder("notes", { ...claudePlugin("notes"), ...skill("jot") });
  const catalogue = { name: "acme", plugins: [{ name: "notes", source: "./notes", description: "Takes notes" }] };
  await succeeds(user, "marketplace", "add", scratch({ [CATALOGUE]: catalogue, ...notes }));
  (await startModelServer([])).configure(user);
  const terminal = new Terminal(user, []);
  await terminal.waitFor("scripted-1");
  terminal.press("/extensions", "Enter");
  await pick(terminal, "Search for packages…", "Search for packages…");
  await terminal.waitFor("words, or none");
  terminal.press("notes", "Enter");
  await pick(terminal, 'Packages for "notes"', "notes@acme");
  await pick(terminal, "Install in this project", "Install in this project");
  expect(await answer(terminal, "Listed as", "Yes")).toMatch(/Skills:? +jot/);
  await terminal.waitFor("Installed notes");
  expect(await partsOf(user)).toEqual([["jot"]]);
});
