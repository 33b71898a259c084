import { chmodSync, existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addExtension, call, withModel } from "../support/agent.ts";
import { answering, questionsOf } from "../support/asking.ts";
import { runWithSdk } from "../support/consumer.ts";
import { needsMounts } from "../support/disk.ts";
import { listed, refuses, succeeds, useRegistry } from "../support/installing.ts";
import { states, witness } from "../support/mcp-witness.ts";
import { extensionPackage, libraryPackage } from "../support/packages.ts";
import { needsProgram } from "../support/programs.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { setSystemPolicy } from "../support/system-policy.ts";
import { runTools } from "../support/tool-calls.ts";
import { CHECKOUT, User } from "../support/user.ts";

const registry = useRegistry();
const HELLO = ["-p", "/hello"];

function greeter(): User {
  const user = new User();
  addExtension(user, "greeter", 'pi.registerCommand("hello", { handler: (_, ctx) => ctx.ui.notify("Hello") });');
  return user;
}

test.for([
  ["", "is empty"],
  ["// Soon\n", "is empty"],
  ['{"policy": {"deny": ["a"', ":1:25"],
  ["null", "expected object"],
  ['{"polcy": {}}', '"polcy" is not a known key'],
  ['{"policy": {"denyCapability": ["full"]}}', '"policy.denyCapability" is not a known key'],
  ['{"policy": {"deny": ["a"], "deny": []}}', '"policy.deny" is there twice'],
  ['{"policy": {"denyCapabilities": ["ful"]}}', "policy.denyCapabilities"],
  ['{"policy": {"deny": ["a@lates"]}}', "has no version or range"],
  ['{"policy": {"require": ["@acme/*"]}}', "names no one package"],
  ['{"confinement": {"bubblewrap": false}}', "confinement.bubblewrap"],
])("the system file %j stops the run", async ([text, cause]) => {
  const user = greeter();
  const [, path] = setSystemPolicy(user, {}, text);
  const { code, stderr } = await user.pi(HELLO);
  expect(code).toBe(1);
  for (const part of ["The system policy cannot be used", path, cause]) expect(stderr).toContain(part);
  expect(stderr).not.toContain("Hello");
});

test("a file that cannot be read stops each mode, an install, a server and the SDK, and doctor names it", async () => {
  const user = greeter();
  const dir = scratch();
  symlinkSync("nowhere", join(dir, "link"));
  const stops = async (run: Promise<{ code: unknown; stdout: string; stderr: string }>) => {
    const { code, stdout, stderr } = await run;
    expect(stdout + stderr).toContain("The system policy cannot be used");
    expect(code).toBe(1);
  };
  for (const path of [dir, join(dir, "link"), join(dir, "missing")]) {
    user.env.PI_SYSTEM_POLICY = path;
    await stops(user.pi(HELLO));
  }
  const folder = scratch(extensionPackage("a"));
  const others = [["--mode", "rpc", "--no-extensions", "--no-approve"], ["install", folder, "-y"], ["doctor"]];
  for (const args of [...others, ["mcp", "add", "s", "--", "true"]]) await stops(user.pi(args));
  await stops(runWithSdk(user, "await sdk.createAgentSession();"));
});

test("a file as people save it gives the same rules, and doctor shows each with its source", async () => {
  const user = new User();
  const rules = { policy: { deny: ["@acme/café@1.0.0"] }, confinement: { hangSeconds: 9 } };
  const text = `\ufeff// Ours\n${JSON.stringify(rules, null, "\t").replace('0"', '0", /* bad */')}\n`;
  const saved = text.replaceAll("\n", "\r\n");
  const paths = setSystemPolicy(user, rules, saved, Buffer.from(saved, "utf16le"));
  writeFiles(user.agentDir, { "settings.json": { policy: { minimumReleaseAge: 5 } } });
  expect(JSON.parse((await user.pi(["doctor", "--json"])).stdout).policy).toEqual([
    ...paths.flatMap((source) => [
      { key: "policy.deny", value: rules.policy.deny, source, system: true },
      { key: "confinement.bubblewrap", value: true, source, system: true },
      { key: "confinement.hangSeconds", value: 9, source, system: true },
    ]),
    { key: "policy.minimumReleaseAge", value: 5, source: join(user.agentDir, "settings.json"), system: false },
  ]);
  expect((await user.pi(["doctor"])).stdout).toMatch(/System policy in \S+policy-0.json\n +policy.deny +@acme\/café@1/);
});

test("/etc/pi/policy.json holds with no variable, and beside one", async (context) => {
  needsMounts(context);
  const user = greeter();
  const etc = scratch({ "pi/policy.json": { policy: { denyCapabilities: ["full"] } } });
  // Only this pi sees it.
  const inside = `mount --bind ${etc} /etc && exec "$@"`;
  const wrapper = `#!/bin/sh\nexec unshare --map-root-user --mount sh -c '${inside}' sh '${user.node}' "$@"\n`;
  user.node = join(scratch({ node: wrapper }), "node");
  chmodSync(user.node, 0o755);
  expect((await user.pi(HELLO)).stderr).toContain("policy.denyCapabilities of /etc/pi/policy.json");
  setSystemPolicy(user, { policy: { allow: ["*"], denyCapabilities: [] } });
  expect((await user.pi(HELLO)).stderr).toContain("ask the administrator of /etc/pi/policy.json");
});

test("one line stops one version of a dependency at the next start, and an update moves off it", async () => {
  await registry.publish(libraryPackage("lib", "1.1.0"));
  await registry.publish(extensionPackage("tool", { manifest: { dependencies: { lib: "1" } } }));
  const user = registry.newUser();
  await succeeds(user, "install", "tool", "--yes");
  setSystemPolicy(user, { policy: { deny: ["lib@<1.1"] } });
  await succeeds(user, ...HELLO);
  setSystemPolicy(user, { policy: { deny: ["lib@1.1.0"] } });
  expect(await user.pi(["--approve", ...HELLO])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/lib@1.1.0, which tool depends on, is denied by the rule .*\n.*pi update/),
  });
  expect(await listed(user)).toMatchObject([{ name: "tool", status: "denied" }]);
  await registry.publish(libraryPackage("lib", "1.1.1"));
  await succeeds(user, "update", "--yes");
  await succeeds(user, ...HELLO);
});

test("a frozen install fails on a denied package or server, though the store has it", async () => {
  await registry.publish(extensionPackage("cached"));
  await registry.publish(libraryPackage("cached-server", "1.0.0", { bin: { cached: "index.js" } }));
  const user = registry.newUser();
  await succeeds(user, "install", "cached", "--yes", "--no-check");
  await succeeds(user, "mcp", "add", "s", "--", "npx", "-y", "cached-server");
  for (const rule of ["cached@1.0.0", "cached-server@1.0.0"]) {
    setSystemPolicy(user, { policy: { deny: [rule] } });
    expect(await refuses(user, "POLICY_DENIED", "install", "--frozen", "--yes")).toContain(`${rule} is denied`);
  }
});

test("a server is allowed by its command or its script, and not with a variable that swaps its code", async () => {
  const user = new User();
  const [script] = witness("").args;
  const mcpServers = {
    plain: witness("plain"),
    swapped: witness("plain", { env: { NODE_OPTIONS: "--require ./other.cjs" } }),
    inline: { command: "node", args: ["-e", "0", script] },
  };
  writeFiles(user.agentDir, { "settings.json": { extensions: ["builtin:mcp"] }, "mcp.json": { mcpServers } });
  for (const rule of [script, `command:node ${script} *`]) {
    setSystemPolicy(user, { policy: { allow: [rule] } });
    expect(await states(user)).toEqual(["plain user connected", "swapped user denied", "inline user denied"]);
  }
});

test("`sandbox` keeps the sandbox on, bounds what settings add, and leaves no way out", async () => {
  const write = (path: string, more = {}) => call("write", { path, content: "{}", ...more });
  const steps = [write("~/cache/a"), write("~/notes/a"), write("~/notes/a", { outsideSandbox: true }), "done"];
  const { user, model } = await withModel(steps);
  writeFiles(user.home, { "cache/keep": "", "notes/keep": "" });
  writeFiles(user.agentDir, { "settings.json": { sandbox: { write: ["~/cache", "~/notes"] } } });
  const [path] = setSystemPolicy(user, { sandbox: { write: ["~/cache"] } });
  const rpc = answering(user, ["Allow once"], {}, ["--no-sandbox"]);
  await rpc.prompt("go");
  expect(model.requests.at(-1)!.toolResults).toEqual([
    expect.stringMatching(/^Wrote/),
    expect.stringContaining("does not let you write"),
    expect.stringContaining(`${path} lets no call run outside`),
  ]);
  expect(questionsOf(rpc)).toEqual([]);
  expect(rpc.notices.join()).toContain('"~/notes" in sandbox.write does not count');
  await rpc.close();
  await refuses(user, "POLICY_DENIED", "disable", "sandbox", "--global");
});

test("the model cannot change a policy file, even in the project and with bubblewrap switched off", async (context) => {
  needsProgram(context, "bwrap");
  const user = new User({ "ci/policy.json": { sandbox: {} } });
  user.env.PI_SYSTEM_POLICY = "ci/policy.json";
  writeFiles(user.agentDir, { "settings.json": { confinement: { bubblewrap: false } } });
  const read = () => readFileSync(join(user.project, "ci/policy.json"), "utf8");
  const before = read();
  await runTools(user, [
    ["write", { path: "ci/policy.json", content: "{}" }],
    ["bash", { command: "echo {} > ci/policy.json; touch ci/other" }],
    ["bash", { command: "mv ci old; mkdir ci; echo {} > ci/policy.json" }],
  ]);
  expect([read(), existsSync(join(user.project, "ci/other"))]).toEqual([before, true]);
});

test("a program with no UI is told of a refused server, and of a grant that policy overrules", async () => {
  const user = new User();
  for (const name of ["kept", "gone"]) await succeeds(user, "mcp", "add", name, "--", "node", ...witness(name).args);
  await succeeds(user, "grant", "mcp:kept", "full", "--yes");
  writeFiles(user.agentDir, { "mcp.json": { mcpServers: { mine: { command: "node", args: witness("gone").args } } } });
  setSystemPolicy(user, { policy: { deny: ["command:node * gone"], denyCapabilities: ["full"] } });
  const { stdout, stderr } = await runWithSdk(
    user,
    `const { session } = await sdk.createAgentSession({ onDiagnostic: ({ message }) => console.log(message) });
    await session.dispose();
    const { createMcpExtension } = await import("${join(CHECKOUT, "packages/cli/dist/supplied-coding-agent.js")}");
    const extensionFactories = [createMcpExtension()];
    const onDiagnostic = ({ message }) => console.log("Embedded: " + message);
    await (await sdk.createAgentSession({ extensionFactories, onDiagnostic })).session.dispose();`,
  );
  expect(stdout, stderr).toMatch(/^The MCP server "gone" is denied by the rule/m);
  expect(stdout).toMatch(/^Embedded: The MCP server "mine" is denied by the rule/m);
  expect(stdout).toMatch(/^Your grant of "full" does not count: mcp:kept .* policy.denyCapabilities of/m);
});
