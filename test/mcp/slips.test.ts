import type { ServerResponse } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { serve } from "../peers/front.ts";
import { answerTo } from "../peers/mcp-sloppy.mjs";
import { withBridge } from "../support/mcp-bridge.ts";
import { CHECKOUT } from "../support/user.ts";

const EVENTS = { "content-type": "text/event-stream" };

async function entryFor(transport: string): Promise<object> {
  if (transport === "stdio") return { command: process.execPath, args: [join(CHECKOUT, "test/peers/mcp-sloppy.mjs")] };
  let stream: ServerResponse | undefined;
  const { url } = await serve(async (request, response) => {
    if (request.method !== "POST") {
      if (transport !== "legacy SSE") return void response.writeHead(405).end();
      stream = response.writeHead(200, EVENTS);
      return void stream.write("event: endpoint\ndata: /messages\n\n");
    }
    const answer = answerTo(await text(request));
    if (answer) stream?.write(`data: ${answer}\n\n`);
    if (!answer || stream) response.writeHead(202).end();
    else if (transport === "HTTP with JSON") response.writeHead(200, { "content-type": "text/plain" }).end(answer);
    else response.writeHead(200, EVENTS).end(`data: ${answer.replace(",", ",\r\ndata: ")}\r\n`);
  });
  return { url, type: transport === "legacy SSE" ? "sse" : "http" };
}

test.each(["stdio", "HTTP with JSON", "HTTP with events", "legacy SSE"])(
  "a server's slips cost nothing, and digits are kept both ways, over %s",
  async (transport) => {
    const { run, configure } = await withBridge();
    configure({ s: { ...(await entryFor(transport)), timeout: 20 } });
    const args = '{"id":1234567890123456789,"text":1234567890123456789,"more":["9007199254740993",1]}';
    const calls = ["ids", "twice", "nulls", "blocks", "echo"].map((name) => ({
      name: `mcp__s__${name}`,
      args: name === "echo" ? args : { a: "x" },
    }));
    const { results, stderr, first } = await run([{ calls }]);
    expect(stderr).toBe("");
    expect(JSON.stringify(first.body.tools)).toContain('"properties":{"a":{"type":"string"}},"required":["a"]');
    expect(results).toEqual([
      '{"id":1234567890123456789,"sum":12345678901234567.891,"text":"1234567890123456789","mean":"NaN"}',
      '{"id": 1234567890123456789}',
      "fine",
      'bare\n{"id":-9007199254740993}\n{"type":"json","json":1}\n{"result":[2]}',
      '{"id":1234567890123456789,"text":"1234567890123456789","more":[9007199254740993,1]}',
    ]);
  },
);

test("a tool with required: null is offered by a server that is otherwise sound", async () => {
  const tools = [{ name: "t", inputSchema: { type: "object", required: null } }];
  const prompts = [{ name: "p", arguments: [{ name: "a", description: null, required: null }] }];
  const { first, stderr } = await (await withBridge({ s: { tools, prompts } })).run([], [], "/mcp__s__p x");
  expect([stderr, first.tools.at(-1), first.messages[0]!.text]).toEqual(["", "mcp__s__t", '{"a":"x"}']);
});
