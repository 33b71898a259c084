import { spawn } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { withModel } from "../support/agent.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { CHECKOUT, outcomeOf, User } from "../support/user.ts";

const ANSWERED = { code: 0, stdout: "ok\n", stderr: "" };
const keptOf = ({ agentDir }: User) =>
  readdirSync(join(agentDir, "cache/code")).map((name) => join(agentDir, "cache/code", name));

test("compiled code is kept by the first run, used by the next, and made again once damaged", async () => {
  const { user } = await withModel(() => "ok");
  expect(await user.pi(["-p", "hi"])).toEqual(ANSWERED);
  const files = keptOf(user);
  const contents = () => files.map((file) => readFileSync(file, "base64"));
  const first = contents();
  expect(files).toHaveLength(2);
  expect(await user.pi(["-p", "hi"])).toEqual(ANSWERED);
  expect(contents().map((each, at) => each === first[at])).toEqual([true, true]);

  for (const damage of [(kept) => kept.fill(7, 2000, 20_000), (kept) => kept.subarray(0, 5000), () => ""]) {
    for (const file of files) writeFileSync(file, damage(readFileSync(file)));
    const damaged = contents();
    expect(await user.pi(["-p", "hi"])).toEqual(ANSWERED);
    expect(contents().map((each, at) => each === damaged[at])).toEqual([false, false]);
  }
});

test("a release whose code has the same length does not run the one before", async () => {
  const { user } = await withModel(() => "ok");
  const copy = scratch();
  for (const part of ["package.json", "bin", "dist"].map((name) => join("packages/cli", name))) {
    cpSync(join(CHECKOUT, part), join(copy, part), { recursive: true });
  }
  symlinkSync(join(CHECKOUT, "node_modules"), join(copy, "node_modules"));
  user.bin = join(copy, "packages/cli/bin/pi.js");
  const refusal = async () => (await user.pi(["-p", "hi", "--model", "no-such-model"])).stderr;
  expect(await refusal()).toContain("NO_MODEL");
  expect(keptOf(user)).not.toEqual([]);

  const pack = join(copy, "packages/cli/dist/pack-run.cjs");
  writeFileSync(pack, readFileSync(pack, "utf8").replaceAll('"NO_MODEL"', '"NO_NEWER"'));
  expect(await refusal()).toContain("NO_NEWER");
});

test("another release of Node does not run this one's compiled code", async () => {
  const { user } = await withModel(() => "ok");
  await user.pi(["-p", "hi"]);
  const contents = () => keptOf(user).map((file) => readFileSync(file, "base64"));
  const first = contents();
  // V8 would accept it: Node's patches leave V8's own version as it is.
  const patched = scratch({ "node.cjs": 'Object.defineProperty(process, "version", { value: process.version + 1 });' });
  const preloaded = spawn(user.node, ["-r", join(patched, "node.cjs"), user.bin, "-p", "hi"], {
    cwd: user.project,
    env: user.env,
  });
  preloaded.stdin.end();
  expect(await outcomeOf(preloaded)).toEqual(ANSWERED);
  expect(contents().map((each, at) => each === first[at])).toEqual([false, false]);
});

test("the cache makes no agent folder, and a run goes on where it cannot be written", async () => {
  const stranger = new User();
  expect(await stranger.pi(["--help"])).toMatchObject({ code: 0 });
  expect(existsSync(stranger.agentDir)).toBe(false);

  const { user } = await withModel(["ok"]);
  writeFiles(user.agentDir, { "cache/code": "a file" });
  expect(await user.pi(["-p", "hi"])).toEqual(ANSWERED);
});
