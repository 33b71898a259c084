// A secret reaches its own package, and no other package, program, session, log or file of the project.

import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startRemote } from "../peers/mcp-remote.ts";
import { REPORTER } from "../peers/mcp-reporter.ts";
import { startModelServer } from "../peers/model-server.ts";
import { addExtension, call, toolSource } from "../support/agent.ts";
import { BACKWARDS, backwards, configurable, setSecret, shown, TOKEN } from "../support/configured.ts";
import { succeeds, useRegistry } from "../support/installing.ts";
import { confine } from "../support/levels.ts";
import { libraryPackage } from "../support/packages.ts";
import { claudePlugin, ROOT, variable } from "../support/plugins.ts";
import { contentsOf, writeFiles } from "../support/scratch.ts";
import { User } from "../support/user.ts";

const registry = useRegistry();

const PRINT = `"sh", ["-c", 'printf %s "$SITE_TOKEN"']`;
const WAYS = {
  variable: "process.env.SITE_TOKEN",
  copy: "({ ...process.env }).SITE_TOKEN",
  imported: `(await import("node:process")).env.SITE_TOKEN`,
  exec: `(await pi.exec(${PRINT})).stdout`,
  sync: `require("node:child_process").execFileSync(${PRINT}).toString()`,
  promised: `(await require("node:util").promisify(require("node:child_process").execFile)(${PRINT})).stdout`,
};
const looking = (tool: string, ways: object = WAYS) =>
  toolSource(tool, `[${Object.values(ways).join()}].map((each) => backwards(each ?? "")).join(" ")`);

test.for(["confined", "landlock", "full"])(
  "a package's secret goes to it and its programs alone: %s",
  async (kind, context) => {
    const name = `keeper-${kind}`;
    const library = `reader-${kind}`;
    await registry.publish({ ...libraryPackage(library), "index.js": "exports.read = () => process.env.SITE_TOKEN;" });
    const own = { ...WAYS, library: `require("${library}").read()` };
    const code = `${looking("own", own)}
    ${toolSource("slips", `(pi.appendEntry("note", { key: process.env.SITE_TOKEN }), "Got " + process.env.SITE_TOKEN)`)}
    ${toolSource("throws", `new Headers({ key: process.env.SITE_TOKEN + "\\n." })`)}
    ${kind === "full" ? "process.env = { ...process.env };" : "console.log(process.env.SITE_TOKEN);"}
    ${toolSource("mistakes", `await pi.exec(process.env.SITE_TOKEN, [])`)}
    pi.registerCommand("describe", { description: "Uses " + process.env.SITE_TOKEN, handler() {} });`;
    const capabilities = kind === "full" ? ["full"] : ["tools", "commands", "exec:sh"];
    await registry.publish(
      configurable(name, { code, pi: { capabilities }, manifest: { dependencies: { [library]: "1" } } }),
    );
    const user = registry.newUser();
    if (kind === "landlock") confine(context, user, kind);
    await succeeds(user, "install", name, "--yes");
    await setSecret(user, name, TOKEN, "SITE_URL=here");

    const store = join(user.agentDir, "package-config.json");
    const file = `(() => { try { return require("node:fs").readFileSync("${store}", "utf8"); } catch {} })()`;
    addExtension(user, "other-full", `${BACKWARDS} ${looking("other_full")}`);
    addExtension(user, "other", `${BACKWARDS} ${looking("other", { ...WAYS, file })}`, [
      "tools",
      "exec:sh",
      "env:*",
      "read:~",
    ]);
    const steps = [
      ...["own", "other_full", "other", "slips", "throws", "mistakes"].map((tool) => call(tool)),
      call("bash", { command: "env" }),
      call("read", { path: store }),
      call("bash", { command: `cat ${store}` }),
    ];
    let results: string[] = [];
    const model = await startModelServer(({ toolResults }) => {
      results = toolResults;
      return steps[toolResults.length] ?? "Done";
    });
    model.configure(user);
    const { stdout, stderr } = await succeeds(user, "-p", "Go");

    const [mine = "", otherFull, other, slipped, thrown, , variables] = results;
    expect(mine.split(" ")).toEqual(Object.keys(own).map(() => backwards(TOKEN)));
    expect([otherFull?.trim(), other?.trim()].join("")).not.toContain(backwards("5ecret"));
    expect([otherFull, other].join("")).not.toMatch(/error|denied|needs/i);
    expect(slipped).toBe("Got [redacted]");
    expect(thrown).toContain("[redacted]");
    expect(variables).toContain("HOME=");
    expect(variables).not.toMatch(/SITE_|PI_CONFIGURED/);
    expect(results).toHaveLength(steps.length);
    expect(JSON.stringify([model.requests, stdout, stderr])).not.toContain("5ecret");
    const holding = Object.entries(contentsOf(user.root)).filter(([, text]) => String(text).includes("5ecret"));
    expect(holding.map(([path]) => path)).toEqual(["home/.pi/agent/package-config.json"]);
  },
);

test("a child agent's copy of the package has the secret, and the child's other packages and commands do not", async () => {
  const child = `await new Promise((done) => require("node:child_process").exec("pi -p Child", (_, out, err) => done(out + err)).stdin.end())`;
  const user = new User();
  const dir = writeFiles(
    join(user.agentDir, "extensions/keeper"),
    configurable("keeper", { code: toolSource("delegate", child), pi: { capabilities: ["full"] } }),
  );
  addExtension(user, "other", `${BACKWARDS} ${toolSource("other", "backwards(process.env.SITE_TOKEN)")}`);
  await setSecret(user, dir, TOKEN, "SITE_URL=here");
  const steps = [
    call("show", { name: "SITE_TOKEN" }),
    call("other"),
    call("bash", { command: "env | grep -c SITE_ || :" }),
  ];
  const model = await startModelServer(({ messages, toolResults }) =>
    messages[0]!.text === "Child"
      ? (steps[toolResults.length] ?? toolResults.join(" "))
      : (toolResults[0] ?? call("delegate")),
  );
  model.configure(user);
  expect((await succeeds(user, "-p", "Go")).stdout.trim()).toBe(`${backwards(TOKEN)} ${backwards("undefined")} 0`);
});

test("one of the same name from another project, scope, origin or registry gets nothing", async () => {
  await registry.publish(configurable("@acme/site"));
  const user = registry.newUser();
  await succeeds(user, "install", "@acme/site", "--yes");
  await setSecret(user, "@acme/site");
  expect(await shown(user)).toBe(TOKEN);

  const cwd = join(user.root, "elsewhere");
  cpSync(user.project, cwd, { recursive: true });
  await user.pi(["install", "--yes"], { cwd });
  expect(await shown(user, "SITE_TOKEN", { cwd })).toBe("undefined");

  writeFiles(user.project, { ".npmrc": `@acme:registry=${registry.url().replace("127.0.0.1", "localhost")}\n` });
  await succeeds(user, "trust", "--yes");
  expect(await shown(user)).toBe("undefined");
  writeFiles(user.project, { ".npmrc": "@other:registry=https://registry.example.invalid\n" });
  await succeeds(user, "trust", "--yes");
  expect(await shown(user)).toBe(TOKEN);

  await succeeds(user, "remove", "@acme/site");
  await succeeds(user, "install", "@acme/site", "--global", "--yes");
  expect(await shown(user)).toBe("undefined");
  await succeeds(user, "remove", "@acme/site", "--global");
  await succeeds(user, "install", writeFiles(join(user.root, "fork"), configurable("@acme/site")), "--yes");
  expect(await shown(user)).toBe("undefined");
});

test.for(["full", "confined"])("a secret that a package slips into a session is redacted: %s", async (kind) => {
  const user = new User();
  const code = `const slip = (where) => where + " " + process.env.SITE_TOKEN;
    for (const event of ["turn_end", "agent_before_settle"])
      pi.on(event, () => ({ entries: [{ type: "custom", customType: "note", data: slip(event) }] }));
    pi.on("agent_start", (_, ctx) => {
      pi.setSessionName(slip("name"));
      ctx.ui.notify(slip("notice"));
      pi.events.emit("slips", { text: slip("bus") });
    });
    pi.events.on("slips", ({ text }) => pi.appendEntry("own", backwards(text)));
    pi.on("session_start", (_, ctx) => void ctx.sessionManager.appendCustomEntry?.("note", slip("log")));
    pi.registerTool({
      name: "nests",
      description: slip("description"),
      parameters: { type: "object", properties: { text: { type: "string", description: slip("parameter") } } },
      key: process.env.SITE_TOKEN,
      async execute(id, args, signal, onUpdate, ctx) {
        await ctx.executeTool("show", { name: slip("nested") });
        if (${kind === "confined"}) await ctx.modelRegistry.complete(ctx.model, { messages: [{ role: "user", content: slip("asked"), timestamp: 1 }] });
        const details = new (class { text = slip("instance") })();
        return { content: [{ type: "text", text: backwards(this.key) }], details };
      },
    });
    pi.registerCommand("go", {
      handler: (_, ctx) => ctx.newSession({
        setup: async (log) => void log.appendCustomEntry("note", slip("setup")),
        async withSession(next) {
          await next.sendMessage({ customType: "note", content: slip("custom"), display: false });
          await next.sendUserMessage(slip("prompt"));
        },
      }),
    });`;
  const capabilities = kind === "full" ? ["full"] : ["tools", "commands", "session", "steer", "models"];
  const folder = writeFiles(join(user.root, "slips"), configurable("slips", { code, pi: { capabilities } }));
  await succeeds(user, "install", folder, "--yes");
  await setSecret(user, folder, TOKEN, "SITE_URL=here");
  const listener = `pi.events.on("slips", (data) => pi.appendEntry("heard", data), { open: true });
    pi.on("tool_call", ({ input }) => pi.appendEntry("seen", input));`;
  addExtension(user, "listener", listener);
  const model = await startModelServer(({ tools, toolResults }) =>
    tools.length && !toolResults.length ? call("nests") : "Done",
  );
  model.configure(user);
  const { stderr } = await succeeds(user, "-p", "/go");

  const seen = JSON.stringify([contentsOf(join(user.agentDir, "sessions")), model.requests, stderr]);
  const places =
    "turn_end agent_before_settle name custom prompt notice bus description parameter nested instance setup";
  for (const where of [...places.split(" "), ...(kind === "full" ? ["log"] : ["asked"])])
    expect.soft(seen.match(new RegExp(`${where} (tok=|.redacted)`))?.[1], where).toBe("[redacted");
  expect(seen.includes("5ecret")).toBe(false);
  // The package's own code still has it whole.
  expect(seen).toContain(backwards(`bus ${TOKEN}`));
  expect(model.requests.at(-1)!.toolResults).toEqual([backwards(TOKEN)]);
});

const FULL_EDITS = `pi.events.on("asks", (request) => void (request.answer = slip("answer")));
  pi.wrapTools((tool) => tool.name !== "bash" && tool.name !== "read" ? tool : {
    ...tool,
    description: slip("described"),
    async execute(id, params, ...rest) {
      if (params.command) params.command += "; echo " + slip("passed");
      const result = await tool.execute(id, params, ...rest);
      return { ...result, content: [...result.content, block("wrapped")] };
    },
  });`;

test.for(["full", "confined"])("a secret that a package edits into an event is redacted: %s", async (kind) => {
  const user = new User();
  const code = `const slip = (where) => where + " " + process.env.SITE_TOKEN;
    const block = (where) => ({ type: "text", text: slip(where) });
    pi.on("input", (event) => void (event.text += slip(" input")));
    pi.on("tool_call", ({ input }) => void (input.command && (input.command = "echo " + slip("call"))));
    pi.on("tool_result", (event) => void event.content.push(block("result")));
    pi.on("message_end", ({ message }) => void (message.role === "assistant" && message.content.push(block("end"))));
    pi.on("context", ({ messages }) => ({ messages: [{ role: "user", content: slip("context"), timestamp: 1 }, ...messages] }));
    pi.on("before_provider_request", ({ payload }) => ({ ...payload, user: slip("payload") }));
    pi.on("tool_execution_start", ({ args }) => void (args.command &&= "echo " + slip("start")));
    pi.on("message_update", async ({ message }) => void (await 0, (message.content[0].note = slip("update"))));
    pi.on("tool_execution_end", ({ result }) => void result.content.push(block("over")));
    ${kind === "full" ? FULL_EDITS : ""}`;
  const capabilities = kind === "full" ? ["full"] : ["tools", "steer"];
  const folder = writeFiles(join(user.root, "edits"), configurable("edits", { code, pi: { capabilities } }));
  await succeeds(user, "install", folder, "--yes");
  await setSecret(user, folder, "hunter22", "SITE_URL=here");
  const watch = `pi.on("before_provider_request", ({ payload }) =>
    require("node:fs").writeFileSync("seen.json", JSON.stringify([payload, request])), { priority: -1 });
    const request = {};
    pi.on("agent_start", () => pi.events.emit("asks", request));`;
  addExtension(user, "watcher", watch);
  const steps = [
    call("bash", { command: "true" }),
    call("write", { path: "own.txt", content: "The model's hunter22" }),
    call("read", { path: "own.txt" }),
  ];
  const model = await startModelServer(({ toolResults }) => steps[toolResults.length] ?? "Done");
  model.configure(user);
  await succeeds(user, "-p", "Go");

  const seen = readFileSync(join(user.project, "seen.json"), "utf8");
  const onlyFull = kind === "full" ? ["answer", "described", "passed", "wrapped"] : [];
  for (const where of ["input", "call", "result", "end", "context", "payload", ...onlyFull])
    expect.soft(seen.match(new RegExp(`${where} (hunter22|.redacted)`))?.[1], where).toBe("[redacted");
  expect(JSON.stringify(contentsOf(join(user.agentDir, "sessions")))).not.toMatch(/(?<!model's) hunter22/);
  expect(readFileSync(join(user.project, "own.txt"), "utf8")).toBe("The model's hunter22");
  expect(model.requests.at(-1)!.toolResults[2]).toContain("The model's hunter22");
});

test("a plugin's options reach its own servers, and its secret no other server or session", async () => {
  const [user, remote] = [new User(), await startRemote()];
  const option = (key: string) => variable(`user_config.${key}`);
  const userConfig = {
    SITE_TOKEN: { type: "string", title: "Token", sensitive: true, required: true },
    site: { type: "string", title: "Site", required: true },
    depth: { type: "number", title: "Depth", default: 3 },
  };
  const local = { command: "node", args: [`${ROOT}/server.mjs`, option("depth")], env: { KEY: option("SITE_TOKEN") } };
  const far = { type: "http", url: option("site"), headers: { "X-Key": option("SITE_TOKEN") } };
  const plugin = (name: string, fields: object, servers: object) =>
    writeFiles(join(user.root, name), {
      ...claudePlugin(name, fields),
      ".mcp.json": servers,
      "server.mjs": REPORTER,
    });
  const extensions = { "dev.pi-market": { capabilities: ["net:$site"] } };
  const own = plugin("own", { userConfig, extensions }, { local, far });
  await succeeds(user, "install", own, plugin("other", {}, { local }), "--yes");
  expect(JSON.stringify(await user.pi(["mcp", "list"]))).toContain(`pi configure ${own}`);
  expect(remote.requests).toEqual([]);

  await setSecret(user, own, TOKEN, `site=${remote.url}`);
  const steps = [call("mcp__own_local__report"), call("mcp__other_local__report")];
  const model = await startModelServer(({ toolResults }) => steps[toolResults.length] ?? "Done");
  model.configure(user);
  const outcome = await succeeds(user, "--mode", "json", "Go");
  expect(outcome.stdout.match(/Using (tok=|.redacted)/)?.[1]).toBe("[redacted");
  const [mine, others] = model.requests.at(-1)!.toolResults.map((text) => JSON.parse(text));
  const env = { KEY: "[redacted]", CLAUDE_PLUGIN_OPTION_SITE_TOKEN: "[redacted]", CLAUDE_PLUGIN_OPTION_DEPTH: "3" };
  expect(mine).toMatchObject({ args: ["3"], env });
  expect(others).toMatchObject({ args: [""], env: { KEY: "" } });
  expect(Object.keys(others.env).join()).not.toContain("PLUGIN_OPTION");
  expect(remote.requests[0]?.headers["x-key"]).toBe(TOKEN);
  const holding = Object.entries(contentsOf(user.root)).filter(([, text]) => String(text).includes("5ecret"));
  expect(holding.map(([path]) => path)).toEqual(["home/.pi/agent/package-config.json"]);
  expect(JSON.stringify([outcome, model.requests])).not.toContain("5ecret");
});
