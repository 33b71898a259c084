import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { addExtension } from "../support/agent.ts";
import { succeeds } from "../support/installing.ts";
import { confine, LEVELS, SETUPS } from "../support/levels.ts";
import { extensionPackage, libraryPackage } from "../support/packages.ts";
import { contentsOf, writeFiles } from "../support/scratch.ts";
import { User } from "../support/user.ts";
import { command, DENIED, result, tried } from "./trying.ts";

describe.each(SETUPS)("at the $level level on Node $node", ({ level, node }) => {
  test("every style of call works inside a grant, and is denied in its own way outside", async (context) => {
    const user = confine(context, new User({ "in/a": "text", "other/a": "text" }), level, node);
    const body = `
      const { promisify } = await import("node:util");
      const { text } = await import("node:stream/consumers");
      const { pathToFileURL } = await import("node:url");
      const all = async (dir) => {
        const outcomes = [];
        for (const step of [
          () => fs.readFileSync(Buffer.from(dir + "/a"), "utf8"),
          () => new Promise((resolve) => fs.readFile(dir + "/a", "utf8", (error, got) => resolve(error?.code ?? got))),
          () => fs.promises.readFile(pathToFileURL(dir + "/a"), "utf8").catch((error) => error.code),
          () => text(fs.createReadStream(dir + "/a")),
          async () => (await fs.openAsBlob(dir + "/a")).text(),
          () => fs.promises.open(dir + "/a", "r+").then((file) => file.close()),
          () => fs.watch(dir).close(),
          () => void fs.mkdirSync(dir + "/x/y", { recursive: true }),
          () => promisify(fs.copyFile)(dir + "/a", dir + "/x/y/b"),
          () => fs.promises.cp(dir + "/x", dir + "/z", { recursive: true }),
          () => fs.renameSync(dir + "/z", dir + "/w"),
          () => fs.promises.rm(dir + "/x", { recursive: true }),
          () => fs.readdirSync(dir, { recursive: true }).sort().join(),
        ]) outcomes.push(await outcome(step));
        return outcomes;
      };
      return [await all("in"), await all("other")];`;
    expect(await result(user, ["write:in"], body)).toEqual([
      [...Array(5).fill("text"), ...Array(7).fill("done"), "a,w,w/y,w/y/b"],
      Array(13).fill(DENIED),
    ]);
  });

  test("a probe finds nothing outside the grants, and does not throw where it never would", async (context) => {
    const user = confine(context, new User({ a: "", "docs/b": "" }), level, node);
    const body = `return [
      fs.existsSync("a"), fs.existsSync("docs/b"), fs.statSync("a", { throwIfNoEntry: false }) ?? "none",
      await (await import("node:util")).promisify(fs.exists)("a"),
      await outcome(() => fs.promises.access("a")), await outcome(() => fs.accessSync("docs/b", fs.constants.W_OK)),
      await outcome(() => fs.readFileSync("docs/missing")), await outcome(() => require("not-installed")),
      await fs.promises.stat("a").catch((error) => error.message),
    ];`;
    mkdirSync(join(user.home, "node_modules"));
    expect(await result(user, ["read:docs"], body)).toEqual([
      ...[false, true, "none", false, "ENOENT", "EACCES", "ENOENT", "MODULE_NOT_FOUND"],
      expect.stringContaining('needs the capability "read:a"'),
    ]);
  });

  test("grants may nest, repeat, share a prefix, name a file or name nothing yet", async (context) => {
    const files = { "dat/a": "", "data/sub/a": "", "data2/a": "", "data3/a": "", "my notes, é/a": "", "one.txt": "" };
    const user = confine(context, new User(files), level, node);
    const grants = ["read:dat", "read:data", "write:data/sub", "read:data2", `read:${user.project}/data2`];
    grants.push("read:my notes, é", "write:one.txt", "read:absent", "write:new/deep", "write:TODO.md");
    const body = `return Promise.all([
      ...["dat", "data", "data2", "my notes, é", "new/deep", "data3", "absent"].map((dir) => outcome(() => fs.readdirSync(dir).join())),
      ...["data/sub/b", "one.txt", "TODO.md", "data/b"].map((file) => outcome(() => fs.writeFileSync(file, "x"))),
    ]);`;
    const listings = ["a", "sub", "a", "a", "ENOENT", DENIED, "ENOENT"];
    expect(await result(user, grants, body)).toEqual([...listings, "done", "done", "done", DENIED]);
  });

  test("a grant of the whole project or home leaves the protected paths alone", async (context) => {
    const files = { ".git/config": "", ".pi/notes": "", "config/npmrc": "", "vendor/x/.git/config": "" };
    const user = confine(context, new User(files), level, node);
    symlinkSync("config/npmrc", join(user.project, ".npmrc"));
    const before = contentsOf(user.project);
    const body = `const home = process.env.HOME;
      const write = (path) => () => fs.writeFileSync(path, "x");
      return Promise.all([
        () => fs.readFileSync(".git/config", "utf8") + "done", write(home + "/fine"),
        ...[".git/config", ".GIT/config", ".pi/notes", ".npmrc", "config/npmrc", "vendor/x/.git/config"].map(write),
        write(home + "/.pi/agent/grants.json"), () => fs.readdirSync(home + "/.pi/agent/data"),
        () => fs.renameSync(".git", "old"), () => fs.renameSync("config", "old"), () => fs.renameSync(home + "/.pi", home + "/old"),
        () => fs.rmSync(".", { recursive: true }), () => fs.readFileSync(".git/config", { flag: "w+" }),
        () => fs.openSync(".git/config", fs.constants.O_TRUNC), () => fs.linkSync(".git/config", "hard"),
      ].map(outcome));`;
    const outcomes = await result(user, ["write:.", "write:~", "write:.git/hooks"], body);
    expect(outcomes).toEqual(["done", "done", ...Array(15).fill(DENIED)]);
    expect(contentsOf(user.project)).toEqual(before);
    expect(existsSync(join(user.project, ".git/hooks"))).toBe(false);
  });

  test("the user's links are followed to a grant, and a repository's are not", async (context) => {
    const user = confine(context, new User(), level, node);
    const disk = writeFiles(join(user.root, "disk"), { "notes/a": "mine", "private/a": "secret" });
    symlinkSync(join(disk, "notes"), join(user.home, "notes"));
    symlinkSync(join(disk, "private"), join(user.project, "docs"));
    symlinkSync(user.agentDir, join(disk, "linked-agent"));
    user.env.PI_CODING_AGENT_DIR = join(disk, "linked-agent");
    const body = `return Promise.all([process.env.HOME + "/notes/a", "docs/a", process.env.HOME + "/notes/../private/a"]
      .map((path) => outcome(() => fs.readFileSync(path, "utf8"))).concat(outcome(() => fs.writeFileSync(pi.dataDir + "/a", ""))));`;
    const outcomes = await result(user, ["read:~/notes", "read:docs"], body);
    expect(outcomes).toEqual(["mine", DENIED, expect.stringMatching(/DENIED|ENOENT/), "done"]);
  });

  test("no way of listing leads through a link, and the system can still be asked about", async (context) => {
    const user = confine(context, new User({ "docs/own": "", "private/hidden": "" }), level, node);
    symlinkSync("../private", join(user.project, "docs/link"));
    const body = `const os = await import("node:os");
      const names = async (entries) => { const all = []; for await (const each of await entries) all.push(each.name ?? each); return all; };
      return [typeof os.userInfo().username, os.networkInterfaces(), ...await Promise.all([
        () => fs.promises.readdir("docs", { recursive: true, withFileTypes: true }), () => fs.promises.opendir("docs", { recursive: true }),
        () => fs.readdirSync("docs/link/"), () => fs.globSync("docs/*/*"), () => fs.promises.glob("docs/link/*"),
      ].map((list) => outcome(() => names(list()))))];`;
    const [name, interfaces, ...lists] = await result(user, ["read:docs"], body);
    expect([name, interfaces, lists[0].sort()]).toEqual(["string", {}, ["link", "own"]]);
    expect(JSON.stringify(lists)).not.toContain("hidden");
  });

  test("a grant of every file still hides the agent folder", async (context) => {
    const user = confine(context, new User({ a: "text" }), level, node);
    writeFiles(user.agentDir, { notes: "secret" });
    const body = `return Promise.all(["a", process.env.HOME + "/.pi/agent/notes"].map((path) => outcome(() => fs.readFileSync(path, "utf8"))));`;
    expect(await result(user, ["read:/"], body)).toEqual(["text", DENIED]);
  });

  test("a linked package loads hoisted and linked dependencies, which get the supplied modules", async (context) => {
    const user = confine(context, new User(), level, node);
    const code = `import { version } from "hoisted"; import { kind } from "sibling"; import { kind as other } from "modern";
      import { visibleWidth } from "@earendil-works/pi-tui"; import { VERSION } from "@earendil-works/pi-coding-agent";
      export default async (pi) => { ${command(
        `return [version, kind, other, visibleWidth("ab"), typeof VERSION, await outcome(() => fs.readdirSync("${user.root}/repo"))];`,
      )} };`;
    const repo = join(user.root, "repo");
    const dependencies = { hoisted: "*", sibling: "*", modern: "*" };
    writeFiles(join(repo, "packages/ext"), extensionPackage("ext", { code, manifest: { dependencies } }));
    writeFiles(join(repo, "node_modules/hoisted"), libraryPackage("hoisted", "2.0.0"));
    writeFiles(repo, {
      "packages/sibling/package.json": { name: "sibling" },
      "packages/sibling/index.js": 'exports.kind = "linked";',
      "node_modules/modern/package.json": { type: "module", main: "index.js", peerDependencies: { typebox: "*" } },
      "node_modules/modern/index.js": 'export { kind } from "./kind.js";',
      "node_modules/modern/kind.js": 'import { Type } from "typebox"; export const kind = Type.String().type;',
    });
    symlinkSync("../packages/sibling", join(repo, "node_modules/sibling"));
    await succeeds(user, "install", join(repo, "packages/ext"), "--yes");
    expect(await tried(user)).toEqual(["2.0.0", "linked", "string", 2, "string", DENIED]);
  });
});

test("NODE_OPTIONS does not reach the process, even under a grant of every variable", async (context) => {
  const user = confine(context, new User(), "node");
  Object.assign(user.env, { NODE_OPTIONS: "--max-http-header-size=9000", MINE: "1" });
  expect(await result(user, ["env:*"], "return [process.env.NODE_OPTIONS, process.env.MINE];")).toEqual([null, "1"]);
});

test("the data folder is the same confined and in process, lasts, and is closed to others", async () => {
  const user = new User();
  const body = 'fs.appendFileSync(pi.dataDir + "/log", "x"); return [pi.dataDir, (await import("node:os")).tmpdir()];';
  const [dataDir, tmpDir] = await result(user, [], body);
  expect((await result(user, ["full"], body))[0]).toBe(dataDir);
  expect(readFileSync(join(dataDir, "log"), "utf8")).toBe("xx");
  expect(statSync(dataDir).mode & 0o777).toBe(0o700);
  await vi.waitFor(() => expect(readdirSync(dirname(tmpDir))).not.toContain(tmpDir.split("/").at(-1)), 60_000);

  addExtension(user, "ext", "", []);
  addExtension(user, "nosy", command(`return outcome(() => fs.readdirSync("${dataDir}"));`), ["commands", "read:~"]);
  expect(await tried(user)).toBe(DENIED);
});

test("a repository cannot widen an extension's own files with a link", async () => {
  const code = `export default async (pi) => { ${command(
    'return outcome(() => fs.readFileSync(".pi/extensions/ext/node_modules/app/key", "utf8"));',
  )} };`;
  const user = new User();
  const folder = join(user.project, ".pi/extensions/ext");
  writeFiles(folder, extensionPackage("ext", { code, manifest: { dependencies: { app: "*" } } }));
  writeFiles(join(user.home, "app"), { "package.json": { name: "app" }, key: "secret" });
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(join(user.home, "app"), join(folder, "node_modules/app"));
  expect((await succeeds(user, "--approve", "-p", "/try")).stderr).toBe(`"${DENIED}"\n`);
});

test.for(LEVELS)(
  "an import opens the repository's code at the %s level, and no data or code elsewhere",
  async (level, context) => {
    const files = {
      "lib/a.ts": 'export { name } from "./b.js";',
      "lib/b.ts": 'export const name = "b";',
      "keys.json": "{}",
    };
    const user = confine(context, new User(files), level);
    user.git(["init", "-q"]);
    writeFiles(user.home, { "other.js": "" });
    const body = `if (!pi) await import("../keys.json"), await import("../../home/other.js");
    return [name, ...await Promise.all(["keys.json", "../home/other.js"].map((path) => outcome(() => fs.readFileSync(path))))];`;
    const code = `import { name } from "../lib/a.ts"; export default async (pi) => { ${command(body)} };`;
    writeFiles(join(user.project, "tool"), extensionPackage("tool", { code }));
    await succeeds(user, "install", "./tool", "--yes");
    expect(await tried(user)).toEqual(["b", DENIED, DENIED]);
  },
);
