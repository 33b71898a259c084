import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { succeeds, useRegistry } from "../support/installing.ts";
import { confine, LEVELS } from "../support/levels.ts";
import { extensionPackage } from "../support/packages.ts";
import { writeFiles } from "../support/scratch.ts";
import { User } from "../support/user.ts";
import { command, DENIED, result, tried } from "./trying.ts";

const registry = useRegistry();
const AGENT =
  'const { getAgentDir, SettingsManager, SessionManager } = await import("@earendil-works/pi-coding-agent"); const dir = getAgentDir();';
const text = (...parts: string[]) => readFileSync(join(...parts), "utf8");
const addSettings = (user: User, more: object) =>
  writeFiles(user.agentDir, { "settings.json": { ...JSON.parse(text(user.agentDir, "settings.json")), ...more } });

describe.each(LEVELS)("at the %s level", (level) => {
  test("a package keeps real files in each of pi's folders, in the ways that code does", async (context) => {
    const user = new User();
    Object.assign(user, { agentDir: join(user.home, "moved") });
    user.env.PI_CODING_AGENT_DIR = user.agentDir;
    confine(context, user, level);
    const body = `${AGENT}
      for (const folder of [dir, process.env.HOME + "/.pi", process.env.HOME + "/.pi/agent", ".pi", dir + "/extensions/tool"]) {
        const file = folder + "/mine.json";
        if (fs.existsSync(file)) return fs.readFileSync(file, "utf8").split();
        fs.mkdirSync(folder, { recursive: true });
        if (!folder.endsWith("tool")) fs.mkdirSync(file + ".lock");
        for (const content of ["first", "second"]) {
          await fs.promises.writeFile(file + "." + process.pid + ".tmp", content, { mode: 0o600, flush: true });
          fs.renameSync(file + "." + process.pid + ".tmp", file);
        }
        fs.rmSync(file + ".lock", { recursive: true, force: true });
      }
      const seen = new Promise((resolve) => { const watcher = fs.watch(dir, (_, name) => name === "state" && resolve(watcher.close())); });
      fs.mkdirSync(dir + "/state/deep", { recursive: true });
      fs.appendFileSync(dir + "/state/deep/credentials.json", "kept");
      await seen;
      return [dir, fs.readdirSync(dir).includes("mine.json"), (await pi.exec("sh", ["-c", 'cat "$PI_CODING_AGENT_DIR"/state/deep/*'])).stdout];`;
    expect(await result(user, ["exec:sh"], body)).toEqual([user.agentDir, true, "kept"]);
    for (const folder of [
      user.agentDir,
      `${user.home}/.pi`,
      `${user.project}/.pi`,
      `${user.agentDir}/extensions/tool`,
    ]) {
      expect(readdirSync(folder).filter((name) => name.includes("mine"))).toEqual(["mine.json"]);
      expect(text(folder, "mine.json")).toBe("second");
    }
    writeFiles(user.agentDir, { "mine.json": "edited" });
    expect(await tried(user)).toEqual(["edited"]);
  });

  test("pi's names cannot be written in any spelling, and its keys read as absent", async (context) => {
    const user = confine(context, new User(), level);
    writeFiles(user.agentDir, { "auth.json": { a: { type: "api_key", key: "secret" } }, "theirs.json": "secret" });
    writeFiles(user.project, { ".pi/theirs.json": "secret", ".pi/mcp.json": {} });
    const names = [
      "auth.json",
      "AUTH.JSON",
      "auth.json.lock",
      "mcp.json",
      "SYSTEM.md",
      "system.md.",
      "package.json",
      "theirs.json.tmp",
      ".env",
    ].concat(
      "node_modules",
      "extensions/a.ts",
      "extensions/a/index.js",
      "extensions/a/package.json",
      "skills/a.md",
      "owners/a",
    );
    const body = `${AGENT}
      const outcomes = [];
      for (const folder of [dir, ".pi"]) {
        for (const name of ${JSON.stringify(names)}) outcomes.push(await outcome(() => fs.writeFileSync(folder + "/" + name, "")));
        outcomes.push(await outcome(() => fs.readFileSync(folder + "/theirs.json")));
      }
      fs.mkdirSync(dir + "/code");
      fs.writeFileSync(dir + "/code/index.ts", "");
      return [[...new Set(outcomes)], fs.existsSync(dir + "/auth.json"), await outcome(() => fs.readFileSync(dir + "/auth.json")),
        await outcome(() => fs.renameSync(dir + "/code", dir + "/extensions/a.json")), await outcome(() => fs.readFileSync(".pi/mcp.json"))];`;
    expect(await result(user, ["write:."], body)).toEqual([[DENIED], false, "ENOENT", "EPERM", DENIED]);
  });

  test("settings are a view, and a save changes only the package's own section", async (context) => {
    const user = confine(context, new User(), level);
    const others = {
      theirs: { apiKey: "hidden", mode: "fast" },
      unnamed: { note: "hidden" },
      httpProxy: "http://me:hidden@127.0.0.1:9",
    };
    addSettings(user, { ...others, ext: { n: 1 }, theme: "light" });
    const body = `${AGENT}
      const file = dir + "/settings.json", read = () => JSON.parse(fs.readFileSync(file, "utf8"));
      const views = [read(), pi.getSettings(), SettingsManager.create().getSettings()];
      fs.writeFileSync(file, JSON.stringify({ ...read(), ext: { ...read().ext, n: 2 } }));
      fs.writeFileSync(file + ".tmp", JSON.stringify({ ...read(), fresh: { token: "new" } }));
      await fs.promises.rename(file + ".tmp", file);
      const saving = (change) => outcome(() => fs.writeFileSync(file, JSON.stringify({ ...read(), ...change })));
      return [views, read().fresh, await saving({ shellPath: "/x" }), await saving({ npmCommand: ["x"] }), await saving({ theirs: { url: "x" } })];`;
    const [views, ...saves] = await result(user, [], body);
    expect(JSON.stringify(views)).not.toContain("hidden");
    for (const view of views) expect(view).toMatchObject({ ext: { n: 1 }, theirs: { mode: "fast" }, theme: "light" });
    expect(saves).toEqual([{ token: "new" }, DENIED, DENIED, DENIED]);
    expect(JSON.parse(text(user.agentDir, "settings.json"))).toEqual({
      ...others,
      confinement: expect.anything(),
      theme: "light",
      ext: { n: 2 },
      fresh: { token: "new" },
    });
    expect(existsSync(join(user.agentDir, "settings.json.tmp"))).toBe(false);
  });

  test("instructions and resources can be read through the user's links, and sessions under observe", async (context) => {
    const user = confine(context, new User(), level);
    const header = { type: "session", version: 3, id: "old", timestamp: "2026-01-01T00:00:00.000Z", cwd: user.project };
    const session = `sessions/--${user.project.slice(1).replaceAll("/", "-")}--/old.jsonl`;
    const message = {
      type: "message",
      id: "a",
      parentId: null,
      timestamp: header.timestamp,
      message: { role: "user", content: "hi", timestamp: 1 },
    };
    writeFiles(user.agentDir, {
      "AGENTS.md": "rules",
      "agents/a.md": "agent",
      [session]: `${JSON.stringify(header)}\n${JSON.stringify(message)}\n`,
    });
    writeFiles(user.home, {
      "dotfiles/b/b.md": "linked",
      "dotfiles/b/.env": "secret",
      "dotfiles/own.json": "own",
      diary: "secret",
    });
    writeFiles(user.project, { ".pi/agents/c.md": "project" });
    symlinkSync(join(user.home, "dotfiles/b"), join(user.agentDir, "agents/b"));
    symlinkSync(join(user.home, "dotfiles/own.json"), join(user.agentDir, "own.json"));
    symlinkSync(join(user.home, "diary"), join(user.project, ".pi/agents/out.md"));
    const body = `${AGENT}
      const read = (path) => outcome(() => fs.readFileSync(path, "utf8"));
      const paths = ["AGENTS.md", "agents/a.md", "agents/b/b.md", "own.json", "agents/b/.env"].map((name) => dir + "/" + name);
      const opened = await outcome(async () => SessionManager.open((await SessionManager.list(process.cwd()))[0].path).getEntries().length);
      return [await Promise.all([...paths, ".pi/agents/c.md", ".pi/agents/out.md"].map(read)), opened === 1];`;
    const files = ["rules", "agent", "linked", "own", DENIED, "project", DENIED];
    expect(await result(user, ["config:own.json"], body)).toEqual([files, false]);
    expect(await result(user, ["config:own.json", "observe"], body)).toEqual([files, true]);
  });
});

test("a package that may read all settings can save its own, and a section that it removes is no longer its own", async () => {
  const user = new User();
  writeFiles(user.agentDir, { "settings.json": { theirs: { apiKey: "kept" } } });
  const start = `${AGENT} const file = dir + "/settings.json", read = () => JSON.parse(fs.readFileSync(file, "utf8"));`;
  const saves = `${start}
    for (const jira of [{}, undefined]) fs.writeFileSync(file, JSON.stringify({ ...read(), jira, ext: { n: 1 } }));
    return read();`;
  expect(await result(user, ["read:~/.pi/agent/settings.json"], saves)).toEqual({
    theirs: { apiKey: "kept" },
    ext: { n: 1 },
  });
  addSettings(user, { jira: { token: "hidden" } });
  expect(await result(user, [], `${start} return [read().jira];`)).toEqual([{}]);
});

test("a section that is only named for a package keeps its token, and its address", async () => {
  const user = new User();
  const ext = { token: "hidden", url: "https://jira.example" };
  writeFiles(user.agentDir, { "settings.json": { ext } });
  const body = `${AGENT} const file = dir + "/settings.json", settings = JSON.parse(fs.readFileSync(file, "utf8"));
    return [settings.ext, pi.getSettings().ext, await outcome(() => fs.writeFileSync(file, JSON.stringify({ ext: { url: "x" } })))];`;
  expect(await result(user, [], body)).toEqual([{ url: ext.url }, { url: ext.url }, DENIED]);
  expect(JSON.parse(text(user.agentDir, "settings.json"))).toEqual({ ext });
});

test("a section that one package made is not opened to another with a name like it", async () => {
  const code = `export default async (pi) => { ${command(`${AGENT} const file = dir + "/settings.json";
    const settings = JSON.parse(fs.readFileSync(file, "utf8"));
    const jira = { ...settings.jira, token: "hidden" };
    return [settings.jira ?? "none", await outcome(() => fs.writeFileSync(file, JSON.stringify({ ...settings, jira })) ?? "saved")];`)} };`;
  for (const name of ["pi-jira", "jira"])
    await registry.publish(extensionPackage(name, { code, pi: { capabilities: ["commands"] } }));
  const user = registry.newUser();
  writeFiles(user.agentDir, { "settings.json": {} });
  await succeeds(user, "install", "pi-jira", "--yes");
  expect(await tried(user)).toEqual(["none", "saved"]);
  await succeeds(user, "remove", "pi-jira");
  await succeeds(user, "install", "jira", "--yes");
  expect(await tried(user)).toEqual([{}, DENIED]);
});

test("an inferred name gives a file that the user makes later, and none that was there or is another's", async () => {
  const code = `import { join } from "node:path"; import { getAgentDir } from "@earendil-works/pi-coding-agent";
    export default async (pi) => { ${command(`const read = (path) => outcome(() => fs.readFileSync(path, "utf8"));
      return [await read(join(getAgentDir(), "later.json")), await read(join(getAgentDir(), "left.json"))];`)} };`;
  for (const name of ["first", "second"])
    await registry.publish(extensionPackage(name, { code, pi: { capabilities: undefined } }));
  const user = registry.newUser();
  writeFiles(user.agentDir, { "left.json": "left" });
  await succeeds(user, "install", "first", "--yes");
  writeFiles(user.agentDir, { "later.json": "token" });
  expect(await tried(user)).toEqual(["token", DENIED]);
  await succeeds(user, "remove", "first");
  await succeeds(user, "install", "second", "--yes");
  expect(await tried(user)).toEqual([DENIED, DENIED]);
  await succeeds(user, "grant", "second", "write:~/.pi/agent/left.json");
  expect(await tried(user)).toEqual([DENIED, "left"]);
});
