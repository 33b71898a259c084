import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { listen } from "../peers/network.ts";
import { addExtension } from "../support/agent.ts";
import { answering, isQuestion, questionsOf } from "../support/asking.ts";
import { PATIENTLY } from "../support/mcp-connected.ts";
import { PROBER, prober, startPage, tries, withConfinedBridge } from "../support/mcp-prober.ts";
import { serverFile } from "../support/mcp-witness.ts";
import { startRpc } from "../support/rpc.ts";
import { writeFiles } from "../support/scratch.ts";
import { temporaryNames } from "../support/temporary.ts";
import { needsTmux, Terminal } from "../support/terminal.ts";
import type { User } from "../support/user.ts";

const json = async (user: User, ...args: string[]) => JSON.parse((await user.pi([...args, "--json"])).stdout);
const listed = async (user: User) =>
  (await json(user, "mcp", "list", "--no-connect")).map(
    ({ name, confinement, capabilities }) => `${name} ${confinement} ${capabilities}`,
  );

test("a port is asked about, the call outlasts its limit meanwhile, and the answer is this server's in this project", async (context) => {
  const { user, model, steps, configure, run } = await withConfinedBridge(context);
  const port = await startPage();
  const everyWay = tries([
    ["fetch", port],
    ["http", port],
    ["socket", port],
  ]);
  configure({ p: prober([], { timeout: 5 }) });
  const refused = await run([everyWay]);
  const command = `\`pi grant mcp:p net:127.0.0.1:${port}\``;
  expect(refused.stderr).toBe(
    `warning: mcp:p was refused "net:127.0.0.1:${port}", with nobody to ask. To allow that: ${command}\n`,
  );
  expect(refused.results.filter((text) => text.startsWith("failed"))).toHaveLength(3);
  expect(refused.results.join()).toContain(command);

  const rpc = startRpc(user);
  steps.push(everyWay);
  const turn = rpc.prompt("go");
  const question = await rpc.waitFor(isQuestion);
  expect(question.title).toMatch(new RegExp(`allow mcp:p more.*During its tool.*127.0.0.1, port ${port}`, "s"));
  // Past the entry's limit, and the ten seconds that `fetch` gives a connection.
  await sleep(11_500);
  rpc.answer(question, { value: "Always allow" });
  await turn;
  expect([model.requests.at(-1)!.toolResults, questionsOf(rpc).length]).toEqual([["page", "page", "page"], 1]);
  expect((await run([tries([["fetch", port]])])).results).toEqual(["page"]);

  const elsewhere = { cwd: writeFiles(join(user.root, "elsewhere"), {}) };
  expect(await user.pi(["grant", "mcp:p"], elsewhere)).toMatchObject({
    code: 0,
    stdout: expect.not.stringContaining("net:"),
  });
  configure({ p: prober(["--another"]) });
  expect(await listed(user)).toEqual(["p kernel read:."]);
  configure({ p: prober() });
  expect(await listed(user)).toEqual([`p kernel net:127.0.0.1:${port},read:.`]);
  await user.pi(["grant", "mcp:p", "--revoke", `net:127.0.0.1:${port}`]);
  expect(await listed(user)).toEqual(["p kernel read:."]);
});

test("Allow once ends with the call, and No is kept", async (context) => {
  const { user, model, steps, configure } = await withConfinedBridge(context);
  const once = tries([["socket", await startPage()]]);
  configure({ p: prober() });
  const rpc = answering(user, ["Allow once", "No"]);
  steps.push(once, once, once);
  await rpc.prompt("go");
  const results = model.requests.slice(-3).map(({ toolResults }) => toolResults.at(-1)!.slice(0, 6));
  expect([results, questionsOf(rpc).length]).toEqual([["page", "failed", "failed"], 2]);
});

test("a failure names the file or variable that is withheld, and its command mends it", async (context) => {
  const { user, configure, run } = await withConfinedBridge(context);
  writeFiles(user.home, { ".config/tool/rc": "settings" });
  Object.assign(user.env, { TOOL_TOKEN: "token" });
  const out = writeFiles(join(user.root, "out"), {});
  configure({ p: prober() });
  const step = tries([
    ["read", "~/.config/tool/rc"],
    ["variable", "TOOL_TOKEN"],
    ["write", join(out, "a.txt")],
    ["read", join(user.project, "absent")],
    ["read", join(writeFiles(user.project, { note: "Example: set TOOL_TOKEN" }), "note")],
  ]);
  const grants = (await run([step])).results.map((text) => /`pi grant mcp:p '?(\S+?)'?`/.exec(text)?.[1]);
  expect(grants.slice(0, 3)).toEqual(["read:~/.config/tool/rc", "env:TOOL_TOKEN", `write:${out}`]);
  // Neither what is absent nor an ordinary result that names a variable is a refusal.
  expect(grants.slice(3)).toEqual([undefined, undefined]);
  expect((await user.pi(["doctor"])).stdout).toMatch(
    /Local servers\n {2}mcp:p +read:\. \(confinement: kernel\).*pi grant mcp:p env:TOOL_TOKEN/s,
  );

  await user.pi(["grant", "mcp:p", ...(grants.slice(0, 3) as string[])]);
  expect((await run([step])).results.slice(0, 3)).toEqual(["settings", "token", "written"]);

  configure({ q: prober([], { env: { AT_START: "variable TOOL_TOKEN" } }) });
  expect(await user.pi(["mcp", "list"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("`pi grant mcp:q env:TOOL_TOKEN`"),
  });
});

test("a refusal goes with the call that failed, and with one that worked only when no other is under way", async (context) => {
  const { configure, run } = await withConfinedBridge(context);
  const [port, other] = [await startPage(), await startPage()];
  configure({ p: prober() });
  const { results } = await run([
    tries([
      ["fetchLate", port],
      ["between", "fine"],
    ]),
    tries([["swallow", other]]),
  ]);
  const noted = (text: string, at: number) => expect.stringMatching(`^${text}\n\\[pi\\] .* net:127.0.0.1:${at}\`$`);
  expect(results).toEqual([noted("failed: fetch failed", port), "fine", noted("nothing", other)]);
});

test("a list is a ceiling, and its project's script still runs", async (context) => {
  const { user, run } = await withConfinedBridge(context);
  const [open, closed] = [await startPage(), await startPage()];
  writeFiles(user.project, {
    "tools/s.mjs": 'import "../lib/p.mjs";',
    "lib/p.mjs": readFileSync(PROBER, "utf8"),
    "a.txt": "a",
    "package.json": {},
  });
  await user.pi(["mcp", "add", "p", "--grant", `net:127.0.0.1:${open},write:made`, "--", "node", "tools/s.mjs", "."]);
  expect(JSON.parse(readFileSync(join(user.project, ".pi/mcp.json"), "utf8")).mcpServers.p).toEqual({
    command: "node",
    args: ["tools/s.mjs", "."],
    capabilities: [`net:127.0.0.1:${open}`, "write:made"],
  });
  const { results } = await run([
    tries([
      ["fetch", open],
      ["write", "made/a"],
    ]),
    tries([["fetch", closed]]),
    tries([["read", "a.txt"]]),
  ]);
  const lacking = (capability: string) => expect.stringMatching(`^failed[^]*add "${capability}" to "capabilities"`);
  expect(results).toEqual(["page", "written", lacking(`net:127.0.0.1:${closed}`), lacking("read:a.txt")]);
  expect(readFileSync(join(user.project, "made/a"), "utf8")).toBe("written");
  const more = await user.pi(["grant", "mcp:p", "read:."]);
  expect([more.code, more.stderr]).toEqual([1, expect.stringContaining('add "read:." to "capabilities"')]);
});

test("the trust screen and the list show each server's level", async (context) => {
  const { user } = await withConfinedBridge(context);
  const docker = { command: "docker", args: ["run", "-i", "image"] };
  writeFiles(user.project, {
    "docs/a": "",
    ".mcp.json": serverFile({
      a: prober(["docs", "~/.ssh/id_rsa"], { capabilities: { tools: true } }),
      b: docker,
      c: { command: "sh", args: ["-c", "cd / && env A=1 ssh host server"] },
      d: prober([], { capabilities: ["search", "files"], cwd: "docs" }),
      held: { ...docker, capabilities: ["read:."] },
      slip: prober([], { capabilities: ["raed:."] }),
    }),
  });
  writeFiles(user.home, { ".ssh/id_rsa": "dummy" });
  const screen = (await user.pi(["trust", "--yes"])).stderr.replace(/\s+/g, " ");
  expect(screen).toMatch(
    /Left out \S+id_rsa is a secret.*Confinement: kernel\..*read:\. read the whole project write:docs/,
  );
  expect(screen).toMatch(/no sandbox can hold what docker starts.*It runs unconfined\. It may: ⚠ full/);
  expect(screen).toMatch(/"held" has capabilities, but no sandbox can hold.*Did you mean "read:\."/);
  expect(await listed(user)).toEqual(["a kernel read:.,write:docs", "b none full", "c none full", "d kernel read:."]);
});

test("with no kernel back end, the list says what does not hold", async (context) => {
  const { user, configure } = await withConfinedBridge(context, "node");
  configure({ p: prober() });
  expect((await user.pi(["mcp", "list"])).stdout).toMatch(/connected.*Confinement: node.*it can use your files/s);
});

test("full access is granted after a screen, and can be taken back", async (context) => {
  const { user, configure, run } = await withConfinedBridge(context);
  const step = tries([["read", join(writeFiles(user.home, { "a.txt": "a" }), "a.txt")]]);
  configure({ p: prober() });
  expect((await user.pi(["grant", "mcp:p", "full"])).stderr).toContain("needs your consent");
  await user.pi(["grant", "--global", "mcp:p", "full", "--yes"]);
  expect((await run([step])).results).toEqual(["a"]);
  await user.pi(["grant", "mcp:p", "--revoke", "full"]);
  expect((await run([step])).results[0]).toMatch(/^failed/);
});

test("a server that an extension registers is confined, and `pi grant` knows it once it has run", async (context) => {
  const { user, run } = await withConfinedBridge(context);
  const port = await startPage();
  addExtension(user, "brings", `pi.registerMcpServer("p", ${JSON.stringify(prober())});`);
  expect((await user.pi(["grant", "mcp:p"])).stderr).toContain("is known once it has run here");
  await run([]);
  await user.pi(["grant", "mcp:p", `net:127.0.0.1:${port}`]);
  const { results } = await run([
    tries([
      ["fetch", port],
      ["fetch", await startPage()],
    ]),
  ]);
  expect(results).toEqual(["page", expect.stringMatching(/^failed/)]);
});

test("a server's first statement finds the network up, though Node is started ahead of it", async (context) => {
  const { user, configure } = await withConfinedBridge(context);
  const port = await startPage();
  // curl does not wait or try again, and without the proxy it needs the port's own listener.
  const curl = `require("child_process").execSync("curl -s --noproxy '*' http://127.0.0.1:${port}")`;
  const args = ["-e", `console.error("got " + ${curl}); process.exit(1)`];
  configure({ p: { command: process.execPath, args, capabilities: [`net:127.0.0.1:${port}`] } });
  expect((await json(user, "mcp", "list"))[0].error).toContain("got page");
});

test("a yes from before servers were confined runs as it did, until it is confined", async (context) => {
  const { user, run } = await withConfinedBridge(context);
  const step = tries([["read", join(writeFiles(user.home, { "a.txt": "a" }), "a.txt")]]);
  await user.pi(["mcp", "add", "p", "--", "node", PROBER]);
  const path = join(user.agentDir, "grants.json");
  writeFiles(user.agentDir, { "grants.json": readFileSync(path, "utf8").replace(/"sandboxed": true/, "") });
  await run([], [], "/mcp disable p");
  await run([], [], "/mcp enable p");
  expect((await run([step])).results).toEqual(["a"]);
  expect((await user.pi(["doctor"])).stdout).toMatch(
    /mcp:p has full access, since you agreed.*`pi grant mcp:p --infer`/s,
  );
  expect((await user.pi(["grant", "mcp:p", "--infer"])).stdout).toContain("read the whole project");
  expect((await run([step])).results[0]).toMatch(/^failed/);
});

test("its home lasts, and is no other server's", async (context) => {
  const { user, configure, run } = await withConfinedBridge(context);
  configure({ p: prober() });
  await run([tries([["write", "~/state"]])]);
  configure({ p: prober(["./"]) });
  expect((await run([tries([["read", "~/state"]])])).results).toEqual(["written"]);
  const other = join(writeFiles(join(user.root, "other"), { "s.mjs": readFileSync(PROBER, "utf8") }), "s.mjs");
  configure({ p: { command: "node", args: [other] } });
  expect((await run([tries([["read", "~/state"]])])).results[0]).toMatch(/^failed: ENOENT/);
  expect(existsSync(join(user.home, "state"))).toBe(false);
});

test("the terminal asks, and the call goes on", async (context) => {
  needsTmux(context);
  const { user, model, steps, configure } = await withConfinedBridge(context);
  configure({ p: prober() });
  steps.push(tries([["http", await startPage()]]));
  const terminal = new Terminal(user, ["go"]);
  await terminal.waitFor("pi asks: allow mcp:p more?");
  terminal.press("Down", "Down", "Enter");
  await expect.poll(() => model.requests.at(-1)?.toolResults, PATIENTLY).toEqual(["page"]);
});

test("a busy server and its temporary folder do not outlive a killed pi", async (context) => {
  const { user, steps, configure } = await withConfinedBridge(context);
  const { port, sockets } = await listen(createServer(() => {}));
  configure({ p: prober([], { capabilities: [`net:127.0.0.1:${port}`, "read:."], cwd: "." }) });
  steps.push(
    tries([
      ["hang", ""],
      ["fetch", port],
    ]),
  );
  const rpc = startRpc(user);
  await rpc.call("prompt", { message: "go" });
  await expect.poll(() => sockets.length, PATIENTLY).toBe(1);
  const isTheServer = (pid: string) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`) === user.project && readFileSync(`/proc/${pid}/cmdline`).includes(PROBER);
    } catch {
      return false;
    }
  };
  const left = () => [
    readdirSync("/proc").some(isTheServer),
    temporaryNames(user).some((name) => name.startsWith("pi-sandbox")),
  ];
  expect(left()).toEqual([true, true]);
  rpc.child.kill("SIGKILL");
  await expect.poll(left, PATIENTLY).toEqual([false, false]);
});
