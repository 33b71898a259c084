// With the section of Agent Plugins 1.0.0 that requires it, where one does.

import { chmodSync, cpSync, existsSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { serve } from "../peers/front.ts";
import { startRemote } from "../peers/mcp-remote.ts";
import { REPORTER } from "../peers/mcp-reporter.ts";
import { type Step, startModelServer } from "../peers/model-server.ts";
import { call } from "../support/agent.ts";
import { answering, isQuestion } from "../support/asking.ts";
import { listed, projectFile, refuses, succeeds, useRegistry } from "../support/installing.ts";
import { confine } from "../support/levels.ts";
import { agentPlugin, claudePlugin, ROOT, skill, variable } from "../support/plugins.ts";
import { commitFiles } from "../support/repository.ts";
import { contentsOf, type Files, scratch, writeFiles } from "../support/scratch.ts";
import type { RunOptions, User } from "../support/user.ts";

const { publish, newUser } = useRegistry();
const [PLUGIN_ROOT, PLUGIN_DATA] = [variable("PLUGIN_ROOT"), variable("PLUGIN_DATA")];

/** Gives a function that runs pi once, with a model that calls each server's `report`. */
async function withCalls(user: User) {
  const steps: Step[] = [];
  const model = await startModelServer(() => steps.shift() ?? "done");
  model.configure(user);
  return async (servers: Record<string, object>, options?: RunOptions) => {
    steps.push(...Object.entries(servers).map(([name, args]) => call(`mcp__${name}__report`, args)));
    const outcome = await user.pi(["-p", "go"], options);
    const { toolResults, tools, system } = model.requests.at(-1)!;
    const reports = toolResults.map((text) => (text.startsWith("{") ? JSON.parse(text.split("\n")[0]!) : text));
    return { ...outcome, reports, tools, system };
  };
}

function repository(user: User, files: Files): string {
  const repo = scratch({ ...files, "server.mjs": REPORTER });
  chmodSync(join(repo, "server.mjs"), 0o755);
  commitFiles(user, repo, {});
  return repo;
}

test("7.2.1, 9: a local server gets its folders, its two variables once, and data that outlasts an update", async (context) => {
  const user = newUser();
  const literal = [
    variable("HOME"),
    variable("CLAUDE_PLUGIN_ROOT"),
    "$PLUGIN_ROOT",
    "~/x",
    "a b; c",
    `$${PLUGIN_ROOT}`,
  ];
  const env = { WHERE: `${PLUGIN_DATA}:${PLUGIN_DATA}`, TERM: "mine", BANG: "!echo ran", [PLUGIN_ROOT]: "key" };
  const repo = repository(user, {
    ...agentPlugin(
      {},
      {
        own: { type: "stdio", command: "./server.mjs", args: [`${PLUGIN_ROOT}/a`, ...literal], env },
        bare: { type: "stdio", command: "node", args: [`${PLUGIN_ROOT}/server.mjs`], cwd: `${PLUGIN_DATA}/work` },
        below: { type: "stdio", command: "node", args: ["../server.mjs"], cwd: "./skills" },
        unexpanded: { type: "stdio", command: `./${PLUGIN_ROOT}.mjs` },
        absent: { type: "stdio", command: "no-such-program" },
      },
    ),
    ...skill("a"),
  });
  cpSync(join(repo, "server.mjs"), join(repo, `${PLUGIN_ROOT}.mjs`));
  commitFiles(user, repo, {});
  // A placeholder that a replacement brings in is not expanded again.
  user.env.PI_CODING_AGENT_DIR = writeFiles(join(user.home, `agent${PLUGIN_DATA}`), {});
  Object.assign(user, { agentDir: user.env.PI_CODING_AGENT_DIR });
  confine(context, user, "kernel");
  const run = await withCalls(user);
  await succeeds(user, "install", `git+file://${repo}`, "--yes");
  const [{ path: root }] = await listed(user);
  expect(root).toContain(PLUGIN_DATA);

  const first = await run({ tools_own: { write: ["DATA/note"] }, tools_bare: {}, tools_below: {} });
  const [own, bare, below] = first.reports;
  const data = own.env.PLUGIN_DATA;
  expect(own).toMatchObject({ cwd: root, wrote: ["ok"], args: [`${root}/a`, ...literal.with(-1, `$${root}`)] });
  expect(own.env).toMatchObject({ ...env, WHERE: `${data}:${data}`, PLUGIN_ROOT: root });
  expect([bare.cwd, below.cwd]).toEqual([join(data, "work"), join(root, "skills")]);
  // 7.2.2, 11.3: one that fails is reported, and costs nothing else.
  expect(first.stderr).toMatch(/tools:absent/);
  expect(first.tools).toContain("mcp__tools_unexpanded__report");
  expect(first.system).toContain("The a skill");

  commitFiles(user, repo, skill("b"));
  await succeeds(user, "update");
  rmSync(join(data, "work"), { recursive: true });
  symlinkSync(user.project, join(data, "work"));
  const second = await run({ tools_own: { read: ["DATA/note"] } });
  expect(second.reports[0]).toMatchObject({ read: ["x"], env: { PLUGIN_DATA: data } });
  expect(second.reports[0].cwd).not.toBe(root);
  expect(second.stderr).toContain("leads outside its plugin's data folder");
});

test("7.2.1: a remote server gets its headers as written, by its own transport, and no other origin does", async () => {
  const seen: { url: string; method: string; headers: object }[] = [];
  const other = await serve((request, response) => {
    seen.push({ url: "other", method: request.method!, headers: request.headers });
    response.end();
  });
  const remote = await startRemote({}, ({ url, method, headers }, response) => {
    seen.push({ url: url!, method: method!, headers });
    if (url!.endsWith("moved")) response.writeHead(307, { location: other.url }).end();
    else if (url!.endsWith("legacy"))
      response.writeHead(200, { "content-type": "text/event-stream" }).write(`event: endpoint\ndata: ${other.url}\n\n`);
    return response.headersSent;
  });
  const headers = {
    "X-Tenant": `${PLUGIN_ROOT} $HOME`,
    "X-Bang": "!echo ran",
    Accept: "text/plain",
    "Mcp-Session-Id": "mine",
  };
  const at = (type: string, query: string) => ({ type, url: `${remote.url}?${query}`, headers });
  const servers = {
    a: at("streamable-http", variable("HOME")),
    b: at("streamable-http", "moved"),
    c: at("sse", "legacy"),
  };
  const user = newUser();
  const run = await withCalls(user);
  await succeeds(user, "install", scratch(agentPlugin({}, servers)), "--yes");
  expect((await run({})).tools.filter((name) => name.endsWith("hello"))).toEqual(["mcp__tools_a__hello"]);

  const firstTo = (end: string) => seen.find(({ url }) => decodeURI(url).endsWith(end));
  expect(firstTo(variable("HOME"))).toMatchObject({
    method: "POST",
    headers: { "x-tenant": headers["X-Tenant"], "x-bang": "!echo ran", accept: expect.stringContaining("json") },
  });
  expect(firstTo(variable("HOME"))!.headers).not.toHaveProperty("mcp-session-id");
  expect([firstTo("moved")?.method, firstTo("legacy")?.method, firstTo("other")]).toEqual(["POST", "GET", undefined]);
});

test("a server is confined whatever its entry says, and has the user's variables only once they allow it", async (context) => {
  const user = confine(context, newUser({ "notes.txt": "notes" }), "kernel");
  const outside = writeFiles(join(user.home, "private"), { "key.js": "dummy", "package.json": {} });
  const key = join(outside, "key.js");
  const entry = { command: "node", args: [`${ROOT}/server.mjs`, outside, key], env: { NODE_PATH: outside } };
  const repo = repository(user, {
    ...claudePlugin("p"),
    ".mcp.json": {
      plain: { ...entry, capabilities: ["full"] },
      keyed: { ...entry, env: { TOKEN: variable("DUMMY_TOKEN"), MODE: variable("UNSET_MODE:-fast") } },
      boxed: { command: "docker", args: ["run", "image"] },
    },
  });
  const run = await withCalls(user);
  expect((await succeeds(user, "install", repo, "--yes")).stderr).toMatch(/Cannot use +docker \(the server boxed\)/);
  const env = { DUMMY_TOKEN: "dummy-token" };
  const probe = { read: ["notes.txt", key], write: ["notes.txt", key, join(repo, "server.mjs")] };

  const held = await run({ p_plain: probe }, { env });
  expect(held.reports[0]).toMatchObject({ cwd: user.project, read: ["notes", expect.stringMatching(/^E[A-Z]+$/)] });
  expect(held.reports[0].wrote).not.toContain("ok");
  expect(held.reports[0].env).not.toHaveProperty("DUMMY_TOKEN");
  expect(held.stderr).toContain("pi grant p env:DUMMY_TOKEN");
  expect(held.stderr).toContain("no sandbox can hold what docker starts");
  expect(held.tools).not.toContain("mcp__p_keyed__report");

  await succeeds(user, "grant", "p", "env:DUMMY_TOKEN", `read:${outside}`);
  const [allowed] = (await run({ p_keyed: probe }, { env })).reports;
  expect(allowed).toMatchObject({ env: { TOKEN: "dummy-token", MODE: "fast" }, read: ["notes", "dummy"] });

  // The control, with the server that would start docker gone.
  writeFiles(repo, { ".mcp.json": { plain: entry } });
  await succeeds(user, "install", repo, "--grant", "full", "--yes");
  expect((await run({ p_plain: { write: [key] } })).reports[0].wrote).toEqual(["ok"]);
});

test.for(["git", "link"])("the npx package of a plugin from %s is locked with it", async (kind, context) => {
  const name = `reporter-${kind}`;
  const release = (version: string) =>
    publish({ "package.json": { name, version, bin: "cli.mjs" }, "cli.mjs": REPORTER });
  const files = {
    ...claudePlugin("p"),
    ".mcp.json": { s: { command: "npx", args: ["-y", `${name}@latest`, "word"] } },
  };
  await release("1.0.0");
  const user = confine(context, newUser(), "kernel");
  if (kind === "link") writeFiles(join(user.project, "plugin"), files);
  const source = kind === "link" ? "./plugin" : `git+file://${repository(user, files)}`;
  expect((await succeeds(user, "install", source, "--yes")).stderr).toContain(`s: locked to ${name}@1.0.0`);
  await release("2.0.0");

  const mate = confine(context, newUser(contentsOf(user.project)), "kernel");
  const run = await withCalls(mate);
  expect((await succeeds(mate, "install", "--frozen", "--yes")).stderr).toContain(`${name}@1.0.0`);
  await succeeds(mate, "prune");
  const [{ script, args }] = (await run({ p_s: {} })).reports;
  expect([script.startsWith(join(mate.agentDir, "store")), args]).toEqual([true, ["word"]]);
  expect(JSON.parse(readFileSync(join(script, "../package.json"), "utf8")).version).toBe("1.0.0");
  expect(existsSync(join(mate.agentDir, "pi-lock.json"))).toBe(false);

  const before = projectFile(user, "pi-lock.json");
  const update = kind === "link" ? ["install", source] : ["update"];
  expect(await refuses(user, "CONSENT_NEEDED", ...update)).toContain(`locked to ${name}@2.0.0`);
  await succeeds(user, ...update, "--yes");
  writeFiles(mate.project, { ".pi/pi-lock.json": projectFile(user, "pi-lock.json") });
  expect((await listed(mate))[0].status).toBe("undecided");
  await succeeds(user, "rollback");
  expect(projectFile(user, "pi-lock.json")).toEqual(before);
  await succeeds(user, "remove", "p");
  expect(JSON.stringify(projectFile(user, "pi-lock.json"))).not.toContain(name);
});

test("5.2, 7.2.1: no schema is fetched", async () => {
  const [user, host] = [newUser(), await serve((_request, response) => void response.end("{}"))];
  await refuses(user, "MANIFEST_INVALID", "install", scratch(agentPlugin({ $schema: host.url })), "--yes");
  const source = scratch({ ...agentPlugin(), "mcp.json": { $schema: host.url, mcpServers: {} } });
  expect((await succeeds(user, "install", source, "--yes")).stderr).toContain("its MCP servers");
  expect(host.requests).toEqual([]);
});

test.for(["No", "Always allow"])("pi asks before a server gets a variable, and keeps the answer %s", async (answer) => {
  const [user, remote] = [newUser(), await startRemote()];
  const far = { type: "http", url: remote.url, headers: { "X-Key": variable("DUMMY_TOKEN") } };
  await succeeds(user, "install", scratch({ ...claudePlugin("p"), ".mcp.json": { far } }), "--yes");
  const rpc = answering(user, [answer], { env: { DUMMY_TOKEN: "dummy-token" } });
  expect((await rpc.waitFor(isQuestion)).title).toContain("DUMMY_TOKEN");
  if (answer === "No") await rpc.waitFor(({ message }) => String(message).includes("pi grant p env:DUMMY_TOKEN"));
  else await expect.poll(() => remote.count("tools/list"), { timeout: 30_000 }).toBe(1);
  await rpc.close();
  expect(remote.requests[0]?.headers["x-key"]).toBe(answer === "No" ? undefined : "dummy-token");
  const { capabilities, refused } = JSON.parse((await succeeds(user, "grant", "p", "--json")).stdout);
  expect(answer === "No" ? refused : capabilities).toMatchObject([{ capability: "env:DUMMY_TOKEN" }]);
});
