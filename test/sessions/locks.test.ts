import { spawn, spawnSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, utimesSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, type TestContext, test, vi } from "vitest";
import { addExtension, withModel } from "../support/agent.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { savedFiles } from "../support/sessions.ts";
import { outcomeOf, User } from "../support/user.ts";

const CONTAINER = ["--user", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"];

function needsContainers({ skip }: Pick<TestContext, "skip">): void {
  if (!process.env.CI && spawnSync("unshare", [...CONTAINER, "true"]).status !== 0) skip("unshare cannot run here");
}

/** A `node` that runs in a new pid namespace under this host name. Its id there is 2, unless `first` takes that. */
function nodeInContainer(first = ""): string {
  const script = `#!/bin/sh\nexec unshare ${CONTAINER.join(" ")} sh -c '${first} "$0" "$@"; exit $?' "${process.execPath}" "$@"\n`;
  const path = join(scratch({ node: script }), "node");
  chmodSync(path, 0o755);
  return path;
}

const childOf = (pid: number): number => Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8"), 10);

function age(folder: string, seconds: number): void {
  const then = new Date(Date.now() - seconds * 1000);
  for (const name of readdirSync(folder)) utimesSync(join(folder, name), then, then);
}

async function holding(node = process.execPath) {
  const { user, model } = await withModel([{ hang: "headers" }, "resumed"]);
  user.node = node;
  const first = user.start(["-p", "one"]);
  first.stdin.end();
  await vi.waitFor(() => expect(model.requests).toHaveLength(1), 30_000);
  return { user, first, claims: `${savedFiles(user)[0]}.writers` };
}

test("a killed pi's lock is taken over after its container restarts with that id in use", async (context) => {
  needsContainers(context);
  const { user, first } = await holding(nodeInContainer());
  process.kill(childOf(childOf(first.pid!)), "SIGKILL");
  await outcomeOf(first);
  user.node = nodeInContainer("sleep 600 &");
  expect(await user.pi(["-c", "-p", "two"])).toMatchObject({ code: 0, stdout: "resumed\n" });
  expect(savedFiles(user)).toHaveLength(1);
});

test("a holder in another container keeps its lock, though it has our id or is suspended", async (context) => {
  needsContainers(context);
  const { user, first, claims } = await holding(nodeInContainer());
  expect((await user.pi(["-c", "-p", "two"])).stderr).toContain("FILE_BUSY");
  process.kill(childOf(childOf(first.pid!)), "SIGSTOP");
  age(claims, 3600);
  expect((await user.pi(["-c", "-p", "two"])).stderr).toContain("FILE_BUSY");
});

test("a suspended holder beside us keeps its lock", async () => {
  const { user, first, claims } = await holding();
  first.kill("SIGSTOP");
  age(claims, 3600);
  expect((await user.pi(["-c", "-p", "two"])).stderr).toContain("FILE_BUSY");
});

test("an earlier release's claim on settings is dropped where a newer process has its id", async () => {
  const user = new User({ "skill/skills/a/SKILL.md": "---\nname: a\ndescription: A\n---\n" });
  const other = spawn("sleep", ["600"]);
  onTestFinished(() => void other.kill());
  const claim = `${other.pid}+abc+${encodeURIComponent(hostname())}`;
  age(writeFiles(join(user.project, ".pi/settings.json.writers"), { [claim]: "" }), 40);
  expect((await user.pi(["install", "./skill", "--yes"])).code).toBe(0);
});

test("a confined extension takes a lock in its own folder with no denial", async () => {
  const { user } = await withModel([]);
  const body = `const { withLock } = await import("@pi-market/core");
    pi.registerCommand("lock", { handler: (_, ctx) => withLock(process.env.TMPDIR + "/f", () => ctx.ui.notify("held")) });`;
  addExtension(user, "locker", body, ["commands"]);
  const { code, stdout, stderr } = await user.pi(["-p", "/lock"]);
  expect([code, stdout + stderr]).toEqual([0, expect.stringMatching(/^[^\n]*held\n$/)]);
  expect(existsSync(join(user.agentDir, "activity"))).toBe(false);
});
