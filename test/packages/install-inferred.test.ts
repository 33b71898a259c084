import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { toolSource } from "../support/agent.ts";
import { listed, projectFile, refuses, succeeds, useRegistry } from "../support/installing.ts";
import { extensionPackage, libraryPackage } from "../support/packages.ts";
import { commitFiles } from "../support/repository.ts";
import { writeFiles } from "../support/scratch.ts";
import { needsTmux, Terminal } from "../support/terminal.ts";
import type { User } from "../support/user.ts";

const { publish, newUser } = useRegistry();

/** `/peek` shows its version, and a variable that only full access lets it see unasked. */
function plain(name: string, version = "1.0.0", more = "", capabilities?: string[]) {
  const code = `export default (pi) => {
    pi.registerCommand("peek", { handler: async (_, ctx) => ctx.ui.notify("<${version} " + process.env.PRIVATE + ">") });
    ${more}
  };`;
  return extensionPackage(name, { version, code, pi: { capabilities, peer: undefined } });
}
beforeAll(() => publish(plain("plain")));

async function peek(user: User, ...flags: string[]): Promise<string> {
  const { stdout, stderr } = await user.pi([...flags, "-p", "/peek"], { env: { PRIVATE: "seen" } });
  return /<(\d.+?)>/.exec(stdout + stderr)?.[1] ?? /error (\w+)/.exec(stderr)?.[1] ?? stderr;
}
const [CONFINED, OPEN] = ["1.0.0 undefined", "1.0.0 seen"];

const lockText = (user: User) => readFileSync(join(user.project, ".pi/pi-lock.json"), "utf8");
const lockedIn = (user: User): any => Object.values(projectFile(user, "pi-lock.json").packages)[0];
const changesOf = async (user: User, ...args: string[]) =>
  JSON.parse((await succeeds(user, ...args, "--json")).stdout).changes;

function editLock(user: User, fields: object, lockVersion = 2): void {
  const [source] = Object.keys(projectFile(user, "pi-lock.json").packages);
  const packages = { [source!]: { ...lockedIn(user), ...fields } };
  writeFiles(user.project, { ".pi/pi-lock.json": { lockVersion, packages } });
}

function teammateOf(user: User): User {
  const files = ["settings.json", "pi-lock.json"].map((name) => [`.pi/${name}`, projectFile(user, name)]);
  return newUser(Object.fromEntries(files));
}

test("a package that declares nothing is confined, and each command says that it is inferred", async () => {
  const user = newUser();
  const screen = await refuses(user, "CONSENT_NEEDED", "install", "plain");
  expect(screen).toMatch(/inferred from its code[\s\S]+commands[\s\S]+Must ask for[\s\S]+Its code names +env:PRIVATE/);
  expect(screen).not.toContain("full access");
  const [planned] = await changesOf(user, "install", "plain", "--dry-run");
  expect(planned).toMatchObject({ inferred: true, capabilities: expect.arrayContaining(["commands"]) });
  const { capabilities } = planned;
  const info = JSON.parse((await succeeds(user, "info", "plain", "--json")).stdout);
  expect(info).toMatchObject({ inferred: true, inference: { capabilities, asks: ["env:PRIVATE"] } });
  expect((await succeeds(user, "search", "plain")).stdout).toContain("would run confined");

  expect((await succeeds(user, "install", "plain", "--yes")).stdout).toContain("as inferred, to: commands");
  expect(projectFile(user, "settings.json").packages).toEqual(["npm:plain@^1.0.0"]);
  expect([projectFile(user, "pi-lock.json").lockVersion, lockedIn(user).inferred]).toEqual([2, capabilities]);
  expect(await listed(user)).toMatchObject([{ status: "ready", inferred: true, capabilities }]);
  expect((await succeeds(user, "list")).stdout).toMatch(/, inferred \(confinement: (kernel|node)\)/);
  expect(await peek(user)).toBe(CONFINED);
  expect((await succeeds(user, "install", "plain")).stdout).toContain("Already installed");
});

test("so is one from git or a tarball, and a linked folder is not", async () => {
  for (const source of ["git", "./p.tgz", "../package"]) {
    const user = newUser();
    const dir = writeFiles(join(user.root, "package"), plain("elsewhere"));
    execFileSync("tar", ["czf", "project/p.tgz", "package"], { cwd: user.root });
    commitFiles(user, dir, {});
    await succeeds(user, "install", source === "git" ? `git+file://${dir}` : source, "--yes");
    expect(await peek(user), source).toBe(source === "../package" ? OPEN : CONFINED);
  }
});

test("a teammate gets the lock's own list, which neither a run nor an update of the same code rewrites", async () => {
  const first = newUser();
  await succeeds(first, "install", "plain", "--yes");
  // As another release of pi might have inferred it.
  editLock(first, { inferred: ["commands", "session", "ui"] });
  const mate = teammateOf(first);
  const text = lockText(mate);
  expect(await peek(mate)).toBe("CONSENT_NEEDED");
  expect((await succeeds(mate, "trust", "--yes")).stderr).toMatch(/inferred from its code[\s\S]+session/);
  expect(await peek(mate)).toBe(CONFINED);
  await succeeds(mate, "install", "--frozen");
  await succeeds(mate, "update");
  expect(await listed(mate)).toMatchObject([{ inferred: true, capabilities: ["commands", "session", "ui"] }]);
  expect(lockText(mate)).toBe(text);
  expect(await peek(first)).toBe("CONSENT_NEEDED");
});

test("a lock cannot pass off as inferred what never is", async () => {
  const user = newUser();
  await succeeds(user, "install", "plain", "--yes");
  for (const forged of ["full", "credentials", "env:PRIVATE", "net:*", "read:~", "read:.env", "write:.git", "what"]) {
    editLock(user, { inferred: ["commands", forged] });
    expect(await peek(user, "--approve"), forged).toBe("LOCK_MISMATCH");
  }
  expect(await refuses(user, "LOCK_MISMATCH", "install", "--yes")).toContain('"what" as inferred');
  await succeeds(user, "install", "plain", "--yes");
  expect(await peek(user)).toBe(CONFINED);
});

test("an entry that no lock knows is confined for one run, and through adoption", async () => {
  const user = newUser({ ".pi/settings.json": { packages: ["npm:plain"] } });
  expect(await peek(user, "--approve")).toBe(CONFINED);
  expect(readdirSync(join(user.project, ".pi"))).toEqual(["settings.json"]);
  await succeeds(user, "trust", "--yes");
  expect(await peek(user)).toBe(CONFINED);
});

test("an update asks only where it infers more, and --yes does not agree to a manifest that wants a secret", async () => {
  const user = newUser();
  await publish(plain("grows"));
  await succeeds(user, "install", "grows", "--yes");
  await publish(plain("grows", "1.1.0"));
  await succeeds(user, "update");
  await publish(plain("grows", "1.2.0", toolSource("new")));
  expect(await refuses(user, "CONSENT_NEEDED", "update")).toMatch(/\+ +tools/);
  expect(await changesOf(user, "update", "--yes")).toMatchObject([{ inferred: true, addedCapabilities: ["tools"] }]);

  await publish(plain("grows", "1.3.0", "", ["commands", "ui", "env:PRIVATE"]));
  expect(await refuses(user, "CONSENT_NEEDED", "update", "--yes")).toMatch(/env:PRIVATE.*\n.*`pi install grows`/);
  expect(await peek(user)).toBe("1.2.0 undefined");
  await succeeds(user, "install", "grows", "--yes");
  expect(await peek(user)).toBe("1.3.0 seen");
});

test("what only the trial load shows is shown too, and policy judges it", async () => {
  const hidden = toolSource("hidden").replace("pi.registerTool", 'pi[atob("cmVnaXN0ZXJUb29s")]');
  await publish(plain("oblique", "1.0.0", hidden));
  const [user, strict] = [newUser(), newUser()];
  expect((await succeeds(user, "install", "oblique", "--yes")).stderr).toMatch(/\+ +tools/);
  expect(lockedIn(user).inferred).toContain("tools");
  writeFiles(strict.agentDir, { "settings.json": { policy: { denyCapabilities: ["full", "tools"] } } });
  await refuses(strict, "POLICY_DENIED", "install", "oblique", "--yes");
  await succeeds(strict, "install", "plain", "--yes");
});

test("a large one, which is read before its dependencies arrive, gets what they add", async () => {
  const helper = { "index.js": "exports.add = (pi) => pi.registerTool({});" };
  await publish({ ...libraryPackage("for-pi", "1.0.0", { pi: {} }), ...helper });
  await publish({ ...libraryPackage("general"), ...helper });
  const cases = [
    ["by-name", "for-pi", "for-pi", ["read:.", "tools"]],
    ["by-path", "general", "./node_modules/general/index.js", ["read:.", "tools"]],
    ["unchanged", "general", "general", ["read:."]],
  ] as const;
  for (const [name, dependency, specifier, inferred] of cases) {
    const code = `import { add } from "${specifier}"; export default (pi) => add(pi);`;
    const [manifest, files] = [{ dependencies: { [dependency]: "1" } }, { padding: " ".repeat(400_000) }];
    await publish(extensionPackage(name, { code, manifest, files, pi: { capabilities: undefined } }));
    const user = newUser();
    await succeeds(user, "install", name, "--yes", "--no-check");
    expect(lockedIn(user).inferred, name).toEqual(inferred);
  }
});

test("one that builds itself is inferred from what it built", async () => {
  const { "index.ts": built, ...files } = plain("built");
  const manifest = { ...(files["package.json"] as object), scripts: { postinstall: "mv source.txt index.ts" } };
  await publish({ "package.json": manifest, "source.txt": built! });
  const user = newUser();
  await succeeds(user, "install", "built", "--allow-scripts", "built", "--yes");
  expect(await peek(user)).toBe(CONFINED);
});

test("--grant full opts out, across an update and a lost lock, and leaves a lock that the first release reads", async () => {
  const user = newUser();
  await publish(plain("trusted"));
  await succeeds(user, "install", "trusted", "--yes");
  expect(await refuses(user, "CONSENT_NEEDED", "install", "trusted", "--grant", "full")).toContain("gets full access");
  await succeeds(user, "install", "trusted", "--grant", "full", "--yes", "--offline");
  expect(projectFile(user, "settings.json").packages).toEqual([{ source: "npm:trusted@^1.0.0", grant: ["full"] }]);
  expect(projectFile(user, "pi-lock.json").lockVersion).toBe(1);
  expect(await peek(user)).toBe(OPEN);
  await publish(plain("trusted", "1.1.0"));
  await succeeds(user, "update");
  rmSync(join(user.project, ".pi/pi-lock.json"));
  await succeeds(user, "install", "--yes");
  expect(await peek(user)).toBe("1.1.0 seen");
});

/** Has a package as the first release left it: full access, and nothing in settings to say so. */
async function withFullAccess(name: string): Promise<User> {
  const user = newUser();
  await publish(plain(name));
  await succeeds(user, "install", name, "--grant", "full", "--yes");
  writeFiles(user.project, { ".pi/settings.json": { packages: [`npm:${name}@^1.0.0`] } });
  return user;
}

test("what was installed with full access keeps it, for a teammate and across an update", async () => {
  const user = await withFullAccess("old");
  const mate = teammateOf(user);
  const text = lockText(mate);
  expect(await peek(mate, "--approve")).toBe(OPEN);
  expect(lockText(mate)).toBe(text);
  await publish(plain("old", "1.1.0"));
  expect((await succeeds(user, "info", "old")).stdout).toContain("installed here with full access");
  await succeeds(user, "update");
  expect([await peek(user), projectFile(user, "pi-lock.json").lockVersion]).toEqual(["1.1.0 seen", 1]);
});

test("pi grant --infer confines it at its version, ends the yes to full access, and can be undone", async () => {
  const user = await withFullAccess("tamed");
  await publish(plain("tamed", "1.1.0"));
  const before = lockText(user);
  await refuses(user, "CONSENT_NEEDED", "grant", "tamed", "--infer");
  await succeeds(user, "grant", "tamed", "--infer", "--yes");
  expect(await peek(user)).toBe(CONFINED);
  const after = lockText(user);
  writeFiles(user.project, { ".pi/pi-lock.json": before });
  expect(await peek(user)).toBe("CONSENT_NEEDED");
  writeFiles(user.project, { ".pi/pi-lock.json": after });
  await succeeds(user, "rollback");
  expect([await peek(user), lockText(user)]).toEqual([OPEN, before]);

  await succeeds(user, "install", "tamed", "--grant", "full", "--yes");
  await succeeds(user, "grant", "tamed", "--infer", "--yes");
  expect([await peek(user), projectFile(user, "settings.json").packages]).toEqual([CONFINED, ["npm:tamed@^1.0.0"]]);
});

test("it keeps a git source at its commit, though the tree has left the store", async () => {
  const user = newUser();
  const dir = join(user.root, "repo");
  commitFiles(user, dir, plain("moving"));
  await succeeds(user, "install", `git+file://${dir}`, "--grant", "full", "--yes");
  commitFiles(user, dir, plain("moving", "1.1.0"));
  rmSync(join(user.agentDir, "store"), { recursive: true });
  await succeeds(user, "grant", "moving", "--infer", "--yes");
  expect(await peek(user)).toBe(CONFINED);
});

test("what no capability gives is named, and --yes alone does not give full access", async () => {
  const native = (name: string, code: string) =>
    extensionPackage(name, { code, pi: { capabilities: undefined }, files: { "fast.node": "" } });
  const addon = 'require("./fast.node");';
  await publish(native("lazy", `export default (pi) => pi.registerCommand("go", { handler() { ${addon} } });`));
  await publish(native("eager", `${addon} export default () => {};`));
  const user = newUser();
  const refusal = await refuses(user, "CAPABILITY_DENIED", "install", "eager", "--yes");
  expect(refusal).toMatch(/Cannot use .*fast\.node.*\n +For full access +pi install .*eager.* --grant full/);
  expect(refusal).toContain("`pi install 'npm:eager@^1.0.0' --grant full`");
  expect(refusal).toMatch(/eager needs the capability "full" for (?!.*does not declare)/);
  // A use that a start does not come to is no reason to ask for everything.
  expect((await succeeds(user, "install", "lazy", "--yes")).stderr).not.toContain("full");
  expect(await listed(user)).toMatchObject([{ inferred: true, capabilities: expect.not.arrayContaining(["full"]) }]);
});

test("one that cannot load without a key is installed, to ask for it", async () => {
  await publish(plain("keyed", "1.0.0", 'if (!process.env.PRIVATE) throw new Error("No key");'));
  const outcome = await newUser().pi(["install", "keyed", "--yes"], { env: { PRIVATE: "seen" } });
  expect(outcome).toMatchObject({ code: 0, stderr: expect.stringContaining('does not load without "env:PRIVATE"') });
});

test("in a terminal, an install's summary is broken between words", async (context) => {
  needsTmux(context);
  const names = ["colour_of_the_page", "width_of_the_page", "height_of_the_page", "title_of_the_page"];
  await publish(plain("wordy", "1.0.0", names.map((name) => toolSource(name)).join("")));
  const terminal = new Terminal(newUser(), ["install", "wordy", "--yes"], { columns: 60 });
  const summary = (await terminal.waitFor("[exit 0]")).split("Confined, as inferred, to:")[1]!;
  expect(summary.split(/[,\s]+/)).toEqual(expect.arrayContaining(names));
});
