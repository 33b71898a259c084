import { describe, expect, onTestFinished, test, vi } from "vitest";
import { type Script, startModelServer } from "../../../../test/peers/model-server.ts";
import { modelAt, resultOf, said } from "../../../../test/peers/model-server-fixtures.ts";
import { chunksOf } from "../../../../test/peers/model-server-replies.ts";
import { FORMATS } from "../../../../test/peers/model-server-requests.ts";
import { signatureOf } from "../../../../test/peers/model-server-wire.ts";
import { baseFormat } from "./base-format.ts";
import { stream } from "./stream.ts";
import type { Context, Message, Model, StreamOptions } from "./types.ts";

const KEY = "sk-secret-0123456789";
const IMAGE = { type: "image", mimeType: "image/png", data: "aW1hZ2U=" } as const;
const READ = { name: "read", description: "Reads", parameters: { type: "object", properties: {} } };

const BEARER = { authorization: `Bearer ${KEY}` };
const BUSY = { type: "error", error: { type: "overloaded_error", message: "Busy" } };

/** How each format carries the key, replays the thinking "my plan" when asked to think hard, and fails within a stream. */
const WIRES = {
  "openai-completions": {
    key: BEARER,
    replayed: '"reasoning_content":"my plan"',
    thinking: { reasoning_effort: "high" },
    busy: BUSY,
  },
  "openai-responses": {
    key: BEARER,
    replayed: `"encrypted_content":"${signatureOf("my plan")}"`,
    thinking: { reasoning: { effort: "high" }, include: ["reasoning.encrypted_content"], store: false },
    busy: { type: "response.failed", response: { status: "failed", error: { code: "server_error", message: "Busy" } } },
  },
  "anthropic-messages": {
    key: { "x-api-key": KEY },
    replayed: `"thinking":"my plan","signature":"${signatureOf("my plan")}"`,
    thinking: { thinking: { type: "enabled" } },
    busy: BUSY,
  },
  "google-generative-ai": {
    key: { "x-goog-api-key": KEY },
    replayed: `"thoughtSignature":"${signatureOf("")}"`,
    thinking: { generationConfig: { thinkingConfig: { thinkingLevel: "HIGH", includeThoughts: true } } },
    busy: { error: { code: 503, status: "UNAVAILABLE", message: "Busy" } },
  },
  "bedrock-converse-stream": {
    model: { id: "us.anthropic.claude-opus-4-6-v1" },
    key: BEARER,
    replayed: `"text":"my plan","signature":"${signatureOf("my plan")}"`,
    thinking: { additionalModelRequestFields: { thinking: { type: "adaptive" }, output_config: { effort: "high" } } },
    busy: { serviceUnavailableException: { message: "Busy" } },
  },
};

/** How each cloud carries the key. The rest is as in its base format. */
const CLOUDS = {
  "azure-openai-responses": { key: { "api-key": KEY } },
  "google-vertex": { key: { "x-goog-api-key": KEY } },
  "anthropic-vertex": { key: BEARER },
};

describe.each([...FORMATS, ...Object.keys(CLOUDS)])("%s", (api) => {
  const wire = { ...WIRES[baseFormat(api)], ...CLOUDS[api] };
  /** Gemini sends a call in one piece, with parsed arguments. */
  const wholeCalls = baseFormat(api) === "google-generative-ai";

  async function setUp(script: Script, fields: Partial<Model> = {}) {
    const server = await startModelServer(script);
    const model = modelAt(server, api, { ...wire.model, ...fields });
    const open = (options: StreamOptions = {}, context: Partial<Context> = {}) =>
      stream(model, { messages: [said("hi")], ...context }, { apiKey: KEY, ...options });
    return { server, model, open, ask: (...args: Parameters<typeof open>) => open(...args).result() };
  }

  test("streams thinking, text and calls as ordered events", async () => {
    const calls = [{ name: "read", args: { path: "é😀" } }];
    const { server, open } = await setUp([{ thinking: "hmm", text: "héllo", calls }]);
    const reply = open({}, { systemPrompt: "Be brief.", tools: [READ] });
    const types = [];
    for await (const event of reply) types.push(event.type);
    const block = (kind: string) => ["start", "delta", "delta", "end"].map((step) => `${kind}_${step}`);
    const call = wholeCalls ? block("toolcall").toSpliced(1, 1) : block("toolcall");
    expect(types).toEqual(["start", ...block("thinking"), ...block("text"), ...call, "done"]);
    expect(await reply.result()).toMatchObject({ stopReason: "toolUse", provider: "scripted", api });
    expect((await reply.result()).content).toMatchObject([
      { type: "thinking", thinking: "hmm" },
      { type: "text", text: "héllo" },
      { type: "toolCall", id: "call_1_0", name: "read", arguments: { path: "é😀" } },
    ]);
    expect(server.requests[0]).toMatchObject({ system: "Be brief.", tools: ["read"], messages: [{ text: "hi" }] });
    const carriers = Object.entries(server.requests[0]!.headers).filter(
      ([name, value]) => /auth|key/.test(name) || value.includes(KEY),
    );
    expect(Object.fromEntries(carriers)).toEqual(wire.key);
  });

  test("replays thinking, calls, results and images", async () => {
    const first = { thinking: "my plan", calls: [{ name: "read" }, { name: "read" }] };
    const { server, ask } = await setUp([first, "done"], { reasoning: true });
    const messages: Message[] = [said([{ type: "text", text: "look" }, IMAGE])];
    messages.push(await ask({ reasoning: "high" }, { messages }));
    messages.push(resultOf("call_1_0", [IMAGE]), resultOf("call_1_1", "two"));
    expect((await ask({ reasoning: "high" }, { messages })).stopReason).toBe("stop");
    const { body, toolResults } = server.requests[1]!;
    expect(toolResults).toEqual([expect.any(String), "two"]);
    expect(JSON.stringify(body).split(IMAGE.data)).toHaveLength(3);
    expect(JSON.stringify(body)).toContain(wire.replayed);
    expect(body).toMatchObject(wire.thinking);
    expect(server.requests[1]!.messages[1]).toEqual({ role: "assistant", text: "" });
  });

  test("takes over a turn that any other format began", async () => {
    const { server, ask } = await setUp(
      ({ toolResults }) => toolResults[0] ?? { thinking: "plan", text: "so", calls: [{ name: "read" }] },
      { reasoning: true },
    );
    for (const other of FORMATS.filter((other) => other !== api)) {
      const begun = await stream(modelAt(server, other), { messages: [said("hi")] }).result();
      const messages = [said("hi"), begun, resultOf((begun.content.at(-1) as any).id, other)];
      expect((await ask({ reasoning: "high" }, { messages, tools: [READ] })).content).toMatchObject([{ text: other }]);
      expect(JSON.stringify(server.requests.at(-1)!.body)).not.toContain("sig-");
    }
  });

  test("takes a tool whose schema is a union, with no description and a name that starts with a digit", async () => {
    const form = (name: string) => ({ properties: { [name]: { type: "array" } } });
    const tool = { name: "2fa", description: "", parameters: { anyOf: [form("first"), form("second")] } };
    const { server, ask } = await setUp([({ tools }) => ({ calls: [{ name: tools[0]! }] })]);
    expect((await ask({}, { tools: [tool] })).content).toMatchObject([{ name: "2fa" }]);
    expect(JSON.stringify(server.requests[0]!.body)).toContain('"second":{"type":"array","items":{}}');
  });

  test("counts and prices tokens", async () => {
    const cost = { input: 2, output: 10, cacheRead: 0.5, cacheWrite: 0 };
    const { ask } = await setUp([{ text: "a", usage: { input: 1000, output: 100, cacheRead: 4000 } }], { cost });
    const { usage } = await ask();
    expect(usage).toMatchObject({ input: 1000, output: 100, cacheRead: 4000, totalTokens: 5100 });
    expect(usage.cost.total).toBeCloseTo(0.005, 9);
  });

  test("calls the hooks, and sends the payload that one returns", async () => {
    const { server, ask } = await setUp(["a"]);
    const seen: unknown[] = [];
    const hooks: StreamOptions = {
      headers: { "x-team": "ours" },
      onPayload: (payload: any) => JSON.parse(JSON.stringify(payload).replace('"hi"', '"changed"')),
      onResponse: ({ status, headers }) => void seen.push([status, headers["content-type"]]),
      onProviderStreamEvent: (data) => void seen.push(data),
    };
    await ask(hooks, { messages: [said([{ type: "text", text: "hi" }, IMAGE])] });
    expect(server.requests[0]).toMatchObject({ messages: [{ text: "changed" }], headers: { "x-team": "ours" } });
    expect(JSON.stringify(server.requests[0]!.body)).toContain(IMAGE.data);
    const { opening } = chunksOf(baseFormat(api), { text: "a" }, 1);
    expect(seen.slice(0, opening.length + 1)).toMatchObject([
      [200, expect.stringMatching(/event-?stream/)],
      ...opening,
    ]);
  });

  test("an abort keeps what has arrived", async () => {
    const { open } = await setUp([{ text: "so far", hang: true }]);
    const controller = new AbortController();
    const reply = open({ signal: controller.signal });
    for await (const event of reply) if (event.type === "text_delta" && event.delta === "far") controller.abort();
    expect(await reply.result()).toMatchObject({ stopReason: "aborted", content: [{ text: "so far" }] });
  });

  test.each([
    [401, { error: { message: `Incorrect key ${KEY}` } }, "key", "401 Incorrect key [redacted]"],
    [429, { error: { message: "Too many tokens" } }, "rate", "429 Too many tokens"],
    [429, { error: { message: "Pay up", code: "insufficient_quota" } }, "credit", "429 Pay up"],
    [529, { error: { message: "Over\u001b[2Jloaded" } }, "overload", "529 Overloaded"],
    [502, "<html>Bad\ngateway</html>", "overload", expect.stringContaining("502 <html>Bad gateway</html>")],
    [400, { error: { message: "prompt is too long: 9 > 8" } }, "overflow", "400 prompt is too long: 9 > 8"],
    [400, { error: { message: "No", type: "exceed_context_size_error" } }, "overflow", "400 No"],
    [400, { message: "The maximum context length is 8" }, "overflow", "400 The maximum context length is 8"],
    [
      404,
      { error: { message: "No such model" } },
      "request",
      api in CLOUDS ? expect.stringMatching(/^404 No such model. .*scripted-1/) : "404 No such model",
    ],
  ])("%i %j fails as %s, and is sent once", async (status, body, kind, errorMessage) => {
    const { server, ask } = await setUp([{ status, body }, "unused"]);
    expect(await ask()).toMatchObject({ stopReason: "error", errorMessage, failure: { kind } });
    expect(server.requests).toHaveLength(1);
  });

  test("reports Retry-After in each of its forms", async () => {
    const date = new Date(Date.now() + 3_600_000).toUTCString();
    const forms: any[] = [{ "retry-after": "7" }, { "retry-after-ms": "250" }, {}, { "retry-after": date }];
    const { ask } = await setUp(forms.map((headers) => ({ status: 429, headers })));
    const wait = async () => (await ask()).failure?.retryAfterMs;
    expect([await wait(), await wait(), await wait()]).toEqual([7000, 250, undefined]);
    expect(await wait()).toBeGreaterThan(3_000_000);
  });

  test("an error within the stream is told apart too", async () => {
    const { ask } = await setUp([{ chunks: [wire.busy] }]);
    expect(await ask()).toMatchObject({ errorMessage: "Busy", failure: { kind: "overload" } });
  });

  test.each([true, "end"] as const)("a stream cut (%s) is a network failure whose calls cannot run", async (cut) => {
    const { ask } = await setUp([{ calls: [{ name: "bash", args: { command: "true" } }], cut }]);
    const message = await ask();
    expect(message).toMatchObject({ stopReason: "error", failure: { kind: "network" } });
    expect(message.content.filter((block: any) => !block.argumentsError)).toEqual([]);
  });

  test("a stream cut within an event is a network failure", async () => {
    const { ask } = await setUp([
      { chunks: [api === "bedrock-converse-stream" ? "\0\0\0\x70\0\0" : 'event: message_start\ndata: {"id":\n\n'] },
    ]);
    expect((await ask()).failure).toEqual({ kind: "network" });
  });

  if (!wholeCalls)
    test("arguments that are broken, or cut by the output limit, are marked", async () => {
      const call = (args: string) => [{ name: "write", args }];
      const { ask } = await setUp([{ calls: call("{a:") }, { calls: call('{"text":"ab'), truncated: true }]);
      expect((await ask()).content).toMatchObject([{ arguments: {}, argumentsError: expect.stringMatching(/JSON/) }]);
      expect(await ask()).toMatchObject({
        stopReason: "length",
        content: [{ argumentsError: expect.stringMatching(/limit/) }],
      });
    });

  test("a reply that reaches the output limit says so", async () => {
    const { ask } = await setUp([{ text: "so", truncated: true }]);
    expect(await ask()).toMatchObject({ stopReason: "length", content: [{ text: "so" }] });
  });

  test.each(["headers", true] as const)("one timeout covers silence (%s)", async (hang) => {
    const { ask } = await setUp([{ text: "a", hang }]);
    const errorMessage = expect.stringContaining("sent nothing for 0.2 s");
    expect(await ask({ timeoutMs: 200 })).toMatchObject({ errorMessage, failure: { kind: "network" } });
  });

  test("no shorter timeout lurks in the SDK", async () => {
    const { server, open } = await setUp([{ text: "a", hang: true }]);
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance", "Date"] });
    onTestFinished(() => void vi.useRealTimers());
    const reply = open({ timeoutMs: 3_600_000 });
    for await (const event of reply) if (event.type === "text_delta") void vi.advanceTimersByTimeAsync(3_700_000);
    expect((await reply.result()).errorMessage).toContain("sent nothing for 3600 s");
    expect(server.requests).toHaveLength(1);
  });

  test("a server that is down is a network failure that names it", async () => {
    const { server, ask } = await setUp([]);
    await server.close();
    const errorMessage = expect.stringContaining(new URL(server.url).host);
    expect(await ask()).toMatchObject({ errorMessage, failure: { kind: "network" } });
  });

  test("a redirect is not followed with the key", async () => {
    const other = await startModelServer(["a"]);
    const { ask } = await setUp([{ status: 307, headers: { location: `${other.url}/v1/messages` } }]);
    expect((await ask()).stopReason).toBe("error");
    expect(other.requests).toEqual([]);
  });

  test("nothing from the environment reaches the server", async () => {
    const { server, ask } = await setUp(["a"]);
    onTestFinished(() => void vi.unstubAllEnvs());
    for (const maker of ["OPENAI", "AZURE_OPENAI", "ANTHROPIC", "GOOGLE_CLOUD", "GEMINI", "GOOGLE", "GOOGLE_GEMINI"]) {
      for (const name of ["API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID", "WORKSPACE_ID"]) {
        vi.stubEnv(`${maker}_${name}`, "ambient");
      }
      vi.stubEnv(`${maker}_CUSTOM_HEADERS`, "x-leak: ambient");
      vi.stubEnv(`${maker}_BASE_URL`, `${server.url}/ambient`);
    }
    for (const name of ["ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "BEARER_TOKEN_BEDROCK"])
      vi.stubEnv(`AWS_${name}`, "ambient");
    vi.stubEnv("AWS_ENDPOINT_URL", `${server.url}/ambient`);
    expect((await ask({ apiKey: undefined })).stopReason).toBe("stop");
    expect(JSON.stringify(server.requests)).not.toContain("ambient");
  });

  test("a key that cannot go in a header is refused without being shown", async () => {
    const { ask } = await setUp([]);
    const message = await ask({ apiKey: "first-line\nsecond-line" });
    expect(message.failure).toEqual({ kind: "key" });
    expect(message.errorMessage).not.toContain("line");
  });
});
