import { setTimeout as sleep } from "node:timers/promises";
import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import { type Client, ProtocolError, SdkHttpError } from "@modelcontextprotocol/client";
import { abortable, codeOf, messageOf } from "@pi-market/core";
import { authorizedFetch } from "./auth/authorized-fetch.ts";
import { renewalsSettled } from "./auth/renew.ts";
import { Deadlines, FOREVER_MS } from "./client/deadline.ts";
import { causeOf, Failure, NetworkFailure, toUserError } from "./client/failure.ts";
import { type HandshakeOptions, openLocal, openRemote, type ProtocolSession } from "./client/handshake.ts";
import { withRepairedMessages } from "./client/messages.ts";
import { targetOf } from "./client/remote.ts";
import { RenewingSession } from "./client/renewing-session.ts";
import { Secrets } from "./client/secrets.ts";
import type { ServerProcess } from "./client/server-process.ts";
import { launch } from "./client/start.ts";
import type { CallOptions, Connection, Hooks, RequestOptions } from "./client/types.ts";
import type { Endpoint, Server, StdioEndpoint } from "./server.ts";

const HEADER_MISMATCH = -32020;

type Request<T> = (client: Client, options: ReturnType<typeof sdkOptions>, extend: () => void) => Promise<T>;

const sdkOptions = (signal: AbortSignal) => ({ signal, timeout: FOREVER_MS, cacheMode: "bypass" as const });

const PAUSES_MS = [250, 1000];

function isTransient(error: unknown): boolean {
  if (error instanceof SdkHttpError) return [408, 429, 500, 502, 503, 504].includes(error.status);
  return ["ECONNRESET", "EPIPE", "EAI_AGAIN"].includes(codeOf(causeOf(error, NetworkFailure)?.cause) ?? "");
}

/** For requests that change nothing. A tool call that failed may have been carried out all the same. */
async function retrying<T>(signal: AbortSignal, request: () => Promise<T>): Promise<T> {
  for (const pause of PAUSES_MS) {
    try {
      return await request();
    } catch (error) {
      if (!isTransient(error)) throw error;
    }
    await sleep(pause, undefined, { signal });
  }
  return request();
}

function startProgram(
  server: Server,
  endpoint: StdioEndpoint,
  { sandboxes, started, onWarning }: Hooks,
  { deadlines, signal }: HandshakeOptions,
) {
  const onQuestion = (answered: Promise<void>): void =>
    void deadlines.asking(new AbortController().signal, () => answered).catch(() => {});
  return started?.(onQuestion) ?? launch({ server, endpoint, sandboxes, signal, onWarning }, onQuestion);
}

/** Adds to a result what the server lacked during the call, where the model and the user will read it. */
function withLacks(result: CallToolResult, args: object, process: ServerProcess, isLast: boolean): CallToolResult {
  const text = (result.content ?? []).flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
  // Many servers report a failure as an ordinary result.
  const failed = result.isError || /^.{0,40}\b([Ee]rror|[Ff]ailed|FAILED|E[A-Z]{4,})\b/.test(text);
  // A refused connection names no call, so one that has worked leaves it to those still under way.
  if (!failed && !isLast) return result;
  const paths = Object.values(args).filter((each) => typeof each === "string" && /^[~./][^\n]*$/.test(each));
  const lacks = process.lacks(failed ? text : "", paths);
  if (lacks.length === 0) return result;
  return { ...result, content: [...(result.content ?? []), { type: "text", text: `[pi] ${lacks.join("\n[pi] ")}` }] };
}

function open(
  server: Server,
  endpoint: Endpoint,
  hooks: Hooks,
  secrets: Secrets,
  handshake: HandshakeOptions,
): Promise<ProtocolSession> {
  if (endpoint.type === "stdio")
    return openLocal(endpoint, () => startProgram(server, endpoint, hooks, handshake), secrets, handshake);
  const target = targetOf(endpoint);
  const { hostname, port, protocol } = target.url;
  const source = { name: `mcp:${server.name}`, package: server.pluginPackage };
  hooks.sandboxes?.logActivity(source, {
    kind: "host",
    target: `${hostname}:${port || (protocol === "http:" ? 80 : 443)}`,
  });
  hooks.sandboxes?.logActivity(source, { kind: "unseen", target: "remote" });
  const fetch = withRepairedMessages(authorizedFetch(server.name, endpoint, target, hooks, secrets));
  return retrying(handshake.signal, () => openRemote(endpoint.type, target, fetch, handshake));
}

/** Starts or dials a server. This module is heavy: load it with `await import()`. */
export async function connect(server: Server, hooks: Hooks): Promise<Connection> {
  hooks.signal?.throwIfAborted();
  const endpoint = await abortable(hooks.signal, server.endpoint(hooks.onWarning));
  const secrets = new Secrets(endpoint, server.summary, hooks.proxy);
  const deadlines = new Deadlines(server.timeoutMs);
  const redact = <T>(data: T): T => server.redact?.(data) ?? data;
  const describe = (error: unknown) => redact(toUserError(server.name, error, secrets));
  const fail = (signal: AbortSignal | undefined) => (error: unknown) =>
    Promise.reject(signal?.aborted ? signal.reason : describe(error));
  const warn = (problem: string): void => hooks.onWarning?.(describe(new Failure(problem, "")).message);

  /** As this session last listed them. */
  let tools: Tool[] | undefined;
  const onListChanged: Hooks["onListChanged"] = (kind) => {
    if (kind === "tools") tools = undefined;
    hooks.onListChanged?.(kind);
  };
  const ask = hooks.elicit;
  const elicit: Hooks["elicit"] =
    ask && ((request, signal) => ask({ ...request, message: redact(request.message) }, signal));
  const handlers = { ...hooks, elicit, onListChanged, deadlines, warn, protocol: server.protocol };
  const session = await RenewingSession.open(
    {
      open: async (signal) => open(server, endpoint, hooks, secrets, { ...handlers, signal }),
      deadlines,
      onListChanged: hooks.onListChanged && onListChanged,
      onClosed: (reason) => hooks.onClosed?.(describe(reason)),
    },
    hooks.signal,
  ).catch(fail(hooks.signal));

  const local = session.current.process;
  function explained(error: unknown): never {
    const lacks = error instanceof ProtocolError ? local?.lacks(error.message) : undefined;
    throw lacks?.length ? new Failure(`answered with an error: ${messageOf(error)}`, lacks.join("\n")) : error;
  }
  const perform = <T>({ signal: caller }: RequestOptions = {}, request: Request<T>): Promise<T> =>
    deadlines
      .run(caller, (signal, extend) => session.use((client) => request(client, sdkOptions(signal), extend)))
      .then(redact)
      .catch(explained)
      .catch(fail(caller));
  const read = <T>(options: RequestOptions | undefined, request: Request<T>): Promise<T> =>
    perform(options, (client, within, extend) => retrying(within.signal, () => request(client, within, extend)));

  const listTools: Request<Tool[]> = async (client, within) => {
    tools = (await client.listTools(undefined, within)).tools;
    return tools;
  };

  const callTool = (name: string, args: Record<string, unknown>, options: CallOptions = {}) =>
    perform(options, async (client, within, extend) => {
      const send = ({ inputSchema }: Pick<Tool, "inputSchema"> = { inputSchema: { type: "object" } }) =>
        client.callTool(
          { name, arguments: args },
          {
            ...within,
            // Given the output schema, the SDK would discard a result that strays from it, after the tool has run.
            toolDefinition: { name, inputSchema },
            onprogress(progress) {
              extend();
              options.onProgress?.(redact(progress));
            },
          },
        );
      const among = (list: Tool[] | undefined) => list?.find((tool) => tool.name === name);
      return send(among(tools)).catch(async (error: unknown) => {
        // Protocol 2026-07-28 repeats some arguments in headers, as the tool's current definition says.
        if (!(error instanceof ProtocolError) || error.code !== HEADER_MISMATCH) throw error;
        return send(among(await listTools(client, within, extend)));
      });
    });

  let underWay = 0;
  const { client, transport } = session.current;
  return {
    package: endpoint.type === "stdio" ? endpoint.locked?.package : undefined,
    info: client.getServerVersion(),
    instructions: redact(client.getInstructions()),
    capabilities: client.getServerCapabilities() ?? {},
    protocolVersion: client.getNegotiatedProtocolVersion() ?? "",
    transport,
    listTools: (options) => read(options, listTools),
    listPrompts: (options) => read(options, async (to, within) => (await to.listPrompts({}, within)).prompts),
    listResources: (options) => read(options, async (to, within) => (await to.listResources({}, within)).resources),
    listResourceTemplates: (options) =>
      read(options, async (to, within) => (await to.listResourceTemplates({}, within)).resourceTemplates),
    async callTool(name, args, options) {
      if (!local) return callTool(name, args, options);
      underWay++;
      try {
        const result = await local.during(`its tool ${name}`, () => callTool(name, args, options), options?.signal);
        return withLacks(result, args, local, underWay === 1);
      } finally {
        underWay--;
      }
    },
    getPrompt: (name, args, options) => read(options, (to, within) => to.getPrompt({ name, arguments: args }, within)),
    readResource: (uri, options) => read(options, (to, within) => to.readResource({ uri }, within)),
    async close() {
      await session.close();
      await renewalsSettled();
    },
  };
}
