import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startRemote } from "../peers/mcp-remote.ts";
import { withModel } from "../support/agent.ts";
import { mcpTools, withBridge } from "../support/mcp-bridge.ts";
import { answers, ON, ref, serverFile, starts, states, WITNESS, witness } from "../support/mcp-witness.ts";
import { writeFiles } from "../support/scratch.ts";
import { User } from "../support/user.ts";

test("each client's way to write a local server has the same consent and starts the same one", async () => {
  const env = { K: ref("SET") };
  const s = witness("w", { env });
  const user = new User({ ...ON, ".mcp.json": serverFile({ s }) });
  user.env.SET = "v";
  await user.pi(["trust", "--yes"]);
  for (const file of [
    { s },
    { "editor.fontSize": 12, mcp: { inputs: [], servers: { s } } },
    { $schema: "x", mcp: { s: { command: ["node", WITNESS, "w"], environment: { K: "{env:SET}" } } } },
    { context_servers: { s: { command: { path: "node", args: s.args, env }, settings: {} } } },
    { mcp_servers: { s: { transport: { ...s, env: { K: "$env:SET", GONE: null } }, auth: false, tools: ["*"] } } },
  ]) {
    writeFiles(user.project, { ".mcp.json": file });
    expect(await states(user), JSON.stringify(file)).toEqual(["s project connected"]);
    expect(starts(user)).toMatchObject([{ args: ["w"], env: { K: "v" } }]);
  }
});

test("each client's way to write a remote server reaches it, and an unclear one is named", async () => {
  const keys = new Set<string>();
  const { url } = await startRemote({}, ({ headers }) => void keys.add(headers.authorization ?? "none"));
  const user = new User();
  const servers = {
    adapter: { url, auth: "oauth" },
    bearer: { url, auth: "bearer", bearerTokenEnv: "TOKEN" },
    claude: { type: "http", url, headersHelper: `echo '{"Authorization":"helped"}'` },
    cursor: { url, auth: { CLIENT_ID: "id", scopes: ["a", "b"] } },
    gemini: { httpUrl: url, timeout: 30000, trust: true },
    opencode: { type: "remote", url, oauth: false },
    roo: { type: "Streamable_HTTP", url },
    windsurf: { serverUrl: url },
  };
  const unclear = {
    two: { url, serverUrl: `${url}2` },
    keyless: { url, auth: "bearer" },
    asks: { url, approveTools: true },
    filed: { command: "node", env: { KEY: "{file:~/key}" } },
  };
  const mcpServers = { ...servers, ...unclear, off: { url } };
  writeFiles(user.agentDir, { "mcp.json": { mcp: { excluded: ["off"] }, mcpServers } });
  const { stdout, stderr } = await user.pi(["mcp", "list", "--json"], { env: { TOKEN: "token" } });
  expect(Object.fromEntries(JSON.parse(stdout).map(({ name, state }) => [name, state]))).toEqual({
    ...Object.fromEntries(Object.keys(servers).map((name) => [name, "connected"])),
    off: "disabled",
  });
  expect([...keys].sort()).toEqual(["Bearer token", "helped", "none"]);
  expect(stderr).toMatch(/two different addresses[\s\S]*no key to send[\s\S]*"approveTools"[\s\S]*\{file:…\}/);
});

test("a server may have any name, and an argument any braces", async () => {
  const user = new User();
  for (const [file, names] of [
    [serverFile({ transport: witness("{file:name}"), b: witness("b") }), ["b", "transport"]],
    [{ "mcp-server": witness("m") }, ["mcp-server"]],
  ]) {
    writeFiles(user.agentDir, { "mcp.json": file });
    const { stdout, stderr } = await user.pi(["mcp", "list", "--json"]);
    const connected = JSON.parse(stdout).flatMap(({ name, state }) => (state === "connected" ? name : []));
    expect(connected.sort()).toEqual(names);
    expect(stderr).not.toMatch(/warning|error/);
  }
  expect(starts(user).flatMap(({ args }) => args)).toContain("{file:name}");
});

test("other clients' tool filters hold", async () => {
  const tools = ["get", "get_all", "delete"].map((name) => ({ name }));
  const { run } = await withBridge({
    a: { tools, entry: { includeTools: ["get*"], excludeTools: ["a_get_all"] } },
    b: { tools, entry: { disabledTools: ["delete"], toolExposure: { "*": "direct" } } },
    c: { tools, entry: { type: "local", tools: ["get"] } },
  });
  expect(mcpTools((await run()).first).sort()).toEqual([
    "mcp__a__get",
    "mcp__b__get",
    "mcp__b__get_all",
    "mcp__c__get",
  ]);
});

test.each([
  ["no wrapper", (servers: object) => servers],
  ["mcp.servers", (servers: object) => ({ mcp: { servers }, theme: "x" })],
])("add, remove and /mcp edit a file with %s in its own form", async (_, form) => {
  const old = { type: "local", command: ["node", WITNESS, "old"], disabled: true };
  const { user } = await withModel([], { ...ON, ".pi/mcp.json": form({ old }) });
  const saved = () => JSON.parse(readFileSync(join(user.project, ".pi/mcp.json"), "utf8"));
  await user.pi(["trust", "--yes"]);
  await user.pi(["mcp", "add", "new", "--", "node", WITNESS, "new"]);
  await user.pi(["-p", "/mcp enable old"]);
  expect(saved()).toEqual(form({ old: { ...old, disabled: false }, new: witness("new") }));
  expect((await answers(user)).filter((each) => each.endsWith("waiting"))).toEqual([]);
  await user.pi(["mcp", "remove", "old"]);
  expect(saved()).toEqual(form({ new: witness("new") }));
});
