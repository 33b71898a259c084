import { Assembler } from "./assembler.ts";
import { ModelFailure } from "./failure.ts";
import type { FinishReason } from "./finish-reason.ts";
import { repairContext } from "./history.ts";
import { type WireContext, withLateChanges } from "./late-changes.ts";
import { restoreThinkTags } from "./think-tags.ts";
import type { AssistantStream, Context, Model, StreamOptions } from "./types.ts";

/** Sends one request and feeds `reply`. Returns how the reply ended, or `undefined` where it broke off. */
export type WireFormat = (
  model: Model,
  context: WireContext,
  options: StreamOptions,
  reply: Assembler,
) => Promise<FinishReason | undefined>;

const FORMATS = new Map<string, () => Promise<{ streamReply: WireFormat }>>([
  ["openai-completions", () => import("./openai-completions/stream.ts")],
  ["openai-responses", () => import("./openai-responses/stream.ts")],
  ["anthropic-messages", () => import("./anthropic-messages/stream.ts")],
  ["google-generative-ai", () => import("./google-generative-ai/stream.ts")],
  ["bedrock-converse-stream", () => import("./bedrock-converse-stream/stream.ts")],
  ["azure-openai-responses", () => import("./azure/stream.ts")],
  ["google-vertex", () => import("./vertex/gemini.ts")],
  ["anthropic-vertex", () => import("./vertex/claude.ts")],
]);

export function isSupportedApi(api: string): boolean {
  return FORMATS.has(api);
}

/** Streams a reply in the model's wire format, with the key and headers in `options` and no others. */
export function stream(model: Model, context: Context, options: StreamOptions = {}): AssistantStream {
  const reply = new Assembler(model);
  // Not every SDK hangs up when its reader gives up, and the service would go on writing and charging.
  const failed = new AbortController();
  const signal = AbortSignal.any([failed.signal, ...(options.signal ? [options.signal] : [])]);
  const run = async (): Promise<void> => {
    // Azure's Chat Completions has no name of its own, and is addressed as its Responses API is.
    const isAzureChat = model.provider === "azure" && !model.standsAlone && model.api === "openai-completions";
    const load = FORMATS.get(isAzureChat ? "azure-openai-responses" : model.api);
    if (!load) {
      const known = [...FORMATS.keys()].join(", ");
      throw new ModelFailure(
        "request",
        `${model.provider}/${model.id} needs the API "${model.api}". Use one of: ${known}.`,
      );
    }
    // An SDK given no address would send this provider's key to its maker's.
    if (!model.baseUrl) throw new ModelFailure("request", `${model.provider}/${model.id} has no baseUrl`);
    if (!URL.canParse(model.baseUrl) || !/^https?:/i.test(model.baseUrl)) {
      throw new ModelFailure("request", `The baseUrl of ${model.provider} must start with http:// or https://`);
    }
    const repaired = withLateChanges(restoreThinkTags(repairContext(context, model)), context, model);
    const ending = await (await load()).streamReply(model, repaired, { ...options, signal }, reply);
    options.signal?.throwIfAborted();
    if (!ending) throw new ModelFailure("network", `The reply from ${model.provider} ended before it was complete`);
    reply.finish(ending);
  };
  run().catch((error: unknown) => {
    reply.fail(error, options);
    failed.abort();
  });
  return reply.stream;
}
