import { execFileSync } from "node:child_process";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { startModelServer } from "../peers/model-server.ts";
import { call, toolSource } from "../support/agent.ts";
import { listed, projectFile, refuses, succeeds, useRegistry } from "../support/installing.ts";
import { extensionPackage } from "../support/packages.ts";
import { writeFiles } from "../support/scratch.ts";
import { PI, type User } from "../support/user.ts";

const registry = useRegistry();

/** `/peek` shows a variable, which a confined package sees only by a grant. `/name` needs `session`. */
function plain(name: string, version = "1.0.0", capabilities?: string[], more = "") {
  const code = `export default (pi) => {
    pi.registerCommand("peek", { handler: async (_, ctx) => ctx.ui.notify("<${version} " + process.env.PRIVATE + ">") });
    pi.registerCommand("name", { handler: async () => pi.setSessionName("x") });
    ${more}
  };`;
  return extensionPackage(name, { version, code, pi: { capabilities, peer: undefined } });
}
beforeAll(() => registry.publish(plain("plain")));

async function peek(user: User, ...flags: string[]): Promise<string> {
  const { stdout, stderr } = await user.pi([...flags, "-p", "/peek"], { env: { PRIVATE: "seen" } });
  return /<(.+?)>/.exec(stdout + stderr)?.[1] ?? /error (\w+)/.exec(stderr)?.[1] ?? stderr;
}
const [CONFINED, OPEN] = ["1.0.0 undefined", "1.0.0 seen"];

const grant = (user: User, source: string, list: string, ...more: string[]) =>
  succeeds(user, "install", source, "--grant", list, "--yes", ...more);

/** Has a shell run the command that a message offers. */
function follow(user: User, text: string): void {
  const command = /`pi (install .+?)`/.exec(text)?.[1];
  expect(command, text).toBeDefined();
  const options = { cwd: user.project, env: user.env, stdio: "pipe" } as const;
  execFileSync("sh", ["-c", `"$0" "$1" ${command} --yes`, process.execPath, PI], options);
}

/** What a pull does to the one entry. */
function setGrant(user: User, grant: string[] | undefined): void {
  const [entry] = projectFile(user, "settings.json").packages;
  writeFiles(user.project, { ".pi/settings.json": { packages: [{ source: entry.source ?? entry, grant }] } });
}

test("a grant confines, is recorded in settings, and can be changed, undone and lifted with no new fetch", async () => {
  const user = registry.newUser();
  expect(await refuses(user, "CONSENT_NEEDED", "install", "plain")).toContain("inferred from its code");
  const screen = await refuses(user, "CONSENT_NEEDED", "install", "plain", "--grant", "commands");
  expect(screen).toContain("--grant confines it");
  expect(screen).not.toMatch(/full access/);

  expect((await grant(user, "plain", "session, commands")).stdout).toContain("Confined to: commands, session");
  expect(projectFile(user, "settings.json").packages).toEqual([
    { source: "npm:plain@^1.0.0", grant: ["commands", "session"] },
  ]);
  expect(await listed(user)).toMatchObject([{ capabilities: ["commands", "session"], grant: ["commands", "session"] }]);
  expect((await succeeds(user, "info", "plain")).stdout).toContain("by --grant, to: commands, session");
  expect((await succeeds(user, "install", "plain")).stdout).toContain("Already installed");
  expect(await peek(user)).toBe(CONFINED);
  const lock = projectFile(user, "pi-lock.json");

  await refuses(user, "CONSENT_NEEDED", "install", "plain", "--grant", "full");
  const { stdout } = await grant(user, "plain", "commands", "--grant", "env:PRIVATE", "--offline");
  expect(stdout).toContain("Added capabilities: env:PRIVATE");
  expect(await peek(user)).toBe(OPEN);
  await succeeds(user, "rollback");
  expect(await peek(user)).toBe(CONFINED);

  await grant(user, "plain", "full");
  expect(projectFile(user, "settings.json").packages).toEqual([{ source: "npm:plain@^1.0.0", grant: ["full"] }]);
  await grant(user, "plain", "commands");
  await succeeds(user, "rollback");
  expect(await peek(user)).toBe(OPEN);
  expect(projectFile(user, "pi-lock.json")).toEqual(lock);
  expect(readdirSync(join(user.agentDir, "store")).filter((name) => /^\w+$/.test(name))).toHaveLength(1);
});

test("a teammate gets it, and a pull that widens or removes it asks again, even after a yes to full access", async () => {
  const [first, mate] = [registry.newUser(), registry.newUser()];
  await grant(first, "plain", "full");
  await grant(first, "plain", "commands");
  for (const name of ["settings.json", "pi-lock.json"])
    writeFiles(mate.project, { [`.pi/${name}`]: projectFile(first, name) });
  await succeeds(mate, "install", "--frozen", "--yes");
  expect(await peek(mate)).toBe(CONFINED);

  for (const user of [first, mate]) {
    for (const pulled of [["commands", "env:PRIVATE"], undefined]) {
      setGrant(user, pulled);
      expect(await peek(user)).toBe("CONSENT_NEEDED");
    }
  }
  await succeeds(mate, "trust", "--yes");
  expect(await peek(mate)).toBe(OPEN);
});

test("it holds for an entry that no lock knows: for one run, and through adoption", async () => {
  const user = registry.newUser({ ".pi/settings.json": { packages: [{ source: "npm:plain", grant: ["commands"] }] } });
  expect(await peek(user, "--approve")).toBe(CONFINED);
  await succeeds(user, "trust", "--yes");
  expect(await peek(user)).toBe(CONFINED);
});

test("an update keeps it, and a manifest that the package gains can narrow it but not widen it", async () => {
  const user = registry.newUser();
  await registry.publish(plain("grows"));
  await grant(user, "grows", "commands,session");
  await registry.publish(plain("grows", "1.1.0", ["commands", "tools", "env:PRIVATE"]));
  await grant(user, "grows", "commands,session,ui");
  expect(await peek(user)).toBe(CONFINED);

  await succeeds(user, "update");
  expect(await peek(user)).toBe("1.1.0 undefined");
  expect(await listed(user)).toMatchObject([{ capabilities: ["commands"] }]);
  expect((await user.pi(["-p", "/name"])).stderr).toContain("Its author can add");
  expect(await refuses(user, "USAGE", "install", "grows", "--grant", "commands,session")).toContain(
    'declare "session"',
  );

  await registry.publish(plain("grows", "1.2.0", ["commands", "tools"], toolSource("new")));
  const { stderr } = await user.pi(["update"]);
  expect(stderr).toContain("`pi install grows --grant commands,tools`, then update again");
  follow(user, stderr);
  await succeeds(user, "update");
  expect(await peek(user)).toBe("1.2.0 undefined");
});

test("a failed load check, command or tool gives the command that mends it", async () => {
  const user = registry.newUser();
  await registry.publish(plain("needy", "1.0.0", undefined, toolSource("look", "ctx.getSystemPrompt()")));
  (await startModelServer(({ toolResults }) => (toolResults.length > 0 ? "done" : call("look")))).configure(user);
  const args = ["install", "-g", "needy@>=1 <2", "--grant", "commands,read:a\\,b's", "--yes"];
  const refused = await user.pi(args);
  expect(refused).toMatchObject({ code: 1, stderr: expect.not.stringContaining("Its author") });
  follow(user, refused.stderr);

  for (const prompt of ["/name", "go"]) {
    const { stderr } = await user.pi(["-p", prompt]);
    expect(stderr.match(/pi install --global needy --grant/g)).toHaveLength(1);
    follow(user, stderr);
    expect(await user.pi(["-p", prompt])).toMatchObject({ code: 0, stderr: "" });
  }
  expect(await listed(user)).toMatchObject([
    { scope: "user", source: "npm:needy@>=1 <2", grant: ["commands", "observe", "read:a,b's", "session", "tools"] },
  ]);
});

test("policy judges what the package gets", async () => {
  const user = registry.newUser();
  writeFiles(user.agentDir, { "settings.json": { policy: { denyCapabilities: ["full", "steer"] } } });
  expect(await refuses(user, "POLICY_DENIED", "install", "plain", "--grant", "full", "--yes")).toContain("--grant");
  await refuses(user, "POLICY_DENIED", "install", "plain", "--grant", "commands,steer", "--yes");
  await grant(user, "plain", "commands");
  rmSync(join(user.agentDir, "store"), { recursive: true });
  expect(await peek(user)).toBe(CONFINED);
  expect(JSON.parse((await succeeds(user, "info", "plain", "--json")).stdout).installable).toBe(true);
  setGrant(user, undefined);
  expect(await peek(user, "--approve")).toBe("POLICY_DENIED");
});

test.each(["project/tool", "elsewhere"])("it confines the link %s", async (place) => {
  const user = registry.newUser();
  const path = writeFiles(join(user.root, place), plain("linked"));
  await succeeds(user, "install", path, "--yes");
  expect((await grant(user, path, "commands")).stdout).toContain("Updated");
  expect(await peek(user)).toBe(CONFINED);
  follow(user, (await user.pi(["-p", "/name"])).stderr);
  expect(await listed(user)).toMatchObject([{ status: "ready", capabilities: ["commands", "session"] }]);
  setGrant(user, undefined);
  expect(await peek(user)).toBe("CONSENT_NEEDED");
});

test("a newer tarball takes over the grant of the one that it replaces", async () => {
  const user = registry.newUser();
  for (const version of ["1.0.0", "2.0.0"]) {
    writeFiles(join(user.root, "package"), plain("packed", version));
    execFileSync("tar", ["czf", join(user.project, `${version}.tgz`), "package"], { cwd: user.root });
  }
  await grant(user, "./1.0.0.tgz", "commands");
  await succeeds(user, "install", "./2.0.0.tgz", "--yes");
  expect(await peek(user)).toBe("2.0.0 undefined");
});

test("a mistake on the command line or in settings is named, and gives no access", async () => {
  const user = registry.newUser();
  expect(await refuses(user, "CAPABILITY_UNKNOWN", "install", "plain", "--grant", "comands")).toContain('"commands"?');
  for (const args of [
    "--grant ui",
    "plain --grant commands session",
    "plain --grant commands, session",
    "plain --grant=",
  ])
    await refuses(user, "USAGE", "install", ...args.split(" "), "--yes");
  expect(await refuses(user, "CAPABILITY_DENIED", "install", "plain", "--grant", "none", "--yes")).toContain(
    "--grant commands`",
  );

  await grant(user, "plain", "commands");
  setGrant(user, ["comands"]);
  expect(await peek(user, "--approve")).toBe("CAPABILITY_UNKNOWN");
  expect(await listed(user)).toMatchObject([{ reason: expect.stringContaining('"comands" in the "grant"') }]);
  await refuses(user, "CAPABILITY_UNKNOWN", "install", "--yes");
  await grant(user, "plain", "commands");
  expect(await peek(user)).toBe(CONFINED);
});
