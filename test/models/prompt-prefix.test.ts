// A provider's cache holds only while each request begins with the bytes of the one before.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { type Format, type ModelRequest, type Script, startModelServer } from "../peers/model-server.ts";
import { FORMATS } from "../peers/model-server-requests.ts";
import { addExtension, call, toolSource } from "../support/agent.ts";
import { writeFiles } from "../support/scratch.ts";
import { CHECKOUT, User } from "../support/user.ts";

const LATE = { supportsMidConvoSystemMessages: true };
const CLAUDE = {
  id: "claude-opus-5-5",
  compat: { ...LATE, supportsMidConvoToolChanges: true, supportsMidConvoEffort: true, forceAdaptiveThinking: true },
};
const GPT = { id: "gpt-6", compat: { ...LATE, supportsAdditionalTools: true, supportsMidConvoEffort: true } };
const KIMI = { id: "kimi-k3", compat: { ...LATE, supportsMidConvoToolAdditions: true } };

/** What a provider renders, in its order, without the marks that move. */
function promptOf({ body }: ModelRequest): string {
  const unmarked = (key: string, value: any) =>
    key === "cache_control" ? undefined : Array.isArray(value) ? value.filter((item) => !item?.cachePoint) : value;
  const thinking = [body.thinking, body.output_config, body.reasoning, body.reasoning_effort];
  const head = [body.tools ?? body.toolConfig, body.system ?? body.systemInstruction, thinking];
  const turns = body.messages ?? body.input ?? body.contents;
  return [...head, ...turns].map((part) => `${JSON.stringify(part, unmarked)}\n`).join("");
}

/** The numbers of the requests that do not extend the one before. */
const misses = (requests: ModelRequest[]): number[] =>
  requests.flatMap((request, at) => (at === 0 || promptOf(request).startsWith(promptOf(requests[at - 1]!)) ? [] : at));

async function setUp(api: Format, fields: object, script: Script, extension = "") {
  const user = new User({ "AGENTS.md": "Use tabs.", "web/AGENTS.md": "Use CSS.", "web/a.txt": "A page." });
  const model = await startModelServer(script);
  model.configure(user, api, { reasoning: true, ...fields });
  if (extension) addExtension(user, "changer", extension);
  const run = async (...args: string[]) => {
    expect(await user.pi(["-p", ...args])).toMatchObject({ code: 0 });
    expect(model.rejected).toEqual([]);
  };
  return { user, run, requests: model.requests, model };
}

const think = (step: object | string, thinking: string) => ({
  ...(typeof step === "string" ? { text: step } : step),
  thinking,
});

test.for([
  ...FORMATS.map((api) => [api, {}] as const),
  ["openai-completions", { compat: { cacheControlFormat: "anthropic" } }],
  ["bedrock-converse-stream", { id: "anthropic.claude-sonnet-5-5" }],
] as const)(
  "%s %j: turns, nested instructions and a resume on another day extend the prompt",
  async ([api, fields]) => {
    const script = [think(call("read", { path: "web/a.txt" }), "a"), think("One.", "b"), "Two.", think("Three.", "c")];
    const { user, run, requests } = await setUp(api, fields, script);
    await run("one", "two");
    const later = "const Real = Date, now = () => Real.now() + 40 * 864e5;";
    const clock =
      "globalThis.Date = class extends Real { static now = now; constructor(...a) { a.length ? super(...a) : super(now()); } };";
    writeFiles(user.root, { "later.cjs": later + clock });
    user.env.NODE_OPTIONS = `--require ${join(user.root, "later.cjs")}`;
    await run("-c", "three");
    expect(promptOf(requests[1]!)).toContain("Use CSS.");
    expect(requests).toHaveLength(4);
    expect(misses(requests)).toEqual([]);
  },
);

const CHANGER = `
  const late = () => { ${toolSource("late", '"late ran"', 'promptSnippet: "Comes late",')} };
  ${toolSource("register", "late()")}
  ${toolSource("without", "pi.setActiveTools(pi.getActiveTools().filter((name) => name !== args.name))")}
  ${toolSource("with", "pi.setActiveTools([...pi.getActiveTools(), args.name])")}
  ${toolSource("spare", '"spare ran"', "defaultActive: false,")}
  pi.on("session_start", (_, ctx) => ctx.sessionManager.getEntries().some((e) => e.type === "message") && late());`;

const WITH_LATE_TOOLS = [
  ["anthropic-messages", CLAUDE],
  ["openai-responses", GPT],
  ["openai-completions", KIMI],
] as const;

test.for(WITH_LATE_TOOLS)("%s: tools and instructions that come late extend the prompt", async ([api, fields]) => {
  const found = "mcp__far__echo";
  const script = [
    think(call("tool_search", { query: found }), "a"),
    think(call("register"), "b"),
    think(call("with", { name: "spare" }), "c"),
    think(call("late"), "d"),
    think("One.", "e"),
    "Two.",
    "Three.",
  ];
  const { user, run, requests } = await setUp(api, fields, script, CHANGER);
  const server = join(CHECKOUT, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");
  const far = { command: process.execPath, args: [server], exposure: "deferred" };
  writeFiles(user.agentDir, { "mcp.json": { mcpServers: { far } } });
  await run("-e", "builtin:mcp", "one");
  await run("-e", "builtin:mcp", "-c", "two");
  writeFiles(user.project, { "AGENTS.md": "Use tabs.\nUse spaces." });
  await run("-e", "builtin:mcp", "-c", "three");

  const offered = requests.map(({ tools }) => [found, "late", "spare"].filter((name) => tools.includes(name)).length);
  expect(offered).toEqual([0, 1, 2, 3, 3, 3, 3]);
  expect(promptOf(requests[2]!)).toContain("late: Comes late");
  expect(requests[4]!.toolResults.at(-1)).toBe("late ran");
  expect(promptOf(requests[6]!)).toMatch(/replaces the <project_instructions> section.*Use spaces/);
  expect(misses(requests)).toEqual([]);
});

test.for(WITH_LATE_TOOLS)(
  "%s: a tool is switched off and on, and the thinking level changes",
  async ([api, fields]) => {
    const script = [
      think(call("without", { name: "bash" }), "a"),
      think(call("with", { name: "bash" }), "b"),
      "One.",
      "Two.",
    ];
    const { run, requests } = await setUp(api, fields, script, CHANGER.replace(/pi\.on\("session_start".*/, ""));
    await run("--thinking", "low", "one");
    await run("--thinking", "high", "-c", "two");
    if (api === "openai-responses") {
      expect(promptOf(requests[2]!)).toMatch(/switched off, and a call to one fails: bash.*switched on again: bash/s);
    } else expect(requests.map(({ tools }) => tools.includes("bash"))).toEqual([true, false, true, true]);
    expect(promptOf(requests[3]!)).toContain('"high"');
    // Chat Completions can neither take a tool away nor change the effort at a point.
    expect(misses(requests)).toEqual(api === "openai-completions" ? [1, 3] : []);
  },
);

test.for(FORMATS)("%s: a model with no means for late tools misses the cache once for each", async (api) => {
  const { run, requests } = await setUp(
    api,
    { reasoning: false },
    [call("register"), call("late"), "One.", "Two."],
    CHANGER,
  );
  await run("one");
  await run("-c", "two");
  expect(requests.map(({ tools }) => tools.includes("late"))).toEqual([false, true, true, true]);
  expect(requests[1]!.system).toContain("late: Comes late");
  expect(misses(requests)).toEqual([1]);
});

test("a handler's system message is sent in its place, and a replaced prompt at the start", async () => {
  const extension = `${CHANGER}
    pi.on("before_agent_start", ({ prompt }) => prompt === "forced" ? { systemPrompt: "Only this." } : undefined);
    pi.on("context_with_system", ({ messages }) => {
      const at = messages.findIndex((message) => JSON.stringify(message.content).includes("noted"));
      if (at > 0) return { messages: messages.toSpliced(at + 1, 0, { role: "system", content: "Take note.", timestamp: 0 }) };
    });`;
  const script = ["One.", "Two.", "Three.", call("register"), "Four."];
  const { run, requests } = await setUp("anthropic-messages", CLAUDE, script, extension);
  await run("one", "noted", "three");
  expect(requests[2]!.body.messages[3]).toEqual({ role: "system", content: [{ type: "text", text: "Take note." }] });
  await run("forced");
  expect(requests[4]).toMatchObject({ system: "Only this.", tools: expect.arrayContaining(["late"]) });
  expect(promptOf(requests[4]!)).not.toContain("Comes late");
  expect(misses(requests)).toEqual([3]);
});

test("a tool that the provider refused is gone from the request once it is switched off", async () => {
  const refusal = { status: 400, body: { error: { message: "tools: bad schema" } } };
  const script: Script = ({ tools, messages }) =>
    tools.includes("late") ? refusal : messages.length > 1 ? "Fine." : call("register");
  const { user, run, requests } = await setUp("anthropic-messages", CLAUDE, script, CHANGER);
  expect(await user.pi(["-p", "one"])).toMatchObject({ code: 1 });
  await run("-c", "--exclude-tools", "late", "two");
  expect(promptOf(requests.at(-1)!)).not.toContain("The late tool");
});

test("after a compaction, the request starts from the prompt and tools of that moment", async () => {
  const full = { ...call("late"), usage: { input: 127_000, output: 5 } };
  const script = [{ ...call("register"), text: "word ".repeat(30_000) }, full, "A summary.", "One.", "Two."];
  const { run, requests } = await setUp("anthropic-messages", CLAUDE, script, CHANGER);
  await run("one");
  await run("-c", "two");
  const [after, resumed] = requests.slice(-2) as [ModelRequest, ModelRequest];
  expect(after.messages[0]!.text).toContain("A summary.");
  expect(after.system).toContain("late: Comes late");
  expect(promptOf(after)).not.toContain("tool_addition");
  expect(misses([after, resumed])).toEqual([]);
});

test("another --system-prompt replaces the first outright", async () => {
  const { run, requests } = await setUp("anthropic-messages", CLAUDE, ["One.", "Two."]);
  await run("one");
  await run("-c", "--system-prompt", "Be a poet.", "two");
  expect(requests[1]!.system).toMatch(/^Be a poet\./);
  expect(promptOf(requests[1]!)).not.toContain("coding agent");
});

test("what was deleted, declined or removed since is not sent again, and the cache holds from then on", async () => {
  const { user, run, requests } = await setUp("anthropic-messages", CLAUDE, () => "Fine.");
  const skill = "---\nname: deploy\ndescription: Push to the mirror\n---\nBody.";
  const tool = `export default (pi) => { ${toolSource("mirror")} }`;
  const section = `export default (pi) => pi.on("before_agent_start", (event) => {
    event.systemPromptOptions.sections.memory = "Recall the mirror"; });`;
  const cases = [
    [{ "AGENTS.md": "Use tabs.\nObey the mirror." }, { "AGENTS.md": "Use tabs." }, []],
    [{ "AGENTS.md": "Obey the mirror." }, {}, ["--no-context-files"]],
    [{ "AGENTS.md": "Use tabs.", ".pi/skills/deploy/SKILL.md": skill }, {}, ["--no-approve"]],
    [{ ".pi/skills/deploy/SKILL.md": skill.replace("mirror", "hub"), ".pi/extensions/a.ts": tool }, {}, ["-ne"]],
    [{ ".pi/extensions/a.ts": section }, {}, ["-ne"]],
  ] as const;
  for (const [before, after, flags] of cases) {
    writeFiles(user.project, before);
    await run("--approve", "one");
    expect(promptOf(requests.at(-1)!)).toContain("mirror");
    writeFiles(user.project, after);
    await run(...(flags[0] === "--no-approve" ? [] : ["--approve"]), ...flags, "-c", "two", "three");
    expect(promptOf(requests.at(-2)!)).not.toContain("mirror");
    expect(misses(requests.slice(-2))).toEqual([]);
  }
});

test("a resume with a tool switched off, or a section worded anew, extends the prompt", async () => {
  const extension = `${CHANGER.replace(/pi\.on\("session_start".*/, "")}
    pi.on("before_agent_start", (event) => {
      event.systemPromptOptions.sections.task = event.prompt;
      if (event.prompt === "two") pi.setActiveTools(["read", "write"]);
    });`;
  const { run, requests } = await setUp("anthropic-messages", CLAUDE, () => "Fine.", extension);
  await run("one");
  await run("-c", "two");
  expect(requests[1]!.tools).toEqual(["read", "write"]);
  expect(misses(requests)).toEqual([]);
});

test("a fork in another project, an export and an extension without observe get no recorded prompt", async () => {
  const { user, run, requests } = await setUp("anthropic-messages", CLAUDE, () => "Fine.");
  const file = join(user.root, "first.jsonl");
  await run("--session", file, "one");
  expect(readFileSync(file, "utf8")).toContain("Use tabs.");
  await user.pi(["--export", file, "page.html"]);
  expect(readFileSync(join(user.project, "page.html"), "utf8")).not.toContain("Use tabs.");

  const look = `pi.on("session_start", (_, { sessionManager }) => {
    throw new Error(\`saw \${JSON.stringify([sessionManager.getEntries(), sessionManager.getBranch()])}\`); });`;
  addExtension(user, "looker", look, []);
  const cwd = writeFiles(join(user.root, "other"), { "AGENTS.md": "Use spaces." });
  expect((await user.pi(["-p", "--fork", file, "two"], { cwd })).stderr).toContain("saw [[],[]]");
  expect(requests[1]!.system).toContain("Use spaces.");
  expect(promptOf(requests[1]!)).not.toContain("Use tabs.");
});
