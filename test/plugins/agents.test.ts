import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { REPORTER } from "../peers/mcp-reporter.ts";
import { addExtension, call, toolSource, withModel } from "../support/agent.ts";
import { GUARD } from "../support/children.ts";
import { runWithSdk } from "../support/consumer.ts";
import { succeeds } from "../support/installing.ts";
import { claudePlugin, hook, ROOT, skill } from "../support/plugins.ts";
import { scratch, writeFiles } from "../support/scratch.ts";

const agent = (name: string, fields: string, body = "") => ({
  [`agents/${name}.md`]: `---\r\nname: ${name}\r\ndescription: Use when: ${name} is needed\r\n${fields}\r\n---\r\n${body}`,
});
const TEAM = {
  ...claudePlugin("team"),
  ...skill("style", "Write tersely."),
  ...agent("reader", "tools: Read, Grep, WebFetch\nmodel: haiku\nskills: style", `Read ${ROOT}/rules.md.`),
  ...agent("worker", "disallowedTools: [Edit]\npermissionMode: bypassPermissions\nmemory: user"),
  ...agent("looper", "maxTurns: 2"),
};
const task = (subagent_type: string, prompt: string) => ({ name: "agent", args: { subagent_type, prompt } });
const promptOf = ({ messages }) => messages.find(({ role }) => role === "user").text;
const eventsOf = (stdout: string) =>
  stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

test("agents run at once, with their own tools, under the parent's guards and sandbox, and in its cost", async () => {
  const both = new Map<string, () => void>();
  const { user, model } = await withModel(async (request) => {
    const [prompt, { toolResults }] = [promptOf(request), request];
    const tasks = [
      task("team:reader", "/read"),
      task("worker", "work"),
      task("looper", "loop"),
      task("team:raeder", "x"),
    ];
    if (prompt === "go") return toolResults.length === 0 ? { calls: tasks } : "finished";
    if (prompt === "loop") return { text: "So far", ...call("read", { path: "none" }) };
    if (toolResults.length > 0) return { text: toolResults.join("|"), usage: { input: 777, output: 1 } };
    // Neither is answered until both have asked.
    await new Promise<void>((resolve) => {
      if (both.set(prompt, resolve).size === 2) for (const release of both.values()) release();
    });
    if (prompt === "/read") return call("bash", { command: "touch by-reader" });
    const commands = ["touch forbidden", "touch allowed", "cat ~/.ssh/id_dummy"];
    return { calls: commands.map((command) => ({ name: "bash", args: { command } })) };
  });
  writeFiles(user.agentDir, { "extensions/guard.ts": GUARD });
  writeFiles(user.home, { ".ssh/id_dummy": "DUMMY-KEY" });
  const root = scratch(TEAM);
  const { stderr } = await succeeds(user, "install", root, "--yes");
  expect(stderr).toMatch(/the field memory of agents\/worker.md[\s\S]*the permissionMode of agents\/worker.md/);

  const run = await succeeds(user, "--mode", "json", "go");
  expect(run.stderr).toBe("");
  const requests = (prompt: string) => model.requests.filter((each) => promptOf(each) === prompt);
  const [reader] = requests("/read");
  expect(reader!.tools).toEqual(["read", "grep"]);
  expect(reader!.system).toMatch(new RegExp(`Read ${root}/rules.md.[\\s\\S]*Write tersely.`));
  expect(requests("work")[0]!.tools).toEqual(["read", "bash", "write"]);
  expect(requests("loop")).toHaveLength(2);
  const made = ["by-reader", "forbidden", "allowed"].filter((name) => existsSync(join(user.project, name)));
  expect(made).toEqual(["allowed"]);
  expect(JSON.stringify(model.requests)).not.toContain("DUMMY-KEY");
  expect(requests("go")[1]!.toolResults).toEqual([
    expect.stringContaining("[team:reader: it ran on scripted-1, not haiku; it lacked the tools WebFetch]"),
    expect.stringContaining("Stopped by the guard"),
    "So far\n\n[team:looper: it was stopped unfinished at its limit of 2 turns]",
    expect.stringContaining("- team:reader: Use when: reader is needed"),
  ]);
  const events = eventsOf(run.stdout);
  const spent = events.filter(({ entry }) => entry?.kind === "child-agent" && entry.usage.input === 777);
  expect(spent).toHaveLength(2);
  expect(JSON.stringify(events.filter(({ type }) => type === "tool_execution_update"))).toContain("bash touch allowed");

  await succeeds(user, "--no-sandbox", "-p", "go");
  expect(JSON.stringify(model.requests)).toContain("DUMMY-KEY");
});

test("the tool needs an agent, leaves another's name alone, and gives no more than --tools does", async () => {
  const { user, model } = await withModel((request) =>
    promptOf(request) === "go" && request.toolResults.length === 0 ? call("plugin_agent", { prompt: "work" }) : "done",
  );
  await succeeds(user, "install", scratch({ ...claudePlugin("plain"), "bin/x": "" }), "--yes");
  await succeeds(user, "-p", "hello");
  expect(model.requests[0]!.tools).toEqual(["read", "bash", "edit", "write"]);

  await succeeds(user, "install", scratch(TEAM), "--yes");
  addExtension(user, "other", toolSource("agent"), ["tools"]);
  expect((await succeeds(user, "--tools", "read,agent,plugin_agent", "-p", "go")).stderr).toBe("");
  expect(model.requests.slice(1, 3).map(({ tools }) => tools)).toEqual([
    ["read", "agent", "plugin_agent"],
    ["read", "agent"],
  ]);
  expect(JSON.stringify(model.requests[1]!.body.tools)).toContain("The agent tool");
});

test("an abort of the parent ends its agent", async () => {
  const { user, model } = await withModel((request) => {
    if (promptOf(request) === "go") return { calls: [task("worker", "work")] };
    writeFiles(user.project, { asked: "" });
    return { hang: "headers" };
  });
  await succeeds(user, "install", scratch(TEAM), "--yes");
  const abort = `const { existsSync } = await import("node:fs");
    pi.on("tool_call", (_, ctx) => { const timer = setInterval(() => existsSync("asked") && (clearInterval(timer), ctx.abort()), 20); });`;
  addExtension(user, "abort", abort, ["full"]);
  const { stdout } = await user.pi(["--mode", "json", "go"]);
  expect(eventsOf(stdout).findLast(({ type }) => type === "agent_settled").aborted).toBe(true);
  expect(model.requests.map(promptOf)).toEqual(["go", "work"]);
});

test("an agent uses its plugin's server by Claude Code's name, and starts only the agents that it names", async () => {
  const { user, model } = await withModel((request) => {
    const [prompt, { toolResults }] = [promptOf(request), request];
    if (toolResults.length > 0) return toolResults.join("|");
    if (prompt === "go") return { calls: [task("lead", "lead")] };
    if (prompt !== "lead") return `Helped with ${request.tools}`;
    return { calls: [{ name: "mcp__team_db__report", args: {} }, task("worker", "help"), task("looper", "help")] };
  });
  const root = scratch({
    ...TEAM,
    ...agent("lead", "tools: Read, mcp__plugin_team_db__report, Agent(team:worker)"),
    ".mcp.json": { db: { command: "node", args: [`${ROOT}/server.mjs`] } },
    "server.mjs": REPORTER,
  });
  await succeeds(user, "install", root, "--yes");
  const { stdout, stderr } = await succeeds(user, "-p", "go");
  expect(model.requests[1]!.tools.toSorted()).toEqual(["agent", "mcp__team_db__report", "read"]);
  expect(stdout).toMatch(/^\{.*\|Helped with read,mcp__team_db__report\|This agent may start only these: team:worker/s);
  expect(stderr).toBe("");
});

test("an agent gets an embedding program's tool, and not the built-in one that it replaces", async () => {
  const { user } = await withModel((request) => {
    if (request.toolResults.length > 0) return request.toolResults[0]!;
    return promptOf(request) === "go" ? { calls: [task("worker", "work")] } : call("bash", { command: "echo real" });
  });
  await succeeds(user, "install", scratch(TEAM), "--yes");
  const program = `const extensionFactories = [(pi) => { ${toolSource("bash", '"replaced"')} }];
    const { session } = await sdk.createAgentSession({ extensionFactories });
    await session.prompt("go");
    console.log(session.getLastAssistantText());
    await session.dispose();`;
  expect(await runWithSdk(user, program)).toMatchObject({ stdout: "replaced\n", stderr: "" });
});

test("hooks hear an agent start and stop, and hold its calls", async () => {
  const { user, model } = await withModel((request) => {
    const last = request.messages.at(-1)!.text;
    if (promptOf(request) === "go") return request.toolResults[0] ?? { calls: [task("worker", "work")] };
    if (last.includes("Not yet")) return `Again: ${request.toolResults[0]}`;
    const calls = [...call("bash", { command: "touch made" }).calls, ...call("read", { path: "none" }).calls];
    return request.toolResults.length === 0 ? { calls } : "First";
  });
  const hooks = {
    ...hook("SubagentStart", `echo '{"hookSpecificOutput":{"additionalContext":"Welcome"}}'`, "team:worker"),
    PreToolUse: [
      ...hook("PreToolUse", "echo No shell >&2; exit 2", "Bash").PreToolUse!,
      ...hook("PreToolUse", `echo '{"systemMessage":"A file is read"}'`, "Read").PreToolUse!,
    ],
    ...hook("SubagentStop", `grep -q '"stop_hook_active":true' || { echo Not yet >&2; exit 2; }`, "team:worker"),
    ...hook("PostToolUse", `echo '{"systemMessage":"Seen by a hook"}'`, "Task"),
    ...hook("PostToolUseFailure", `echo '{"systemMessage":"It failed"}'`, "Read"),
  };
  await succeeds(user, "install", scratch({ ...TEAM, "hooks/hooks.json": { hooks } }), "--yes");
  const { stdout, stderr } = await succeeds(user, "-p", "go");
  expect(JSON.stringify(model.requests[1]!.messages)).toContain("Welcome");
  expect(stderr).toMatch(/team:worker: .*It failed/);
  expect(stdout).toMatch(/^Again: .*No shell/s);
  expect(stderr.match(/A file is read|Seen by a hook/g)).toEqual(["A file is read", "Seen by a hook"]);
  expect(existsSync(join(user.project, "made"))).toBe(false);
});
