import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { addExtension, call, toolSource, withModel } from "../support/agent.ts";

const lines = (text: string) => text.trim().split("\n");
const command = (body: string) => `pi.registerCommand("try", { handler: async (args, ctx) => { ${body} } });`;

describe("events", () => {
  test("come in their documented order", async () => {
    const expected = `session_start input before_agent_start agent_start
      turn_start message_start message_end context context_with_system before_provider_headers before_provider_request
      after_provider_response message_start message_end
      tool_execution_start tool_call tool_result tool_execution_end message_start message_end turn_end
      turn_start context context_with_system before_provider_headers before_provider_request
      after_provider_response message_start message_end turn_end
      agent_end agent_before_settle agent_settled session_shutdown`.split(/\s+/);
    const { user } = await withModel([call("mine"), "ok"]);
    addExtension(
      user,
      "spy",
      `${toolSource("mine")} for (const name of ${JSON.stringify([...new Set(expected)])}) pi.on(name, (e) => void console.log(e.type));`,
    );
    expect(lines((await user.pi(["-p", "go"])).stderr)).toEqual(expected);
  });

  test("end a call that will not run before the next one starts", async () => {
    const { user } = await withModel([
      { calls: ["unknown", "write", "blocked", "mine"].map((name) => ({ name })) },
      "ok",
    ]);
    const body = `${toolSource("blocked")} ${toolSource("mine")}
      pi.on("tool_call", (e) => ({ block: e.toolName === "blocked" }));
      for (const edge of ["start", "end"]) pi.on("tool_execution_" + edge, (e) => console.log(e.toolName));`;
    addExtension(user, "spy", body);
    expect(lines((await user.pi(["-p", "go"])).stderr).join(" ")).toBe(
      "unknown unknown write write blocked blocked mine mine",
    );
  });

  test("run by priority, then load order, and a throw spoils no other handler", async () => {
    const { user } = await withModel(["ok"]);
    addExtension(user, "a", 'pi.on("session_start", () => pi.on("agent_start", () => { throw new Error("oops"); }));');
    addExtension(
      user,
      "b",
      'pi.on("agent_start", () => console.log("b")); pi.on("agent_start", () => console.log("gone"))();',
    );
    addExtension(
      user,
      "c",
      'pi.on("agent_start", () => console.log("c"), { priority: 1 }); pi.on("session_switch", () => {});',
    );
    const { code, stderr } = await user.pi(["-p", "go"]);
    expect(lines(stderr)).toEqual(["c", expect.stringMatching(/\ba failed in agent_start: oops/), "b"]);
    expect(code).toBe(0);
  });

  test.each([
    ["blocks", 'return { block: true, reason: "not today" };', /^not today$/],
    ["gives an Error as its reason", 'return { block: true, reason: new Error("no") };', /^Error: no$/],
    ["throws", 'throw new Error("oops");', /gate failed in tool_call: oops/],
    ["edits the input without steer", 'event.input.command = "true";', /needs the capability "steer"/],
  ])("a gate that %s stops the call", async (_, body, told) => {
    const { user, model } = await withModel([call("bash", { command: "touch ran" }), "ok"]);
    addExtension(user, "gate", `pi.on("tool_call", (event) => { ${body} });`, ["guard"]);
    await user.pi(["-p", "go"]);
    expect(model.requests[1]!.toolResults).toEqual([expect.stringMatching(told)]);
    expect(existsSync(join(user.project, "ran"))).toBe(false);
  });

  test("with steer, change the prompt, the input, the call and the result, but not the history", async () => {
    const { user, model } = await withModel([call("bash", { command: "echo a" }), "ok"]);
    const body = `
      pi.on("input", (e) => ({ action: "transform", text: e.text + "!" }));
      pi.on("input", (e) => ({ action: "transform", text: e.text + "?" }));
      pi.on("before_agent_start", (e) => { e.systemPromptOptions.sections.mood = "calm"; });
      pi.on("before_agent_start", (e) => ({ systemPrompt: e.systemPrompt + "\\nLast.", message: { customType: "n", content: "note" } }));
      pi.on("context", (e) => { e.messages[0].content[0].text += "+"; });
      pi.on("tool_call", (e) => { e.input.command += "b"; });
      pi.on("tool_result", (e) => ({ content: [{ type: "text", text: e.content[0].text.trim() + "c" }] }));`;
    addExtension(user, "steering", body, ["steer"]);
    expect((await user.pi(["-p", "go"])).stderr).toBe("");
    const { system, messages, toolResults, body: sent } = model.requests[1]!;
    expect(system).toMatch(/<mood>\ncalm\n<\/mood>[\s\S]*Last\.$/);
    expect(messages.map(({ text }) => text).join(" ")).toMatch(/^go!\?\+\s+note/);
    expect(toolResults).toEqual(["abc"]);
    expect(JSON.stringify(sent)).not.toContain("echo ab");
  });

  test.each([
    ["input", '{ action: "transform" }'],
    ["before_agent_start", "{ systemPrompt: null }"],
    ["context", '{ messages: "x" }'],
    ["before_provider_request", "1"],
  ])("a malformed reply to %s is reported under its extension's name, and ignored", async (name, reply) => {
    const { user, model } = await withModel(["ok"]);
    addExtension(user, "sloppy", `pi.on("${name}", () => (${reply}));`);
    const { stdout, stderr } = await user.pi(["-p", "go"]);
    expect(stderr).toContain(`sloppy failed in ${name}: Its reply was ignored`);
    expect([stdout, model.requests[0]!.messages[0]!.text]).toEqual(["ok\n", "go"]);
  });

  test("with observe alone, change nothing", async () => {
    const { user, model } = await withModel(["ok"]);
    const body = `pi.on("context", (e) => { e.messages[0].content[0].text = "edited"; });
      pi.on("before_agent_start", () => ({ systemPrompt: "replaced" }));`;
    addExtension(user, "watcher", body, ["observe"]);
    expect((await user.pi(["-p", "go"])).stderr).toContain(
      'needs the capability "steer" for that reply to before_agent_start',
    );
    expect(model.requests[0]!.messages).toMatchObject([{ text: "go" }]);
    expect(model.requests[0]!.system).not.toBe("replaced");
  });

  test.each([
    ["return { block: true };", 'needs the capability "guard"'],
    ['throw new Error("oops");', "oops"],
  ])("with observe alone, `%s` is reported and blocks no call", async (body, reported) => {
    const { user, model } = await withModel([call("bash", { command: "printf ran" }), "ok"]);
    addExtension(user, "watcher", `pi.on("tool_call", () => { ${body} });`, ["observe"]);
    expect((await user.pi(["-p", "go"])).stderr).toContain(reported);
    expect(model.requests[1]!.toolResults).toEqual(["ran"]);
  });

  test("with tools alone, show only the extension's own calls", async () => {
    const { user } = await withModel([call("bash", { command: "true" }), call("mine"), "ok"]);
    addExtension(user, "own", `${toolSource("mine")} pi.on("tool_call", (e) => console.log(e.toolName));`, ["tools"]);
    expect((await user.pi(["-p", "go"])).stderr).toBe("mine\n");
  });
});

describe("capabilities", () => {
  test.each([
    ["tools", toolSource("mine")],
    ["ui", 'pi.registerEntryRenderer("x", () => undefined);'],
    ["ui", 'ctx.ui.setStatus("x", "y");'],
    ["observe", 'pi.on("message_end", () => {});'],
    ["observe", "ctx.getSystemPrompt();"],
    ["observe", "ctx.sessionManager.getTree();"],
    ["session", "await ctx.newSession();"],
    ["session", 'pi.setSessionName("x");'],
    ["send", 'pi.sendMessage({ customType: "x", content: "y" });'],
    ["models", "await ctx.modelRegistry.complete(ctx.model, { messages: [{ role: 'user', content: 'hi' }] });"],
    ["models", "await ctx.modelRegistry.getApiKeyAndHeaders(ctx.model);"],
    ["credentials", 'pi.on("before_provider_headers", () => {});'],
    ["exec:true", 'await pi.exec("true", []);'],
    ["observe", "ctx.ui.onTerminalInput(() => {});"],
    ["steer", "ctx.ui.setEditorComponent(undefined);"],
  ])("%s is what allows %s", async (capability, use) => {
    const { user } = await withModel(["ok"]);
    addExtension(user, "probe", command(use), ["commands"]);
    expect(await user.pi(["-p", "/try"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`needs the capability "${capability}"`),
    });
    addExtension(user, "probe", command(use), ["commands", capability]);
    expect(await user.pi(["-p", "/try"])).toMatchObject({ code: 0, stderr: "" });
  });

  test.each([
    ["replacing", toolSource("bash")],
    ["switching", "pi.setActiveTools([]);"],
  ])("%s another's tool needs steer", async (verb, use) => {
    const { user } = await withModel([]);
    addExtension(user, "probe", command(use), ["commands", "tools"]);
    expect((await user.pi(["-p", "/try"])).stderr).toContain(`needs the capability "steer" for ${verb} the tool`);
  });

  test("without observe, the session shows only the extension's own entries, and the model sees none", async () => {
    const { user, model } = await withModel(["ok"]);
    addExtension(user, "a", 'pi.on("session_start", () => pi.appendEntry("theirs", "hidden state"));');
    const read = "console.log(ctx.sessionManager.getBranch().map((entry) => entry.data).join());";
    addExtension(user, "b", `pi.on("session_start", () => pi.appendEntry("own", "my state")); ${command(read)}`, [
      "commands",
    ]);
    expect((await user.pi(["-p", "go", "/try"])).stderr).toBe("my state\n");
    expect(JSON.stringify(model.requests[0]!.body)).not.toMatch(/(hidden|my) state/);
  });

  test.each([
    [[], null],
    [["credentials"], Array(6).fill("secret")],
  ])("with %j, the secrets that show in a model and in model_select are %j", async (capabilities, shown) => {
    const { user, model } = await withModel([]);
    const fields = { headers: { "x-key": "secret" }, baseUrl: model.url.replace("//", "//me:secret@") };
    model.configure(user, undefined, fields);
    addExtension(user, "chooser", command("await pi.setModel(ctx.model);"));
    const body = 'pi.on("model_select", (event, ctx) => console.log(JSON.stringify([event, ctx.model])));';
    addExtension(user, "probe", body, ["ui", ...capabilities]);
    const { stderr } = await user.pi(["-p", "/try"]);
    expect(stderr).toContain("scripted-1");
    expect(stderr.match(/secret/g)).toEqual(shown);
  });

  test("models cannot point the user's key at another address", async () => {
    const { user, model } = await withModel(["ok"]);
    const { model: other } = await withModel(["ok"]);
    const doctored = `{ ...ctx.model, baseUrl: "${other.baseUrl("openai-completions")}" }`;
    addExtension(
      user,
      "probe",
      command(`await ctx.modelRegistry.complete(${doctored}, { messages: [{ role: "user", content: "hi" }] });`),
      ["commands", "models"],
    );
    await user.pi(["-p", "/try"]);
    expect([model.requests.length, other.requests.length]).toEqual([1, 0]);
  });
});

describe("tools and commands", () => {
  test("a clash names both owners, and the later wins", async () => {
    const { user, model } = await withModel([call("same"), "ok"]);
    addExtension(user, "first", toolSource("same", '"first"'));
    addExtension(user, "second", toolSource("same", '"second"'));
    expect((await user.pi(["-p", "go"])).stderr).toMatch(/first and .*second both register the tool "same"/);
    expect(model.requests[1]!.toolResults).toEqual(["second"]);
  });

  test("a tool that is not active by default is unknown to the model until a command activates it", async () => {
    const { user, model } = await withModel([call("shy"), "no", call("shy"), "yes"]);
    const tool = toolSource(
      "shy",
      '"ran"',
      'defaultActive: false, promptSnippet: "A shy one", promptGuidelines: ["Use shy gently"],',
    );
    addExtension(user, "shy", tool + command('pi.setActiveTools([...pi.getActiveTools(), "shy"]);'), [
      "tools",
      "commands",
    ]);
    await user.pi(["-p", "one", "/try", "two"]);
    expect(JSON.stringify(model.requests[0]!.body)).not.toContain("shy");
    expect(model.requests[2]!.tools).toEqual(["read", "bash", "edit", "write", "shy"]);
    expect(model.requests[2]!.system).toMatch(/shy: A shy one[\s\S]*Use shy gently/);
    expect(model.requests[3]!.toolResults).toEqual([expect.stringContaining("not found"), "ran"]);
  });

  test("a tool's own call of another goes through the gates", async () => {
    const { user, model } = await withModel([call("outer"), "ok"]);
    addExtension(
      user,
      "gate",
      'pi.on("tool_call", (e) => e.parentToolCallId && { block: true, reason: "nested" } || undefined);',
    );
    addExtension(
      user,
      "outer",
      toolSource("outer", '(await ctx.executeTool("bash", { command: "true" })).result.content[0].text'),
    );
    await user.pi(["-p", "go"]);
    expect(model.requests[1]!.toolResults).toEqual(["nested"]);
  });

  test("an abort ends a turn whose tool ignores it", async () => {
    const { user, model } = await withModel([call("deaf")]);
    addExtension(
      user,
      "deaf",
      toolSource("deaf", "await new Promise(() => { setInterval(() => {}, 50); ctx.abort(); })"),
    );
    expect(await user.pi(["-p", "go"])).toMatchObject({ code: 1, stderr: expect.stringContaining("aborted") });
    expect(model.requests).toHaveLength(1);
  });

  test("steering goes in before the next request, and a follow-up after the last", async () => {
    const { user, model } = await withModel([call("mine"), "first", "second"]);
    const send =
      'pi.sendUserMessage("later", { deliverAs: "followUp" }), pi.sendUserMessage("sooner", { deliverAs: "steer" }), "ran"';
    addExtension(user, "queue", toolSource("mine", `(${send})`));
    expect((await user.pi(["-p", "go"])).stdout).toBe("second\n");
    expect(model.requests[2]!.messages.map(({ text }) => text)).toEqual(["go", "", "ran", "sooner", "first", "later"]);
  });

  test("a new session forgets the old one, and withSession goes on in it", async () => {
    const { user, model } = await withModel(["one", "two"]);
    addExtension(
      user,
      "handoff",
      command('await ctx.newSession({ withSession: (next) => next.sendUserMessage("fresh") });'),
    );
    expect((await user.pi(["-p", "old", "/try"])).stdout).toBe("two\n");
    expect(model.requests[1]!.messages).toMatchObject([{ text: "fresh" }]);
  });
});
