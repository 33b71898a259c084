import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listed, projectFile, refuses, succeeds, useRegistry } from "../support/installing.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

const { publish, newUser } = useRegistry();
const NO_CODE = "pi runs no code of it";
const CODE = { "extensions/index.ts": "export default () => {};\n" };

const prompts = (name: string, version = "1.0.0", manifest = {}) => ({
  "package.json": { name, version, ...manifest },
  "prompts/review.md": "Review this.\n",
});

test.each([
  ["project", [], false],
  ["global", ["--global"], false],
  ["pruned", [], true],
])("a %s package with no code is given no access, and a version with code asks", async (name, scope, isPruned) => {
  await publish(prompts(name));
  const user = newUser();
  const { stderr } = await succeeds(user, "install", name, "--yes", ...scope);
  expect(stderr).toContain(NO_CODE);
  expect(stderr).not.toMatch(/full access|Confinement|--grant/);
  expect(await listed(user)).toMatchObject([{ status: "ready", capabilities: [] }]);

  await publish(prompts(name, "1.1.0"));
  expect((await succeeds(user, "update", ...scope)).stdout).toContain(`Updated ${name}@1.1.0`);
  await publish({ ...prompts(name, "1.2.0"), ...CODE });
  if (isPruned) rmSync(join(user.agentDir, "store"), { recursive: true });
  expect(await refuses(user, "CONSENT_NEEDED", "update", ...scope)).toContain("inferred from its code");
});

test("the lock says what the package declares", async () => {
  await publish(prompts("locked"));
  const user = newUser();
  await succeeds(user, "install", "locked", "--yes");
  expect(projectFile(user, "pi-lock.json").packages["npm:locked@^1.0.0"]).toEqual({
    ...{ name: "locked", version: "1.0.0", integrity: expect.any(String) },
    ...{ capabilities: ["full"], undeclared: true, inferred: [], prompts: ["prompts/review.md"] },
  });
});

test.each([
  ["lister", { pi: { prompts: ["prompts"], trustItems: "./trust.ts" } }, [], /Cannot use +"pi.trustItems"/],
  ["builder", { scripts: { postinstall: "true" } }, ["--allow-scripts", "builder"], /full access/],
])("a %s has code, though it has no extension", async (name, manifest, flags, said) => {
  await publish({ ...prompts(name, "1.0.0", manifest), "trust.ts": "export default () => [];\n" });
  expect(await refuses(newUser(), "CONSENT_NEEDED", "install", name, ...flags)).toMatch(said);
});

test("a linked folder that gains code is asked about, and a global one says that it would not be", async () => {
  const [user, dir] = [newUser(), scratch(prompts("linked"))];
  expect(await refuses(user, "CONSENT_NEEDED", "install", dir, "--global")).toContain("gets full access");
  const { stderr } = await succeeds(user, "install", dir, "--yes");
  expect(stderr).toContain(NO_CODE);
  expect(stderr).toMatch(/Prompts +prompts\/review\.md/);
  expect(await listed(user)).toMatchObject([{ status: "ready", capabilities: [] }]);
  writeFiles(dir, CODE);
  expect(await listed(user)).toMatchObject([{ status: "undecided", capabilities: ["full"] }]);
});

test("info knows a package with no code by its files, and search says that a listing cannot tell", async () => {
  const listing = { keywords: ["pi-package"] };
  await publish(prompts("shown", "1.0.0", listing));
  await publish({ ...prompts("coded", "1.0.0", listing), ...CODE });
  const user = newUser();
  const said = async (...args: string[]) => (await succeeds(user, ...args)).stdout;
  const info = await said("info", "shown");
  expect(info).toContain(NO_CODE);
  expect(info).not.toContain("full access");
  expect(await said("search", "shown")).toContain("unknown until fetched");
  expect(await said("info", "coded")).toContain("inferred from its code");
  writeFiles(user.project, { ".pi/settings.json": { packages: [{ source: "npm:shown", allowScripts: ["shown"] }] } });
  expect(await said("info", "shown")).not.toContain(NO_CODE);
});

test("the preview of a publish shows no access without code, and the first code as asking for more", async () => {
  await publish(prompts("drafted"));
  const user = newUser(prompts("drafted", "1.1.0", { keywords: ["pi-package"] }));
  const preview = () => refuses(user, "CONSENT_NEEDED", "ext", "publish");
  const codeless = await preview();
  expect(codeless).toContain(NO_CODE);
  expect(codeless).not.toContain("full access");
  writeFiles(user.project, CODE);
  expect(await preview()).toContain("inferred from its code");
});
