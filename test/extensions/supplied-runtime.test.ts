import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { startModelServer } from "../peers/model-server.ts";
import { addExtension, call, withModel } from "../support/agent.ts";
import { connectedUser } from "../support/connected.ts";
import { succeeds } from "../support/installing.ts";
import { official } from "../support/mcp-bridge.ts";
import { writeFiles } from "../support/scratch.ts";
import { inOurs } from "../support/supplied.ts";
import { CHECKOUT, outcomeOf, type User } from "../support/user.ts";

const MODULE = pathToFileURL(join(CHECKOUT, "packages/cli/dist/supplied-coding-agent.js"));

/** Runs a program that has `agent` in scope, and `open()` for a runtime. */
function runProgram(user: User, body: string, input = "") {
  writeFiles(user.root, {
    "program.mjs": `import * as agent from "${MODULE}";
      const open = (options) => agent.createAgentSessionRuntime(
        async (target) => ({ ...(await agent.createAgentSession({ ...target, ...options })), services: {}, diagnostics: [] }),
        { cwd: process.cwd(), agentDir: agent.getAgentDir(), sessionManager: agent.SessionManager.create(process.cwd()) });
      ${body}`,
  });
  const child = spawn(process.execPath, [join(user.root, "program.mjs")], { cwd: user.project, env: user.env });
  child.stdin.end(input);
  return outcomeOf(child);
}

const recordsIn = (stdout: string) =>
  stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

test("a runtime forks, starts anew, switches and imports, and print mode runs on it", async () => {
  const { user, model } = await withModel(["one", "two", "three"]);
  const { code, stdout, stderr } = await runProgram(
    user,
    `const runtime = await open(), ids = [];
    runtime.setRebindSession(async ({ sessionId }) => void ids.push(sessionId));
    await runtime.session.prompt("first");
    const { sessionFile, sessionId, sessionManager } = runtime.session;
    const forked = await runtime.fork(sessionManager.getEntries().find(({ message }) => message?.role === "user").id);
    await runtime.newSession({ withSession: (ctx) => ctx.sendUserMessage("anew") });
    await runtime.switchSession(sessionFile);
    await runtime.importFromJsonl(sessionFile);
    console.log(JSON.stringify([forked, ids.map((id) => id === sessionId)]));
    process.exitCode = await agent.runPrintMode(runtime, { mode: "text", initialMessage: "last" });`,
  );
  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout).toBe('[{"cancelled":false,"selectedText":"first"},[false,false,true,false]]\nthree\n');
  const asked = model.requests.map(({ messages }) => messages.map(({ text }) => text));
  expect(asked).toEqual([["first"], ["anew"], ["first", "one", "last"]]);
});

test("print mode gives JSON, and 1 for a failure", async () => {
  const { user } = await withModel([{ status: 401 }]);
  const body = 'process.exitCode = await agent.runPrintMode(await open(), { mode: "json", messages: ["a", "b"] });';
  const { code, stdout, stderr } = await runProgram(user, body);
  const types = recordsIn(stdout).map(({ type }) => type);
  expect([code, types[0], types.filter((type) => type === "agent_end")]).toEqual([1, "session", ["agent_end"]]);
  expect(stderr).toContain("401");
});

const GREETER = '[(pi) => pi.registerCommand("greet", { handler: (_, ctx) => ctx.ui.notify("hello " + ctx.mode) })]';

test("RPC mode and main serve a program's own extension", async () => {
  const { user } = await withModel([]);
  const command = '{"id":"1","type":"prompt","message":"/greet"}\n';
  const rpc = await runProgram(
    user,
    `await agent.runRpcMode(await open({ extensionFactories: ${GREETER} }));`,
    command,
  );
  expect(rpc).toMatchObject({ code: 0, stderr: "" });
  expect(recordsIn(rpc.stdout)).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ message: "hello rpc" }),
      expect.objectContaining({ id: "1", success: true }),
    ]),
  );
  const main = await runProgram(user, `await agent.main(["-p", "/greet"], { extensionFactories: ${GREETER} });`);
  expect(main).toMatchObject({ code: 0, stderr: expect.stringContaining("hello print") });
});

test("RpcClient drives this pi, and says why one did not start", async () => {
  const { user } = await withModel(["pong"]);
  const body = `const client = new agent.RpcClient({ args: ["--no-session"] });
    await client.start();
    const events = await client.promptAndWait("ping");
    const seen = [events.at(-1).type, await client.getLastAssistantText(), (await client.getForkMessages())[0].text,
      (await client.bash("echo hi")).output, await fails(() => client.setModel("no", "such"))];
    await client.stop();
    const broken = new agent.RpcClient({ model: "no-such-model" });
    return [...seen, await fails(() => client.getState()), await fails(() => broken.start()), broken.getStderr()];`;
  const expected = [
    "agent_settled",
    "pong",
    "ping",
    "hi\n",
    true,
    true,
    true,
    expect.stringContaining("no-such-model"),
  ];
  expect(await inOurs(user, body)).toEqual(expected);
});

test("createMcpExtension starts the user's servers, and none of a project's that lacks consent", async () => {
  const files = { ".pi/mcp.json": { mcpServers: { theirs: official("everything") } } };
  const { user, model } = await withModel([call("mcp__mine__echo", { message: "hi" }), "done"], files);
  writeFiles(user.agentDir, { "mcp.json": { mcpServers: { mine: official("everything") } } });
  // As pi-subagents picks a child's tools.
  const body = `const mcp = agent.createMcpExtension();
    const picking = (pi) => mcp({ ...pi, registerTool: (tool) => pi.registerTool({ ...tool, exposure: tool.label.endsWith("/echo") ? "direct" : "hidden" }) });
    process.exitCode = await agent.runPrintMode(await open({ extensionFactories: [picking] }), { mode: "text", initialMessage: "go" });`;
  expect(await runProgram(user, body)).toMatchObject({ code: 0, stdout: "done\n" });
  expect(model.requests[1]!.tools.filter((name) => name.includes("mcp"))).toEqual(["mcp__mine__echo"]);
  expect(model.requests[1]!.toolResults).toEqual(["Echo: hi"]);
});

test("the newest pi-subagents gives a child the one MCP tool that its agent names", async () => {
  const user = connectedUser();
  await succeeds(user, "install", "pi-subagents@latest", "--grant", "full", "--yes", "--no-check");
  const delegate = call("subagent", { agent: "echoer", task: "Echo", async: false });
  const model = await startModelServer([delegate, call("mcp__mine__echo", { message: "hi" }), "echoed", "done"]);
  model.configure(user);
  writeFiles(user.agentDir, {
    "mcp.json": { mcpServers: { mine: official("everything") } },
    "agents/echoer.md": "---\nname: echoer\ndescription: Echoes\ntools: mcp:mine/echo\n---\nEcho",
  });
  expect(await user.pi(["-p", "-e", "builtin:mcp", "go"])).toMatchObject({ code: 0, stdout: "done\n" });
  expect(model.requests[2]).toMatchObject({ tools: ["mcp__mine__echo"], toolResults: ["Echo: hi"] });
}, 300_000);

test("ProjectTrustStore says yes only while every item has consent, and records nothing", async () => {
  const { user } = await withModel([]);
  const other = writeFiles(join(user.root, "other"), { ".pi/extensions/a.ts": "export default () => {};" });
  const body = `const store = new agent.ProjectTrustStore(agent.getAgentDir()), other = ${JSON.stringify(other)};
    return [await fails(() => store.set(other, true)), store.getEntry(other), agent.SettingsManager.create(other).isProjectTrusted()];`;
  writeFiles(user.agentDir, { "trust.json": { [other]: true } });
  expect(await inOurs(user, body)).toEqual([true, null, false]);
  await user.pi(["trust", "--yes"], { cwd: other });
  expect(await inOurs(user, body)).toEqual([true, { path: other, decision: true }, true]);
  writeFiles(other, { ".pi/extensions/b.ts": "export default () => {};" });
  expect(await inOurs(user, body)).toEqual([true, null, false]);
  await user.pi(["trust", "--decline"], { cwd: other });
  const both = `const other = ${JSON.stringify(other)};
    return [new agent.ProjectTrustStore(agent.getAgentDir()).get(other), ...[other, ctx.cwd].map(agent.hasTrustRequiringProjectResources)];`;
  expect(await inOurs(user, both)).toEqual([false, true, false]);
});

test("SettingsManager's setters write and remove the user's settings, and keep the rest", async () => {
  const { user } = await withModel([]);
  const before = {
    mine: 1,
    shellPath: "sh",
    images: { blockImages: true },
    modelThinkingLevels: { "p/a": "low", "p/b": "high" },
  };
  writeFiles(user.agentDir, { "settings.json": before });
  const body = `const settings = agent.SettingsManager.create(ctx.cwd);
    settings.setImageAutoResize(false), settings.setShellPath(undefined), settings.removeModelThinkingLevel("p", "a");
    settings.setSteeringMode("wrong");
    await settings.flush();
    return settings.drainErrors().map(({ error }) => error.message);`;
  expect(await inOurs(user, body)).toEqual([expect.stringContaining("steeringMode")]);
  expect(JSON.parse(readFileSync(join(user.agentDir, "settings.json"), "utf8"))).toEqual({
    mine: 1,
    images: { blockImages: true, autoResize: false },
    modelThinkingLevels: { "p/b": "high" },
  });
});

test("a confined extension gets no provider object, and no key through the newer members", async () => {
  const { user } = await withModel([]);
  const attempts = `const models = ctx.modelRegistry;
    for (const attempt of [
      () => pi.registerProvider({ id: "x", auth: {}, getModels: () => [] }),
      () => pi.registerProvider("x", { refreshModels: async () => [] }),
      () => models.getRegisteredNativeProvider("scripted"), () => models.registerProvider("scripted", {}),
      () => models.unregisterProvider("scripted"), () => models.getError(),
      async () => (await models.refresh()).aborted, () => models.findOfType("chat", "scripted", "scripted-1").id,
    ]) try { ctx.ui.notify("got " + (await attempt())); } catch (error) { ctx.ui.notify("refused " + error.message); }`;
  addExtension(user, "asks", `pi.registerCommand("go", { async handler(_, ctx) { ${attempts} } });`, [
    "commands",
    "providers",
  ]);
  const { stderr } = await user.pi(["-p", "/go"]);
  const needs = (capability: string) => expect.stringMatching(new RegExp(`^refused .*${capability}`));
  expect(stderr.match(/(got|refused) .*/g)).toEqual([
    needs("full"),
    needs("full"),
    "got undefined",
    needs("full"),
    needs("full"),
    needs("credentials"),
    "got false",
    "got scripted-1",
  ]);
});

test("refreshModels lists a provider's models where it is named, and a failure keeps the old list", async () => {
  const { user, model } = await withModel(["hi", "again"]);
  const { baseUrl, api } = JSON.parse(readFileSync(join(user.agentDir, "models.json"), "utf8")).providers.scripted;
  const refresh = `async refreshModels({ allowNetwork, credential }) {
    if (process.env.DOWN && allowNetwork) throw new Error("it is down");
    return [{ id: allowNetwork ? "new-" + credential.key : "old" }];
  }`;
  addExtension(
    user,
    "lists",
    `pi.registerProvider("lists", { ...${JSON.stringify({ baseUrl, api })}, apiKey: "k", ${refresh} });`,
  );
  expect(await user.pi(["-p", "--provider", "lists", "go"])).toEqual({ code: 0, stdout: "hi\n", stderr: "" });
  const down = await user.pi(["-p", "--provider", "lists", "go"], { env: { DOWN: "1" } });
  expect(down).toMatchObject({ code: 0, stderr: expect.stringContaining("lists did not list its models: it is down") });
  expect(model.requests.map((request) => request.body.model)).toEqual(["new-k", "old"]);
});
