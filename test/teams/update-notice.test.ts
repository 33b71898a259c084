import { readdirSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { serve } from "../peers/front.ts";
import { useAuditRegistry } from "../support/audit.ts";
import { succeeds } from "../support/installing.ts";
import { writeFiles } from "../support/scratch.ts";
import { needsTmux, Terminal } from "../support/terminal.ts";
import type { User } from "../support/user.ts";

const peers = useAuditRegistry();
beforeEach(needsTmux);

async function userWith(...names: string[]): Promise<User> {
  const user = peers.newUser();
  delete user.env.NO_UPDATE_NOTIFIER;
  await succeeds(user, "install", ...names, "--yes", "--no-check");
  return user;
}

/** Leaves through a command of the user's own, which runs only once the start is over. */
async function visit(user: User, ...args: string[]): Promise<void> {
  const terminal = new Terminal(user, [...args, "/linger"]);
  expect(await terminal.exitCode()).toBe(0);
  expect(await terminal.waitFor("lingered")).not.toContain("advisory");
}

// It waits for the processes that pi has started, so a look for the notice would be over by then.
const LINGER = `export default (pi) => pi.registerCommand("linger", { handler: async (_, ctx) => {
  const { execFileSync } = await import("node:child_process");
  const isLooking = () => execFileSync("ps", ["-A", "-o", "ppid=,args="], { encoding: "utf8" }).split("\\n")
    .some((line) => parseInt(line) === process.pid && line.includes("notice.cjs"));
  do await new Promise((done) => setTimeout(done, 200)); while (isLooking());
  ctx.ui.notify("lingered");
  ctx.shutdown();
} });`;

test("the terminal tells of advisories, deprecations and updates once a day, and nothing else asks", async () => {
  const { registry, extension, library } = peers;
  await library("leaky", "1.0.0");
  await extension("jira", "1.0.0", { leaky: "1" });
  await extension("old", "1.0.0");
  const user = await userWith("jira", "old");
  writeFiles(user.agentDir, { "extensions/linger.ts": LINGER });
  await extension("jira", "2.0.0");
  registry.advise("leaky", { vulnerable_versions: "*", severity: "critical", title: "Sends keys away" });
  registry.deprecate("old", "*", "Use new");

  registry.requests.length = 0;
  await succeeds(user, "-p", "/linger");
  await visit(user, "--offline");
  writeFiles(user.agentDir, { "settings.json": { updateNotice: false } });
  await visit(user);
  expect(registry.requests).toEqual([]);

  writeFiles(user.agentDir, { "settings.json": {} });
  const screen = await new Terminal(user, [], { columns: 100 }).waitFor("Updates: jira 1.0.0 → 2.0.0");
  expect(screen).toContain("leaky@1.0.0, in jira, has an advisory (critical): Sends keys away");
  expect(screen).toContain("old@1.0.0 is deprecated: Use new");
  expect(screen).toContain("`pi update --latest`");

  registry.requests.length = 0;
  await visit(user);
  expect(registry.requests).toEqual([]);
  const [stamps, yesterday] = [join(user.agentDir, "cache/notices"), new Date(Date.now() - 25 * 3_600_000)];
  for (const name of readdirSync(stamps)) utimesSync(join(stamps, name), yesterday, yesterday);

  // A start that cannot reach the registry has the next look come after an hour.
  const restore = registry.add({ answer: () => ({ status: 503 }) });
  const failing = new Terminal(user, []);
  const hoursOld = () =>
    readdirSync(stamps).map((name) => Math.round((Date.now() - statSync(join(stamps, name)).mtimeMs) / 3_600_000));
  await expect.poll(hoursOld, { timeout: 25_000 }).toEqual([23]);
  failing.press("/quit", "Enter");
  expect(await failing.exitCode()).toBe(0);
  expect(failing.screen()).not.toContain("advisory");
  restore();
  registry.requests.length = 0;
  await visit(user);
  expect(registry.requests).toEqual([]);
  for (const path of readdirSync(stamps).map((name) => join(stamps, name))) {
    const earlier = new Date(statSync(path).mtimeMs - 3_600_000);
    utimesSync(path, earlier, earlier);
  }
  await new Terminal(user, []).waitFor("has an advisory");
});

test("a registry that never answers holds up neither the keys nor the exit, and the look ends with pi", async () => {
  await peers.extension("patient", "1.0.0");
  const user = await userWith("patient");
  const silent = await serve(() => {});
  writeFiles(user.home, { ".npmrc": `registry=${silent.url}\nfetch-timeout=600000\n` });
  const terminal = new Terminal(user, []);
  await vi.waitFor(() => expect(silent.requests).not.toEqual([]), { timeout: 25_000 });
  terminal.press("/quit", "Enter");
  expect(await terminal.exitCode()).toBe(0);
  await vi.waitFor(() => expect(silent.requests.filter(({ socket }) => !socket.destroyed)).toHaveLength(0), 10_000);
});
