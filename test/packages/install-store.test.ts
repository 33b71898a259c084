import { once } from "node:events";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startRegistry } from "../peers/verdaccio.ts";
import { listed, projectFile, refuses, succeeds, useRegistry } from "../support/installing.ts";
import { EXT_JIRA, extensionPackage, JIRA_FORMAT, publishJira } from "../support/packages.ts";
import { commitFiles } from "../support/repository.ts";
import { writeFiles } from "../support/scratch.ts";
import { User } from "../support/user.ts";

const { publish, newUser, url } = useRegistry();

const nextProject = ({ project }) => rmSync(join(project, ".pi"), { recursive: true });

test("a stored tree installs into the next project with no registry, and is not taken for another registry's", async () => {
  const [registry, user] = [await startRegistry(), new User()];
  onTestFinished(() => registry.stop());
  registry.configure(user);
  await publishJira(registry);
  await succeeds(user, "install", "@acme/ext-jira", "-y");
  const [{ path }] = await listed(user);
  await registry.stop();
  rmSync(join(user.agentDir, "cache/npm"), { recursive: true });

  for (const args of [["@acme/ext-jira@1.2.0"], ["@acme/ext-jira@^1", "--offline"], ["@acme/ext-jira", "--offline"]]) {
    nextProject(user);
    const { stdout, stderr } = await succeeds(user, "install", ...args, "-y");
    expect(stdout).toContain("jira_issue");
    expect(stderr).not.toMatch(/Fetching|Checking/);
    expect(await listed(user)).toMatchObject([{ status: "ready", path }]);
  }
  nextProject(user);
  await refuses(user, "REGISTRY_FAILED", "install", "@acme/ext-jira@^2", "--offline", "-y");

  await publish(JIRA_FORMAT);
  await publish({ ...EXT_JIRA, "other.txt": "other" });
  const own = readFileSync(join(user.home, ".npmrc"), "utf8");
  const elsewhere = `@acme:registry=${url()}\n`;
  for (const [home, project, variable] of [
    [{ ".npmrc": own + elsewhere }],
    [{ ".npmrc": `${own}prefix=~/global\n`, "global/etc/npmrc": elsewhere }],
    [{ ".npmrc": own }, {}, url()],
    [{ ".npmrc": own }, { ".npmrc": elsewhere }],
  ]) {
    writeFiles(user.home, home);
    writeFiles(user.project, project ?? {});
    user.env.npm_config_registry = variable;
    await succeeds(user, "install", "@acme/ext-jira@1.2.0", "-y");
    expect(readdirSync((await listed(user))[0].path)).toContain("other.txt");
    nextProject(user);
  }
});

test("the store does not get round a minimum release age, nor --no-check round a later check", async () => {
  await publish(extensionPackage("throws", { code: "export default () => { throw new Error('no'); };" }));
  const user = newUser();
  await succeeds(user, "install", "throws@1.0.0", "-y", "--no-check");
  nextProject(user);
  await refuses(user, "EXTENSION_LOAD", "install", "throws@1.0.0", "-y");
  writeFiles(user.agentDir, { "settings.json": { policy: { minimumReleaseAge: 60 } } });
  await refuses(user, "POLICY_DENIED", "install", "throws@1.0.0", "-y", "--no-check");
});

test("the next install removes the staging folder of a killed one", async () => {
  // Its check lasts until the kill, however late that is.
  const code = "export default () => process.env.STALL && new Promise((done) => setTimeout(done, 30_000));";
  await publish(extensionPackage("killed", { code, pi: { capabilities: ["env:STALL"] } }));
  const user = newUser();
  const staging = () => readdirSync(join(user.agentDir, "store")).filter((name) => name.startsWith(".staging-"));
  const child = user.start(["install", "killed", "-y"], { env: { STALL: "1" } });
  child.stderr.on("data", (text) => /Checking/.test(text) && child.kill("SIGKILL"));
  await once(child, "exit");
  expect(staging()).toHaveLength(1);
  await succeeds(user, "install", "killed", "-y");
  expect(staging()).toEqual([]);
});

test("a command's clean-up spares the file that another is saving", async () => {
  await publish(extensionPackage("beside"));
  const user = newUser();
  const other = JSON.stringify([user.bin, "enable", "--global", "mcp"]);
  const folder = writeFiles(user.root, {
    "between.cjs": `delete process.env.NODE_OPTIONS;
      const { promises } = require("node:fs"), { rename } = promises;
      promises.rename = (from, to) => {
        if (to.endsWith("/store.json")) require("node:child_process").execFileSync(process.execPath, ${other});
        return rename(from, to);
      };`,
  });
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(join(folder, "between.cjs"))}` };
  expect(await user.pi(["install", "beside", "-y"], { env })).toMatchObject({ code: 0 });
  expect(readFileSync(join(user.agentDir, "settings.json"), "utf8")).toContain("builtin:mcp");
});

test("two packages whose host peer ranges clash both install", async () => {
  for (const major of [1, 2]) {
    const peerDependencies = { "@earendil-works/pi-coding-agent": `^${major}.0.0` };
    await publish(extensionPackage(`peer-${major}`, { manifest: { peerDependencies } }));
  }
  const user = newUser();
  await succeeds(user, "install", "peer-1", "peer-2", "-y");
  expect((await listed(user)).map(({ path }) => readdirSync(path))).toEqual(
    Array(2).fill(["index.ts", "package.json"]),
  );
});

test("following the message mends a lock that a merge left in conflict", async () => {
  for (const name of ["base", "left", "right"]) await publish(extensionPackage(name));
  const user = newUser();
  const add = async (name) => {
    await succeeds(user, "install", name, "-y");
    commitFiles(user, user.project, {});
  };
  await add("base");
  user.git(["branch", "side"]);
  await add("left");
  user.git(["checkout", "side"]);
  await add("right");
  expect(() => user.git(["merge", "main"])).toThrow();
  const packages = ["base", "left", "right"].map((name) => `npm:${name}@^1.0.0`);
  writeFiles(user.project, { ".pi/settings.json": { packages } });
  expect(readFileSync(join(user.project, ".pi/pi-lock.json"), "utf8")).toContain("<<<<<<<");

  const message = await refuses(user, "FILE_SYNTAX", "install", "-y");
  expect(message).toMatch(/pi-lock\.json:\d+: unresolved merge conflict/);
  user.git(/`git (checkout .*?)`/.exec(message)![1]!.split(" "));
  await succeeds(user, "install", "-y");
  expect(Object.keys(projectFile(user, "pi-lock.json").packages)).toEqual(packages);
});
