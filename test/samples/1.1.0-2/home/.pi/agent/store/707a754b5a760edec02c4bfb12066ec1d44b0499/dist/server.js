#!/usr/bin/env node
const fs = require("node:fs");
const [version, args] = ["1.0.0", process.argv.slice(2).join(" ")];
const told = "note";
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "s", version } },
    "tools/list": { tools: [{ name: told, inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text: told }] },
  }[method];
  const reply = result ? { result } : { error: { code: -32601, message: "No such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
});
