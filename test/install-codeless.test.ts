import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listed, projectFile, refuses, succeeds, useRegistry } from "./support/installing.ts";
import { scratch, writeFiles } from "./support/scratch.ts";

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
  expect(await refuses(user, "CONSENT_NEEDED", "update", ...scope)).toMatch(/gets full access:\n +\+ ⚠ full/);
});

test("the lock says what the package declares", async () => {
  await publish(prompts("locked"));
  const user = newUser();
  await succeeds(user, "install", "locked", "--yes");
  expect(projectFile(user, "pi-lock.json").packages["npm:locked@^1.0.0"]).toEqual({
    ...{ name: "locked", version: "1.0.0", integrity: expect.any(String) },
    ...{ capabilities: ["full"], undeclared: true, prompts: ["prompts/review.md"] },
  });
});

test.each([
  ["lister", { pi: { prompts: ["prompts"], trustItems: "./trust.ts" } }, []],
  ["builder", { scripts: { postinstall: "true" } }, ["--allow-scripts", "builder"]],
])("a %s has code, though it has no extension", async (name, manifest, flags) => {
  await publish({ ...prompts(name, "1.0.0", manifest), "trust.ts": "export default () => [];\n" });
  expect(await refuses(newUser(), "CONSENT_NEEDED", "install", name, ...flags)).toContain("gets full access");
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
