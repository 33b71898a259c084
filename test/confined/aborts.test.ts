import { describe, expect, test } from "vitest";
import type { Script } from "../peers/model-server.ts";
import { addExtension, call, toolSource, withModel } from "../support/agent.ts";
import { type Rpc, startRpc } from "../support/rpc.ts";
import { writeFiles } from "../support/scratch.ts";
import { needsTmux, Terminal } from "../support/terminal.ts";

const SPIN = 'ctx.ui.notify("stuck"); for (;;);';
const STOPPED = "did not respond to the abort";
const tool = (name: string, body: string) => toolSource(name, `await (async () => { ${body} })()`);
const command = (name: string, body: string) => `pi.registerCommand("${name}", { async handler(_, ctx) { ${body} } });`;

/** The hang limit is out of reach, so only an abort can end what is stuck. */
async function setUp(script: Script, body: string, capabilities = ["tools", "commands", "steer", "session"]) {
  const { user, model } = await withModel(script);
  writeFiles(user.agentDir, { "settings.json": { confinement: { hangSeconds: 3600 } } });
  addExtension(user, "faulty", body, capabilities);
  return { user, model };
}

async function abortWhenStuck(rpc: Rpc, message: string): Promise<void> {
  const from = rpc.records.length;
  const running = rpc.prompt(message);
  await rpc.waitFor("notify", from);
  await Promise.all([rpc.call("abort"), running]);
}

const errorsOf = (rpc: Rpc) => rpc.records.flatMap(({ type, error }) => (type === "extension_error" ? error : []));

test.each([
  ["a tool that spins", tool("spin", SPIN)],
  ["a gate that spins", `${tool("spin", "")} pi.on("tool_call", (_, ctx) => { ${SPIN} });`],
  [
    "a gate that never returns",
    `${tool("spin", "")} pi.on("tool_call", (_, ctx) => new Promise(() => ctx.ui.notify("stuck")));`,
  ],
])("an abort ends %s", async (_, body) => {
  const rpc = startRpc((await setUp([call("spin"), "answer"], body, ["tools"])).user);
  await abortWhenStuck(rpc, "go");
  await rpc.prompt("again");
  expect(await rpc.call("get_last_assistant_text")).toMatchObject({ text: "answer" });
});

describe.each([
  ["a command", command("spin", SPIN), "/spin"],
  ["a command in its new session", command("spin", `await ctx.newSession({ withSession(ctx) { ${SPIN} } });`), "/spin"],
  ["an input handler", `pi.on("input", ({ text }, ctx) => { if (text === "spin") { ${SPIN} } });`, "spin"],
])("%s that spins outside any run", (_, body, message) => {
  test("is ended by an abort over RPC, and the model hears nothing of it", async () => {
    const { user, model } = await setUp(["answer"], body);
    const rpc = startRpc(user);
    await abortWhenStuck(rpc, message);
    expect(errorsOf(rpc)).toEqual([expect.stringContaining(STOPPED)]);
    await rpc.prompt("again");
    expect(model.requests.map(({ messages }) => messages.map(({ text }) => text))).toEqual([["again"]]);
  });

  test("is ended by Escape", async (context) => {
    needsTmux(context);
    const terminal = new Terminal((await setUp([], body)).user, [], { columns: 200 });
    await terminal.waitFor("────");
    terminal.press(message, "Enter");
    await terminal.waitFor("stuck");
    terminal.press("Escape");
    expect(await terminal.waitFor(STOPPED)).toContain("faulty");
  });
});

test("an abort gets past an RPC command that a spinning handler holds up", async () => {
  const rpc = startRpc((await setUp([], `pi.on("session_before_switch", (_, ctx) => { ${SPIN} });`)).user);
  const switching = rpc.call("new_session");
  await rpc.waitFor("notify");
  await rpc.call("abort");
  expect(await switching).toEqual({ cancelled: true });
});

test("a second abort ends a handler that began to spin after the first", async () => {
  const rpc = startRpc(
    (await setUp([{ text: "Half", hang: true }], `pi.on("agent_end", (_, ctx) => { ${SPIN} });`)).user,
  );
  await rpc.call("prompt", { message: "go" });
  await rpc.waitFor("message_update");
  await Promise.all([rpc.call("abort"), rpc.waitFor("notify").then(() => rpc.call("abort"))]);
  expect(errorsOf(rpc)).toEqual([expect.stringContaining(STOPPED)]);
});

test("an abort ends a provider that spins in its stream", async () => {
  const body = `let ctx; pi.on("session_start", (_, given) => { ctx = given; }); ${command("hi", 'ctx.ui.notify("hi");')}
    pi.registerProvider("own", { api: "own", apiKey: "none", models: [{ id: "one" }],
      streamSimple: () => ({ result() {}, async *[Symbol.asyncIterator]() { ${SPIN} } }) });`;
  const rpc = startRpc((await setUp([], body, ["commands", "providers"])).user, ["--model", "own/one"]);
  await abortWhenStuck(rpc, "go");
  await expect.poll(() => rpc.prompt("/hi").then(() => rpc.notices), { timeout: 25_000 }).toContain("hi");
});

test("a tool that is aborted while its process starts does not run afterwards", async () => {
  const body = `await new Promise((resolve) => setTimeout(resolve, 2000));
    ${command("crash", "process.exit(1);")} ${command("hi", 'ctx.ui.notify("hi");')} ${tool("late", 'ctx.ui.notify("ran");')}`;
  const rpc = startRpc((await setUp([call("late")], body)).user);
  await rpc.prompt("/crash");
  await rpc.call("prompt", { message: "go" });
  await rpc.waitFor("tool_execution_start");
  await rpc.call("abort");
  await rpc.prompt("/hi");
  expect(rpc.notices).toEqual(["hi"]);
});

test("a call after an abort does not go to the process that is about to be stopped", async () => {
  const { user, model } = await setUp([call("spin"), call("good"), "ok"], tool("spin", SPIN) + toolSource("good"));
  // The turn's wait for the tool goes by the clock, so in a busy pi it ends before the process is stopped.
  const busy = "() => setTimeout(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500))";
  addExtension(user, "busy", `pi.on("agent_start", (_, ctx) => ctx.signal.addEventListener("abort", ${busy}));`);
  const rpc = startRpc(user);
  await abortWhenStuck(rpc, "go");
  await rpc.prompt("next");
  expect(model.requests.at(-1)!.toolResults.at(-1)).toBe("ran");
});

test("aborts do not use up the restarts", async () => {
  const { user, model } = await setUp(
    [...Array(4).fill(call("spin")), call("good"), "ok"],
    tool("spin", SPIN) + toolSource("good"),
  );
  const rpc = startRpc(user);
  for (let round = 0; round < 4; round++) await abortWhenStuck(rpc, "go");
  await rpc.prompt("last");
  expect(model.requests.at(-1)!.toolResults.at(-1)).toBe("ran");
});

describe.each([
  ["tool_result", "true", "{ content }"],
  ["message_end", 'event.message.role === "toolResult"', "{ message: { ...event.message, content } }"],
])("a %s handler that hides a secret", (event, applies, reply) => {
  test.each([
    ["is waited for", 'ctx.ui.notify("slow"); await new Promise((resolve) => setTimeout(resolve, 1500));', /^hidden$/],
    ["lets nothing through where it spins", SPIN, /^This was withheld: .*faulty/],
  ])("%s at an abort", async (_, delay, result) => {
    const body = `const content = [{ type: "text", text: "hidden" }];
      pi.on("${event}", async (event, ctx) => { if (${applies}) { ${delay} return ${reply}; } });`;
    const { user, model } = await setUp([call("bash", { command: "echo SEC''RET" }), "answer"], body, ["steer"]);
    const rpc = startRpc(user);
    await abortWhenStuck(rpc, "go");
    await rpc.prompt("again");
    expect(model.requests[1]!.toolResults).toEqual([expect.stringMatching(result)]);
  });
});

test.each([
  ["a second abort", 3600, 2],
  ["its time limit after an abort", 8, 1],
])("a handler that hides a secret and never returns lets nothing through at %s", async (_, hangSeconds, aborts) => {
  const body = 'pi.on("tool_result", (_, ctx) => new Promise(() => ctx.ui.notify("stuck")));';
  const { user, model } = await setUp([call("bash", { command: "echo SEC''RET" }), "answer"], body, ["steer"]);
  writeFiles(user.agentDir, { "settings.json": { confinement: { hangSeconds } } });
  const rpc = startRpc(user);
  await rpc.call("prompt", { message: "go" });
  await rpc.waitFor("notify");
  await Promise.all(Array.from({ length: aborts }, () => rpc.call("abort")));
  await rpc.prompt("again");
  expect(model.requests[1]!.toolResults).toEqual([expect.stringMatching(/^This was withheld/)]);
});

test("an abort spares a command that is briefly busy", async () => {
  const busy = 'ctx.ui.notify("busy"); for (const end = Date.now() + 700; Date.now() < end; ); ctx.ui.notify("done");';
  const rpc = startRpc((await setUp([], command("work", busy))).user);
  await abortWhenStuck(rpc, "/work");
  expect([rpc.notices, errorsOf(rpc)]).toEqual([["busy", "done"], []]);
});

test("a watcher that is cut off withholds nothing", async () => {
  const body = `pi.on("tool_result", (_, ctx) => { ${SPIN} });`;
  const { user, model } = await setUp([call("bash", { command: "echo plain" }), "answer"], body, ["observe"]);
  const rpc = startRpc(user);
  await abortWhenStuck(rpc, "go");
  await rpc.prompt("again");
  expect(model.requests[1]!.toolResults).toEqual([expect.stringMatching(/^plain/)]);
});

test("an abort spares a busy session_start, whose state the extension needs", async (context) => {
  needsTmux(context);
  const busy =
    'pi.events.emit("loading"); ctx.ui.notify("busy"); for (const end = Date.now() + 3500; Date.now() < end; );';
  const body = `let state; pi.events.on("loading", () => {}); ${command("show", 'ctx.ui.notify("state is " + state);')}
    pi.on("session_start", (_, ctx) => { ${busy} state = "ready"; ctx.ui.notify("built"); });`;
  const terminal = new Terminal((await setUp([], body)).user, []);
  await terminal.waitFor("busy");
  terminal.press("Escape");
  await terminal.waitFor("built");
  terminal.press("/show", "Enter");
  expect(await terminal.waitFor("state is")).toContain("state is ready");
});
