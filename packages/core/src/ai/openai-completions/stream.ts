import type { ChatCompletionChunk } from "openai/resources/chat/completions";
import { isRecord } from "../../base/record.ts";
import type { Assembler } from "../assembler.ts";
import { affinityHeaders, cachesLong } from "../cache.ts";
import { ModelFailure } from "../failure.ts";
import { noteStopReason, parseFinishReason } from "../finish-reason.ts";
import { countOpenAIUsage } from "../openai-usage.ts";
import { ServerEvents } from "../sse.ts";
import type { WireFormat } from "../stream.ts";
import { bearerHeader, finalPayload, mergeHeaders, postJson } from "../transport.ts";
import { callCollector } from "./calls.ts";
import { buildRequest } from "./request.ts";
import { messageSignatures } from "./signatures.ts";
import { addDetails, keepDetails, readContent, readThinking } from "./typed-thinking.ts";

/** With what compatible servers add. */
interface Chunk extends Omit<ChatCompletionChunk, "choices"> {
  choices?: (ChatCompletionChunk.Choice & { usage?: unknown; message?: ChatCompletionChunk.Choice.Delta })[];
  x_groq?: { usage?: unknown };
  /** llama.cpp's. `prompt_n` leaves out the cached tokens. */
  timings?: { cache_n?: number; prompt_n?: number; predicted_n?: number };
}

function countUsage(reply: Assembler, { usage, choices, x_groq, timings }: Chunk): void {
  const given = [choices?.[0]?.usage, x_groq?.usage, usage].filter(isRecord);
  for (const counts of given) countOpenAIUsage(reply, counts, timings?.cache_n);
  if (timings && given.length === 0) {
    reply.count({ input: timings.prompt_n, cacheRead: timings.cache_n, output: timings.predicted_n });
  }
}

export const streamReply: WireFormat = async (model, context, options, reply) => {
  const headers = mergeHeaders(bearerHeader(options), affinityHeaders(model, options));
  reply.cachesForAnHour = model.compat?.cacheControlFormat === "anthropic" && cachesLong(model, options);
  const body = await finalPayload(buildRequest(model, context, options), model, options);
  const response = await postJson(model, options, { path: "/chat/completions", headers, body });
  const chunks = new ServerEvents<Chunk>(response);
  reply.start();

  const collect = callCollector(reply);
  const details: Record<string, unknown>[] = [];
  const signatures = messageSignatures(reply.message);
  let reasonDue = false;
  for await (const chunk of chunks) {
    await options.onProviderStreamEvent?.(chunk, model);
    reply.message.responseId ||= chunk.id;
    reply.answeredBy(chunk.model);
    countUsage(reply, chunk);
    const choice = chunk.choices?.[0];
    noteStopReason(reply.message, choice?.finish_reason);
    reasonDue ||= choice?.finish_reason === null;
    // A server that cannot stream sends the whole message as one event.
    const delta = choice?.delta ?? (reply.message.content.length === 0 ? choice?.message : undefined);
    if (!delta) continue;

    const extras = delta as Record<string, unknown>;
    readThinking(reply, extras);
    addDetails(details, extras.reasoning_details);
    signatures.add(delta);
    readContent(reply, delta.content || delta.refusal);
    for (const fragment of delta.tool_calls ?? []) collect(fragment);
    const older = delta.function_call;
    if (!delta.tool_calls?.length && (older?.name || older?.arguments)) collect({ function: older });
  }
  signatures.keep();
  keepDetails(reply.message, details);
  const reason = reply.message.rawStopReason;
  if (reason) return parseFinishReason(reason);
  if (model.compat?.supportsFinishReason === false) return "stop";
  if (!chunks.done) return undefined;
  // A gateway sends `[DONE]` even where the model behind it broke off, so it counts only from a server with no reasons.
  if (!reasonDue || reply.message.content.length === 0) return "stop";
  const advice = "If this server never sends one, set compat.supportsFinishReason to false.";
  throw new ModelFailure("network", `The reply from ${model.provider} ended with no finish reason. ${advice}`);
};
