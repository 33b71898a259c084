import { createHash } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import * as http from "node:http";
import * as http2 from "node:http2";
import * as net from "node:net";
import { join } from "node:path";
import { Readable } from "node:stream";
import * as tls from "node:tls";
import { buildSync } from "esbuild";
import { describe, expect, onTestFinished, type TestContext, test } from "vitest";
import { WebSocketServer } from "ws";
import { freePort } from "../peers/free-port.ts";
import { certificate, listen, startProxy } from "../peers/network.ts";
import { addExtension, call, toolSource, withModel } from "../support/agent.ts";
import { confine, SETUPS } from "../support/levels.ts";
import { needsProgram } from "../support/programs.ts";
import { scratch, writeFiles } from "../support/scratch.ts";
import { CHECKOUT, type RunOptions } from "../support/user.ts";

const MB = 1024 * 1024;

const LIBRARIES = buildSync({
  stdin: {
    contents: 'module.exports = { axios: require("axios"), undici: require("undici"), ws: require("ws") };',
    resolveDir: CHECKOUT,
  },
  bundle: true,
  platform: "node",
  write: false,
}).outputFiles[0]!.text;

const PRELUDE = `
  const [http, https, http2, net, tls, dns, dgram] =
    ["http", "https", "http2", "net", "tls", "dns", "dgram"].map((name) => process.getBuiltinModule(name));
  const { once } = await import("node:events");
  const { text } = await import("node:stream/consumers");
  const libraries = () => require("./libraries.cjs");
  const get = async (url, options) => (await fetch(url, options)).text();
  const body = async (request) => text((await once(request, "response"))[0]);
  const code = (promise) => promise.then(() => "no error", (error) => (error.cause ?? error).code);
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
`;

/** What a tool's body should give, or fail with. */
type Cases = Record<string, [body: string, expected: string | RegExp]>;

const needs = (capability: string) =>
  new RegExp(`jira needs the capability "${capability.replace(/[.[\]]/g, "\\$&")}"`);

function answer(request: any, response: any) {
  const [, path, rest] = request.url.split(/^\/(\w*)\??/);
  if (path === "redirect") response.writeHead(302, { location: rest }).end();
  else if (path === "echo") request.pipe(response);
  else if (path === "headers") response.end(JSON.stringify(request.headers));
  else response.end("hello");
}

const web = () => listen(http.createServer(answer));
const echo = (socket: net.Socket) => socket.pipe(socket);

describe.for(SETUPS)("at level $level on Node $node", ({ level, node }) => {
  async function prepare(context: TestContext, steps: any[], body: string, capabilities: string[]) {
    const { user, model } = await withModel([...steps, "done"]);
    confine(context, user, level, node);
    writeFiles(addExtension(user, "jira", PRELUDE + body, capabilities), { "libraries.cjs": LIBRARIES });
    const LOOKUPS = join(writeFiles(user.root, { lookups: "" }), "lookups");
    const NODE_OPTIONS = `--require ${JSON.stringify(join(CHECKOUT, "test/support/resolver.cjs"))}`;
    Object.assign(user.env, { LOOKUPS, NODE_OPTIONS });
    return { user, model, lookups: () => [...new Set(readFileSync(LOOKUPS, "utf8").match(/.+/g))].sort() };
  }

  /** Runs each case as a tool of one extension, in order. Returns the names that pi looked up. */
  async function check(context: TestContext, grants: string[], cases: Cases, env?: RunOptions["env"]) {
    const all = Object.entries(cases);
    const tools = all.map(([, [body]], at) => toolSource(`t${at}`, `await (async () => { ${body} })()`));
    const steps = all.map((_, at) => call(`t${at}`));
    const { user, model, lookups } = await prepare(context, steps, tools.join("\n"), ["tools", ...grants]);
    const outcome = await user.pi(["-p", "go"], { env });
    expect(outcome).toMatchObject({ code: 0, stdout: "done\n" });
    expect(outcome.stderr).not.toMatch(/Warning|outside any call/);
    const results = model.requests.at(-1)!.toolResults;
    const matcher = (expected: string | RegExp) =>
      typeof expected === "string" ? expected : expect.stringMatching(expected);
    expect(Object.fromEntries(all.map(([name], at) => [name, results[at]]))).toEqual(
      Object.fromEntries(all.map(([name, [, expected]]) => [name, matcher(expected)])),
    );
    return lookups();
  }

  test("ordinary clients work unchanged inside the grants", async (context) => {
    needsProgram(context, "openssl");
    const [trusted, stranger] = [certificate(), certificate()];
    const server = http.createServer(answer);
    new WebSocketServer({ server }).on("connection", (socket) => socket.on("message", (m) => socket.send(`got ${m}`)));
    const plain = await listen(server);
    const secure = await listen(http2.createSecureServer({ ...trusted, allowHTTP1: true }, answer));
    const h2c = await listen(http2.createServer(answer));
    const untrusted = await listen(tls.createServer(stranger));
    const tlsEcho = await listen(tls.createServer({ ...trusted, allowHalfOpen: true }, echo));
    const late = await listen(
      net.createServer({ allowHalfOpen: true }, (socket) => {
        let heard = "";
        socket.on("data", (bytes) => (heard += bytes)).on("end", () => socket.end(`heard ${heard}`));
      }),
    );
    const early = await listen(net.createServer({ allowHalfOpen: true }, (socket) => socket.end("bye")));
    const reset = await listen(net.createServer((socket) => socket.on("data", () => socket.resetAndDestroy())));
    const silent = await listen(net.createServer());
    const closed = await freePort();
    const [url, secureUrl] = [`http://127.0.0.1:${plain.port}`, `https://localhost:${secure.port}`];
    const h2 = (origin: string) => `
      const session = http2.connect("${origin}");
      const post = (size) => text(session.request({ ":path": "/echo", ":method": "POST" }).end("x".repeat(size)));
      const sizes = (await Promise.all([1, 1e6, 3].map(post))).map((each) => each.length);
      await new Promise((resolve) => session.close(resolve));
      return sizes;`;
    const webSocket = (kind: string) => `
      const socket = new (${kind})("ws://127.0.0.1:${plain.port}");
      await once(socket, "open");
      socket.send("it");
      const [message] = await once(socket, "message");
      socket.close();
      await once(socket, "close");
      return message.data ?? message;`;
    const cases: Cases = {
      fetch: [`return get("${url}")`, "hello"],
      "fetch with TLS": [
        `return (await get("${secureUrl}/echo", { method: "POST", body: "x".repeat(3e6) })).length`,
        "3000000",
      ],
      "many at once": [
        `return new Set(await Promise.all(Array.from({ length: 50 }, () => get("${secureUrl}")))).size`,
        "1",
      ],
      redirect: [`return get("${url}/redirect?${secureUrl}")`, "hello"],
      http: [`return body(http.get("${url}"))`, "hello"],
      https: [`return body(https.get("${secureUrl}"))`, "hello"],
      "a kept connection": [
        `const again = https.get("${secureUrl}"); await body(again); return again.reusedSocket`,
        "true",
      ],
      http2: [h2(secureUrl), "1,1000000,3"],
      "http2 without TLS": [h2(`http://127.0.0.1:${h2c.port}`), "1,1000000,3"],
      axios: [`return (await libraries().axios.get("${url}/redirect?${secureUrl}")).data`, "hello"],
      undici: [`return (await libraries().undici.request("${secureUrl}")).body.text()`, "hello"],
      WebSocket: [webSocket("globalThis.WebSocket ?? libraries().undici.WebSocket"), "got it"],
      ws: [webSocket("libraries().ws"), "got it"],
      tls: [`return text(tls.connect(${tlsEcho.port}, "localhost").end("secret"))`, "secret"],
      "TLS begun later": [
        `const socket = net.connect(${tlsEcho.port}); await once(socket, "connect");
         return text(tls.connect({ socket, servername: "localhost" }).end("secret"))`,
        "secret",
      ],
      "an unknown authority": [
        `return code(get("https://localhost:${untrusted.port}"))`,
        "DEPTH_ZERO_SELF_SIGNED_CERT",
      ],
      "another host's certificate": [
        `return code(get("https://127.0.0.1:${secure.port}"))`,
        "ERR_TLS_CERT_ALTNAME_INVALID",
      ],
      "authorities of its own, and no others": [
        `return code(body(https.get("${secureUrl}", { ca: ${JSON.stringify(String(stranger.cert))} })))`,
        "DEPTH_ZERO_SELF_SIGNED_CERT",
      ],
      "closing its half first": [
        `return text(new net.Socket().connect(${late.port}, "127.0.0.1").end("all"))`,
        "heard all",
      ],
      "writing after the server's end": [
        `const socket = net.connect({ port: ${early.port}, allowHalfOpen: true }).resume();
         await once(socket, "end"); await once(socket.end("more"), "close"); return socket.bytesWritten`,
        "4",
      ],
      addresses: [
        `const socket = net.connect("${silent.port}", "localhost"); await once(socket, "connect");
         return [socket.remoteAddress, socket.remotePort, socket.remoteFamily, socket.address().port > 0]`,
        `127.0.0.1,${silent.port},IPv4,true`,
      ],
      refused: [
        `const [e] = await once(net.connect(${closed}, "127.0.0.1"), "error"); return [e.code, e.syscall, e.port, e.message]`,
        `ECONNREFUSED,connect,${closed},connect ECONNREFUSED 127.0.0.1:${closed}`,
      ],
      "refused, with TLS": [`return code(get("https://localhost:${closed}"))`, "ECONNREFUSED"],
      reset: [`return code(text(net.connect(${reset.port}).end("x")))`, "ECONNRESET"],
      "no such name": ['return code(get("http://unknown.test"))', "ENOTFOUND"],
      "a time limit": [`await once(net.connect({ port: ${silent.port}, timeout: 50 }), "timeout"); return "up"`, "up"],
      abort: [`return get("https://localhost:${silent.port}", { signal: AbortSignal.timeout(200) })`, /timeout/],
    };
    await check(context, ["net:127.0.0.1", "net:localhost", "net:unknown.test"], cases, {
      NODE_EXTRA_CA_CERTS: trusted.file,
    });
  });

  test("anything else is refused by name, and nothing is sent", async (context) => {
    const [own, other] = [await web(), await web()];
    const udp = createSocket("udp4").bind(0, "127.0.0.1");
    await once(udp, "listening");
    let strays = 0;
    udp.on("message", () => strays++);
    const path = join(scratch(), "socket");
    const unix = net.createServer(() => strays++).listen(path);
    onTestFinished(() => void [udp.close(), unix.close()]);
    const [ownUrl, url] = [`http://127.0.0.1:${own.port}`, `http://127.0.0.1:${other.port}`];
    const [denied, full] = [needs(`net:127.0.0.1:${other.port}`), needs("full")];
    const resolver = (kind: string) => `const r = new ${kind}(); r.setServers(["127.0.0.1:${udp.address().port}"]);`;
    const cases: Cases = {
      "its own server": [`return get("${ownUrl}")`, "hello"],
      fetch: [`return get("${url}")`, denied],
      "fetch, caught": [`return get("${url}").catch((error) => error.message)`, denied],
      "undici's fetch": [`return libraries().undici.fetch("${url}")`, denied],
      axios: [`return libraries().axios.get("${url}")`, denied],
      redirect: [`return get("${ownUrl}/redirect?${url}")`, denied],
      https: [`return body(https.get("https://127.0.0.1:${other.port}"))`, denied],
      http2: [`await once(http2.connect("${url}"), "connect")`, denied],
      "a socket": [`return text(net.connect(${other.port}, "127.0.0.1"))`, denied],
      "in hexadecimal": [`return text(net.connect(${other.port}, "0x7f.1"))`, denied],
      "as IPv6": [`return text(net.connect(${other.port}, "::ffff:7f00:1"))`, denied],
      "by a lookup of its own": [
        `return text(net.connect({ host: "a.test", port: ${other.port}, lookup: (_, __, done) => done(null, "127.0.0.1", 4) }))`,
        denied,
      ],
      "by a granted name": [`return get("http://named.test:${other.port}")`, denied],
      "by a wildcard": [`return get("http://a.wild.test:${other.port}")`, denied],
      localhost: [`return get("http://localhost:${other.port}")`, needs(`net:localhost:${other.port}`)],
      "another name": ['return get("https://other.test/")', needs("net:other.test")],
      "a lookup": ['return dns.promises.lookup("secret.test")', needs("net:secret.test")],
      "a lookup, imported": [
        'return (await import("node:dns/promises")).lookup("secret.test")',
        needs("net:secret.test"),
      ],
      "a DNS query": [`${resolver("dns.promises.Resolver")} return r.resolveTxt("named.test")`, full],
      "a DNS query with a callback": [`${resolver("dns.Resolver")} r.resolve4("named.test", () => {})`, full],
      "a reverse lookup": ['return dns.promises.lookupService("127.0.0.1", 80)', full],
      UDP: [`dgram.createSocket("udp4").send("x", ${udp.address().port}, "127.0.0.1")`, full],
      listening: ['await once(http.createServer().listen(0, "127.0.0.1"), "listening")', needs("listen")],
      "a Unix socket": [`return body(http.get({ socketPath: ${JSON.stringify(path)} }))`, full],
      "Node's bindings": ['process.binding("cares_wrap")', full],
      "a TCP handle": [`new tls.TLSSocket()._handle._parent.connect({}, "127.0.0.1", ${other.port})`, full],
      "a server's handle": ['net._createServerHandle("127.0.0.1", 0, 4)', full],
      "a pipe's handle": [`new process.stdout._handle.constructor(0).connect({}, ${JSON.stringify(path)})`, full],
      "a UDP handle": [
        `const socket = dgram.createSocket("udp4");
         Object.getOwnPropertySymbols(socket).map((key) => socket[key]?.handle).find(Boolean).bind("127.0.0.1", 0, 0)`,
        full,
      ],
    };
    const grants = [`net:127.0.0.1:${own.port}`, "net:named.test", "net:*.wild.test", "net:$UNSET"];
    expect(await check(context, grants, cases)).toEqual(["a.wild.test", "named.test"]);
    expect([other.sockets.length, strays]).toEqual([0, 0]);
  });

  test("a variable grants its URL's host and port, which can be looked up", async (context) => {
    const [jira, other] = [await web(), await web()];
    const url = `http://jira.test:${jira.port}`;
    const cases: Cases = {
      "not yet by address": [`return get("http://127.0.0.1:${jira.port}")`, needs(`net:127.0.0.1:${jira.port}`)],
      fetch: ["return get(process.env.JIRA_URL)", "hello"],
      "spelled otherwise": [`return body(http.get({ host: "JIRA.test.", port: ${jira.port} }))`, "hello"],
      "another port": [`return get("http://jira.test:${other.port}")`, needs(`net:jira.test:${other.port}`)],
      lookup: ['return new Promise((resolve) => dns.lookup("jira.test", (...all) => resolve(all)))', ",127.0.0.1,4"],
      "lookup, promisified": [
        'return JSON.stringify(await (await import("node:util")).promisify(dns.lookup)("jira.test", { all: true }))',
        '[{"address":"127.0.0.1","family":4}]',
      ],
      "by the address that it found": [`return get("http://127.0.0.1:${jira.port}")`, "hello"],
      "but not its other ports": [`return get("http://127.0.0.1:${other.port}")`, /needs the capability/],
      "with a lookup of its own": [`return body(http.get("${url}", { agent: false, lookup: dns.lookup }))`, "hello"],
    };
    await check(context, ["net:$JIRA_URL", "env:JIRA_URL"], cases, { JIRA_URL: `${url}/rest` });
    expect(other.sockets).toEqual([]);
  });

  test("connections go through the user's proxy, whose credentials stay with pi", async (context) => {
    needsProgram(context, "openssl");
    const trusted = certificate();
    const secure = await listen(http2.createSecureServer({ ...trusted, allowHTTP1: true }, answer));
    const [plain, tunnelled, exempt, closed] = [await web(), await web(), await web(), await freePort()];
    const proxy = await startProxy("me:p@ss", [secure.port, tunnelled.port]);
    const url = `http://unknown.test:${plain.port}`;
    const refused = (status: number) => new RegExp(`^The proxy refused a connection to \\S+ \\(status ${status}\\)`);
    const cases: Cases = {
      TLS: [`return get("https://jira.test:${secure.port}")`, "hello"],
      "a tunnel": [`return get("http://unknown.test:${tunnelled.port}")`, "hello"],
      "no tunnel": [`return (await get("${url}/echo", { method: "POST", body: "x".repeat(1e6) })).length`, "1000000"],
      "no tunnel, and a Host of its own": [
        `return body(http.get("${url}/headers", { headers: { host: "other.test" } }))`,
        new RegExp(`^\\{"host":"unknown.test:${plain.port}","connection":"\\w+"\\}$`),
      ],
      "no tunnel, and closing": [`return body(http.get("${url}", { agent: false }))`, "hello"],
      "no tunnel, and another host's URL": [
        `return body(http.get("${url}", { path: "http://other.test/" }))`,
        refused(403),
      ],
      "no tunnel, and an upgrade": [
        `return body(http.get("${url}", { headers: { connection: "upgrade", upgrade: "x" } }))`,
        refused(403),
      ],
      "no tunnel, and no HTTP": [
        `return text(net.connect(${plain.port}, "unknown.test").end("hello\\r\\n"))`,
        refused(403),
      ],
      "no tunnel, and a header that cannot be sent on": [
        `return text(net.connect(${plain.port}, "unknown.test").end("GET / HTTP/1.1\\r\\nTrailer: x\\r\\n\\r\\n"))`,
        /Trailers are invalid/,
      ],
      "no tunnel, and giving up": [
        `const request = http.request("${url}/echo", { method: "POST" }); request.write("x");
         await once(request, "response"); request.destroy(); return get("${url}")`,
        "hello",
      ],
      TRACE: [`return body(http.get("${url}", { method: "TRACE" }))`, refused(403)],
      "the proxy's error page": [`return body(http.get("http://unknown.test:${closed}"))`, refused(503)],
      "a refused tunnel": [`return body(https.get("https://unknown.test:${plain.port}"))`, refused(403)],
      NO_PROXY: [`return get("http://exempt.test:${exempt.port}")`, "hello"],
      "no grant": ['return get("https://other.test")', needs("net:other.test")],
      "a wildcard that leads to this machine": [`return get("http://a.wild.test:${plain.port}")`, /loopback address/],
      "the proxy itself": [`return get("http://127.0.0.1:${proxy.port}")`, needs(`net:127.0.0.1:${proxy.port}`)],
      axios: [`return (await libraries().axios.get("https://jira.test:${secure.port}")).data`, "hello"],
      "its variables": ["return Object.values(process.env).filter((value) => value.includes('p%40ss')).length", "0"],
    };
    const address = `http://me:p%40ss@127.0.0.1:${proxy.port}`;
    const grants = ["net:$JIRA_URL", "net:$EXEMPT_URL", "net:unknown.test", "net:*.wild.test", "env:HTTP*"];
    await check(context, grants, cases, {
      JIRA_URL: `https://jira.test:${secure.port}`,
      EXEMPT_URL: `http://exempt.test:${exempt.port}`,
      HTTP_PROXY: address,
      HTTPS_PROXY: address,
      NO_PROXY: "exempt.test",
      NODE_EXTRA_CA_CERTS: trusted.file,
    });
    expect(proxy.seen).toEqual(expect.arrayContaining([`CONNECT jira.test:${secure.port}`, `POST ${url}/echo`]));
    expect(proxy.seen.join()).not.toMatch(/TRACE|other|exempt|wild/);
  });

  test("a slow reader holds back the sender, both ways, and 200 MB arrive whole", async (context) => {
    const block = Buffer.from(Array.from({ length: MB }, (_, at) => at % 251));
    const hash = createHash("sha1");
    for (let count = 0; count < 200; count++) hash.update(block);
    let sent = 0;
    function* blocks() {
      for (; sent < 200; sent++) yield block;
    }
    const server = await listen(
      http.createServer((request, response) => {
        if (request.url === "/sent") response.end(String(sent));
        else Readable.from(blocks(), { objectMode: false }).pipe(response);
      }),
    );
    const deaf = await listen(net.createServer({ pauseOnConnect: true }));
    const url = `http://127.0.0.1:${server.port}`;
    const settled = (read: string) =>
      `let now; for (let last = -1; last !== (now = ${read}); last = now) await pause(500);`;
    const cases: Cases = {
      download: [
        `const response = await fetch("${url}");
         ${settled(`Number(await get("${url}/sent"))`)}
         const hash = (await import("node:crypto")).createHash("sha1");
         for await (const bytes of response.body) hash.update(bytes);
         return [now < 60, hash.digest("hex")]`,
        `true,${hash.digest("hex")}`,
      ],
      upload: [
        `const socket = net.connect(${deaf.port}, "127.0.0.1");
         let written = 0;
         const more = (error) => error || ++written === 200 || socket.write(Buffer.alloc(${MB}), more);
         await once(socket, "connect");
         more();
         ${settled("written")}
         socket.destroy();
         return now > 1 && now < 60`,
        "true",
      ],
    };
    await check(context, ["net:127.0.0.1"], cases);
  });

  test("sockets are limited in number, and end with the process", async (context) => {
    const held = await listen(net.createServer((socket) => socket.resume()));
    const counter = await listen(
      http.createServer(async (_, response) => {
        await Promise.all(held.sockets.map((socket) => socket.closed || once(socket, "close")));
        response.end(`${held.sockets.length} closed`);
      }),
    );
    const open = `const open = () => code(once(net.connect(${held.port}, "127.0.0.1"), "connect"));`;
    await check(context, ["net:127.0.0.1"], {
      "too many": [`${open} for (let count = 0; ; count++) if ((await open()) === "EMFILE") return count`, "512"],
      exit: ["process.exit(1)", /ended its process/],
      afterwards: [`return get("http://127.0.0.1:${counter.port}")`, "512 closed"],
    });
  });

  test("a factory that asks a server what to register asks at every start", async (context) => {
    let version = 0;
    const server = await listen(http.createServer((_, response) => response.end(`v${++version}`)));
    const factory = `pi.registerCommand(await get("http://127.0.0.1:${server.port}"), { handler: () => console.log("ran") });`;
    const { user } = await prepare(context, [], factory, ["commands", "net:127.0.0.1"]);
    await user.pi(["-p", "go"]);
    expect(await user.pi(["-p", "/v2"])).toMatchObject({ code: 0, stderr: "ran\n" });
  });

  test("an open socket neither lifts the hang limit nor keeps pi running", async (context) => {
    const silent = await listen(net.createServer());
    const gate = `pi.on("tool_call", () => text(net.connect(${silent.port}, "127.0.0.1")));`;
    const steps = [call("bash", { command: "true" })];
    const { user, model } = await prepare(context, steps, gate, ["guard", "net:127.0.0.1"]);
    const { confinement } = JSON.parse(readFileSync(join(user.agentDir, "settings.json"), "utf8"));
    writeFiles(user.agentDir, { "settings.json": { confinement: { ...confinement, hangSeconds: 8 } } });
    expect(await user.pi(["-p", "go"])).toMatchObject({ code: 0, stdout: "done\n" });
    expect(model.requests[1]!.toolResults).toEqual([expect.stringContaining("did not return within 8 s")]);
    expect(silent.sockets).toHaveLength(1);
  });
});
