import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { said, startRemote } from "../peers/mcp-remote.ts";
import { startPeer, upstream } from "../peers/upstream.ts";
import { addExtension, call, toolSource } from "../support/agent.ts";
import { succeeds, useRegistry } from "../support/installing.ts";
import { confine } from "../support/levels.ts";
import { serverPackage } from "../support/mcp-package.ts";
import { prober, startPage, tries, withConfinedBridge } from "../support/mcp-prober.ts";
import { extensionPackage } from "../support/packages.ts";
import { claudePlugin, hook } from "../support/plugins.ts";
import { needsProgram } from "../support/programs.ts";
import { contentsOf, writeFiles } from "../support/scratch.ts";
import { recordsOf, savedFiles } from "../support/sessions.ts";
import { Terminal } from "../support/terminal.ts";
import { runTools } from "../support/tool-calls.ts";
import { outcomeOf, User } from "../support/user.ts";

const registry = useRegistry();
const activity = async (user: User, ...name: string[]): Promise<any[]> =>
  JSON.parse((await succeeds(user, "activity", ...name, "--json")).stdout).packages;
const logOf = (user: User): string => JSON.stringify(contentsOf(join(user.agentDir, "activity")));

test("each version's hosts, programs and refusals are shown, also once it has been removed", async (context) => {
  needsProgram(context, "curl");
  const [first, second, closed] = await Promise.all([startPage(), startPage(), startPage()]);
  const release = (version: string, body: string) =>
    extensionPackage("@acme/caller", {
      version,
      pi: { capabilities: ["commands", "exec:curl", `net:127.0.0.1:${first}`, `net:127.0.0.1:${second}`] },
      code: `import { execSync } from "node:child_process";
        export default (pi) => pi.registerCommand("go", { async handler() { ${body} } });`,
    });
  const fetching = `await fetch("http://127.0.0.1:${first}/hush-path?key=hush-query", { headers: { key: "hush-header" } });`;
  await registry.publish(release("1.0.0", fetching));
  await registry.publish(
    release(
      "1.1.0",
      `execSync("curl -s -u me:hush-login http://127.0.0.1:${second}/hush-argument");
      for (const _ of "ab") await fetch("http://127.0.0.1:${closed}/").catch(() => {});`,
    ),
  );
  const user = confine(context, registry.newUser(), "kernel");
  for (const version of ["1.0.0", "1.1.0"]) {
    await succeeds(user, "install", `@acme/caller@${version}`, "--yes");
    await succeeds(user, "-p", "/go");
  }
  await succeeds(user, "remove", "@acme/caller");

  const here = { project: user.project, first: expect.stringMatching(/^\d{4}-.*Z$/) };
  expect(await activity(user, "@acme/caller")).toMatchObject([
    {
      version: "1.1.0",
      hosts: [{ host: `127.0.0.1:${second}`, count: 1, ...here }],
      programs: [{ program: "sh" }, { program: "curl", count: 1, ...here }],
      refused: [{ capability: `net:127.0.0.1:${closed}`, count: 2, ...here }],
      unseen: [],
    },
    { version: "1.0.0", hosts: [{ host: `127.0.0.1:${first}` }], programs: [], refused: [], loaded: [here] },
  ]);
  const { stdout } = await succeeds(user, "activity", "npm:@acme/caller@<1.1");
  expect(stdout).toMatch(new RegExp(`^@acme/caller@1.0.0\n  reached +127.0.0.1:${first} +1× .*project\n`));
  expect(stdout).not.toContain("1.1.0");
  expect(logOf(user)).not.toContain("hush");
});

test("a host that a factory reaches during the install is logged", async () => {
  const host = `127.0.0.1:${await startPage()}`;
  const code = `export default async () => { await fetch("http://${host}"); };`;
  await registry.publish(extensionPackage("early", { pi: { capabilities: [`net:${host}`] }, code }));
  const user = registry.newUser();
  await succeeds(user, "install", "early", "--yes");
  expect(await activity(user, "early")).toMatchObject([
    { version: "1.0.0", hosts: [{ host, project: "(load check)" }] },
  ]);
});

test("what is not seen is said, and a plain start writes nothing", async () => {
  const user = registry.newUser();
  await runTools(user, []);
  expect(() => logOf(user)).toThrow("ENOENT");
  expect((await succeeds(user, "activity", "other")).stdout).toMatch(
    /^Nothing is recorded for other, which does not show that nothing happened.*full access.*open network/s,
  );
  await registry.publish(extensionPackage("unheld", { pi: { capabilities: ["full"] } }));
  await succeeds(user, "install", "unheld", "--yes");
  await succeeds(user, "-p", "/hello");
  expect((await succeeds(user, "activity")).stdout).toMatch(/^unheld@1.0.0\n {2}! It ran with full access/);
});

test("the model's tools are logged, and can neither read nor change the log", async (context) => {
  const user = confine(context, new User(), "kernel");
  writeFiles(user.home, { ".ssh/id": "key", ".aws/config": "key", "usr/keep": "", "etc/keep": "" });
  const folder = join(user.agentDir, "activity");
  const results = await runTools(user, [
    ["read", { path: "~/.ssh/id" }],
    ["write", { path: "~/usr/hush-name", content: "hush" }],
    ["bash", { command: "cat ~/.aws/config # hush" }],
    ["bash", { command: "echo hush > ~/etc/hush-name" }],
    ["bash", { command: "true", outsideSandbox: true }],
    ["grep", { pattern: "refused", path: folder }],
    ["write", { path: join(folder, "planted.json"), content: "{}" }],
    ["bash", { command: `cat ${folder}/*; rm -rf ${folder}` }],
    ["bash", { command: `${user.node} ${user.bin} activity` }],
  ]);
  expect(results.slice(-4).join()).not.toContain("read:");
  expect(results.at(-1)).toContain("hidden by a sandbox");
  expect(logOf(user)).not.toMatch(/hush|planted/);
  const [tools] = await activity(user, "sandbox");
  expect(tools.refused.map(({ capability }: any) => capability)).toEqual(
    expect.arrayContaining(["read:~/.ssh/id", "write:~/usr", "read:~/.aws/config", "write:~/etc", "outside-sandbox"]),
  );
  expect(tools.unseen).toMatchObject([{ reason: "open-network" }]);
  expect(JSON.parse((await user.pi(["doctor", "--json"])).stdout).denials).toEqual([]);
});

test("the hosts of the model's commands are logged where it has to ask for them", async (context) => {
  needsProgram(context, "curl");
  const user = confine(context, new User(), "kernel");
  const [open, closed] = await Promise.all([startPage(), startPage()]);
  const settings = JSON.parse(readFileSync(join(user.agentDir, "settings.json"), "utf8"));
  writeFiles(user.agentDir, { "settings.json": { ...settings, sandbox: { network: "ask" } } });
  await succeeds(user, "grant", "sandbox:bash", `net:127.0.0.1:${open}`, "--yes");
  const command = [open, closed].map((port) => `curl -s --noproxy '' http://127.0.0.1:${port}/hush`).join("; ");
  await runTools(user, [["bash", { command }]]);
  expect(await activity(user, "sandbox")).toMatchObject([
    { hosts: [{ host: `127.0.0.1:${open}` }], refused: [{ capability: `net:127.0.0.1:${closed}` }], unseen: [] },
  ]);
});

test("confined code can neither read nor change the log, whatever it is granted", async (context) => {
  const user = confine(context, new User(), "kernel");
  const folder = join(user.agentDir, "activity");
  const body = `const fs = await import("node:fs");
    const folder = ${JSON.stringify(folder)};
    pi.registerCommand("go", { async handler(name, ctx) {
      const acts = [
        () => pi.setSessionName("x"),
        () => fs.readFileSync(folder + "/" + name, "utf8"),
        () => fs.writeFileSync(folder + "/planted.json", "{}"),
        () => fs.renameSync(folder, folder + "-away"),
        async () => (await pi.exec("sh", ["-c", "cat " + folder + "/*; rm -rf " + folder])).stdout,
      ];
      for (const act of name ? acts : acts.slice(0, 1)) try { ctx.ui.notify("got " + await act()); } catch {}
    } });`;
  addExtension(user, "nosy", body, ["commands", "exec:sh", "write:~", "write:~/.pi/agent/activity"]);
  await succeeds(user, "-p", "/go");
  const [name = ""] = Object.keys(contentsOf(folder));
  const { stdout, stderr } = await succeeds(user, "-p", `/go ${name}`);
  expect((stdout + stderr).match(/got .*/g)?.map((each) => each.trim())).toEqual(["got"]);
  expect(Object.keys(contentsOf(folder))).toEqual([name]);
  expect((await activity(user))[0]).toMatchObject({
    programs: expect.arrayContaining([expect.objectContaining({ program: "sh" })]),
    refused: expect.arrayContaining([expect.objectContaining({ capability: "session", count: 2 })]),
  });
});

test("servers, hooks and sandboxes are logged, and a session says who served each call", async (context) => {
  needsProgram(context, "curl");
  needsProgram(context, "tmux");
  const peer = await upstream(context);
  const { user, model, configure, run } = await withConfinedBridge(context);
  writeFiles(user.home, { ".npmrc": `registry=${registry.url()}` });
  const [open, closed] = await Promise.all([startPage(), startPage()]);
  const net = `net:127.0.0.1:${open}`;
  const curl = `curl -s http://127.0.0.1:${open}/hush`;
  const remote = await startRemote({ "tools/call": () => said("far") });
  const boxed = `await (await (await pi.createSandbox({ name: "box", capabilities: ["${net}"] }))
    .spawn("sh", ["-c", "${curl}"])).exited`;
  const tool = (name: string, capabilities: string[], result?: string) =>
    extensionPackage(name, { pi: { capabilities }, code: `export default (pi) => { ${toolSource(name, result)} };` });
  await registry.publish(serverPackage("locked-server", "2.1.0", '"tell"'));
  await registry.publish(tool("held", ["tools"]));
  await registry.publish(tool("boxer", ["full"], boxed));
  await succeeds(user, "install", "-g", "held", "boxer", "--yes");
  const plugin = writeFiles(join(user.root, "hooked"), {
    ...claudePlugin("hooked"),
    "hooks/hooks.json": { hooks: hook("UserPromptSubmit", curl) },
  });
  await succeeds(user, "install", "-g", plugin, "--grant", `guard,steer,observe,exec:sh,${net}`, "--yes");
  configure({
    p: prober([], { capabilities: [net] }),
    locked: { command: "npx", args: ["-y", "locked-server"] },
    far: { url: `${remote.url}?key=hush` },
    free: prober([], { capabilities: ["full"] }),
  });
  const { requests, results, code } = await run([
    tries([
      ["fetch", open],
      ["fetch", closed],
    ]),
    call("mcp__locked__tell"),
    call("held"),
    call("boxer"),
    call("ls"),
  ]);
  expect([code, results[0], results[2]]).toEqual([0, "page", "tell"]);

  const [file = ""] = savedFiles(user);
  const [header, ...entries] = recordsOf(file);
  expect(header.version).toBe(3);
  expect(entries.filter(({ message }) => message?.role === "toolResult").map(({ servedBy }) => servedBy)).toEqual([
    { server: "p" },
    { server: "p" },
    { server: "locked", package: "locked-server", version: "2.1.0" },
    { package: "held", version: "1.0.0" },
    { package: "boxer", version: "1.0.0" },
    undefined,
  ]);
  expect(JSON.stringify(requests)).not.toMatch(/servedBy|locked-server/);
  await succeeds(user, "--export", file, "out.html");
  expect(readFileSync(join(user.project, "out.html"), "utf8")).toContain("Served by mcp:locked (locked-server@2.1.0)");

  const logged = Object.fromEntries((await activity(user)).map((each) => [each.name, each]));
  const hosts = [{ host: `127.0.0.1:${open}`, count: 1 }];
  expect(logged).toMatchObject({
    "mcp:p": { hosts, refused: [{ capability: `net:127.0.0.1:${closed}` }], sessions: [{ count: 2 }] },
    "mcp:far": { hosts: [{ host: new URL(remote.url).host }], unseen: [{ reason: "remote" }] },
    "mcp:free": { unseen: [{ reason: "full" }] },
    hooked: { hosts, programs: [{ program: "bash" }, { program: "curl" }] },
    boxer: { version: "1.0.0", hosts, unseen: [{ reason: "full" }] },
    held: { sessions: [{ session: header.id, count: 1 }] },
  });
  expect(await activity(user, "mcp:locked")).toMatchObject([{ name: "locked-server", version: "2.1.0" }]);
  expect(logOf(user)).not.toContain("hush");

  configure({});
  const terminal = new Terminal(user, ["--no-extensions", "--session", file]);
  await terminal.waitFor("done");
  terminal.press("/session", "Enter");
  expect(await terminal.waitFor("1 by held@1.0.0")).toContain("2 by mcp:p");
  terminal.press("C-d");
  await terminal.exitCode();

  const reader = new User();
  model.configure(reader);
  const theirs = startPeer(peer, reader, ["--session", file, "-p", "again"], { cwd: user.project });
  theirs.stdin.end();
  expect(await outcomeOf(theirs)).toMatchObject({ code: 0, stdout: "done\n" });
  expect(model.requests.at(-1)?.toolResults).toEqual(results);
});
