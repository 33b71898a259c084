import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { FLEET } from "../peers/mcp-fleet.ts";
import { addExtension, call, toolSource } from "../support/agent.ts";
import { mcpTools, received, scripted, withBridge } from "../support/mcp-bridge.ts";
import { startRpc } from "../support/rpc.ts";
import { writeFiles } from "../support/scratch.ts";
import type { User } from "../support/user.ts";

const named = (...names: string[]) => names.map((name) => ({ name }));
const search = (args: object) => call("tool_search", args);

function cacheFiles({ agentDir }: User): string[] {
  const all = readdirSync(join(agentDir, "data"), { recursive: true, encoding: "utf8" });
  return all.filter((path) => /catalogs.*jsonl$/.test(path)).map((path) => join(agentDir, "data", path));
}

/** Says at exit whether the chunk that holds the SDK was loaded. */
const SDK_WATCH = `process.on("exit", () => {
  const [session, files] = [new (require("node:inspector").Session)(), []];
  session.connect();
  session.on("Debugger.scriptParsed", ({ params: { url } }) => /^file:.*dist/.test(url) && files.push(new URL(url)));
  session.post("Debugger.enable");
  const holdsSdk = (file) => require("node:fs").readFileSync(file, "utf8").includes("notifications/initialized");
  if (files.some(holdsSdk)) require("node:fs").writeSync(2, "SDK loaded\\n");
  session.disconnect();
});`;

test("500 known tools add under 1,000 tokens and start nothing, and any of them can be found and called", async () => {
  const { user, run } = await withBridge(Object.fromEntries(FLEET.map((server) => [server.name, server])));
  const starts = () => FLEET.map(({ name }) => received(user, name, "start").length);
  const bare = await run([], ["--no-mcp"]);
  const unknown = await run();
  user.env.NODE_OPTIONS = `--require ${join(writeFiles(user.root, { "watch.cjs": SDK_WATCH }), "watch.cjs")}`;
  const known = await run();
  expect(known.stderr).toBe("");
  expect(starts()).toEqual(FLEET.map(() => 1));
  expect(known.first.body.tools).toEqual(unknown.first.body.tools);
  expect(mcpTools(known.first)).toEqual(["tool_search"]);
  // No tokenizer in use spends more than a token on three bytes of such text.
  expect((JSON.stringify(known.first.body).length - JSON.stringify(bare.first.body).length) / 3).toBeLessThan(1000);

  const used = await run([
    search({ query: "create a refund for a customer" }),
    call("mcp__billing__create_refund", { id: "7" }),
  ]);
  expect(used.results[0]).toContain('<mcp_server_notes server="billing">');
  expect(used.results[1]).toBe('create_refund got {"id":"7"}');
  expect(mcpTools(used.last).length).toBeLessThanOrEqual(6);
  expect(starts()).toEqual(FLEET.map(({ name }) => (name === "billing" ? 2 : 1)));
  expect(used.stderr).toBe("SDK loaded\n");

  const all = FLEET.flatMap((server) => server.tools.map(({ name }) => ({ name, server: server.name })));
  const browsing = FLEET.map(({ name }) => ({ name: "tool_search", args: { server: name } }));
  const loading = Array.from({ length: 20 }, (_, at) => ({
    name: "tool_search",
    args: {
      query: all
        .slice(at * 25, at * 25 + 25)
        .map(({ name }) => name)
        .join(", "),
    },
  }));
  const calling = all.map(({ server, name }) => ({ name: `mcp__${server}__${name}`, args: {} }));
  const every = await run([{ calls: browsing }, { calls: loading }, { calls: calling }]);
  expect(mcpTools(every.requests[1]!)).toEqual(["tool_search"]);
  expect(
    every.results
      .slice(0, 10)
      .join("\n")
      .match(/mcp__\w+/g),
  ).toEqual(calling.map(({ name }) => name));
  expect(every.results.slice(30)).toEqual(all.map(({ name }) => `${name} got {}`));
});

test("a loaded tool stays loaded on its branch: after resume and reload, and not before the search", async () => {
  const { user, model, run } = await withBridge({
    s: { tools: named("alpha", "beta"), entry: { exposure: "codemode" } },
  });
  await run();
  await run([search({ query: "alpha" })], ["-c"], "second");
  const loaded = ["tool_search", "mcp__s__alpha"];
  expect(mcpTools((await run([], ["-c"])).first)).toEqual(loaded);
  expect(mcpTools((await run([], ["-c", "--tools", "read,tool_search"])).first)).toEqual(loaded);

  const commands = `pi.registerCommand("again", { handler: (_args, ctx) => ctx.reload() });
  pi.registerCommand("back", { handler: (id, ctx) => ctx.navigateTree(id) });`;
  addExtension(user, "moves", commands);
  const rpc = startRpc(user, ["-c"]);
  await rpc.prompt("/again");
  await rpc.prompt("go");
  expect(mcpTools(model.requests.at(-1)!)).toEqual(loaded);
  const { messages } = await rpc.call("get_fork_messages");
  await rpc.prompt(`/back ${messages.find(({ text }) => text === "second").entryId}`);
  await rpc.prompt("go");
  expect(mcpTools(model.requests.at(-1)!)).toEqual(["tool_search"]);
  await rpc.close();
});

test("exposure, toolExposure, --tools and --exclude-tools choose what is declared and what can be loaded", async () => {
  const toolExposure = { "get_*": "deferred", "*": "hidden", get_one: "direct" };
  const { run } = await withBridge({
    a: { tools: named("get_one", "get_two", "drop_all"), entry: { toolExposure } },
    b: { tools: named("ping_it"), resources: [] },
  });
  const everything = search({ query: "get_one get_two drop_all ping_it" });
  const offered = async (...args: string[]) => {
    const { first, last, stderr } = await run([everything], args);
    expect(stderr).toBe("");
    return [first, last].map((request) =>
      mcpTools(request)
        .map((name) => name.replace(/^mcp__._|_mcp_.*/, ""))
        .join(" "),
    );
  };
  expect(await offered()).toEqual([
    "_get_one _ping_it list list read tool_search",
    "_get_one _ping_it list list read tool_search _get_two",
  ]);
  expect(await offered("--tools", "read")).toEqual(["", ""]);
  expect(await offered("--tools", "read,tool_search")).toEqual([
    "tool_search",
    "tool_search _get_one _get_two _ping_it",
  ]);
  expect(await offered("--tools", "tool_search,mcp__a__*")).toEqual(Array(2).fill("_get_one _get_two tool_search"));
  expect(await offered("--exclude-tools", "mcp__a__*")).toEqual(Array(2).fill("_ping_it list list read"));
  expect(await offered("--exclude-tools", "mcp__*")).toEqual(["", ""]);
  expect(await offered("--no-tools")).toEqual(["", ""]);
});

test("other extensions can list, run and switch on tools that wait behind the search", async () => {
  const { user, run } = await withBridge({ s: { tools: named("alpha"), entry: { exposure: "deferred" } } });
  const uses = {
    lists: "pi.getAllTools().at(-1).name",
    runs: '(await ctx.executeTool("mcp__s__alpha", {})).result.content[0].text',
    switches: '(pi.setActiveTools(["mcp__s__alpha"]), pi.getActiveTools())',
  };
  addExtension(
    user,
    "own",
    Object.entries(uses)
      .map((use) => toolSource(...use))
      .join("\n"),
  );
  const results: string[] = [];
  for (const name of Object.keys(uses)) results.push(...(await run([call(name)])).results);
  expect(results).toEqual(["mcp__s__alpha", "alpha got {}", "mcp__s__alpha"]);
});

test("an extension's tool_search takes the place of the bridge's", async () => {
  const { user, run } = await withBridge({ s: { tools: named("alpha"), entry: { exposure: "deferred" } } });
  addExtension(user, "own", toolSource("tool_search", '"mine"'));
  expect(await run([search({})])).toMatchObject({ results: ["mine"], stderr: "" });
});

test("a stale cache heals at a call, at a search that misses, after a day, and when it is damaged", async () => {
  const { user, run } = await withBridge({
    s: { tools: named("one"), entry: { toolExposure: { "late*": "deferred" } } },
  });
  const becomes = (...names: string[]) => scripted(user, "s", { tools: named(...names) });
  await run();
  becomes("two", "late1");
  const { requests, results } = await run([call("mcp__s__one")]);
  expect(requests.map(mcpTools)).toEqual([["mcp__s__one"], ["mcp__s__two", "tool_search"]]);
  expect(results[0]).toContain("no longer has mcp__s__one");

  becomes("late1", "late2");
  expect((await run([search({ query: "mcp__s__late2" }), call("mcp__s__late2")])).results[1]).toBe("late2 got {}");

  const [file] = cacheFiles(user) as [string];
  becomes("three");
  writeFileSync(file, readFileSync(file, "utf8").replace(/(?<="listedAt":)\d+/, String(Date.now() - 25 * 3600_000)));
  expect(mcpTools((await run()).first)).toEqual(["mcp__s__three"]);

  becomes("four");
  writeFileSync(file, readFileSync(file).subarray(0, -5));
  expect(mcpTools((await run()).first)).toEqual(["mcp__s__four"]);
});

test("unknown servers start side by side; a slow one is waited for only so long, and joins later", async () => {
  const { user, model, configure } = await withBridge();
  const [go, started] = [join(user.root, "go"), join(user.root, "slow.json.log")];
  configure({
    quick: scripted(user, "quick", { tools: named("a"), waitsFor: started }),
    slow: { ...scripted(user, "slow", { tools: named("b"), waitsFor: go }), timeout: 999 },
  });
  const rpc = startRpc(user);
  await vi.waitFor(() => expect(received(user, "quick", "tools/list")).toHaveLength(1), 60_000);
  await rpc.prompt("go");
  expect(mcpTools(model.requests[0]!)).toEqual(["mcp__quick__a"]);
  writeFileSync(go, "");
  await vi.waitFor(() => expect(cacheFiles(user)).toHaveLength(2), 60_000);
  await rpc.prompt("go");
  expect(mcpTools(model.requests[1]!)).toEqual(["mcp__quick__a", "mcp__slow__b"]);
  expect((await rpc.close()).stderr).toBe(
    'MCP server "slow" is not ready after 10 s. Its tools will be added when it is.\n',
  );
});
