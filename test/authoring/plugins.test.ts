import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { REPORTER } from "../peers/mcp-reporter.ts";
import { call, withModel } from "../support/agent.ts";
import { refuses, succeeds } from "../support/installing.ts";
import { confine } from "../support/levels.ts";
import { agentPlugin, claudePlugin, hook, REVIEW, ROOT, skill, variable } from "../support/plugins.ts";
import { type Files, scratch, writeFiles } from "../support/scratch.ts";
import { needsTmux, Terminal } from "../support/terminal.ts";
import { User } from "../support/user.ts";

const SERVER = { command: "node", args: [`${ROOT}/server.mjs`] };
const PROBE = { ...claudePlugin("probe"), ".mcp.json": { one: SERVER }, "server.mjs": REPORTER };

async function check(files: Files) {
  const { code, stdout } = await new User(files).pi(["ext", "check", "--json"]);
  const result = JSON.parse(stdout);
  expect(code).toBe(Number(!result.ok));
  return { ...result, lines: result.findings.map(({ level, message }) => `${level}: ${message}`) };
}
const matching = (...patterns: RegExp[]) => patterns.map((pattern) => expect.stringMatching(pattern));

test("the template passes the check, and its tool and skill work by call, by -e and after an install", async () => {
  const { user, model } = await withModel(
    ({ toolResults }) => toolResults[0] ?? call("mcp__my_words_words__word_count", { text: "a b c" }),
  );
  await succeeds(user, "ext", "new", "My_Words", "--template", "plugin");
  const cwd = join(user.project, "My_Words");
  expect((await succeeds(user, "ext", "check", cwd)).stdout).toContain("my-words@0.1.0: nothing is wrong");
  const called = await user.pi(["ext", "call", "word_count", '{"text": "a b"}'], { cwd });
  expect(called).toEqual({ code: 0, stdout: "2 words\n", stderr: "" });

  // The bridge is off, so the user's own server must stay so.
  const marker = join(user.project, "started");
  writeFiles(user.agentDir, {
    "mcp.json": { mcpServers: { own: { command: "touch", args: [marker], capabilities: ["full"] } } },
  });
  expect((await succeeds(user, "-e", cwd, "-p", "Go")).stdout).toMatch(/^3 words/);
  expect(model.requests.at(-1)?.system).toContain("fit-to-length");
  expect(existsSync(marker)).toBe(false);

  writeFiles(user.agentDir, { "mcp.json": {} });
  await succeeds(user, "install", cwd, "--yes");
  expect(await succeeds(user, "-p", "Go")).toMatchObject({ stdout: expect.stringMatching(/^3 words/), stderr: "" });
  await refuses(user, "USAGE", "ext", "new", "other", "--template", "plugin", "--name", "@acme/other");
});

test("check lists the parts and what is left out, and a part that only pi lacks is no error", async () => {
  const { stdout } = await succeeds(new User(REVIEW), "ext", "check");
  for (const line of ["Skills: checklist", "Agents: critic", "Hook: PreToolUse Bash", "Left out: the LSP server gopls"])
    expect(stdout).toContain(line);
});

test("check fails on what the specification skips, with the file and the cause", async () => {
  const servers = {
    loose: { command: "node" },
    gone: { type: "stdio", command: "./gone" },
    plain: { type: "stdio", command: "./plain", env: { KEY: variable("KEY") } },
  };
  const { lines } = await check({ ...agentPlugin({ colour: 1 }, servers), ...skill("Bad"), plain: "" });
  expect(lines).toEqual(
    matching(
      /^error: .*"colour" of plugin.json/,
      /^error: .*skills.Bad.SKILL.md: .*not lower-case/,
      /^error: .*mcp.json: the MCP server loose .its type/,
      /^error: The server gone names gone, which does not exist/,
      /^error: The server plain runs plain, which is not executable/,
      /^warning: mcp.json: ..KEY. reaches the server plain as it is written/,
    ),
  );
  expect((await check(agentPlugin({ name: "No" }))).lines).toEqual(matching(/^error: plugin.json: "name"/));
});

test("check fails on what Claude Code or Codex refuses, though pi would take it", async () => {
  const { lines } = await check({
    ...claudePlugin("a b", { author: "me", agents: "./agents/", commands: "more" }),
    ".codex-plugin/plugin.json": '{ "name": "a", "skills": "skills", }',
    ".claude-plugin/skills/lost/SKILL.md": "Lost",
    ...skill("a"),
    "agents/a.md": "A",
    "more/a.md": "A",
    "hooks/hooks.json": { ...hook("PreToolUs", "true"), ...hook("Setup", "true"), ...hook("Stop", `sh ${ROOT}/x.sh`) },
  });
  expect(lines).toEqual(
    matching(
      /hooks.hooks.json: a hook at PreToolUs .*there is PreToolUse/,
      /.claude-plugin.skills .parts belong at the top/,
      /^error: A hook at Stop names x.sh, which does not exist/,
      /.codex-plugin.plugin.json is not strict JSON/,
      /"author" is no object/,
      /"name" has a space/,
      /more in "commands" does not start with/,
      /agents. in "agents" is no .md file/,
      /hooks.json: Claude Code skips it/,
      /Codex skips skills/,
    ),
  );
});

test("parts have the names that Claude Code gives them", async () => {
  const { plugin, ok } = await check({
    ...claudePlugin("names", { skills: ["./skills/folder", "./skills/group/listed"] }),
    "skills/group/listed/SKILL.md": "---\nname: own\n---\n",
    "skills/group/draft/SKILL.md": "Draft",
    "skills/folder/SKILL.md": "---\nname: other\ndescription: A skill\n---\n",
    "commands/git/commit.md": "Commit",
    "commands/deploy/SKILL.md": "Deploy",
    "commands/deploy/reference.md": "Notes",
    "SKILL.md": "Top",
  });
  expect(plugin.parts.map(({ name }) => name)).toEqual(["folder", "own", "deploy", "git:commit"]);
  expect(plugin.leftOut).toEqual(matching(/SKILL.md at its top/, /^skills.group.draft/));
  expect(ok).toBe(true);
});

test("call confines a server as an install would, takes pi grant and --grant, and sees an edit at once", async (context) => {
  const user = confine(context, new User({ ...PROBE, "notes.txt": "mine" }), "kernel");
  const dummy = join(scratch({ key: "dummy" }), "key");
  const read = async (tool: string, ...flags: string[]) => {
    const { stdout } = await succeeds(
      user,
      "ext",
      "call",
      tool,
      JSON.stringify({ read: ["notes.txt", dummy] }),
      ...flags,
    );
    return JSON.parse(stdout.split("\n")[0]!).read;
  };
  expect(await read("report")).toEqual(["mine", expect.stringMatching(/^E[A-Z]+$/)]);
  expect(await read("mcp__probe_one__report", "--grant", "full")).toEqual(["mine", "dummy"]);
  await succeeds(user, "grant", ".", `read:${dummy}`);
  writeFiles(user.project, { "server.mjs": REPORTER.replace('name: "report"', 'name: "renamed"') });
  expect(await read("renamed")).toEqual(["mine", "dummy"]);
});

test("call runs no server that policy refuses, nor one of a project that is no plugin", async () => {
  const files = { ...PROBE, "server.mjs": `console.error("it ran");` };
  const user = new User(files);
  writeFiles(user.agentDir, { "settings.json": { policy: { deny: ["probe"] } } });
  expect(await refuses(user, "POLICY_DENIED", "ext", "call", "report")).not.toContain("it ran");
  const project = new User({ ".mcp.json": { mcpServers: { one: SERVER } }, "server.mjs": REPORTER });
  expect(await refuses(project, "USAGE", "ext", "call", "report")).toContain("only where it has a plugin's manifest");
});

test("call asks which server is meant", async () => {
  const user = new User({ ...PROBE, ".mcp.json": { one: SERVER, two: SERVER } });
  expect((await user.pi(["ext", "call", "report"])).stderr).toContain("mcp__probe_one__report, mcp__probe_two__report");
});

test("-e names what it leaves out, and a folder with modules and no manifest stays an extension", async () => {
  const { user, model } = await withModel(() => "Done");
  const plugin = scratch({
    ...claudePlugin("p", { dependencies: ["base"] }),
    "commands/hi.md": "Say hi",
    ".lsp.json": { gopls: {} },
  });
  expect((await succeeds(user, "-e", plugin, "-p", "/p:hi")).stderr).toMatch(/p needs base.*the LSP server gopls/s);
  expect(JSON.stringify(model.requests)).toContain("Say hi");
  const extension = scratch({ "one.ts": 'export default () => console.error("loaded");', "commands/hi.md": "Hi" });
  const { stderr } = await succeeds(user, "-e", extension, "-p", "Go");
  expect(stderr).toContain("loaded");
  expect(stderr).toContain("is read as an extension");
});

test.for([["link"], ["publish"], ["test"], ["check", "--write"]])(
  "ext %s says why it is not for a plugin",
  async (args) => {
    expect(await refuses(new User(PROBE), "USAGE", "ext", ...args)).toContain("plugin");
  },
);

test("dev loads a plugin, and reloads when its server is saved", async (context) => {
  needsTmux(context);
  const { user, model } = await withModel(({ toolResults }) =>
    toolResults.length > 0 ? "It answered" : call("mcp__probe_one__renamed", {}),
  );
  const dir = scratch(PROBE);
  const terminal = new Terminal(user, ["ext", "dev", dir, "--", "--no-session"], { columns: 120 });
  await terminal.waitFor("Watching probe, which has read:.");
  writeFiles(dir, { "server.mjs": REPORTER.replace('name: "report"', 'name: "renamed"') });
  await terminal.waitFor("Reloaded probe");
  terminal.press("Go", "Enter");
  await terminal.waitFor("It answered");
  expect(model.requests.at(-1)?.toolResults[0]).toContain("server.mjs");
});
