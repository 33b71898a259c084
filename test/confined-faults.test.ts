import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { addExtension, call, toolSource, withModel } from "./support/agent.ts";
import { startRpc } from "./support/rpc.ts";
import { writeFiles } from "./support/scratch.ts";
import { needsTmux, Terminal } from "./support/terminal.ts";
import type { User } from "./support/user.ts";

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
  expect(model.requests[2]!.toolResults[1]).toContain("no longer registers tool_call");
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

test.each([
  ["a tool that spins", tool("spin", 'ctx.ui.notify("stuck"); for (;;);')],
  ["a gate that spins", `${tool("spin", "")} pi.on("tool_call", (_, ctx) => { ctx.ui.notify("stuck"); for (;;); });`],
  [
    "a gate that never returns",
    `${tool("spin", "")} pi.on("tool_call", (_, ctx) => new Promise(() => ctx.ui.notify("stuck")));`,
  ],
])("an abort ends %s without waiting for the hang limit", async (_, body) => {
  const { user } = await withModel([call("spin"), "answer"]);
  writeFiles(user.agentDir, { "settings.json": { confinement: { hangSeconds: 3600 } } });
  addExtension(user, "faulty", body, ["tools"]);
  const rpc = startRpc(user);
  await rpc.call("prompt", { message: "go" });
  await rpc.waitFor((record: any) => record.message === "stuck");
  await rpc.call("abort");
  await rpc.prompt("again");
  expect(await rpc.call("get_last_assistant_text")).toMatchObject({ text: "answer" });
});

const SPIN = 'ctx.ui.notify("stuck"); for (;;);';
const STOPPED = "did not respond to the abort";

describe.each([
  ["a command", `pi.registerCommand("spin", { handler(_, ctx) { ${SPIN} } });`, "/spin"],
  ["an input handler", `pi.on("input", ({ text }, ctx) => { if (text === "spin") { ${SPIN} } });`, "spin"],
])("%s that spins outside any run", (_, body, message) => {
  async function setUp(): Promise<User> {
    const { user } = await withModel(["answer", "answer"]);
    writeFiles(user.agentDir, { "settings.json": { confinement: { hangSeconds: 3600 } } });
    addExtension(user, "faulty", body, ["commands", "steer"]);
    return user;
  }

  test("is ended by an abort over RPC", async () => {
    const rpc = startRpc(await setUp());
    const spinning = rpc.prompt(message);
    await rpc.waitFor("notify");
    await rpc.call("abort");
    expect(await spinning).toContainEqual(expect.objectContaining({ error: expect.stringContaining(STOPPED) }));
    await rpc.prompt("again");
    expect(await rpc.call("get_last_assistant_text")).toMatchObject({ text: "answer" });
  });

  test("is ended by Escape", async (context) => {
    needsTmux(context);
    const terminal = new Terminal(await setUp(), [], { columns: 200 });
    await terminal.waitFor("────");
    terminal.press(message, "Enter");
    await terminal.waitFor("stuck");
    terminal.press("Escape");
    expect(await terminal.waitFor(STOPPED)).toContain("faulty");
  });
});

test("an abort spares a busy session_start, whose state the extension needs", async (context) => {
  needsTmux(context);
  const { user } = await withModel([]);
  const busy =
    'ctx.ui.notify("busy"); for (const end = Date.now() + 2000; Date.now() < end; ); state = "ready"; ctx.ui.notify("built");';
  const show = 'pi.registerCommand("show", { handler: (_, ctx) => ctx.ui.notify("state is " + state) });';
  addExtension(user, "slow", `let state; pi.on("session_start", (_, ctx) => { ${busy} }); ${show}`, ["commands"]);
  const terminal = new Terminal(user, []);
  await terminal.waitFor("busy");
  terminal.press("Escape");
  await terminal.waitFor("built");
  terminal.press("/show", "Enter");
  expect(await terminal.waitFor("state is")).toContain("state is ready");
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
