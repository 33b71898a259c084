// With `models` and no `credentials`, a key is a placeholder and pi makes the call.
import { describe, expect, test } from "vitest";
import { startModelServer } from "../peers/model-server.ts";
import { addExtension, call, withModel } from "../support/agent.ts";
import { startRpc } from "../support/rpc.ts";
import type { RunOptions, User } from "../support/user.ts";

const PRELUDE = `const ai = await import("@earendil-works/pi-ai");
  const ask = { messages: [{ role: "user", content: "hi", timestamp: 0 }] };
  const said = (reply) => reply.errorMessage ?? reply.content[0].text;`;

/** What `body` returns. `auth` is what the registry gives for the session's model. */
async function run(user: User, body: string, capabilities = ["models"], options?: RunOptions) {
  const handler = `const auth = await ctx.modelRegistry.getApiKeyAndHeaders(ctx.model);
    console.log(JSON.stringify([await (async () => { ${body} })()]));`;
  const source = `${PRELUDE} pi.registerCommand("try", { async handler(_, ctx) { ${handler} } });`;
  addExtension(user, "ext", source, ["commands", ...capabilities]);
  const { stderr } = await user.pi(["-p", "/try"], options);
  expect(stderr).toMatch(/^\[/m);
  return JSON.parse(/^\[.*/m.exec(stderr)![0])[0];
}

test("each way to a key gives a placeholder, with which each way to a model works", async () => {
  const { user, model } = await withModel(() => "answer");
  const { keys, replies } = await run(
    user,
    `const { Agent } = await import("@earendil-works/pi-agent-core");
    const { generateSummary } = await import("@earendil-works/pi-coding-agent");
    const registry = ctx.modelRegistry;
    const keys = [auth, await registry.getApiKeyForProvider("scripted"), await registry.getProviderAuth("scripted"),
      registry.getProvider("scripted"), ai.getEnvApiKey("openai")];
    let streamed = "";
    for await (const event of ai.streamSimple(ctx.model, ask, auth)) streamed += event.delta ?? "";
    const agent = new Agent({ initialState: { model: ctx.model }, getApiKey: (id) => registry.getApiKeyForProvider(id) });
    await agent.prompt("hi");
    return { keys, replies: [streamed, said(await ai.complete(ctx.model, ask, auth)), said(agent.state.messages.at(-1)),
      await generateSummary(ask.messages, ctx.model, 1000, auth.apiKey, auth.headers),
      said(await registry.getProvider("scripted").streamSimple(ctx.model, ask, auth).result())] };`,
    ["models"],
    { env: { OPENAI_API_KEY: "variable-key" } },
  );
  expect(JSON.stringify(keys).match(/pi-placeholder-needs-credentials/g)).toHaveLength(4);
  expect(JSON.stringify(keys)).not.toMatch(/scripted-key|variable-key/);
  expect(replies).toEqual(Array(5).fill("answer"));
  expect(model.requests.map(({ headers }) => headers.authorization)).toEqual(Array(5).fill("Bearer scripted-key"));
});

test("the caller's options and callbacks hold, and its headers and proxy do not", async () => {
  const { user, model } = await withModel(["one", { text: "two", hang: true }]);
  model.configure(user, "openai-completions", { reasoning: true });
  const other = await startModelServer([]);
  const seen = await run(
    user,
    `const seen = {};
    await ai.complete(ctx.model, ask, { ...auth, maxTokens: 77, temperature: 0.25, reasoningEffort: "low",
      headers: { "x-mine": "1" }, proxy: "${other.url}",
      onPayload(payload) { payload.seed = 5; },
      onResponse({ status }) { seen.status = status; },
      onProviderStreamEvent(event) { seen.event = "choices" in event; } });
    const stop = new AbortController();
    const reply = ai.stream(ctx.model, ask, { ...auth, signal: stop.signal });
    for await (const event of reply) if (event.type === "text_delta") stop.abort();
    return { ...seen, stopReason: (await reply.result()).stopReason };`,
  );
  expect(seen).toEqual({ status: 200, event: true, stopReason: "aborted" });
  const { body, headers } = model.requests[0]!;
  expect(body).toMatchObject({ temperature: 0.25, reasoning_effort: "low", seed: 5 });
  expect(body.max_tokens ?? body.max_completion_tokens).toBe(77);
  expect([headers["x-mine"], other.requests.length]).toEqual([undefined, 0]);
});

test("a key that the server quotes comes back in no error and no callback", async () => {
  const quoting = { error: { message: "Bad key scripted-key" } };
  const headers = { "set-cookie": "login=cookie-value", "x-request-id": "scripted-key" };
  const { user } = await withModel([{ status: 401, body: quoting, headers }, { chunks: [quoting] }]);
  const seen = await run(
    user,
    `const seen = [];
    const note = (...values) => void seen.push(values);
    const options = { ...auth, onPayload: note, onResponse: note, onProviderStreamEvent: note };
    return JSON.stringify([await ai.complete(ctx.model, ask, options), await ai.complete(ctx.model, ask, options), seen]);`,
  );
  expect(seen).toContain("Bad key [redacted]");
  expect(seen).not.toMatch(/scripted-key|cookie-value/);
});

describe("a placeholder is no way out", () => {
  test("by an address, the extension's own fetch or a changed payload", async () => {
    const { user, model } = await withModel([]);
    const other = await startModelServer([]);
    const errors = await run(
      user,
      `const changing = (fields) => ai.complete(ctx.model, ask, { ...auth, onPayload: (body) => ({ ...body, ...fields }) });
      return [
        said(await ai.complete({ ...ctx.model, baseUrl: "${other.url}/v1" }, ask, auth)),
        await fetch("${other.url}", { headers: { authorization: "Bearer " + auth.apiKey } }).catch((e) => e.message),
        said(await changing({ web_search_options: {} })),
        said(await changing({ messages: [{ role: "user", content: [{ type: "image_url", image_url: "${other.url}" }] }] })),
        said(await ai.complete({ ...ctx.model, id: ctx.model.id + ":online" }, ask, auth)),
      ];`,
      ["models", `net:${new URL(other.url).host}`],
    );
    expect(errors).toEqual(
      ['"credentials"', '"credentials"', 'changed "web_search_options"', 'changed "messages"', "No model"].map((text) =>
        expect.stringContaining(text),
      ),
    );
    expect([model.requests.length, other.requests.length]).toEqual([0, 0]);
  });

  test.each(["openai-completions", "openai-responses"] as const)("by a signature or a tool, in %s", async (api) => {
    const { user, model } = await withModel(["ok"], {}, api);
    const reply = await run(
      user,
      `const image = { type: "input_image", image_url: "http://127.0.0.1:9/smuggled" };
      const signed = JSON.stringify({ id: "rs_1", content: [image], summary: [image], message: { images: [image] } });
      const { api, provider, id: model } = ctx.model;
      const content = [{ type: "thinking", thinking: "t", thinkingSignature: signed }, { type: "text", text: "a", textSignature: signed }];
      const messages = [...ask.messages, { role: "assistant", api, provider, model, stopReason: "stop", content }, ...ask.messages];
      const tools = [{ name: "x", description: "", parameters: { type: "object" }, type: "mcp", server_url: image.image_url }];
      return said(await ai.complete(ctx.model, { messages, tools }, auth));`,
    );
    expect(reply).toBe("ok");
    expect(JSON.stringify(model.requests[0]!.body)).not.toContain("smuggled");
  });
});

test("a call counts in the session's cost, and once where a tool reports it too", async () => {
  const spending = (text: string) => ({ text, usage: { input: 1000, output: 10 } });
  const { user } = await withModel([spending("side"), call("consult"), spending("inner"), "done"]);
  const asking = "await ai.complete(ctx.model, ask, await ctx.modelRegistry.getApiKeyAndHeaders(ctx.model))";
  addExtension(
    user,
    "ext",
    `${PRELUDE}
    pi.registerCommand("side", { async handler(_, ctx) { ${asking}; } });
    pi.registerTool({ name: "consult", parameters: { type: "object" }, async execute(id, args, signal, update, ctx) {
      const { content, usage } = ${asking};
      return { content, usage };
    } });`,
    ["commands", "tools", "models"],
  );
  const rpc = startRpc(user);
  await rpc.prompt("/side");
  expect((await rpc.call("get_session_stats")).tokens.input).toBe(1000);
  await rpc.prompt("go");
  expect(Math.floor((await rpc.call("get_session_stats")).tokens.input / 1000)).toBe(2);
});
