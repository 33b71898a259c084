import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { tryLock } from "@pi-market/core/base/file-lock";
import { openBrowser } from "@pi-market/core/http/browser";
import { type Interaction, login, logout } from "@pi-market/ext-mcp/auth/login";
import { expect, test, vi } from "vitest";
import { json, startIssuer, startProtected, startRemote } from "../peers/mcp-remote.ts";
import { connected, textOf } from "../support/mcp-connected.ts";
import { remote } from "../support/mcp-server-entry.ts";
import { contentsOf, scratch, writeFiles } from "../support/scratch.ts";

const SIGN_IN = { code: "MCP_SIGN_IN", hint: "Run: pi mcp login demo" };
const browser = async (url: string) => void (await fetch(url));
/** The address at which a browser on another machine ends. */
const deadEnd = async (page: string) => (await fetch(page, { redirect: "manual" })).headers.get("location")!;

async function setUp(endpoint = {}) {
  const { issuer, server: peer } = await startProtected();
  const agentDir = scratch();
  const entry = remote(peer.url, endpoint);
  return {
    issuer,
    peer,
    entry,
    agentDir,
    file: join(agentDir, "mcp-auth.json"),
    signIn: (interaction: Partial<Interaction> = {}, server = entry) =>
      login(server, { agentDir, showUrl: browser, ...interaction }),
    open: (server = entry) => connected(server, { agentDir }),
  };
}

test("a session only asks for a sign-in; login and logout then take effect in a running one", async () => {
  const { issuer, entry, agentDir, file, signIn, open } = await setUp();
  writeFiles(agentDir, { "mcp-auth.json": '\ufeff{"another program": {"kept": 1}}\r\n' });
  await expect(open()).rejects.toMatchObject({ ...SIGN_IN, message: 'MCP server "demo" needs a sign-in' });
  expect(issuer.requests).toEqual([]);
  expect(await signIn()).toBe("signed-in");
  expect(statSync(file).mode & 0o777).toBe(0o600);
  const server = await open();
  expect(await textOf(server, "hello")).toBe("hello");

  expect([await logout(entry, agentDir), await logout(entry, agentDir)]).toEqual([true, false]);
  expect(readFileSync(file, "utf8")).not.toMatch(/access-|refresh-/);
  await expect(server.callTool("hello", {})).rejects.toMatchObject(SIGN_IN);
  await signIn();
  expect(await textOf(server, "hello")).toBe("hello");
  expect(JSON.parse(readFileSync(file, "utf8"))["another program"]).toEqual({ kept: 1 });
  expect(Object.keys(contentsOf(agentDir))).toEqual(["mcp-auth.json"]);
});

test("a legacy SSE server's refusal asks for a sign-in too", async () => {
  const { open } = await setUp({ type: "sse" });
  await expect(open()).rejects.toMatchObject(SIGN_IN);
});

test("tokens go to no other address or name", async () => {
  const { peer, signIn, open } = await setUp();
  await signIn();
  peer.requests.length = 0;
  for (const other of [remote(`${peer.url}2`), remote(`${peer.url}?a`), remote(peer.url, {}, { name: "second" })]) {
    await expect(open(other)).rejects.toMatchObject({ code: "MCP_SIGN_IN" });
  }
  expect(peer.requests.map(({ headers }) => headers.authorization)).toEqual([undefined, undefined, undefined]);
});

test("over SSH a pasted address does it, wrapped and quoted, after wrong ones", async () => {
  const { signIn, open } = await setUp();
  const showUrl = vi.fn();
  const page = () => showUrl.mock.calls[0]![0];
  const answers = [
    async () => page(),
    async () => (await deadEnd(page())).slice(0, -3),
    async () => ` "${(await deadEnd(page())).replace(/.{50}/, "$&\r\n")}" `,
  ];
  const askForUrl = vi.fn((_signal, _problem) => answers.shift()!());
  await signIn({ showUrl, askForUrl });
  const problems = [undefined, expect.stringContaining("holds no answer"), expect.stringContaining("cut short")];
  expect(askForUrl.mock.calls.map(([, problem]) => problem)).toEqual(problems);
  expect(await textOf(await open(), "hello")).toBe("hello");
});

test("the callback ignores an answer to another sign-in, and withdraws the question when the right one comes", async () => {
  const { signIn } = await setUp();
  const showUrl = vi.fn();
  const page = () => showUrl.mock.calls[0]![0];
  let question: AbortSignal | undefined;
  await signIn({
    showUrl,
    async askForUrl(signal) {
      question = signal;
      const right = await deadEnd(page());
      expect((await fetch(right.replace(/state=.*/, "state=old"))).status).toBe(400);
      await browser(right);
      return undefined;
    },
  });
  expect(question!.aborted).toBe(true);
});

test("a refused or abandoned sign-in keeps the earlier one, and frees its port", async () => {
  const { file, signIn } = await setUp();
  await signIn();
  const before = readFileSync(file, "utf8");
  const refuse = async (url: string) => browser((await deadEnd(url)).replace(/code=[^&]*/, "error=access_denied"));
  await expect(signIn({ showUrl: refuse })).rejects.toThrow(/"demo" refused the sign-in \(access_denied\)$/);
  const stop = new AbortController();
  let callback = "";
  const showUrl = (url: string) => {
    callback = new URL(url).searchParams.get("redirect_uri")!;
    stop.abort(new Error("enough"));
  };
  await expect(signIn({ signal: stop.signal, showUrl })).rejects.toThrow(/^enough$/);
  await expect(fetch(callback)).rejects.toThrow();
  expect(readFileSync(file, "utf8")).toBe(before);
});

test("many connections renew a refused token once between them", async () => {
  const { issuer, signIn, open } = await setUp();
  await signIn();
  const servers = await Promise.all([open(), open(), open()]);
  issuer.access.clear();
  const calls = [...servers, ...servers].map((server) => textOf(server, "hello"));
  expect(await Promise.all(calls)).toEqual(Array(6).fill("hello"));
  expect(issuer.refreshes).toBe(1);
});

test("a token is renewed before it expires, at its own issuer whatever the entry says by then", async () => {
  const { issuer, peer, signIn, open } = await setUp();
  issuer.lifeSeconds = 0.001;
  await signIn();
  issuer.lifeSeconds = 3600;
  const other = await startIssuer();
  await open(remote(peer.url, { oauth: { authServerMetadataUrl: other.url } }));
  expect([issuer.refreshes, other.requests]).toEqual([1, []]);
});

test("an issuer that is down costs no sign-in, and a revoked one asks for another", async () => {
  const { issuer, signIn, open } = await setUp();
  await signIn();
  const server = await open();
  issuer.access.clear();
  issuer.down = true;
  const message = expect.stringMatching(/^MCP server "demo" could not renew its sign-in.*HTTP 503\)$/);
  await expect(server.callTool("hello", {})).rejects.toMatchObject({ code: "MCP_FAILED", message });
  issuer.down = false;
  expect(await textOf(server, "hello")).toBe("hello");
  issuer.access.clear();
  issuer.refreshable.clear();
  await expect(server.callTool("hello", {})).rejects.toMatchObject(SIGN_IN);
});

test("more scope is asked for at the next login, beside what was granted", async () => {
  const { issuer, signIn, open } = await setUp({ oauth: { scope: "profile" } });
  await signIn();
  const server = await open();
  const message = 'MCP server "demo" needs a sign-in with more access (write)';
  await expect(server.callTool("write", {})).rejects.toMatchObject({ ...SIGN_IN, message });
  expect(await textOf(server, "hello")).toBe("hello");
  await signIn();
  expect(issuer.pages.map((page) => page.get("scope"))).toEqual(["profile read", "profile read write"]);
  expect(await textOf(server, "write")).toBe("hello");
});

test("a key in the entry wins over a stored sign-in, right or wrong", async () => {
  const { peer, signIn, open } = await setUp();
  await signIn();
  peer.requests.length = 0;
  await open(remote(peer.url, { headers: { "X-Api-Key": "good-key" } }));
  expect(peer.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
  for (const name of ["X-Api-Key", "Authorization"]) {
    const entry = remote(peer.url, { headers: { [name]: "wrong" } });
    await expect(open(entry)).rejects.toThrow(`refused its ${name.toLowerCase()} header`);
    await expect(signIn({}, entry)).rejects.toThrow(`is set to use its ${name.toLowerCase()} header`);
  }
});

test("a registered client's secret is used and not stored, and the entry's headers stay with its server", async () => {
  const oauth = { clientId: "mine", clientSecret: "client-secret", callbackUrl: "http://localhost/back" };
  const { issuer, file, signIn, open } = await setUp({ oauth, headers: { "X-Gateway-Key": "gate" } });
  await signIn();
  expect(issuer.pages[0]!.get("redirect_uri")).toMatch(/^http:\/\/localhost:\d+\/back$/);
  issuer.access.clear();
  await open();
  expect(issuer.requests.at(-1)!.headers.authorization).toBe(`Basic ${btoa("mine:client-secret")}`);
  expect(issuer.requests.filter(({ headers }) => headers["x-gateway-key"])).toEqual([]);
  expect(readFileSync(file, "utf8")).not.toContain("client-secret");
});

test("authServerMetadataUrl names the issuer, but cannot move a registered client to another", async () => {
  const { peer, signIn } = await setUp({ oauth: { clientId: "mine" } });
  await signIn();
  const other = await startIssuer();
  const oauth = { authServerMetadataUrl: `${other.url}metadata` };
  const moved = remote(peer.url, { oauth: { ...oauth, clientId: "mine" } });
  await expect(signIn({}, moved)).rejects.toThrow(`now signs in at ${other.url}`);
  await signIn({}, remote(peer.url, { oauth }));
  expect(other.pages).toHaveLength(1);
});

test("a sign-in that cannot work says why, and shows no address", async () => {
  const { issuer, peer, signIn } = await setUp();
  const showUrl = vi.fn();
  const busy = remote(peer.url, { oauth: { callbackPort: Number(new URL(peer.url).port) } });
  await expect(signIn({ showUrl }, busy)).rejects.toThrow(/cannot sign in on port \d+: it is in use/);
  issuer.metadata = { authorization_endpoint: "file:///tmp/page" };
  await expect(signIn({ showUrl })).rejects.toThrow("not a web page");
  issuer.metadata = { registration_endpoint: undefined };
  await expect(signIn({ showUrl })).rejects.toMatchObject({ hint: expect.stringContaining('"clientId"') });
  const keyed = await startRemote({}, ({ url }, response) => !json(response, url === "/mcp" ? 401 : 404, {}));
  const hint = expect.stringContaining('"headers"');
  await expect(signIn({ showUrl }, remote(keyed.url))).rejects.toMatchObject({ hint });
  expect(showUrl).not.toHaveBeenCalled();
  expect(openBrowser("file:///tmp/page")).toBe(false);
});

test("an open server needs no sign-in, and stores nothing", async () => {
  const { file, signIn } = await setUp();
  expect(await signIn({}, remote((await startRemote()).url))).toBe("not-needed");
  expect(existsSync(file)).toBe(false);
});

test("a damaged token file is named, not quoted and not replaced", async () => {
  const { agentDir, file, signIn } = await setUp();
  writeFiles(agentDir, { "mcp-auth.json": '{"token": s3cret' });
  await expect(signIn()).rejects.toMatchObject({ code: "FILE_SYNTAX", message: `${file} is not a JSON object` });
  expect(readFileSync(file, "utf8")).toBe('{"token": s3cret');
});

test("the scopes that parallel calls are refused for add up", async () => {
  const peer = await startRemote({
    "tools/call": ({ name }, { response }) =>
      json(response, 403, {}, { "www-authenticate": `Bearer error="insufficient_scope", scope="${name}"` }),
  });
  const agentDir = scratch();
  const server = await connected(remote(peer.url), { agentDir });
  const file = join(agentDir, "mcp-auth.json");
  // Both are refused before either can write.
  const release = tryLock(file)!;
  const calls = Promise.allSettled(["read", "write"].map((name) => server.callTool(name, {})));
  await vi.waitFor(() => expect(peer.count("tools/call")).toBe(2), 30_000);
  setTimeout(release, 100);
  await calls;
  expect(readFileSync(file, "utf8")).toMatch(/"scope": "(read write|write read)"/);
});
