import { expect, test } from "vitest";
import { toolSource } from "../support/agent.ts";
import { temporaryNames } from "../support/temporary.ts";
import { User } from "../support/user.ts";

/** A confined process's folder is deleted by its watcher, which can outlast pi by a moment. */
const expectNothingLeft = (user: User) =>
  expect.poll(() => temporaryNames(user).filter((name) => name.startsWith("pi-")), { timeout: 30_000 }).toEqual([]);

const HEAD = `import assert from "node:assert/strict";
import { test } from "node:test";
import { loadExtension } from "@pi-market/core/testing";
`;

const EXTENSION = `import { readFileSync } from "node:fs";
export default (pi) => {
  ${toolSource("peek", 'readFileSync(args.path, "utf8")')}
  ${toolSource("variables", "[process.env.KIT_A, process.env.KIT_B, process.env.OTHER]")}
  pi.registerFlag("team", { type: "string", default: "core" });
  pi.registerCommand("pick", { handler: async (_, ctx) => {
    ctx.ui.setStatus("picked", await ctx.ui.select("Which?", ["a", "b"]));
    ctx.ui.notify(pi.getFlag("team"), "warning");
  } });
  pi.registerCommand("steer", { handler: () => pi.sendUserMessage("Hello") });
  pi.on("agent_start", () => { if (pi.getFlag("team") === "broken") throw new Error("Oops"); });
};`;

const TESTS = `
test("holds it to its manifest", async (t) => {
  const env = { KIT_B: "given", OTHER: "other" };
  const ext = await loadExtension({ env, files: { "docs/a": "open", secret: "closed" } });
  t.after(ext.close);
  assert.notEqual(ext.confinement, "none");
  assert.deepEqual([ext.tools, ext.commands], [["peek", "variables"], ["pick", "steer"]]);
  assert.equal((await ext.callTool("peek", { path: "docs/a" })).text, "open");
  assert.match((await ext.callTool("peek", { path: "secret" })).text, /read:/);
  assert.equal((await ext.callTool("variables")).text, ",given,");
  await assert.rejects(ext.runCommand("steer"), /"send"/);
});

test("fails on what pi would only report", async (t) => {
  const ext = await loadExtension({ flags: { team: "broken" } });
  t.after(ext.close);
  await assert.rejects(ext.callTool("pek"), /no tool "pek"/);
  await assert.rejects(ext.runCommand("pick"), /has no answer/);
  ext.answer("c", "b");
  await assert.rejects(ext.runCommand("pick"), /cannot be answered with "c"/);
  await ext.runCommand("pick");
  assert.deepEqual([ext.statuses, ext.notices.at(-1)], [{ picked: "b" }, { message: "broken", level: "warning" }]);
  ext.script("Hello");
  await assert.rejects(ext.prompt("Hi"), /failed in agent_start: Oops/);
});

test("scripts a model, in process too, and cleans up in any order", async () => {
  const before = { ...process.env };
  const first = await loadExtension({ env: { KIT_A: "first" } });
  const ext = await loadExtension({ dir: "full", env: { KIT_A: "second" } });
  await first.close();
  assert.equal(ext.confinement, "none");
  ext.script({ tool: "variables" }, ({ messages }) => "Got " + messages.at(-1).content[0].text);
  assert.equal((await ext.prompt("Go")).text, "Got second,,");
  await assert.rejects(ext.prompt("Again"), /no reply left/);
  await ext.close();
  await assert.rejects(loadExtension({ dir: "denied" }), /"?tools"?/);
  await assert.rejects(loadExtension({ dir: "test" }), /offers no extension/);
  assert.deepEqual({ ...process.env }, before);
});`;

const pack = (dir: string, capabilities: string[]) => ({
  [`${dir}/package.json`]: { name: "probe", pi: { extensions: ["./index.ts"], capabilities } },
  [`${dir}/index.ts`]: EXTENSION,
});

test("the kit runs an extension as pi does, and leaves nothing behind", async () => {
  const user = new User({
    ...pack(".", ["tools", "commands", "ui", "read:docs", "env:KIT_*"]),
    ...pack("full", ["full"]),
    ...pack("denied", ["commands"]),
    "test/kit.test.ts": HEAD + TESTS,
  });
  const { code, stdout, stderr } = await user.pi(["ext", "test"], { env: { KIT_A: "the author's own" } });
  expect(code, stdout + stderr).toBe(0);
  expect(stdout).toContain("pass 3");
  await expectNothingLeft(user);
});

test("a failed test, a file that does not load and no tests at all are failures", async () => {
  const user = new User({
    ...pack(".", ["tools", "commands"]),
    "test/fails.test.ts": `${HEAD}test("good", () => {});\ntest("bad", () => assert.equal(1 as number, 2));`,
    "test/broken.test.ts": "const = ;",
    "test/unclosed.test.js": `${HEAD}test("forgets to close", async () => void (await loadExtension()));`,
    "node_modules/other/its.test.js": "process.exit(1);",
    "empty/README.md": "",
  });
  const { code, stdout, stderr } = await user.pi(["ext", "test"]);
  expect(code).toBe(1);
  expect(stdout).toContain("fails.test.ts:5:");
  expect(stderr.match(/^Failed: .*/gm)).toEqual(["Failed: test/broken.test.ts", "Failed: test/fails.test.ts"]);
  await expectNothingLeft(user);
  expect((await user.pi(["ext", "test", "test/fails.test.ts", "-t", "good"])).code).toBe(0);
  expect(await user.pi(["ext", "test", "empty"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no test"),
  });
});
