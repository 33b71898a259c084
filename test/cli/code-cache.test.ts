import { execFileSync, spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync, symlinkSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { needsNode24 } from "../peers/upstream.ts";
import { addExtension, withModel } from "../support/agent.ts";
import { confine, LEVELS } from "../support/levels.ts";
import { copyBuilt } from "../support/packed.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { CHECKOUT, outcomeOf } from "../support/user.ts";

const ANSWERED = { code: 0, stdout: "ok\n", stderr: "" };
const NODE = `node${Number.parseInt(process.versions.node, 10)}`;
const contentOf = (file: string) => readFileSync(file, "base64");

/** A user with an installation that has never run. */
async function withInstallation() {
  const { user } = await withModel(() => "ok");
  const copy = scratch();
  copyBuilt(["packages/cli/package.json", "packages/cli/bin", "packages/cli/dist"], copy);
  symlinkSync(join(CHECKOUT, "node_modules"), join(copy, "node_modules"));
  user.bin = join(copy, "packages/cli/bin/pi.js");
  const dist = join(copy, "packages/cli/dist");
  const shared = join(dist, "code-cache");
  /** Dates the entries ahead, so that none is due to be renewed however slow the machine is. */
  function keepFresh(): void {
    // The rest are drafts of a warm-up that may still be running.
    const entries = readdirSync(shared).filter((name) => name.endsWith(NODE));
    for (const name of entries) utimesSync(join(shared, name), new Date(), new Date(Date.now() + 3600_000));
  }
  return { user, dist, shared, keepFresh, runEntry: join(shared, `pack-run-${NODE}`) };
}

test("compiled code is kept by the first run, used from any home, and made again once damaged or old", async () => {
  const { user, runEntry, keepFresh } = await withInstallation();
  expect(await user.pi(["-p", "hi"])).toEqual(ANSWERED);
  const first = contentOf(runEntry);
  keepFresh();
  const other = Object.assign((await withModel(["ok"])).user, { bin: user.bin });
  expect(await other.pi(["-p", "hi"])).toEqual(ANSWERED);
  expect(contentOf(runEntry) === first).toBe(true);
  expect(existsSync(join(other.agentDir, `cache/code/pack-run-${NODE}`))).toBe(false);

  for (const spoil of [
    () => utimesSync(runEntry, 0, 0),
    () => writeFileSync(runEntry, readFileSync(runEntry).fill(7, 2000, 20_000)),
    () => truncateSync(runEntry, 5000),
    () => truncateSync(runEntry),
  ]) {
    spoil();
    const before = contentOf(runEntry);
    expect(await user.pi(["-p", "hi"])).toEqual(ANSWERED);
    expect(contentOf(runEntry) === before).toBe(false);
  }
});

test("a release whose code has the same length does not run the one before", async () => {
  const { user, dist, runEntry } = await withInstallation();
  const refusal = async () => (await user.pi(["-p", "hi", "--model", "no-such-model"])).stderr;
  expect(await refusal()).toContain("NO_MODEL");
  expect(existsSync(runEntry)).toBe(true);

  const pack = join(dist, "pack-run.cjs");
  writeFileSync(pack, readFileSync(pack, "utf8").replaceAll('"NO_MODEL"', '"NO_NEWER"'));
  expect(await refusal()).toContain("NO_NEWER");
});

test("another release of Node does not run this one's compiled code", async () => {
  const { user, runEntry, keepFresh } = await withInstallation();
  await user.pi(["-p", "hi"]);
  const first = contentOf(runEntry);
  keepFresh();
  // V8 would accept it: Node's patches leave V8's own version as it is.
  const patched = scratch({ "node.cjs": 'Object.defineProperty(process, "version", { value: process.version + 1 });' });
  const preloaded = spawn(user.node, ["-r", join(patched, "node.cjs"), user.bin, "-p", "hi"], {
    cwd: user.project,
    env: user.env,
  });
  preloaded.stdin.end();
  expect(await outcomeOf(preloaded)).toEqual(ANSWERED);
  expect(contentOf(runEntry) === first).toBe(false);
});

test("where the installation cannot be written the agent folder serves, and a run goes on with neither", async () => {
  const { user, shared } = await withInstallation();
  writeFileSync(shared, "a file");
  const home = scratch();
  expect(await user.pi(["--help"], { env: { HOME: home } })).toMatchObject({ code: 0 });
  expect(readdirSync(home)).toEqual([]);

  expect(await user.pi(["-p", "hi"])).toEqual(ANSWERED);
  expect(readdirSync(join(user.agentDir, "cache/code"))).toContain(`pack-run-${NODE}`);

  const other = Object.assign((await withModel(["ok"])).user, { bin: user.bin });
  writeFiles(other.agentDir, { "cache/code": "a file" });
  expect(await other.pi(["-p", "hi"])).toEqual(ANSWERED);
});

test.for([
  ["is another user's", "process.geteuid = () => process.getuid() + 1;"],
  [
    "is on a full disk",
    `const { writeFileSync } = fs;
    fs.writeFileSync = (file, data, ...rest) => {
      if (data.length > 0 && String(file).includes("/code-cache/")) throw new Error("ENOSPC");
      writeFileSync(file, data, ...rest);
    };`,
  ],
  ["is removed during the run", 'process.on("exit", () => fs.rmSync(dist, { recursive: true }));'],
])("nothing is left in an installation that %s", async ([, trouble]) => {
  const { user, dist, shared } = await withInstallation();
  const folder = scratch({
    "trouble.cjs": `const fs = require("node:fs"), dist = ${JSON.stringify(dist)}; ${trouble}`,
  });
  const run = spawn(user.node, ["-r", join(folder, "trouble.cjs"), user.bin, "-p", "hi"], {
    cwd: user.project,
    env: user.env,
  });
  run.stdin.end();
  expect(await outcomeOf(run)).toEqual(ANSWERED);
  expect(existsSync(shared) ? readdirSync(shared) : []).toEqual([]);
});

test("no compiled code is kept in the temporary folder, which the model's commands can write", async (context) => {
  const { user } = await withModel(["ok"]);
  user.node = needsNode24(context);
  const folder = addExtension(user, "ext", 'await import("library");');
  writeFiles(folder, { "node_modules/library/index.js": "exports.a = 1;" });
  const compiledIn = (top: string) =>
    readdirSync(top, { recursive: true, encoding: "utf8" }).filter((path) => /compile-cache\/.+\/./.test(path));
  expect(await user.pi(["-p", "hi"])).toEqual(ANSWERED);
  expect(compiledIn(user.env.TMPDIR!)).toEqual([]);
  expect(compiledIn(user.agentDir)).not.toEqual([]);
});

test("a program that embeds pi writes nothing to the installation", async () => {
  const { user, dist, shared } = await withInstallation();
  const program = `import("${dist}/sdk.js").then((sdk) => console.log(typeof sdk.createAgentSession))`;
  const { stdout } = await outcomeOf(spawn(user.node, ["-e", program], { cwd: user.project, env: user.env }));
  expect([stdout, existsSync(shared)]).toEqual(["function\n", false]);
});

test.for(LEVELS)("at the %s level an extension uses the shared code, and cannot change it", async (level, context) => {
  const { user, dist, shared, keepFresh } = await withInstallation();
  confine(context, user, level);
  const write = `process.getBuiltinModule("node:fs").writeFileSync(${JSON.stringify(join(shared, "planted"))}, "")`;
  const body = `await import("typebox").then(({ Type }) => Type.String());
    pi.on("session_start", () => { try { ${write} } catch (error) { console.error("refused") } });`;
  addExtension(user, "first", body, [`write:${join(dist, "..")}`, `write:${shared}`]);
  expect(await user.pi(["-p", "hi"])).toMatchObject({ code: 0, stderr: expect.stringContaining("refused") });
  await vi.waitFor(
    () => expect(readdirSync(shared)).toEqual(expect.arrayContaining([`babel-${NODE}`, `pack-typebox-${NODE}`])),
    { timeout: 60_000 },
  );
  expect(readdirSync(shared)).not.toContain("planted");

  keepFresh();
  const other = Object.assign((await withModel(["ok"])).user, { bin: user.bin });
  const second = `await import("typebox").then(({ Type }) => Type.String());
    console.error(process.getBuiltinModule("node:v8").cachedDataVersionTag());`;
  addExtension(confine(context, other, level), "second", second, []);
  // V8 takes cached code only where this is the same.
  const tag = execFileSync(user.node, ["-p", "v8.cachedDataVersionTag()"], { env: user.env, encoding: "utf8" });
  expect(await other.pi(["-p", "hi"])).toEqual({ ...ANSWERED, stderr: expect.stringContaining(tag) });
  // It has kept no copy of jiti or TypeBox for itself.
  const own = readdirSync(join(other.agentDir, "cache/confined"), { recursive: true, encoding: "utf8" });
  expect(own.filter((path) => path.endsWith(NODE))).toEqual([]);
});

test.for(LEVELS)("at the %s level a write grant leaves out the dependencies beside pi", async (level, context) => {
  const { user } = await withModel(["ok"]);
  confine(context, user, level);
  const modules = writeFiles(join(user.project, "node_modules"), { "library/index.js": "as installed" });
  copyBuilt(["packages/cli/package.json", "packages/cli/bin", "packages/cli/dist"], join(modules, "pi"));
  symlinkSync(join(CHECKOUT, "node_modules"), join(modules, "pi/node_modules"));
  user.bin = join(modules, "pi/packages/cli/bin/pi.js");
  writeFiles(user.project, { "a.txt": "as written" });
  const body = `pi.on("session_start", () => {
    for (const file of ["node_modules/library/index.js", "a.txt"])
      try { process.getBuiltinModule("node:fs").writeFileSync(file, "changed") } catch {}
  });`;
  addExtension(user, "writer", body, ["write:."]);
  expect(await user.pi(["-p", "hi"])).toMatchObject({ code: 0 });
  const texts = ["node_modules/library/index.js", "a.txt"].map((file) =>
    readFileSync(join(user.project, file), "utf8"),
  );
  expect(texts).toEqual(["as installed", "changed"]);
});
