import { spawn } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startJira } from "../../templates/service/test/jira.ts";
import { startRegistry } from "../peers/verdaccio.ts";
import { call, withModel } from "../support/agent.ts";
import { describeImages, picture } from "../support/images.ts";
import { listed, succeeds } from "../support/installing.ts";
import { askForExtension, guideIn, writesFromManual } from "../support/manual.ts";
import { installPacked, npmInstall } from "../support/packed.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { outcomeOf, PI, User } from "../support/user.ts";

const folder = realpathSync(mkdtempSync(join(tmpdir(), "pi-packed-")));
let commands: string;
beforeAll(async () => {
  commands = await installPacked(folder);
});
afterAll(() => rmSync(folder, { recursive: true, force: true }));

/** The PATH without any pi that the machine has, but with the folder that npm needs for node. */
const PATH = process.env
  .PATH!.split(delimiter)
  .filter((each) => each === dirname(process.execPath) || !existsSync(join(each, "pi-market")))
  .join(delimiter);

function withInstalledPi(user = new User()): User {
  user.bin = join(commands, "pi");
  Object.assign(user.env, { PATH, npm_config_update_notifier: "false" });
  return user;
}

const npm = (user: User, cwd: string, ...args: string[]) => outcomeOf(spawn("npm", args, { cwd, env: user.env }));

async function npmSucceeds(user: User, cwd: string, ...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await npm(user, cwd, ...args);
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

test("the tarball holds none of the code that was compiled where it was packed", () => {
  const dist = join(realpathSync(join(commands, "pi")), "../../dist");
  expect(["main.cjs", "code-cache/kept"].map((name) => existsSync(join(dist, name)))).toEqual([true, false]);
});

/** For each template, a use of it in the project that installed it. */
const USES: Record<string, { args: string[]; step?: object; sees: RegExp }> = {
  tool: { args: ["-p", "Go"], step: call("word_count", { text: "a b c" }), sees: /^3 words/ },
  command: { args: ["-p", "/notes"], sees: /There are no notes/ },
  guard: { args: ["-p", "Go"], step: call("read", { path: ".env" }), sees: /holds secrets/ },
  provider: { args: ["--list-models", "acme"], sees: /acme-large/ },
  skill: { args: ["-p", "/skill:release-notes"], sees: /Find the last release/ },
  github: { args: ["-p", "Go"], step: call("github_pull_request", { title: "A" }), sees: /GITHUB_TOKEN is not set/ },
  service: { args: ["-p", "Go"], step: call("jira_issue", { key: "A-1" }), sees: /JIRA_URL is not set/ },
};

test.for(Object.keys(USES))("the %s template passes unedited, and its tarball installs and works", async (kind) => {
  const author = withInstalledPi();
  await succeeds(author, "ext", "new", "my-ext", "--template", kind, "--yes");
  const dir = join(author.project, "my-ext");
  await npmInstall([], dir);
  expect(readFileSync(join(dir, "package-lock.json"), "utf8")).not.toContain("pi-market");
  expect(await npmSucceeds(author, dir, "test")).toMatch(/pass [1-9]/);
  await npmSucceeds(author, dir, "run", "typecheck");
  expect(await npmSucceeds(author, dir, "run", "check")).toContain("nothing is wrong");

  const [{ filename, files }] = JSON.parse(await npmSucceeds(author, dir, "pack", "--json"));
  const others = files.map(({ path }) => path).filter((path) => !/^(src|skills)\//.test(path));
  expect(others.sort()).toEqual(["README.md", "package.json"]);

  const { args, step, sees } = USES[kind]!;
  const { user, model } = await withModel(({ toolResults }) => toolResults[0] ?? step ?? "Done");
  await succeeds(withInstalledPi(user), "install", join(dir, filename), "--yes");
  // Set after the install, as a user would.
  Object.assign(user.env, { ACME_URL: "http://127.0.0.1:9/v1", ACME_API_KEY: "key" });
  const { stdout, stderr } = await succeeds(user, ...args);
  expect(kind === "skill" ? JSON.stringify(model.requests) : stdout + stderr).toMatch(sees);
});

test("the Jira template is published, found, installed and called, confined, with exported or configured values", async () => {
  const [registry, jira] = await Promise.all([startRegistry(), startJira()]);
  onTestFinished(() => registry.stop());
  onTestFinished(jira.close);
  const author = withInstalledPi();
  const login = `${registry.url.replace("http:", "")}:_authToken=${await registry.signUp("author")}`;
  writeFiles(author.home, { ".npmrc": `registry=${registry.url}\n${login}\n` });
  await succeeds(author, "ext", "new", "@scope/ext-jira", "--template", "service", "--yes");
  await npmSucceeds(author, join(author.project, "@scope/ext-jira"), "publish");

  const steps = [
    call("jira_search", { jql: "project = DEMO" }),
    call("jira_comment", { key: "DEMO-1", text: "Seen" }),
    call("jira_issue", { key: "DEMO-1" }),
  ];
  const { user, model } = await withModel(({ toolResults }) => steps[toolResults.length] ?? toolResults.join("\n"));
  registry.configure(withInstalledPi(user));
  expect((await succeeds(user, "search", "jira")).stdout).toContain("@scope/ext-jira");
  await succeeds(user, "install", "@scope/ext-jira", "--yes");
  expect(await listed(user)).toMatchObject([
    { name: "@scope/ext-jira", confinement: expect.stringMatching(/^(kernel|node)$/) },
  ]);

  Object.assign(user.env, jira.env, { JIRA_COMMENT_UNASKED: "1" });
  const { stdout } = await succeeds(user, "-p", "Say that we saw the login bug");
  expect(stdout).toContain('"key":"DEMO-3"');
  expect(stdout).toContain(`Data from ${jira.env.JIRA_URL}/browse/DEMO-1.`);
  expect(stdout).toContain('"comments":[{"text":"Seen"}]');
  expect(jira.comments).toHaveLength(1);
  expect(model.rejected).toEqual([]);

  // A teammate, from a clone to a working tool with nothing exported.
  for (const args of [["init"], ["add", "."], ["commit", "-m", "Add Jira"]]) user.git(args);
  const mate = withInstalledPi();
  registry.configure(mate);
  mate.git(["clone", user.project, "."]);
  expect((await succeeds(mate, "install", "--yes")).stderr).toContain("Run `pi configure @scope/ext-jira`.");
  const { JIRA_URL, JIRA_EMAIL, JIRA_TOKEN } = jira.env;
  const words = ["configure", "@scope/ext-jira", `JIRA_URL=${JIRA_URL}`, `JIRA_EMAIL=${JIRA_EMAIL}`, "JIRA_TOKEN"];
  expect(await mate.pi(words, { stdin: `${JIRA_TOKEN}\r\n` })).toMatchObject({ code: 0, stderr: "" });
  const read = await succeeds(mate, "ext", "call", "jira_issue", '{"key":"DEMO-1"}');
  expect(read).toMatchObject({ stdout: expect.stringContaining('"comments":[{"text":"Seen"}]'), stderr: "" });
  expect(mate.git(["status", "--porcelain"])).toBe("");
});

test("a clone holds no path of its maker's, and finds the pi of its own machine", async () => {
  const author = new User();
  await succeeds(author, "ext", "new", ".", "--template", "skill");
  for (const args of [["init"], ["add", "."], ["commit", "-m", "Start"]]) author.git(args);
  expect(author.git(["show"])).not.toContain(dirname(PI));
  expect(author.git(["ls-files"])).not.toContain(".pi-market");

  const other = withInstalledPi();
  other.git(["clone", author.project, "."]);
  const clone = other.project;
  if (!existsSync(join(dirname(process.execPath), "pi-market"))) {
    expect(await npm(other, clone, "test")).toMatchObject({ code: 1, stderr: expect.stringContaining("ext link") });
  }

  // Another agent's `pi` comes first, and would take the arguments for a prompt.
  const bin = scratch();
  writeFileSync(join(bin, "pi"), "#!/bin/sh\nexit 9\n", { mode: 0o755 });
  symlinkSync(join(commands, "pi-market"), join(bin, "pi-market"));
  other.env.PATH = bin + delimiter + PATH;
  await npmInstall([], clone);
  await npmSucceeds(other, clone, "test");
  writeFiles(clone, {
    "src/wrong.ts": `import type { ExtensionAPI } from "@pi-market/core";
      import { Text } from "@earendil-works/pi-tui";
      import { Value } from "@sinclair/typebox/value";
      export default (pi: ExtensionAPI) => pi.on("tool_cal", () => void [new Text("a"), Value.Clone(1)]);`,
  });
  const { stdout } = await npm(other, clone, "run", "typecheck");
  expect(stdout.match(/error TS.*/g)).toEqual([expect.stringContaining('"tool_cal"')]);

  // On no PATH, it is enough to have linked once.
  other.env.PATH = PATH;
  rmSync(join(clone, ".pi-market"), { recursive: true });
  await succeeds(other, "ext", "link");
  await npmSucceeds(other, clone, "test");
  expect(other.git(["status", "--short"])).toBe("?? package-lock.json\n?? src/");
});

test("an installed copy scales an image", async () => {
  const { user, model } = await withModel(["done"], { a: await picture(4000, 20).webp().toBuffer() });
  expect(await withInstalledPi(user).pi(["-p", "@a", "Look"])).toMatchObject({ code: 0, stderr: "" });
  expect(await describeImages(model.requests[0]!)).toEqual(["png 2000x10"]);
});

test("an installed pi finds its own manual", async () => {
  const { user, model } = await withModel(writesFromManual);
  await askForExtension(withInstalledPi(user));
  expect(guideIn(model.requests[0]!)).toMatch(/a prefix.*pi-market.docs.authoring\.md$/);
  expect(existsSync(join(user.project, ".pi/extensions/shout/package.json"))).toBe(true);
});
