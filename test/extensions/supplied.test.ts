import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addExtension, withModel } from "../support/agent.ts";
import { type Files, writeFiles } from "../support/scratch.ts";
import { CHECKOUT, User } from "../support/user.ts";

const extension = (body: string, head = "") => `${head}
  import * as agent from "@earendil-works/pi-coding-agent";
  import * as ai from "@earendil-works/pi-ai/compat";
  export default (pi) => pi.registerCommand("go", { handler: async (_, ctx) => {
    console.log(JSON.stringify(await (async () => { ${body} })()));
  } });`;

/** What `body` returns inside a command, with `agent`, `ai`, `pi` and `ctx` in scope. */
async function evaluate(body: string, user = new User(), head = ""): Promise<any> {
  writeFiles(user.project, { "ext/index.ts": extension(body, head) });
  const { code, stderr } = await user.pi(["-p", "-e", "ext/index.ts", "/go"]);
  expect(code, stderr).toBe(0);
  return JSON.parse(stderr);
}

test("the names that extensions use most are all there", async () => {
  const wanted = {
    agent: `getAgentDir DynamicBorder getMarkdownTheme BorderedLoader withFileMutationQueue defineTool formatSize
      DEFAULT_MAX_BYTES truncateHead DEFAULT_MAX_LINES CONFIG_DIR_NAME createBashTool keyHint convertToLlm CustomEditor
      SessionManager serializeConversation SettingsManager createEditTool createWriteTool copyToClipboard
      isToolCallEventType parseFrontmatter truncateTail createReadTool createAgentSession DefaultResourceLoader
      getPackageDir formatReadLineRange buildSessionContext getSettingsListTheme AssistantMessageComponent
      UserMessageComponent createFindTool createGrepTool createLsTool createBashToolDefinition createEditToolDefinition
      createReadToolDefinition createWriteToolDefinition resolveCliModel`,
    ai: `StringEnum complete uuidv7 Type completeSimple hasApi calculateCost cleanupSessionResources
      isRetryableAssistantError clampThinkingLevel getCurrentTools`,
    "ctx.modelRegistry":
      "find getApiKeyAndHeaders getAvailable complete getAll isUsingOAuth hasConfiguredAuth getProvider",
  };
  const lacking = Object.entries(wanted).map(
    ([of, names]) => `...\`${names}\`.split(/\\s+/).filter((name) => !${of}[name])`,
  );
  expect(await evaluate(`return [${lacking}];`)).toEqual([]);
});

test("a heavy part loads when one of its names is first used, and not before", async () => {
  const head = `import { getAgentDir, keyHint } from "@mariozechner/pi-coding-agent";
    import { Text } from "@mariozechner/pi-tui";
    import { createRequire } from "node:module";`;
  const body = `const loaded = () => Object.keys(createRequire(import.meta.url).cache).flatMap((file) => /supplied-([a-z.-]+)\\.cjs$/.exec(file)?.[1] ?? []);
    getAgentDir();
    const before = loaded();
    new Text(keyHint("app.tools.expand", "more"));
    return [before, loaded().sort()];`;
  expect(await evaluate(body, new User(), head)).toEqual([
    ["coding-agent.base"],
    ["coding-agent.base", "coding-agent.views", "tui"],
  ]);
});

test("no chunk is fetched by import(), which the first use of a supplied name could collide with", () => {
  const dist = join(CHECKOUT, "packages/cli/dist");
  const chunks = readdirSync(dist).filter((name) => name.endsWith(".js"));
  expect(chunks.filter((name) => readFileSync(join(dist, name), "utf8").includes('import("./'))).toEqual([]);
});

test("a name that pi lacks loads as undefined and is a warning in doctor; a type is neither", async () => {
  const user = new User();
  writeFiles(user.agentDir, {
    "extensions/old/index.ts": `import { AuthStorage, ExtensionAPI, getAgentDir } from "@mariozechner/pi-coding-agent";
      import "./helper.ts";
      export default (pi: ExtensionAPI) => pi.registerCommand("old", { handler: () => console.log(AuthStorage, !!getAgentDir) });`,
    "extensions/old/helper.ts": 'import { gone } from "@earendil-works/pi-ai"; export const later = () => gone();',
  });
  expect(await user.pi(["-p", "/old"])).toMatchObject({ code: 0, stderr: "undefined true\n" });
  const { findings } = JSON.parse((await user.pi(["doctor", "--json"])).stdout);
  expect(findings.filter(({ message }: any) => message.includes("does not supply"))).toMatchObject([
    {
      level: "warning",
      message: expect.stringContaining('index.ts imports "AuthStorage" from @mariozechner/pi-coding-agent'),
    },
    { level: "warning", message: expect.stringContaining('helper.ts imports "gone"') },
  ]);
});

const HOST = "@earendil-works/pi-coding-agent";
test.each([
  ["imports", "module", `import { SessionManager } from "${HOST}"; export const get = () => SessionManager;`],
  ["imports late", "module", `export const get = async () => (await import("${HOST}")).SessionManager;`],
  ["requires late", "commonjs", `exports.get = () => require("${HOST}").SessionManager;`],
])("a dependency's dependency that %s gets the host's module, not the copy beside it", async (_, type, source) => {
  const files: Files = {
    "ext/node_modules/outer/package.json": { type: "module", main: "index.js", dependencies: { "@deep/inner": "*" } },
    "ext/node_modules/outer/index.js": 'export { get } from "@deep/inner";',
    "ext/node_modules/@deep/inner/package.json": { type, main: "index.js", peerDependencies: { [HOST]: "*" } },
    "ext/node_modules/@deep/inner/index.js": source,
    [`ext/node_modules/${HOST}/index.js`]: "exports.SessionManager = class {};",
  };
  expect(
    await evaluate(
      "return ctx.sessionManager instanceof (await get());",
      new User(files),
      'import { get } from "outer";',
    ),
  ).toBe(true);
});

test("complete takes a context or a transcript, and needs a key", async () => {
  const { user, model } = await withModel(["one", "two", "three"]);
  const replies = await evaluate(
    `const auth = await ctx.modelRegistry.getApiKeyAndHeaders(ctx.model);
    const ask = { role: "user", content: "hi", timestamp: 0 };
    const tool = (name) => ({ name, description: "", parameters: ai.Type.Object({ pick: ai.StringEnum(["a"]) }) });
    const messages = [
      { role: "system", content: "First.", toolsAdded: [tool("old")] },
      ask,
      { role: "system", content: "Then.", toolsRemoved: [{ name: "old" }], toolsAdded: [tool("new")] },
    ];
    return [
      await ai.complete(ctx.model, { systemPrompt: "Plain.", messages: [ask] }, auth),
      await ai.completeSimple(ctx.model, { messages }, auth),
      await ctx.modelRegistry.getProvider("scripted").streamSimple(ctx.model, { messages }).result(),
      await ai.complete(ctx.model, { messages }),
    ].map((reply) => reply.errorMessage ?? reply.content[0].text);`,
    user,
  );
  expect(replies).toEqual(["one", "two", "three", expect.stringContaining("No API key for scripted")]);
  const replayed = { system: "First.\n\nThen.", tools: ["new"], messages: [{ text: "hi" }] };
  expect(model.requests).toMatchObject([{ system: "Plain." }, replayed, replayed]);
  expect(model.requests[1]!.body.tools[0].function.parameters.properties.pick).toEqual({ type: "string", enum: ["a"] });
});

test("a provider that hands its request on to pi-ai sends the prompt once", async () => {
  const { user, model } = await withModel(["ok"], {
    "e.ts": `import { anthropicMessagesApi } from "@earendil-works/pi-ai/compat";
      export default (pi) => pi.registerProvider("relay", {
        api: "mine", apiKey: "key", baseUrl: process.env.URL, models: [{ id: "m" }], streamSimple: anthropicMessagesApi().streamSimple,
      });`,
  });
  const env = { URL: model.baseUrl("anthropic-messages") };
  expect(await user.pi(["-p", "-e", "e.ts", "--model", "relay/m", "go"], { env })).toMatchObject({
    code: 0,
    stdout: "ok\n",
  });
  expect(model.requests[0]!.system.match(/You are pi/g)).toHaveLength(1);
});

test("an extension can run an agent of its own", async () => {
  const { user } = await withModel(["from within"]);
  const body = `const { session } = await agent.createAgentSession({ sessionManager: agent.SessionManager.inMemory() });
    await session.prompt("hi");
    return session.messages.at(-1).content[0].text;`;
  expect(await evaluate(body, user)).toBe("from within");
});

test("Agent runs the bare loop, with its hooks and queues", async () => {
  const calls = ["a", "b"].map((word) => ({ name: "echo", args: { word } }));
  const { user, model } = await withModel([{ calls }, "first", "second"]);
  const body = `const echo = { name: "echo", label: "", description: "Echo", parameters: { type: "object" },
      execute: async (_, { word }) => ({ content: [{ type: "text", text: word }] }) };
    const bare = new Agent({
      initialState: { systemPrompt: "Be brief", model: ctx.model, tools: [echo] },
      getApiKey: (provider) => ctx.modelRegistry.getApiKeyForProvider(provider),
      toolExecution: "sequential",
      beforeToolCall: async ({ args }) => ({ block: args.word === "b", reason: "not b" }),
      afterToolCall: async ({ result }) => ({ content: [{ type: "text", text: result.content[0].text + "!" }] }),
    });
    let turns = 0;
    bare.subscribe(({ type }) => { if (type === "turn_end") turns++; });
    bare.followUp({ role: "user", content: "more", timestamp: 0 });
    await bare.prompt("go");
    return [turns, bare.state.messages.at(-1).content[0].text, bare.state.isStreaming];`;
  const head = 'import { Agent } from "@earendil-works/pi-agent-core";';
  expect(await evaluate(body, user, head)).toEqual([3, "second", false]);
  expect(model.requests[1]).toMatchObject({ system: "Be brief", tools: ["echo"], toolResults: ["a!", "not b"] });
});

test("the helpers give upstream's answers", async () => {
  const { user } = await withModel([]);
  const body = `const stream = new ai.ToolCallArgumentsStream();
    const failed = (errorMessage) => ai.isRetryableAssistantError({ stopReason: "error", errorMessage });
    const resolve = (cliModel) => agent.resolveCliModel({ cliModel, modelRegistry: ctx.modelRegistry });
    return {
      ranges: [[1, 5], [3], [undefined, 4], ["2", "3"], [null, null], ["x", 3]].map((pair) => agent.formatReadLineRange(...pair)),
      stream: [stream.append('{"a":"x'), stream.append('\\ny\\\\q"}') && stream.finish()],
      retry: [failed("503 busy"), failed("401 who?")],
      uuid: ai.uuidv7(0x123456789abc).slice(0, 15),
      models: [resolve("scripted-1:high").model.id, resolve("scripted-1:high").thinkingLevel, !!resolve("zzzz").error],
      auth: ["scripted", "openai"].map(ctx.modelRegistry.getProviderAuthStatus, ctx.modelRegistry),
      dir: process.getBuiltinModule("fs").readdirSync(agent.getPackageDir()),
    };`;
  expect(await evaluate(body, user)).toEqual({
    ranges: [":1-5", ":3", ":1-4", ":2-4", "", ""],
    stream: [{ a: "x" }, { arguments: { a: "x\ny\\q" } }],
    retry: [true, false],
    uuid: "12345678-9abc-7",
    models: ["scripted-1", "high", true],
    auth: [{ configured: true, source: "models_json_key" }, { configured: false }],
    dir: expect.arrayContaining(["package.json", "README.md", "docs"]),
  });
});

test("copyToClipboard feeds the desktop's program, and fails where there is none", async () => {
  const user = new User({ "bin/wl-copy": "#!/bin/sh\ncat > copied\n" });
  const body = 'return agent.copyToClipboard("é $HOME").then(() => "done", (error) => error.message);';
  expect(await evaluate(body, user)).toContain("no clipboard");
  chmodSync(join(user.project, "bin/wl-copy"), 0o755);
  Object.assign(user.env, { WAYLAND_DISPLAY: "none", PATH: `${join(user.project, "bin")}:${user.env.PATH}` });
  expect(await evaluate(body, user)).toBe("done");
  expect(readFileSync(join(user.project, "copied"), "utf8")).toBe("é $HOME");
});

test("the components draw, take keys, and keep others' text as text", async () => {
  const head = `import { KeybindingsManager } from "@earendil-works/pi-tui";
    import { stripVTControlCharacters } from "node:util";`;
  const body = `const tui = { requestRender() {}, terminal: { rows: 24 } };
    const draw = (view) => view.render(24).map((line) => stripVTControlCharacters(line).trim()).filter(Boolean);
    const loader = new agent.BorderedLoader(tui, ctx.ui.theme, "Working");
    loader.handleInput("\\x1b");
    loader.dispose();

    const keys = new KeybindingsManager({ "app.exit": { defaultKeys: "ctrl+d" }, "app.interrupt": { defaultKeys: "escape" } });
    const editor = new agent.CustomEditor(tui, { borderColor: String, selectList: agent.getSelectListTheme() }, keys);
    const heard = [];
    editor.onEscape = () => heard.push("escape");
    editor.onCtrlD = () => heard.push("exit");
    for (const key of ["\\x04", "a", "\\x04", "\\x1b"]) editor.handleInput(key);

    const content = [{ type: "thinking", thinking: "hmm" }, { type: "text", text: "**Yes**\\x1b]0;title\\x07" }];
    const reply = new agent.AssistantMessageComponent({ content, stopReason: "aborted" });
    const shown = draw(reply);
    reply.setHideThinkingBlock(true);
    const edit = agent.createEditToolDefinition(".");
    const result = await edit.execute("1", { path: "a", edits: [{ oldText: "cat", newText: "dog" }] });
    return {
      loader: [loader.signal.aborted, draw(loader)[0], draw(loader)[1].slice(2)],
      editor: [editor.getText(), ...heard],
      reply: [shown, draw(reply)[0], reply.render(24).join().includes("title")],
      user: draw(new agent.UserMessageComponent("hi", undefined, 1, [(text) => text + "!"])),
      edit: [draw(edit.renderCall({ path: "a" }, ctx.ui.theme)), draw(edit.renderResult(result, {}, ctx.ui.theme))],
    };`;
  expect(await evaluate(body, new User({ a: "cat\n" }), head)).toEqual({
    loader: [true, "─".repeat(24), "Working"],
    editor: ["a", "exit", "escape"],
    reply: [["hmm", "Yes", "Aborted"], "Thinking…", false],
    user: ["hi!"],
    edit: [["edit a"], ["-1 cat", "+1 dog"]],
  });
});

test("the theme setting picks a theme file, and a broken one is named", async () => {
  const { user } = await withModel(["ok"]);
  const sea = { name: "sea", vars: { deep: "#001122", main: "deep" }, colors: { accent: "main", muted: 39 } };
  writeFiles(user.agentDir, {
    "settings.json": { theme: "light/sea" },
    "themes/sea.json": `\ufeff${JSON.stringify(sea)}`,
    "themes/loop.json": { name: "loop", vars: { a: "b", b: "a" }, colors: { accent: "a" } },
  });
  const show = 'JSON.stringify([theme.name, theme.getFgAnsi("accent"), theme.getFgAnsi("scrollbarTrack")])';
  addExtension(user, "show", `pi.on("session_start", (_, { ui: { theme } }) => console.log(${show}));`);
  const { stderr } = await user.pi(["-p", "go"], { env: { COLORTERM: "truecolor" } });
  expect(stderr).toContain(JSON.stringify(["sea", "\x1b[38;2;0;17;34m", "\x1b[38;5;39m"]));
  expect(stderr).toMatch(/Skipped a theme: .*loop\.json: the variable "a" refers to itself/);
});
