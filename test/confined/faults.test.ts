import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { addExtension, call, toolSource, withModel } from "../support/agent.ts";
import { startRpc } from "../support/rpc.ts";
import { writeFiles } from "../support/scratch.ts";
import type { User } from "../support/user.ts";

/** Long enough for a start on a busy machine. */
const impatient = (user: User) => writeFiles(user.agentDir, { "settings.json": { confinement: { hangSeconds: 8 } } });
const tool = (name: string, body: string) => toolSource(name, `await (async () => { ${body} })()`);
const raw = (text: string) =>
  `(await import("node:fs")).writeSync(3, ${JSON.stringify(`${text}\n`)}); await new Promise(() => {});`;

const FAULTS = [
  ["exits", "process.exit(0);", /ended its process \(exit code 0\)/],
  [
    "throws from a timer",
    'setTimeout(() => { throw new Error("stray"); }); await new Promise(() => {});',
    /threw outside any call: stray/,
  ],
  ["spins", "for (;;);", /did not respond for 8 s/],
  [
    "fills the heap",
    "for (const all = []; ; ) all.push(new Array(1e7).fill(0.5));",
    /ran out of memory|did not respond/,
  ],
  ["writes rubbish to the channel", raw("rubbish"), /sent pi something that it cannot read/],
  [
    "calls what it was never given",
    raw('{"kind":"call","ref":1,"key":"constructor","args":[]}'),
    /sent pi something that it cannot read/,
  ],
] as const;

describe.each(FAULTS)("an extension that %s", (_, fault, message) => {
  test("fails that call by name, and the next starts it afresh with its state rebuilt", async () => {
    const { user, model } = await withModel([call("bad"), call("good"), "still here"]);
    impatient(user);
    const state = 'let state; pi.on("session_start", (event) => { state = event.reason; });';
    addExtension(user, "faulty", state + tool("bad", fault) + tool("good", "return state;"), ["tools"]);
    expect(await user.pi(["-p", "go"])).toMatchObject({ code: 0, stdout: "still here\n" });
    const [failed, recovered] = model.requests[2]!.toolResults;
    expect(failed).toMatch(/faulty /);
    expect(failed).toMatch(message);
    expect(recovered).toBe("startup");
  });
});

test.each([
  ["crashes", "process.exit(1);", /ended its process/],
  ["never returns", "await new Promise(() => {});", /did not return within 8 s/],
])("a gate that %s blocks the call", async (_, fault, message) => {
  const { user, model } = await withModel([call("bash", { command: "touch ran" }), "ok"]);
  impatient(user);
  addExtension(user, "gate", `pi.on("tool_call", async () => { ${fault} });`, ["guard"]);
  expect((await user.pi(["-p", "go"])).code).toBe(0);
  expect(model.requests[1]!.toolResults).toEqual([expect.stringMatching(message)]);
  expect(existsSync(join(user.project, "ran"))).toBe(false);
});

test("a gate that a command set up goes on blocking after a crash has lost it", async () => {
  const { user, model } = await withModel([call("bad"), call("bash", { command: "touch ran" }), "ok"]);
  const arm =
    'pi.registerCommand("arm", { handler() { pi.on("tool_call", (e) => ({ block: e.toolName === "bash" })); } });';
  addExtension(user, "gate", arm + tool("bad", "process.exit(1);"), ["guard", "commands", "tools"]);
  await user.pi(["-p", "/arm", "go"]);
  expect(model.requests[2]!.toolResults[1]).toContain("lost a tool_call handler when it stopped");
  expect(existsSync(join(user.project, "ran"))).toBe(false);
});

test("restarts are bounded", async () => {
  const { user, model } = await withModel([...Array(5).fill(call("bad")), "ok"]);
  addExtension(user, "faulty", `console.log("started"); ${tool("bad", "process.exit(1);")}`, ["tools"]);
  expect((await user.pi(["-p", "go"])).stderr).toBe("started\n".repeat(4));
  expect(model.requests[5]!.toolResults[4]).toContain("has stopped 4 times");
});

test("a throw from a timer while nothing is called is named, and the agent answers", async () => {
  const { user } = await withModel(["answer"]);
  const later = 'pi.registerCommand("later", { handler() { setTimeout(() => { throw new Error("stray"); }, 50); } });';
  addExtension(user, "faulty", later, ["commands"]);
  const rpc = startRpc(user);
  await rpc.call("prompt", { message: "/later" });
  expect(await rpc.waitFor((record: any) => record.type === "extension_error")).toMatchObject({
    error: expect.stringMatching(/faulty threw outside any call: stray/),
  });
  await rpc.prompt("go");
  expect(await rpc.call("get_last_assistant_text")).toMatchObject({ text: "answer" });
});

test("so is one that a busy pi hears of together with the last call's return", async () => {
  const { user } = await withModel([]);
  const later = `pi.registerCommand("later", { handler() {
    pi.events.emit("busy");
    setImmediate(() => { throw new Error("stray"); });
  } });`;
  addExtension(user, "faulty", later, ["commands", "steer"]);
  const block = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300)";
  addExtension(user, "busy", `pi.events.on("busy", () => void setImmediate(() => ${block}));`);
  const rpc = startRpc(user);
  await rpc.prompt("/later");
  const errors = () => rpc.records.flatMap(({ error }) => error ?? []);
  await expect.poll(errors, { timeout: 20_000 }).toEqual([expect.stringContaining("threw outside any call: stray")]);
});

test("waiting for the user is no hang", async () => {
  const { user, model } = await withModel([call("bash", { command: "echo allowed" }), "ok"]);
  impatient(user);
  addExtension(
    user,
    "gate",
    'pi.on("tool_call", async (_, ctx) => ({ block: await ctx.ui.confirm("Block?", "", { timeout: 10_000 }) }));',
    ["guard"],
  );
  await startRpc(user).prompt("go");
  expect(model.requests[1]!.toolResults[0]!.trim()).toBe("allowed");
});

test("a gate may wait for a dialog that was open before it, but background work does not excuse it", async () => {
  const { user, model } = await withModel([
    call("bash", { command: "echo one" }),
    call("bash", { command: "true" }),
    "ok",
  ]);
  impatient(user);
  const body = `let asked;
    pi.on("agent_start", (_, ctx) => { void pi.exec("sleep", ["3600"]); asked = ctx.ui.confirm("Block?", "", { timeout: 10_000 }); });
    pi.on("tool_call", async ({ input }) => input.command === "true" ? new Promise(() => {}) : { block: await asked });`;
  addExtension(user, "gate", body, ["guard", "exec:sleep"]);
  await startRpc(user).prompt("go");
  expect(model.requests[2]!.toolResults).toEqual([
    expect.stringMatching(/^one/),
    expect.stringContaining("did not return within 8 s"),
  ]);
});

test.each([
  ["waits for a handler of its own", "await pi.setModel(ctx.model);", []],
  [
    "throws the second time",
    '(await import("node:fs")).mkdirSync(pi.dataDir + "/lock");',
    [expect.stringContaining("EEXIST")],
  ],
])("a restart goes through where session_start %s", async (_, start, reported) => {
  const { user } = await withModel([]);
  const body = `pi.on("model_select", () => {});
    pi.on("session_start", async (_, ctx) => { ${start} });
    pi.registerCommand("crash", { handler: () => process.exit(1) });
    pi.registerCommand("hi", { handler: (_, ctx) => ctx.ui.notify("hi") });`;
  addExtension(user, "faulty", body, ["commands", "session"]);
  const rpc = startRpc(user);
  await rpc.prompt("/crash");
  const records = await rpc.prompt("/hi");
  expect(rpc.notices).toEqual(["hi"]);
  expect(records.flatMap(({ error }) => error ?? [])).toEqual(reported);
});
