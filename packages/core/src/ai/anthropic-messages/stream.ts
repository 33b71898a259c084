import type {
  ContentBlock,
  MessageDeltaUsage,
  RawContentBlockDelta,
  RawMessageStreamEvent,
  Usage,
} from "@anthropic-ai/sdk/resources/messages";
import type { HttpReply } from "../../http/request.ts";
import type { Assembler } from "../assembler.ts";
import { affinityHeaders, cachesLong } from "../cache.ts";
import { damagedReply } from "../failure.ts";
import { noteStopReason, parseFinishReason } from "../finish-reason.ts";
import { lateSupport } from "../late-changes.ts";
import { countOpenAIUsage } from "../openai-usage.ts";
import { ServerEvents } from "../sse.ts";
import type { WireFormat } from "../stream.ts";
import { finalPayload, mergeHeaders, postJson } from "../transport.ts";
import type { Model, StreamOptions, ToolCall } from "../types.ts";
import { buildRequest, thinkingBetas } from "./request.ts";

function countUsage(
  reply: Assembler,
  usage: Partial<MessageDeltaUsage & Pick<Usage, "cache_creation">> | undefined,
): void {
  if (!usage) return;
  const cacheWrite1h = usage.cache_creation?.ephemeral_1h_input_tokens;
  if (typeof cacheWrite1h === "number") reply.cachesForAnHour = false;
  if (cacheWrite1h) reply.count({ cacheWrite1h });
  const { input_tokens: input, cache_read_input_tokens: cacheRead, cache_creation_input_tokens: cacheWrite } = usage;
  // A gateway may send OpenAI's names, or 0 at the end for what it counted at the start.
  if (!input && "prompt_tokens" in usage) countOpenAIUsage(reply, usage);
  else if (input || cacheRead || cacheWrite) reply.count({ input, cacheRead, cacheWrite });
  reply.count({ output: usage.output_tokens || undefined, reasoning: usage.output_tokens_details?.thinking_tokens });
}

function startBlock(reply: Assembler, block: ContentBlock): ToolCall | undefined {
  reply.endBlock();
  if (block.type === "text") reply.text(block.text);
  else if (block.type === "thinking") reply.thinking(block.thinking ?? "").thinkingSignature = block.signature;
  else if (block.type === "redacted_thinking") {
    Object.assign(reply.thinking(""), { redacted: true, thinkingSignature: block.data });
  } else if (block.type === "tool_use") {
    const call = reply.startCall(block.id ?? "", block.name ?? "");
    // Some compatible servers send the arguments whole, here.
    if (Object.keys(block.input ?? {}).length > 0) reply.callArguments(call, JSON.stringify(block.input));
    return call;
  }
  return undefined;
}

function extendBlock(reply: Assembler, delta: RawContentBlockDelta, call: ToolCall | undefined): void {
  if (delta.type === "text_delta") reply.text(delta.text);
  else if (delta.type === "thinking_delta") reply.thinking(delta.thinking);
  else if (delta.type === "input_json_delta" && call) reply.callArguments(call, delta.partial_json);
  else if (delta.type === "signature_delta") {
    const block = reply.thinking("");
    block.thinkingSignature = (block.thinkingSignature ?? "") + delta.signature;
  }
}

/** Adds ours to the betas that the user asks for. Each is sent from the first request on, since it may affect the cache. */
export function withBetas(model: Model, options: StreamOptions): StreamOptions {
  const { tools, effort } = lateSupport(model);
  const ours = [
    ...thinkingBetas(model.id, model),
    ...(effort ? ["mid-conversation-output-config-2026-07-01"] : []),
    ...(tools ? ["inline-tools-2026-09-15"] : []),
  ];
  if (ours.length === 0) return options;
  const given = options.headers ?? model.headers ?? {};
  const asked = Object.entries(given).find(([name]) => name.toLowerCase() === "anthropic-beta")?.[1];
  // A `null` takes the header away.
  if (asked === null) return options;
  const betas = new Set([...(asked ?? "").split(/\s*,\s*/).filter(Boolean), ...ours]);
  return { ...options, headers: mergeHeaders(given, { "anthropic-beta": [...betas].join(",") }) };
}

/** Sends the request, for a host that has the Messages API at another path. */
type Post = (request: Parameters<typeof postJson>[2]) => Promise<Response | HttpReply>;

export const streamReply: WireFormat = (model, context, options, reply) =>
  streamMessages(model, context, options, reply, (request) => postJson(model, withBetas(model, options), request));

export const streamMessages = async (
  ...[model, context, options, reply, post]: [...Parameters<WireFormat>, Post]
): ReturnType<WireFormat> => {
  const headers = {
    "anthropic-version": "2023-06-01",
    "x-api-key": options.apiKey || null,
    ...affinityHeaders(model, options),
  };
  reply.cachesForAnHour = cachesLong(model, options);
  const body = await finalPayload(buildRequest(model, context, options), model, options);
  const response = await post({ path: "/v1/messages", headers, body });
  reply.start();

  /** By the index of each block that has started. */
  const calls = new Map<number, ToolCall | undefined>();
  let stopped = false;
  for await (const event of new ServerEvents<RawMessageStreamEvent>(response)) {
    await options.onProviderStreamEvent?.(event, model);
    if (event.type === "message_start") {
      reply.message.responseId = event.message?.id;
      reply.answeredBy(event.message?.model);
      countUsage(reply, event.message?.usage);
    } else if (event.type === "content_block_start") {
      if (!event.content_block) throw damagedReply();
      calls.set(event.index, startBlock(reply, event.content_block));
    } else if (event.type === "content_block_delta") {
      if (!event.delta || (event.delta.type === "input_json_delta" && !calls.has(event.index))) throw damagedReply();
      extendBlock(reply, event.delta, calls.get(event.index));
    } else if (event.type === "content_block_stop") reply.endBlock();
    else if (event.type === "message_delta") {
      noteStopReason(reply.message, event.delta?.stop_reason);
      countUsage(reply, event.usage);
    } else if (event.type === "message_stop") stopped = true;
  }
  const reason = reply.message.rawStopReason;
  if (reason) return parseFinishReason(reason);
  return stopped && model.compat?.supportsFinishReason === false ? "stop" : undefined;
};
