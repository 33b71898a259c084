// The same calls, made in upstream and in pi.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { upstream } from "../peers/upstream.ts";
import { withModel } from "../support/agent.ts";
import { writeFiles } from "../support/scratch.ts";
import { expectSameAsUpstream, inOurs, inUpstream } from "../support/supplied.ts";
import { CHECKOUT, User } from "../support/user.ts";

vi.setConfig({ testTimeout: 240_000 });

test("pi has 90% of pi-coding-agent's exports, and the docs list exactly what each object lacks", async (context) => {
  const { user } = await withModel([]);
  const body = `const members = (object) => {
      const names = new Set();
      for (let at = object; at && at !== Object.prototype; at = Object.getPrototypeOf(at))
        for (const name of Object.getOwnPropertyNames(at)) names.add(name);
      return [...names];
    };
    const exported = (module) => Object.keys(module).filter((name) => name !== "default" && module[name] !== undefined);
    return {
      "pi-coding-agent": exported(agent), "pi-agent-core": exported(core), "pi-ai": exported(ai), pi: members(pi), ctx: members(ctx),
      "ctx.modelRegistry": members(ctx.modelRegistry), "ctx.sessionManager": members(ctx.sessionManager),
      Agent: members(core.Agent.prototype),
    };`;
  const [theirs, ours] = [await inUpstream(context, user, body), await inOurs(user, body)];
  const { path } = await upstream(context);
  const declared = (file: string) => readFileSync(join(path, file), "utf8");
  // Upstream's private members are properties like any other.
  const types = ["dist/core/model-registry.d.ts", "dist/core/session-manager.d.ts", "../pi-agent-core/dist/agent.d.ts"];
  const hidden = [
    ...types
      .map(declared)
      .join()
      .matchAll(/private (?:readonly |static )*(\w+)/g),
  ].map(([, name]) => name);
  const lacking = (of: string): string[] =>
    theirs[of]
      .filter((name: string) => !ours[of].includes(name) && !name.startsWith("_") && !hidden.includes(name))
      .sort();

  expect(theirs["pi-coding-agent"]).toHaveLength(158);
  expect(1 - lacking("pi-coding-agent").length / 158).toBeGreaterThanOrEqual(0.9);
  const page = readFileSync(join(CHECKOUT, "docs/upstream.md"), "utf8");
  const rows = [...page.slice(page.indexOf("## Names that are absent")).matchAll(/^\| `([^`]+)` \| (.+?) \|/gm)];
  const listed = (of: string) => rows.flatMap((row) => (row[1] === of ? row[2]!.match(/(?<=`)\w+(?=`)/g)! : [])).sort();
  const owners = Object.keys(theirs).filter((of) => of !== "pi-ai");
  const byOwner = (names: (of: string) => string[]) => Object.fromEntries(owners.map((of) => [of, names(of)]));
  expect(byOwner(listed)).toEqual(byOwner(lacking));
  expect(page).toContain(`${158 - lacking("pi-coding-agent").length} of its 158`);
  // Of pi-ai, the docs list what is there.
  const has = /^\| `pi-ai` \| (.+) \|$/m.exec(page)![1]!.match(/(?<=`)\w+(?=`)/g)!;
  expect(has.sort()).toEqual(ours["pi-ai"].sort());
});

/** A log whose texts are whole tokens long, since the two round a message's size differently. */
const LOG = `const log = agent.SessionManager.inMemory("/w");
  const usage = (input) => ({ input, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: input, cost: { total: 0 } });
  const text = (tokens) => [{ type: "text", text: "word".repeat(tokens) }];
  const reply = (content, input, stopReason = "stop") => ({ role: "assistant", content, usage: usage(input), stopReason, provider: "p", model: "m", timestamp: 1 });
  const calling = (name, path) => reply([{ type: "toolCall", id: path, name, arguments: { path } }], 5, "toolUse");
  const result = (toolCallId) => ({ role: "toolResult", toolCallId, toolName: "read", content: text(9), isError: false, timestamp: 1 });
  const ask = (tokens) => ({ role: "user", content: text(tokens), timestamp: 1 });
  for (const message of [ask(5), calling("read", "a"), result("a"), reply(text(7), 11)]) log.appendMessage(message);
  log.appendModelChange("p", "other");
  for (const message of [ask(6), calling("edit", "b"), result("b"), reply(text(4), 22), ask(3), reply(text(2), 33, "error")]) log.appendMessage(message);
  const entries = log.getEntries();
  const at = (id) => entries.findIndex((entry) => entry.id === id);`;

test("the helpers for sessions and compaction", async (context) => {
  const body = `${LOG}
    const old = [{ type: "session", id: "s" }, { type: "message", message: { role: "hookMessage" } }, { type: "compaction", firstKeptEntryIndex: 1 }];
    agent.migrateSessionEntries(old);
    const left = agent.collectEntriesForBranchSummary(log, entries[8].id, entries[3].id);
    const prepared = (budget) => { const { messages, totalTokens } = agent.prepareBranchEntries(entries, budget); return [messages.map(({ role }) => role), totalTokens]; };
    return {
      cuts: Array.from({ length: 60 }, (_, keep) => [[0, 11], [0, 8], [2, 11], [2, 3]].map((range) => agent.findCutPoint(entries, ...range, keep))),
      turns: entries.map((_, index) => [0, 2].map((start) => agent.findTurnStartIndex(entries, index, start))),
      usage: [agent.getLastAssistantUsage(entries), agent.getLastAssistantUsage([])],
      should: [83_616, 83_617].map((tokens) => agent.shouldCompact(tokens, 100_000, agent.DEFAULT_COMPACTION_SETTINGS)),
      left: [left.entries.map(({ id }) => at(id)), at(left.commonAncestorId), agent.collectEntriesForBranchSummary(log, null, entries[1].id)],
      prepared: [prepared(0), prepared(12), agent.prepareBranchEntries(entries).fileOps],
      projection: agent.buildSessionProjection(entries, entries[4].id).entries.map(({ sourceEntry, messages }) => [at(sourceEntry.id), messages]),
      latest: [agent.getLatestCompactionEntry(entries), agent.getLatestCompactionEntry(old).type],
      parsed: agent.parseSessionEntries('{"type":"session"}\\r\\n\\nbroken\\n{"type":"label"}'),
      migrated: [old[0].version, old[1].parentId, old[1].message, old[2].parentId === old[1].id, old[2].firstKeptEntryId === old[1].id],
    };`;
  await expectSameAsUpstream(context, (await withModel([])).user, body);
});

test("summaries are written with the caller's key, and carry the files", async (context) => {
  const { user, model } = await withModel(() => "THE GIST");
  const body = `${LOG}
    const { apiKey } = await ctx.modelRegistry.getApiKeyAndHeaders(ctx.model);
    const { messages, fileOps } = agent.prepareBranchEntries(entries.slice(0, 9));
    const settings = agent.DEFAULT_COMPACTION_SETTINGS;
    const preparation = { firstKeptEntryId: "kept", messagesToSummarize: messages, turnPrefixMessages: [], isSplitTurn: false, tokensBefore: 7, fileOps, settings };
    const { usage: used, ...compacted } = await agent.compact(preparation, ctx.model, apiKey, undefined, "MIND THIS");
    const branch = await agent.generateBranchSummary(entries, { model: ctx.model, apiKey, signal: new AbortController().signal });
    return {
      compacted: [compacted, used.output > 0],
      summary: await agent.generateSummary(messages, ctx.model, 1000, apiKey, undefined, undefined, undefined, "EARLIER"),
      branch: [branch.summary.includes("THE GIST"), branch.readFiles, branch.modifiedFiles],
      aborted: await agent.generateBranchSummary(entries, { model: ctx.model, apiKey, signal: AbortSignal.abort() }),
    };`;
  await expectSameAsUpstream(context, user, body);
  const asked = model.requests.map(({ messages }) => /MIND THIS|EARLIER/.exec(messages.at(-1)!.text)?.[0]);
  expect(asked).toEqual(["MIND THIS", undefined, "EARLIER", "MIND THIS", undefined, "EARLIER"]);
});

test("skills, context files, settings, flags and small helpers", async (context) => {
  const skill = (name: string, more = "") => `---\nname: ${name}\ndescription: About ${name}\n${more}---\nBody`;
  const { user } = await withModel([], {
    "AGENTS.md": "Be kind\n",
    "more/one/SKILL.md": skill("one"),
    "more/one/inner/SKILL.md": skill("inner"),
    "more/deep/two/SKILL.md": skill("two", "disable-model-invocation: true\n"),
    "more/three.md": skill("three"),
    "more/bare/SKILL.md": "---\nname: bare\n---\n",
    "not.png": "text",
  });
  writeFiles(user.agentDir, { "skills/one/SKILL.md": skill("one") });
  const body = `const { cwd } = ctx, agentDir = agent.getAgentDir();
    const shown = ({ skills, diagnostics }) => [skills.toSorted((a, b) => a.name.localeCompare(b.name)), diagnostics.map(({ type, path }) => type + path).sort()];
    const { skills } = agent.loadSkillsFromDir({ dir: cwd + "/more", source: "mine" });
    const read = (settings) => Object.fromEntries(GETTERS.map((name) => [name, settings[name]()]));
    const written = agent.SettingsManager.inMemory({ defaultTools: ["+grep", "-bash"], sessionDir: "~/s", externalEditor: "ed", httpIdleTimeoutMs: "disabled",
      shellPath: "sh", compaction: { reserveTokens: 5, modelOverrides: { "p/m": { keepRecentTokens: 6 } } }, retry: { maxRetries: 1 } });
    for (const [name, ...values] of [["ImageAutoResize", false], ["BlockImages", true], ["RetryEnabled", false], ["SteeringMode", "all"], ["DefaultModel", "m"],
      ["ShellPath", undefined], ["SkillPaths", ["a"]], ["ModelThinkingLevel", "p", "m", "high"], ["ModelThinkingLevel", "p", "n", "low"]]) written["set" + name](...values);
    written.removeModelThinkingLevel("p", "n");
    const bus = agent.createEventBus(), heard = [];
    const off = bus.on("a", (data) => heard.push(data));
    bus.emit("a", 1), off(), bus.emit("a", 2), bus.on("a", (data) => heard.push(data)), bus.clear(), bus.emit("a", 3);
    const gif = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7";
    fs.writeFileSync("is.txt", Buffer.from(gif, "base64"));
    const png = await agent.convertToPng(gif, "image/gif");
    const scope = await agent.resolveModelScopeWithDiagnostics(["scripted/*:high", "scripted-1", "zzzz"], await agent.ModelRuntime.create());
    const flags = (line) => { const args = agent.parseArgs(line.split(" ")); return { ...args, diagnostics: args.diagnostics.map(({ type }) => type) }; };
    const system = ai.normalizeContext({ systemPrompt: "P", tools: [{ name: "t", description: "d", parameters: {} }], messages: [] });
    return {
      fromDir: shown(agent.loadSkillsFromDir({ dir: cwd + "/more", source: "mine" })),
      all: shown(agent.loadSkills({ cwd, agentDir, skillPaths: ["more", "gone"], includeDefaults: true })),
      prompt: [["one", "two"].map((name) => agent.formatSkillsForPrompt(skills).includes("About " + name)), agent.formatSkillsForPrompt([])],
      blocks: ['<skill name="a" location="/b">\\nx\\n\\ny\\n</skill>\\n\\n hi ', '<skill name="a" location="/b">\\nx\\n</skill>', "no"].map(agent.parseSkillBlock),
      context: agent.loadProjectContextFiles({ cwd, agentDir }),
      settings: [read(agent.SettingsManager.inMemory()), read(written), written.getCompactionSettings({ provider: "p", id: "m" })],
      heard,
      source: agent.createSyntheticSourceInfo("<x>", { source: "s", baseDir: "/b" }),
      shell: [agent.getShellConfig(), await fails(() => agent.getShellConfig("/no/shell")), agent.SHELL_COMMAND_ENV_VAR],
      paths: [agent.getDocsPath(), agent.getReadmePath(), agent.getExamplesPath()].map(fs.existsSync),
      images: [png.mimeType, png.data.slice(0, 8), await agent.convertToPng("AAAA", "image/gif"),
        ...await Promise.all(["is.txt", "not.png"].map(agent.detectSupportedImageMimeTypeFromFile)),
        agent.formatDimensionNote(await agent.resizeImage(Buffer.from(png.data, "base64"), "image/png"))],
      scope: [scope.scopedModels.map(({ model, thinkingLevel }) => [model.id, thinkingLevel]), scope.diagnostics.map(({ code, pattern }) => [code, pattern])],
      flags: ["-p hi @f --foo bar --baz --x=1 -t a,b -nt -e x -e y -ne --no-session -na --thinking bad -z -- --k",
        "--model m --list-models --skill s --append-system-prompt a --append-system-prompt b --mode json -c -a --use-theme t -n N -v"].map(flags),
      transcript: [system, ai.getSystemMessageText(system.messages[0]), ai.withoutInitialSystemMessage(system.messages),
        ai.getToolStateChanges(system.messages[0].toolsAdded, [{ name: "t", description: "new", parameters: {} }]),
        ai.contentText([{ type: "text", text: "a" }, { type: "image" }, { type: "text", text: "b" }]), ai.parseToolCallArguments('{"a":"x\\ny"}')],
    };`;
  const getters = `const names = new Set();
    for (let at = agent.SettingsManager.prototype; at; at = Object.getPrototypeOf(at)) for (const name of Object.getOwnPropertyNames(at)) names.add(name);
    return [...names].filter((name) => /^get/.test(name));`;
  const names = await inOurs(user, getters);
  expect(names.length).toBeGreaterThan(50);
  await expectSameAsUpstream(context, user, `const GETTERS = ${JSON.stringify(names)}; ${body}`);
});

/** `answer` gives a stream that ends in the message with that content. */
const ANSWER = `const answer = (model, content) => {
    const stream = ai.createAssistantMessageEventStream();
    const reason = content.some(({ type }) => type === "toolCall") ? "toolUse" : "stop";
    const usage = { input: 1, output: 1, cacheRead: 0, cacheWrite: 0, totalTokens: 2, cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 } };
    const message = { role: "assistant", content, api: model.api, provider: model.provider, model: model.id, usage, stopReason: reason, timestamp: 1 };
    stream.push({ type: "start", partial: message });
    stream.push({ type: "done", reason, message });
    return stream;
  };`;

test("Agent: events, hooks that are set later, queues and state", async (context) => {
  const body = `const seen = [];
    const brief = (message) => message.role + ":" + ai.contentText(message.content) + (message.toolsAdded ?? []).map(({ name }) => "+" + name) + (message.isError ? "!" : "");
    const say = (text) => ({ role: "user", content: text, timestamp: 1 });
    const calls = (...names) => names.map((name) => ({ type: "toolCall", id: name, name, arguments: {} }));
    const tool = (name) => ({ name, label: name, description: name, parameters: { type: "object" },
      execute: async () => ({ content: [{ type: "text", text: name + " ran with " + [...bot.state.pendingToolCalls] }], details: {} }) });
    const script = [calls("a", "b", "none"), [], [], [], calls("c")];
    const bot = new core.Agent({
      initialState: { systemPrompt: "P", model: ctx.model, tools: [tool("a"), tool("b")] },
      missingToolError: ({ name }) => "No " + name,
      streamFn(model, { messages, ...rest }, { reasoning, apiKey, sessionId }) {
        seen.push({ request: messages.map(brief), rest, reasoning, apiKey, sessionId });
        const content = script.shift() ?? [];
        return answer(model, content.length > 0 ? content : [{ type: "text", text: "ok" }]);
      },
    });
    const note = () => seen.push([bot.state.messages.map(brief), bot.state.systemPrompt, bot.state.isStreaming, bot.peekQueuedMessages().map(brief), !!bot.signal]);
    bot.subscribe((event) => void seen.push(event.type + " " + (event.message?.role ?? event.toolName ?? "")));
    Object.assign(bot, {
      sessionId: "s", getApiKey: () => "k",
      beforeToolCall: async ({ toolCall }) => (toolCall.name === "b" ? { block: true, reason: "Not b" } : undefined),
      afterToolCall: async ({ result }) => ({ content: [...result.content, { type: "text", text: "seen" }], isError: undefined }),
      prepareRequest: ({ thinkingLevel }) => (thinkingLevel === "off" ? { thinkingLevel: "high" } : undefined),
      prepareNextTurnWithContext: ({ toolResults, newMessages }) => (toolResults.length > 0 ? { messages: [say("after " + newMessages.length)] } : undefined),
    });
    bot.followUp(say("later 1")), bot.followUp(say("later 2")), note();
    await bot.prompt("go"), note();
    seen.push(await fails(() => bot.continue()));
    bot.state.tools = [...bot.state.tools, tool("c")];
    bot.finishTurn = () => ({ action: "end" });
    const running = bot.prompt("again");
    seen.push(await fails(() => bot.prompt("at once")), await fails(() => bot.reset()));
    await running, note();
    let turns = 0;
    bot.finishTurn = () => (turns++ === 0 ? { action: "continue" } : undefined);
    await bot.continue(), note();
    bot.steeringMode = "all", bot.steer(say("s1")), bot.steer(say("s2")), note();
    await bot.continue(), note();
    bot.steer(say("dropped")), bot.reset(), note();
    return seen;`;
  await expectSameAsUpstream(context, (await withModel([])).user, body, ANSWER);
});

const PROVIDER = `${ANSWER}
  const entry = (id) => ({ id, name: id, provider: "own", api: "own-api", baseUrl: "http://127.0.0.1:1", reasoning: false, input: ["text"],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }, contextWindow: 99999, maxTokens: 99 });
  const echo = (model, { messages }, { apiKey, headers }) =>
    answer(model, [{ type: "text", text: [model.id, model.baseUrl, apiKey, headers?.["x-own"], ai.getCurrentSystemPrompt(messages).slice(0, 1)].join() }]);
  const provider = ai.createProvider({
    id: "own", name: "Own", models: [entry("fixed")], api: { stream: echo, streamSimple: echo },
    fetchModels: async ({ credential }) => [entry("for-" + credential.key)],
    auth: { apiKey: { name: "Key", resolve: async ({ credential }) =>
      ({ auth: { apiKey: credential?.key ?? "ambient", headers: { "x-own": "$h" }, baseUrl: "http://127.0.0.1:2" } }) } },
  });
  pi.registerProvider(provider);
  pi.registerProvider(ai.createProvider({ id: "keyless", models: [{ ...entry("k"), provider: "keyless" }], api: { stream: echo, streamSimple: echo },
    auth: { apiKey: ai.envApiKeyAuth("Key", ["NO_SUCH_KEY"]) } }));`;

test.for([undefined, "stored"])("a provider object, with the key %s", async (key, context) => {
  const user = new User();
  if (key) writeFiles(user.agentDir, { "auth.json": { own: { type: "api_key", key } } });
  const body = `const models = ctx.modelRegistry;
    const { aborted, errors } = await models.refresh({ allowNetwork: true, providers: ["own"] });
    const model = models.find("own", "fixed");
    const runtime = await agent.ModelRuntime.create();
    runtime.registerNativeProvider(models.getRegisteredNativeProvider("own"));
    const request = { systemPrompt: "P", messages: [{ role: "user", content: "hi", timestamp: 1 }] };
    const result = {
      aborted, errors,
      available: models.getAvailable().map(({ provider, id }) => provider + "/" + id),
      auth: [await models.getApiKeyAndHeaders(model), await models.getApiKeyForProvider("own"), models.getProviderDisplayName("own")],
      replies: [(await models.complete(model, request)).content, (await runtime.completeSimple(model, request)).content],
      registered: [models.getRegisteredNativeProvider("own") === provider, models.getRegisteredProviderConfig("own"), runtime.getRegisteredProviderIds()],
      provider: [models.getProvider("own").auth.apiKey.name, new agent.ModelRegistry(runtime).find("own", "fixed").id],
    };
    pi.unregisterProvider("own");
    return { ...result, gone: models.find("own", "fixed") ?? null };`;
  const { available } = await expectSameAsUpstream(context, user, body, PROVIDER);
  expect(available).toEqual(["own/fixed", `own/for-${key ?? "ambient"}`]);

  const run = await user.pi(["-p", "-e", "probe/index.ts", "--model", `own/for-${key ?? "ambient"}`, "hi"]);
  expect(run).toMatchObject({ code: 0, stdout: expect.stringContaining(`127.0.0.1:2,${key ?? "ambient"},$h,`) });
});
