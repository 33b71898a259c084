import type { Response, ResponseStreamEvent } from "openai/resources/responses/responses";
import { affinityHeaders } from "../cache.ts";
import { noteStopReason, parseFinishReason } from "../finish-reason.ts";
import { countOpenAIUsage } from "../openai-usage.ts";
import { ProviderError } from "../provider-error.ts";
import { ServerEvents } from "../sse.ts";
import type { WireFormat } from "../stream.ts";
import { bearerHeader, finalPayload, postJson } from "../transport.ts";
import { forChatGptPlan } from "./chatgpt-plan.ts";
import { OutputCollector } from "./output.ts";
import { buildRequest } from "./request.ts";

/** OpenRouter has ended with `response.done`. */
const LAST_EVENT = /^response\.(completed|done|incomplete|failed|cancelled)$/;

/** The event's name and the response's status both tell, and a compatible server may get only one of them right. */
function reasonOf(name: string, { status, incomplete_details }: Response): string {
  const reason = name === "completed" || name === "done" ? (status ?? "completed") : name;
  return incomplete_details?.reason || (reason === "incomplete" ? "max_output_tokens" : reason);
}

export const streamReply: WireFormat = async (model, context, options, reply) => {
  const payload = await finalPayload(buildRequest(model, context, options), model, options);
  const body = model.compat?.chatgptPlan ? forChatGptPlan(payload) : payload;
  const headers = { ...bearerHeader(options), ...affinityHeaders(model, options) };
  const response = await postJson(model, options, { path: "/responses", headers, body });
  reply.start();

  const items = new OutputCollector(reply);
  let output: Response["output"] = [];
  for await (const event of new ServerEvents<ResponseStreamEvent>(response)) {
    await options.onProviderStreamEvent?.(event, model);
    const state = ("response" in event && event.response) || ({} as Response);
    reply.message.responseId ||= state.id;
    reply.answeredBy(state.model);
    countOpenAIUsage(reply, state.usage);
    const last = LAST_EVENT.exec(event.type)?.[1];
    if (last) {
      noteStopReason(reply.message, reasonOf(last, state));
      output = state.output ?? [];
    } else items.add(event);
    if (state.error?.message || state.error?.code) throw new ProviderError(JSON.stringify(state.error));
  }
  const said = parseFinishReason(reply.message.rawStopReason);
  if (!said) return undefined;
  // llama.cpp says "completed" of a reply that the limit cut.
  const ending = reply.message.usage.output === body.max_output_tokens ? "length" : said;
  if (ending !== "length") items.finish(output);
  return ending;
};
