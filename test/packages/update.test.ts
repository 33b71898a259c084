import { rmSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { listed, projectFile, refuses, stateOf, succeeds, useRegistry } from "../support/installing.ts";
import { contentsOf, writeFiles } from "../support/scratch.ts";
import { needsTmux, Terminal } from "../support/terminal.ts";
import { PI } from "../support/user.ts";
import { running, telling } from "../support/versions.ts";

const { publish, newUser } = useRegistry();
const WIDER = { pi: { capabilities: ["commands", "net:api.example.com"] } };

beforeAll(async () => {
  for (const version of ["1.0.0", "1.1.0", "2.0.0"]) await publish(telling("held", version));
  await publish(telling("held", "3.0.0", { pi: { peer: "^9.0.0" } }));
});

async function having(...names: string[]) {
  for (const name of names) await publish(telling(name, "1.0.0"));
  const user = newUser();
  await succeeds(user, "install", ...names, "--yes");
  return user;
}

test("an update asks only where capabilities widen, and one that is not agreed to leaves the old version", async () => {
  const user = await having("grows");
  await publish(telling("grows", "1.1.0"));
  const before = stateOf(user);
  expect((await succeeds(user, "update", "--dry-run")).stdout).toBe("Would update grows@1.1.0 (was 1.0.0)\n");
  expect(stateOf(user)).toEqual(before);
  expect((await succeeds(user, "update")).stdout).toContain("Updated grows@1.1.0 (was 1.0.0)");
  expect((await succeeds(user, "update", "--extensions")).stdout).toBe("Up to date: grows@1.1.0\n");

  await publish(telling("grows", "1.2.0", WIDER));
  expect(await refuses(user, "CONSENT_NEEDED", "update")).toMatch(/1\.1\.0 → 1\.2\.0[\s\S]*\+ +net:api\.example\.com/);
  expect(await running(user, "grows")).toBe("1.1.0");
  expect((await succeeds(user, "update", "grows", "--yes")).stdout).toContain(
    "Added capabilities: net:api.example.com",
  );
  expect(await running(user, "grows")).toBe("1.2.0");
});

test("a version that fails to load leaves the old one and does not stop the rest, and one rollback undoes all", async () => {
  const user = await having("first", "breaks", "last");
  for (const name of ["first", "last"]) await publish(telling(name, "1.1.0"));
  await publish(telling("breaks", "1.1.0", { code: 'export default () => { throw new Error("no good"); };' }));
  const before = contentsOf(user.project);
  const { code, stdout, stderr } = await user.pi(["update", "--json"]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/EXTENSION_LOAD: breaks was not updated.*no good/);
  expect(JSON.parse(stdout)).toMatchObject({
    changes: [{ name: "first", previousVersion: "1.0.0", version: "1.1.0" }, { name: "last" }],
    failures: [{ name: "breaks", code: "EXTENSION_LOAD" }],
  });
  expect([await running(user, "breaks"), await running(user, "last")]).toEqual(["1.0.0", "1.1.0"]);

  await succeeds(user, "store", "prune");
  writeFiles(user.home, { ".npmrc": "offline=true\n" });
  rmSync(join(user.agentDir, "cache"), { recursive: true });
  expect((await succeeds(user, "rollback")).stdout).toContain("Rolled back to first@1.0.0 (was 1.1.0)");
  expect(contentsOf(user.project)).toEqual(before);
  expect(await running(user, "last")).toBe("1.0.0");
  await refuses(user, "NO_ROLLBACK", "rollback");
});

test("a package without consent is not fetched, and gains none from an update", async () => {
  const author = await having("pulled");
  await publish(telling("pulled", "1.1.0"));
  const user = newUser(contentsOf(author.project));
  expect(await refuses(user, "CONSENT_NEEDED", "update")).not.toContain("Fetching");
  expect(await succeeds(user, "outdated", "--json")).toMatchObject({
    stdout: "[]\n",
    stderr: expect.stringContaining("Not checked: pulled"),
  });
  expect(contentsOf(user.home)).toEqual({ ".npmrc": expect.any(String) });
  await refuses(user, "CONSENT_NEEDED", "update", "pulled");
  await succeeds(user, "update", "--yes");
  expect(await running(user, "pulled")).toBe("1.1.0");
});

test("outdated says what holds each version back, and --latest moves a pin to the newest that fits", async () => {
  const user = newUser();
  await succeeds(user, "install", "held@1.0.0", "--yes");
  expect((await succeeds(user, "outdated")).stdout).toMatch(
    /held +1\.0\.0 +1\.0\.0 +3\.0\.0\n {2}3\.0\.0 needs pi \^9\.0\.0.*\n {2}2\.0\.0 is outside the pin to 1\.0\.0/,
  );
  expect((await succeeds(user, "update")).stdout).toBe("Up to date: held@1.0.0\n");
  await succeeds(user, "update", "--latest");
  expect(projectFile(user, "settings.json").packages).toEqual(["npm:held@2.0.0"]);
  expect(await refuses(user, "NOT_INSTALLED", "update", "hled")).toContain("Did you mean held?");
});

test("outdated shows what an update would take, unless the minimum release age holds it back", async () => {
  const user = await having("young");
  await publish(telling("young", "1.1.0"));
  const rows = async () => JSON.parse((await succeeds(user, "outdated", "--json")).stdout);
  expect(await rows()).toMatchObject([{ current: "1.0.0", wanted: "1.1.0", latest: "1.1.0", heldBack: [] }]);
  writeFiles(user.agentDir, { "settings.json": { policy: { minimumReleaseAge: 60 } } });
  expect(await rows()).toMatchObject([{ wanted: "1.0.0", heldBack: [{ version: "1.1.0", by: "age" }] }]);
  expect((await succeeds(user, "update")).stdout).toBe("Up to date: young@1.0.0\n");
});

test("--all takes in global packages", async () => {
  const user = await having("near");
  await publish(telling("far", "1.0.0"));
  await succeeds(user, "install", "--global", "far", "--yes");
  for (const name of ["near", "far"]) await publish(telling(name, "1.1.0"));
  await succeeds(user, "update", "--all");
  expect((await listed(user)).map(({ version }) => version)).toEqual(["1.1.0", "1.1.0"]);
});

test("a git branch is updated to its new commit, and rolled back", async () => {
  const user = newUser();
  const repository = join(user.root, "repository");
  const release = (version: string): string => {
    writeFiles(repository, telling("branchy", version));
    for (const args of ["init -b main", "add .", `commit -m ${version}`]) user.git(args.split(" "), repository);
    return user.git(["rev-parse", "--short=12", "HEAD"], repository);
  };
  const first = release("1.0.0");
  await succeeds(user, "install", `git+file://${repository}#main`, "--yes");
  const second = release("1.0.1");
  expect((await succeeds(user, "outdated")).stdout).toContain(`${first}  ${second}`);
  expect((await succeeds(user, "update", "branchy")).stdout).toContain(`Commit: ${first} → ${second}`);
  expect(await running(user, "branchy")).toBe("1.0.1");
  await succeeds(user, "rollback");
  expect(await running(user, "branchy")).toBe("1.0.0");
});

test("consent to a package's scripts does not cover wider capabilities", async () => {
  const manifest = { scripts: { postinstall: "node -e 0" } };
  await publish(telling("built", "1.0.0", { manifest }));
  const user = newUser();
  await succeeds(user, "install", "built", "--allow-scripts", "built", "--yes");
  await publish(telling("built", "1.1.0", { manifest }));
  await succeeds(user, "update");
  await succeeds(user, "install", "--frozen");
  await publish(telling("built", "1.2.0", { manifest, ...WIDER }));
  await refuses(user, "CONSENT_NEEDED", "update");
  expect(await running(user, "built")).toBe("1.1.0");
});

test("a linked folder is passed over by update and --frozen, and its removal can be undone", async () => {
  const user = newUser();
  writeFiles(join(user.project, "tools/linked"), telling("linked", "1.0.0"));
  await succeeds(user, "install", "./tools/linked", "--yes");
  for (const args of [
    "update",
    "outdated",
    "install --frozen",
    "disable linked",
    "enable ./tools/linked",
    "remove linked",
    "rollback",
  ]) {
    await succeeds(user, ...args.split(" "));
  }
  expect(await running(user, "linked")).toBe("1.0.0");
});

test("in a terminal, a no leaves the old version running, and a declined package is not updated", async (context) => {
  needsTmux(context);
  const user = await having("asks");
  const decline = async (...args: string[]): Promise<number> => {
    const terminal = new Terminal(user, args);
    await terminal.waitFor("[y/N");
    terminal.press("n", "Enter");
    return terminal.exitCode();
  };
  await publish(telling("asks", "1.1.0", WIDER));
  expect(await decline("update")).toBe(1);
  expect(await running(user, "asks")).toBe("1.0.0");

  await publish(telling("asks", "1.2.0"));
  await succeeds(user, "trust", "--revoke");
  await decline("trust");
  expect((await succeeds(user, "update", "--yes")).stderr).toContain("Skipped asks, which you declined");
  await refuses(user, "CONSENT_NEEDED", "update", "asks");
  expect(await listed(user)).toMatchObject([{ version: "1.0.0", status: "declined" }]);
});

test("an update does not bring back a package that another command removes meanwhile", async () => {
  await publish(telling("dropped", "1.0.0", { pi: { capabilities: ["full"] } }));
  const user = newUser();
  await succeeds(user, "install", "dropped", "--yes", "--no-check");
  // Its load check runs the other command.
  const remove = JSON.stringify([process.execPath, [PI, "remove", "dropped"], { cwd: user.project }]);
  const code = `import { execFileSync } from "node:child_process"; export default () => void execFileSync(...${remove});`;
  await publish(telling("dropped", "1.1.0", { pi: { capabilities: ["full"] }, code }));
  const { stderr } = await user.pi(["update"]);
  expect(projectFile(user, "settings.json").packages).toEqual([]);
  expect(stderr).toMatch(/FILE_BUSY.+dropped.+another command/);
});
