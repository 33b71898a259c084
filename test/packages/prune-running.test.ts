import { spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { tryLock } from "@pi-market/core/base/file-lock";
import { beforeAll, expect, test, vi } from "vitest";
import { startModelServer } from "../peers/model-server.ts";
import { addExtension } from "../support/agent.ts";
import { showing, shown } from "../support/asking.ts";
import { runWithSdk } from "../support/consumer.ts";
import { needsMounts } from "../support/disk.ts";
import { listed, succeeds, useRegistry } from "../support/installing.ts";
import { confine } from "../support/levels.ts";
import { serverPackage } from "../support/mcp-package.ts";
import { extensionPackage } from "../support/packages.ts";
import { Rpc, startRpc } from "../support/rpc.ts";
import { writeFiles } from "../support/scratch.ts";
import { outcomeOf, PI, type User } from "../support/user.ts";

const { publish, newUser } = useRegistry();

beforeAll(async () => {
  const code = `export default (pi) => pi.registerCommand("late", {
    handler: async (_args, ctx) => ctx.ui.notify((await import("./late.ts")).text) });`;
  await publish(extensionPackage("late", { code, files: { "late.ts": 'export const text: string = "still here";' } }));
  await publish(extensionPackage("other"));
  await publish({ "package.json": { name: "notes", version: "1.0.0" }, "prompts/note.md": "Note" });
});

const prune = async (user: User): Promise<string[]> =>
  JSON.parse((await user.pi(["store", "prune", "--json"], { cwd: user.home })).stdout).removed.map(({ name }) => name);

async function installed(): Promise<User> {
  const user = newUser();
  (await startModelServer(() => "ok")).configure(user);
  await succeeds(user, "install", "late", "--yes");
  return user;
}

/** After a second change, no lock and no rollback record names it. */
async function forgetLate(user: User): Promise<void> {
  await succeeds(user, "remove", "late");
  await succeeds(user, "install", "other", "--yes");
}

test("a removed package is kept while a pi uses it, and goes with its registrations once that is killed", async () => {
  const user = await installed();
  const [{ path }] = await listed(user);
  const rpc = startRpc(user);
  await rpc.call("get_state");
  await forgetLate(user);
  expect(await prune(user)).toEqual([]);
  await rpc.prompt("/late");
  expect(rpc.notices).toEqual(["still here"]);

  const records = () => readdirSync(join(user.agentDir, "cache/registrations"));
  expect(records()).toHaveLength(2);
  writeFiles(user.agentDir, { [`cache/registrations/${"0".repeat(40)}.json`]: "[]" });
  rpc.child.kill("SIGKILL");
  await rpc.exited;
  expect(await prune(user)).toEqual(["late"]);
  expect([existsSync(path), records().length]).toEqual([false, 1]);
});

test("a package of prompts that no lock names is kept during a print run with --approve", async () => {
  const user = newUser({ ".pi/settings.json": { packages: ["npm:notes"] } });
  const model = await startModelServer([{ hang: "headers" }]);
  model.configure(user);
  const run = user.start(["--approve", "-p", "go"]);
  run.stdin.end();
  await vi.waitFor(() => expect(model.requests).toHaveLength(1), 30_000);
  expect(await prune(user)).toEqual([]);
  run.kill("SIGTERM");
  await outcomeOf(run);
  expect(await prune(user)).toEqual(["notes"]);
});

test("such a package is kept from the moment that it is stored", async () => {
  const user = newUser({ ".pi/settings.json": { packages: ["npm:notes"] } });
  // This module runs after the fetch, and before the session has its resources.
  const command = JSON.stringify([process.execPath, [PI, "store", "prune"], { cwd: user.home, encoding: "utf8" }]);
  writeFiles(user.agentDir, {
    "extensions/early/package.json": { pi: { extensions: ["index.js"], trustItems: "./trust.js" } },
    "extensions/early/index.js": "export default () => {};",
    "extensions/early/trust.js": `import { execFileSync } from "node:child_process";
      export default () => (console.error(execFileSync(...${command})), []);`,
  });
  expect((await user.pi(["--approve", "-p", "go"])).stderr).toContain("1 package in use");
});

test("a server's package is kept between its first fetch and its entry in the lock", async () => {
  await publish(serverPackage("fresh", "1.0.0"));
  const user = newUser();
  writeFiles(user.agentDir, {
    "settings.json": { extensions: ["builtin:mcp"] },
    "mcp.json": { mcpServers: { fresh: { command: "npx", args: ["-y", "fresh"] } } },
  });
  const release = tryLock(join(user.agentDir, "settings.json"))!;
  const listing = user.pi(["mcp", "list", "--json"]);
  const stored = () => readdirSync(join(user.agentDir, "store")).join(" ");
  await vi.waitFor(() => expect(stored()).toMatch(/^(?!.*\.use-).*\.json/), 60_000);
  const removed = await prune(user).finally(release);
  expect([removed, JSON.parse((await listing).stdout)[0].tools]).toEqual([[], ["1.0.0"]]);
});

test("a program that embeds pi holds its packages too", async () => {
  const user = await installed();
  const { stdout, stderr } = await runWithSdk(
    user,
    `const { execFileSync } = await import("node:child_process");
    const pi = (...args) => execFileSync(process.execPath, [${JSON.stringify(PI)}, ...args], { encoding: "utf8" });
    const { session } = await sdk.createAgentSession({});
    pi("remove", "late");
    pi("install", "other", "--yes");
    console.log(pi("store", "prune", "--json"));
    await session.dispose();`,
  );
  expect(JSON.parse(stdout), stderr).toMatchObject({ removed: [], kept: 2 });
  expect(existsSync(join(user.agentDir, "store/.running"))).toBe(false);
});

test("a pi whose home is read-only runs, and its packages are kept", async (context) => {
  needsMounts(context);
  const user = await installed();
  const mount = 'mount --bind "$HOME" "$HOME" && mount -o remount,bind,ro "$HOME" && exec "$@"';
  const command = ["sh", "-c", mount, "sh", process.execPath, PI, "--mode", "rpc", "--no-session"];
  const child = spawn("unshare", ["--user", "--map-root-user", "--mount", ...command], {
    cwd: user.project,
    env: user.env,
  });
  context.onTestFinished(() => void child.kill("SIGKILL"));
  const rpc = new Rpc(child);
  await rpc.call("get_state");
  await forgetLate(user);
  expect(await prune(user)).toEqual([]);
  await rpc.close();
  expect(await prune(user)).toEqual(["late"]);
});

test("a confined extension keeps what its program is writing, and can start another", async (context) => {
  const user = confine(context, newUser(), "kernel");
  const body = `const [cp, { once }] = [await import("node:child_process"), await import("node:events")];
    let child;
    ${showing("begin", 'String(await once((child = cp.spawn("sh", ["-c", "echo kept > out; echo begun; read line; :"])).stdout, "data")).trim()')}
    ${showing("end", '(child.stdin.end(), String((await once(child, "close"))[0]))')}
    ${showing("next", '(await pi.exec("sh", ["-c", "echo fine >&2"])).stderr.trim()')}`;
  addExtension(user, "writer", body, ["commands", "exec:sh", "read:.", "write:out"]);
  const rpc = startRpc(user);
  expect(await shown(rpc, "/begin")).toBe("begun");
  await prune(user);
  expect([await shown(rpc, "/end"), await shown(rpc, "/next")]).toEqual(["0", "fine"]);
  expect(readFileSync(join(user.project, "out"), "utf8")).toBe("kept\n");
});
