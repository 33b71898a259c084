// A stdio MCP server whose tools try a file, a variable or a port, and report how that went.
import { EventEmitter, once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { connect } from "node:net";
import { homedir } from "node:os";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

const place = (path) => path.replace(/^~/, homedir());
const steps = new EventEmitter();
const [fetched, answered] = [once(steps, "fetched"), once(steps, "answered")];
const tools = {
  read: (path) => readFileSync(place(path), "utf8"),
  write: (path) => writeFileSync(place(path), "written") ?? "written",
  variable(name) {
    if (!process.env[name]) throw new Error(`${name} is not set`);
    return process.env[name];
  },
  fetch: async (port) => (await fetch(`http://127.0.0.1:${port}`)).text(),
  http: (port) => new Promise((done, fail) => get({ host: "127.0.0.1", port }, (r) => done(text(r))).on("error", fail)),
  async socket(port) {
    const socket = connect(Number(port), "127.0.0.1");
    socket.write("GET / HTTP/1.0\r\n\r\n");
    return (await text(socket)).split("\r\n").at(-1);
  },
  // Called at once, these two answer in a fixed order: `between` after the fetch, and before `fetchLate`.
  fetchLate: (port) =>
    tools.fetch(port).finally(() => {
      steps.emit("fetched");
      return answered;
    }),
  async between(answer) {
    await fetched;
    setImmediate(() => steps.emit("answered"));
    return answer;
  },
  swallow: (port) => tools.fetch(port).catch(() => "nothing"),
  hang: () => new Promise(() => setInterval(() => {}, 1000)),
};
if (process.env.AT_START) await tools[process.env.AT_START.split(" ")[0]](process.env.AT_START.split(" ")[1]);

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "prober", version: "1" },
  }),
  "tools/list": () => ({ tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })) }),
  async "tools/call"({ name, arguments: { it } }) {
    try {
      return { content: [{ type: "text", text: await tools[name](it) }] };
    } catch (error) {
      return { content: [{ type: "text", text: `failed: ${error.message}` }], isError: true };
    }
  },
};
createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: await methods[method](params) }));
});
