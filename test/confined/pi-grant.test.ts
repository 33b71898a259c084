import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { withModel } from "../support/agent.ts";
import { ASKER, installInferred, showing } from "../support/asking.ts";
import { listed, refuses, succeeds } from "../support/installing.ts";
import { writeFiles } from "../support/scratch.ts";

const BODY = showing("peek", "process.env.PRIVATE") + showing("look", 'fs.readFileSync("file", "utf8")');

async function setUp() {
  const { user } = await withModel([], { file: "text" });
  user.env.PRIVATE = "seen";
  return { user, path: await installInferred(user, BODY) };
}
const run = async (user, command = "/peek") => /<(.*)>/.exec((await user.pi(["-p", command])).stderr)?.[1];
const grants = async (user, ...args) => JSON.parse((await succeeds(user, "grant", "asker", ...args, "--json")).stdout);

test("shows what a package has and was refused, and allows and revokes", async () => {
  const { user } = await setUp();
  expect(await run(user)).toBe("undefined");
  expect(await grants(user)).toMatchObject({
    asks: true,
    capabilities: expect.arrayContaining([{ capability: "commands", from: "inferred" }]),
    refused: [{ capability: "env:PRIVATE", why: "unanswered" }],
  });
  expect((await user.pi(["doctor"])).stdout).toContain(`pi grant ${ASKER} env:PRIVATE`);
  expect((await succeeds(user, "grant", "asker", "env:PRIVATE")).stdout).toMatch(/env:PRIVATE .+\(you allowed it\)/);
  expect([await run(user), await run(user, "/look")]).toEqual(["seen", "text"]);
  expect(await listed(user)).toMatchObject([{ allowed: ["env:PRIVATE"] }]);

  expect(await refuses(user, "USAGE", "grant", "asker", "--revoke", "read:file")).toContain('through "read:."');
  const { refused } = await grants(user, "--revoke", "env:*", "read:.");
  expect(refused).toContainEqual({ capability: "read:.", why: "revoked" });
  expect([await run(user), await run(user, "/look")]).toEqual(["undefined", "CAPABILITY_DENIED"]);
  expect((await grants(user, "read:.")).capabilities).toContainEqual({ capability: "read:.", from: "inferred" });
});

test("answers are not a namesake's, and go when the package does", async () => {
  const { user, path } = await setUp();
  await grants(user, "env:PRIVATE");
  await installInferred(user, showing("other", "process.env.PRIVATE"), "other");
  expect(await run(user, "/other")).toBe("undefined");
  await succeeds(user, "install", "--global", path, "--yes");
  await succeeds(user, "grant", ASKER, "env:PRIVATE");
  expect(await run(user)).toBe("seen");
  await succeeds(user, "remove", "--global", path);
  await succeeds(user, "install", "--global", path, "--yes");
  expect(await run(user)).toBe("undefined");
});

test("a grant stays a ceiling, and full access comes and goes with consent", async () => {
  const { user, path } = await setUp();
  await refuses(user, "CONSENT_NEEDED", "grant", "asker", "full");
  await succeeds(user, "grant", "asker", "full", "--yes");
  expect(await run(user)).toBe("seen");
  expect(await refuses(user, "USAGE", "grant", "asker", "env:A")).toContain(`pi grant ${ASKER} --infer`);
  await succeeds(user, "grant", "asker", "--infer", "--yes");
  expect(await run(user)).toBe("undefined");

  await grants(user, "env:PRIVATE");
  await succeeds(user, "install", "--global", path, "--grant", "commands", "--yes");
  expect(await refuses(user, "USAGE", "grant", "asker", "env:PRIVATE")).toContain("--grant");
  expect(await run(user)).toBe("undefined");
});

test("pi doctor offers to confine what an earlier release installed with full access", async () => {
  const { user } = await setUp();
  await succeeds(user, "grant", "asker", "full", "--yes");
  expect((await succeeds(user, "doctor")).stdout).not.toContain("--infer");
  // That release had no grant for it, and no inferred list.
  const settings = JSON.parse(readFileSync(join(user.agentDir, "settings.json"), "utf8"));
  writeFiles(user.agentDir, { "settings.json": { ...settings, packages: [ASKER] } });
  const [, command] = /`pi (grant .+)` confines it/.exec((await succeeds(user, "doctor")).stdout);
  await succeeds(user, ...command.split(" "), "--yes");
  expect(await run(user)).toBe("undefined");
});

test("writers at once lose nothing, and a newer or mistyped list changes nothing", async () => {
  const { user } = await setUp();
  const wanted = ["env:A", "env:B", "env:C", "env:D"];
  await Promise.all(wanted.map((each) => grants(user, each)));
  await refuses(user, "CAPABILITY_UNKNOWN", "grant", "asker", "env:E", "nett:example.com");
  await refuses(user, "NOT_INSTALLED", "grant", "absent");
  const path = join(user.agentDir, "capability-answers.json");
  const { answers } = JSON.parse(readFileSync(path, "utf8"));
  expect([answers.map(({ capability }) => capability).sort(), statSync(path).mode & 0o777]).toEqual([wanted, 0o600]);

  writeFiles(user.agentDir, { "capability-answers.json": { version: 2 } });
  await refuses(user, "FILE_NEWER", "grant", "asker", "env:E");
  expect(JSON.parse(readFileSync(path, "utf8"))).toEqual({ version: 2 });
});
