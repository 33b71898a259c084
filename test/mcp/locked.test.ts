// Servers that `npx` would start are locked, and run from the store.

import { hash } from "node:crypto";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startRegistry } from "../peers/verdaccio.ts";
import { call, withModel } from "../support/agent.ts";
import { listed, projectFile, refuses, succeeds, useRegistry } from "../support/installing.ts";
import { serverPackage } from "../support/mcp-package.ts";
import { commitFiles } from "../support/repository.ts";
import { contentsOf, writeFiles } from "../support/scratch.ts";
import { User } from "../support/user.ts";

const registry = useRegistry();
const npx = (...args: string[]) => ({ command: "npx", args: ["-y", ...args] });
const npxFolder = (name: string) => `.npm/_npx/${hash("sha512", name).slice(0, 16)}/node_modules/${name}`;
const project = (mcpServers: object, file = ".pi/mcp.json") => ({
  ".pi/settings.json": { extensions: ["builtin:mcp"] },
  [file]: { mcpServers },
});
const versions = (user: User) =>
  Object.fromEntries(
    Object.entries<any>(projectFile(user, "pi-lock.json").servers ?? {}).map(([name, each]) => [
      name,
      each.package.version,
    ]),
  );

/** Starts every server. Each names its one tool after what it has to tell. */
async function started(user: User): Promise<Record<string, string>> {
  const rows = JSON.parse((await user.pi(["mcp", "list", "--json"])).stdout);
  return Object.fromEntries(rows.map(({ name, tools, error, state }: any) => [name, tools?.[0] ?? error ?? state]));
}

function cloneOf(from: User, own = registry.newUser()): User {
  commitFiles(from, from.project, {});
  own.git(["clone", from.project, "."]);
  return own;
}

test("a teammate gets the same bytes after a newer release, and starts with the registry gone", async () => {
  const own = await startRegistry();
  onTestFinished(() => own.stop());
  const release = async (version: string) => {
    // pi supplies a module of this name to extensions. A server brings its own.
    await own.publish({ "package.json": { name: "typebox", version }, "index.js": `module.exports = "${version}";` });
    await own.publish(
      serverPackage("notes", version, 'version + " " + require("typebox") + " " + args', {
        dependencies: { typebox: "^1.0.0" },
      }),
    );
  };
  await release("1.0.0");
  const [ann, bob] = [new User(), new User()];
  for (const user of [ann, bob]) own.configure(user);
  expect((await succeeds(ann, "mcp", "add", "notes", "--", "npx", "-y", "notes@latest", "-y")).stderr).toContain(
    "Locked mcp:notes to notes@1.0.0",
  );
  expect(projectFile(ann, "mcp.json").mcpServers.notes).toEqual(npx("notes@latest", "-y"));
  expect(projectFile(ann, "pi-lock.json")).toMatchObject({ lockVersion: 3, packages: {} });

  await release("1.1.0");
  cloneOf(ann, bob);
  expect(await refuses(bob, "CONSENT_NEEDED", "install")).toMatch(/Locked to +notes@1.0.0/);
  await succeeds(bob, "trust", "--yes");
  await own.stop();
  for (const user of [ann, bob]) expect(await started(user)).toEqual({ notes: "1.0.0 1.0.0 -y" });
  const [first, second] = [(await listed(ann))[1], (await listed(bob))[1]];
  expect(second).toMatchObject({ name: "mcp:notes", version: "1.0.0", source: "npm:notes@latest", status: "ready" });
  expect(contentsOf(second.path)).toEqual(contentsOf(first.path));
  expect(bob.git(["status", "--short"])).toBe("");

  rmSync(join(bob.agentDir, "store"), { recursive: true });
  expect((await succeeds(bob, "install", "--frozen", "--offline")).stdout).toBe("Restored mcp:notes@1.0.0\n");
});

test("outdated, update, rollback, remove and prune take a server as they take a package", async () => {
  await registry.publish(serverPackage("tide", "1.0.0"));
  const user = registry.newUser(project({ tide: { command: "npx -y tide@^1.0.0 tide" } }, ".mcp.json"));
  await succeeds(user, "trust", "--yes");
  for (const version of ["1.1.0", "2.0.0"]) await registry.publish(serverPackage("tide", version));
  expect((await succeeds(user, "outdated")).stdout).toMatch(/mcp:tide +1.0.0 +1.1.0 +2.0.0/);
  expect((await succeeds(user, "update", "--dry-run")).stdout).toBe("Would update mcp:tide@1.1.0 (was 1.0.0)\n");
  expect((await succeeds(user, "update")).stdout).toBe("Updated mcp:tide@1.1.0 (was 1.0.0)\n");
  expect(await started(user)).toEqual({ tide: "1.1.0" });

  const command = () => JSON.parse(readFileSync(join(user.project, ".mcp.json"), "utf8")).mcpServers.tide?.command;
  await succeeds(user, "update", "--latest", "tide");
  expect([command(), await started(user)]).toEqual(["npx -y tide@^2.0.0 tide", { tide: "2.0.0" }]);
  expect((await succeeds(user, "store", "prune")).stdout).toMatch(
    /^Removed tide@1.0.0\n(.*cache.*\n)?2 packages in use/,
  );
  expect((await succeeds(user, "rollback")).stdout).toBe("Rolled back to mcp:tide@1.1.0 (was 2.0.0)\n");
  expect([command(), await started(user)]).toEqual(["npx -y tide@^1.0.0 tide", { tide: "1.1.0" }]);

  expect((await succeeds(user, "remove", "mcp:tide")).stdout).toBe("Removed mcp:tide@1.1.0\n");
  expect([command(), projectFile(user, "pi-lock.json")]).toEqual([undefined, { lockVersion: 1, packages: {} }]);
  expect((await succeeds(user, "rollback")).stdout).toBe("Put back mcp:tide@1.1.0\n");
  expect(await started(user)).toEqual({ tide: "1.1.0" });
});

test("an edited lock or entry asks again, and a removed entry leaves the lock", async () => {
  for (const version of ["1.0.0", "2.0.0"]) await registry.publish(serverPackage("ebb", version));
  const user = registry.newUser(project({ a: npx("ebb@1"), b: npx("ebb") }));
  expect(await refuses(user, "LOCK_OUTDATED", "install", "--frozen", "--yes")).toContain(
    "mcp:a is not locked as npm:ebb@1",
  );
  await succeeds(user, "trust", "--yes");
  expect(versions(user)).toEqual({ a: "1.0.0", b: "2.0.0" });

  const lock = projectFile(user, "pi-lock.json");
  const { a, b } = lock.servers;
  // To take one out would otherwise bring back the yes to its entry alone.
  writeFiles(user.project, { ".pi/pi-lock.json": { ...lock, servers: { b: { ...b, package: a.package } } } });
  expect(await started(user)).toEqual({ a: "waiting", b: "waiting" });

  // So would a dependency of that name, which npx prefers.
  writeFiles(user.project, { ".pi/pi-lock.json": lock, "package.json": { dependencies: { ebb: "npm:other" } } });
  expect(await started(user)).toEqual({ a: "1.0.0", b: "waiting" });

  writeFiles(user.project, { "package.json": {}, ...project({ a: npx("ebb@2") }) });
  expect(await refuses(user, "LOCK_OUTDATED", "install", "--frozen", "--yes")).toContain("mcp:b is in no MCP file");
  await succeeds(user, "install", "--yes");
  expect([versions(user), await started(user)]).toEqual([{ a: "2.0.0" }, { a: "2.0.0" }]);

  writeFiles(user.project, { ".pi/mcp.json": "{ broken" });
  await succeeds(user, "install");
  expect(versions(user)).toEqual({ a: "2.0.0" });
});

test("the user's own servers are locked at their first start, in each spelling, and the rest are named", async () => {
  const other = await startRegistry();
  onTestFinished(() => other.stop());
  await other.publish(serverPackage("@acme/two", "7.0.0"));
  await registry.publish({
    ...serverPackage("@acme/two", "1.0.0", '"two " + args', { bin: { aaa: "aaa.js", two: "dist/server.js" } }),
    "aaa.js": '#!/usr/bin/env node\nprocess.argv.push("by aaa"); require("./dist/server.js");',
  });
  await registry.publish(serverPackage("unclear", "1.0.0", "version", { bin: { a: "a.js", b: "dist/server.js" } }));
  const user = registry.newUser();
  const mcpServers = {
    named: { command: "/nowhere/npx.cmd", args: ["--yes", "-q", "--", "@acme/two", "x"] },
    other: { command: "cmd", args: ["/c", "npx", "-y", "-p", "@acme/two@^1", "aaa"] },
    from: npx(`--registry=${other.url}`, "@acme/two"),
    unclear: npx("unclear"),
    shell: { ...npx("-c", "true"), enabled: false },
  };
  writeFiles(user.agentDir, { "settings.json": { extensions: ["builtin:mcp"] }, "mcp.json": { mcpServers } });
  expect(await started(user)).toEqual({
    named: "two x",
    other: "two by aaa",
    from: "7.0.0",
    unclear: expect.stringContaining("unclear@1.0.0 has several programs, and none of its own name"),
    shell: "disabled",
  });
  expect(Object.keys(JSON.parse(readFileSync(join(user.agentDir, "pi-lock.json"), "utf8")).servers)).toEqual([
    "from",
    "named",
    "other",
  ]);
  expect(JSON.parse(readFileSync(join(user.agentDir, "mcp.json"), "utf8"))).toEqual({ mcpServers });

  const local = registry.newUser({
    ...project({ mine: npx("@acme/two"), shell: npx("-c", "true") }),
    "node_modules/@acme/two/package.json": { name: "@acme/two", version: "0.1.0" },
  });
  await succeeds(local, "trust", "--yes");
  const { stdout } = await succeeds(local, "list");
  expect(stdout).toContain(`not locked: npx runs the copy in ${local.project}/node_modules`);
  expect(stdout).toContain("not locked: with -c it runs a shell line");
  expect(existsSync(join(local.project, ".pi/pi-lock.json"))).toBe(false);
});

test("pi install adds a package with an mcpName as a server, and remove and rollback undo that", async () => {
  await registry.publish({
    ...serverPackage("@acme/mcp-kelp", "1.2.0", "version", { mcpName: "io.github.acme/kelp-mcp-server" }),
    "skills/use/SKILL.md": "---\nname: use\ndescription: Use it.\n---\n",
  });
  const user = registry.newUser();
  expect((await succeeds(user, "info", "@acme/mcp-kelp")).stdout).toContain("It is an MCP server");
  expect(await refuses(user, "CONSENT_NEEDED", "install", "@acme/mcp-kelp")).toMatch(
    /Runs +npx -y @acme\/mcp-kelp@\^1.2.0/,
  );
  expect((await succeeds(user, "install", "@acme/mcp-kelp", "--yes")).stdout).toBe("Installed mcp:kelp@1.2.0\n");
  expect(projectFile(user, "settings.json")).toEqual({ extensions: ["builtin:mcp"] });
  expect(await started(user)).toEqual({ kelp: "1.2.0" });
  expect((await succeeds(user, "rollback")).stdout).toBe("Removed mcp:kelp@1.2.0\nDisabled mcp\n");
  expect([await listed(user), existsSync(join(user.project, ".pi/mcp.json"))]).toEqual([[], false]);

  for (const _ of [1, 2]) await succeeds(user, "install", "@acme/mcp-kelp", "--yes");
  expect(projectFile(user, "mcp.json").mcpServers).toEqual({ kelp: npx("@acme/mcp-kelp@^1.2.0") });
  await succeeds(user, "remove", "@acme/mcp-kelp");
  expect([await started(user), versions(user)]).toEqual([{}, {}]);
});

test("install scripts run only where the entry allows them", async () => {
  const scripts = { postinstall: "echo built > dist/built" };
  await registry.publish(serverPackage("reef", "1.0.0", 'String(fs.existsSync(__dirname + "/built"))', { scripts }));
  const user = registry.newUser();
  const { stderr } = await succeeds(user, "mcp", "add", "reef", "--", "npx", "-y", "reef");
  expect(stderr).toContain("Scripts not run for mcp:reef: reef (postinstall)");
  expect(await started(user)).toEqual({ reef: "false" });
  expect((await succeeds(user, "install", "mcp:reef", "--allow-scripts", "reef", "--yes")).stderr).toContain(
    "Scripts run unconfined",
  );
  expect(projectFile(user, "mcp.json").mcpServers.reef).toEqual({ ...npx("reef"), allowScripts: ["reef"] });
  expect(await started(user)).toEqual({ reef: "true" });
});

test("policy judges a server's package and its dependencies, before it is added and at each start", async () => {
  await registry.publish({ "package.json": { name: "silt", version: "1.0.0" } });
  await registry.publish(serverPackage("delta", "1.0.0", "version", { dependencies: { silt: "1" } }));
  const user = registry.newUser();
  await succeeds(user, "mcp", "add", "delta", "--", "npx", "-y", "delta");
  writeFiles(user.agentDir, { "settings.json": { policy: { deny: ["silt"] } } });
  expect((await started(user)).delta).toContain('silt, which delta depends on, is denied by the rule "silt"');
  expect((await listed(user))[1]).toMatchObject({ name: "mcp:delta", status: "denied" });
  await refuses(user, "POLICY_DENIED", "mcp", "add", "again", "--", "npx", "-y", "delta");
});

test("what a server writes beside its code is kept apart from the store, from npx's time on and through updates", async () => {
  const counting = `(() => {
    const [log, seed] = [__dirname + "/log.jsonl", __dirname + "/seed.json"];
    try { fs.appendFileSync(__filename, "// changed"); } catch {}
    fs.appendFileSync(log, version[0]);
    fs.writeFileSync(seed, String(Number(fs.readFileSync(seed)) + 1));
    return [fs.readFileSync(log), fs.readFileSync(seed), fs.readdirSync(__dirname).sort()].join(" ");
  })()`;
  const release = (version: string) =>
    registry.publish({ ...serverPackage("diary", version, counting), "dist/seed.json": "10" });
  await release("1.0.0");
  const user = registry.newUser();
  writeFiles(user.home, {
    [`${npxFolder("diary")}/dist/log.jsonl`]: "0",
  });
  await succeeds(user, "mcp", "add", "--global", "diary", "--", "npx", "-y", "diary");
  const { path } = (await listed(user))[1];
  const stored = contentsOf(path);
  expect(await started(user)).toEqual({ diary: "01 11 log.jsonl,seed.json,server.js" });
  expect(contentsOf(path)).toEqual(stored);
  await release("2.0.0");
  await succeeds(user, "update", "--global", "diary");
  writeFiles((await listed(user))[1].path, { "extra.js": "" });
  expect((await user.pi(["doctor"])).stdout).toContain("The files of mcp:diary have changed");
  expect(await started(user)).toEqual({ diary: "012 12 log.jsonl,seed.json,server.js" });
});

test("a project's server is not given what npx kept, and pi says where that is until it is copied", async () => {
  await registry.publish(serverPackage("notes", "1.0.0"));
  const user = registry.newUser();
  writeFiles(user.home, { [`${npxFolder("notes")}/dist/old-schema.json`]: "{}" });
  writeFiles(user.home, { [`${npxFolder("notes")}/../.package-lock.json`]: "{}" });
  await succeeds(user, "mcp", "add", "notes", "--", "npx", "-y", "notes");
  writeFiles(user.home, { [`${npxFolder("notes")}/dist/memory.jsonl`]: "saved" });
  const start = async () => Object.values(await user.pi(["mcp", "list"])).join("\n");
  const said = await start();
  expect(said).toContain(
    `starts without what it saved under npx, in ${join(user.home, npxFolder("notes"))}/dist/memory.jsonl`,
  );
  expect(said).not.toContain("old-schema");
  const kept = /copy it to (\S+)\./.exec(said)![1]!;
  expect(existsSync(kept)).toBe(false);
  writeFiles("/", { [kept]: "saved" });
  expect(await start()).not.toContain("under npx");
});

test("an npx server that an extension registers may reach its registry, and is shown as not locked", async () => {
  await registry.publish(serverPackage("brought", "1.0.0"));
  const user = registry.newUser();
  writeFiles(user.agentDir, {
    "extensions/brings.js": `export default (pi) => pi.registerMcpServer("b", ${JSON.stringify(npx("brought"))});`,
  });
  const { stdout, stderr } = await user.pi(["-e", "builtin:mcp", "-p", "/mcp"]);
  expect(stdout + stderr).toMatch(/connected.*Its package is not locked, since an extension registers it/s);
});

test("nothing is fetched or locked for an MCP file while the bridge is off", async () => {
  const user = registry.newUser({ ".mcp.json": { mcpServers: { a: npx("never-published") } } });
  await succeeds(user, "install", "--frozen");
  expect([await listed(user), existsSync(join(user.project, ".pi"))]).toEqual([[], false]);
});

test("a session locks a project's server once it has consent, and writes nothing under --approve", async () => {
  await registry.publish(serverPackage("spring", "1.0.0", '"tell"'));
  const { user, model } = await withModel(({ toolResults }) => toolResults[0] ?? call("mcp__s__tell"));
  // Only the repository's .npmrc knows this registry.
  writeFiles(user.home, { ".npmrc": `registry=${registry.url()}nothing/\n` });
  writeFiles(user.project, { ...project({ s: npx("spring") }), ".npmrc": `registry=${registry.url()}\n` });
  expect((await user.pi(["-p", "go"])).stderr).toMatch(/not agreed to.*npmrc.*mcp-server s/);
  expect(await user.pi(["--approve", "-p", "go"])).toMatchObject({ code: 0, stdout: "tell\n" });
  expect(existsSync(join(user.project, ".pi/pi-lock.json"))).toBe(false);

  await succeeds(user, "trust", "--yes", "builtin:mcp", "s");
  expect(existsSync(join(user.project, ".pi/pi-lock.json"))).toBe(false);
  await succeeds(user, "trust", "--yes", ".npmrc");
  rmSync(join(user.agentDir, "store"), { recursive: true });
  expect(await user.pi(["-p", "go"])).toEqual({ code: 0, stdout: "tell\n", stderr: "" });
  expect([versions(user), model.requests.at(-1)!.toolResults]).toEqual([{ s: "1.0.0" }, ["tell"]]);
});

test("a server with a yes from the first release runs through its own npx until its user moves it", async () => {
  await registry.publish(serverPackage("neap", "1.0.0", 'String(__dirname.includes("_npx"))'));
  const user = registry.newUser(project({ old: npx("neap") }));
  await succeeds(user, "trust", "--yes", "builtin:mcp");
  // As that release recorded it, for this very entry.
  const path = join(user.agentDir, "grants.json");
  const grants = JSON.parse(readFileSync(path, "utf8"));
  const digest = "9a5e1103fb6dd21b2f75bc7cfb4046bfbdef487755fe22c335ca2dd471c4557f";
  Object.values<any>(grants.scopes)[0]["mcp-server:old"] = { answers: { [digest]: "yes" }, agreed: {} };
  writeFiles(user.agentDir, { "grants.json": grants });

  expect((await succeeds(user, "install", "--frozen")).stderr).toContain("until `pi install mcp:old`");
  expect([await started(user), existsSync(join(user.project, ".pi/pi-lock.json"))]).toEqual([{ old: "true" }, false]);
  expect(existsSync(join(user.home, npxFolder("neap")))).toBe(true);
  await succeeds(user, "install", "mcp:old", "--yes");
  expect(await started(user)).toEqual({ old: "false" });
});

test("a server from a git repository is locked to its commit", async () => {
  const user = registry.newUser();
  const repository = writeFiles(join(user.root, "repository"), {});
  commitFiles(user, repository, serverPackage("from-git", "1.0.0"));
  await succeeds(user, "mcp", "add", "g", "--", "npx", "-y", `git+file://${repository}`);
  commitFiles(user, repository, serverPackage("from-git", "1.0.1"));
  rmSync(join(user.agentDir, "store"), { recursive: true });
  expect(await started(user)).toEqual({ g: "1.0.0" });
  await succeeds(user, "update", "g");
  expect(await started(user)).toEqual({ g: "1.0.1" });
});
