import { baseFormat } from "../ai/base-format.ts";
import { stream } from "../ai/stream.ts";
import { ThinkingBinding } from "../ai/thinking-binding.ts";
import type { AssistantMessage, AssistantMessageEvent, Context, Model, StreamOptions } from "../ai/types.ts";
import { forService } from "./gateway.ts";
import type { PromptSize } from "./prompt-size.ts";
import { promptSize } from "./prompt-size.ts";

/** What nearly every model takes. */
const MODEST_LIMIT = 4096;
/** For the marks that a template puts around messages. */
const FRAMING_TOKENS = 128;
const LIMIT_FIELD = /max_?(completion_|output_?|new_)?tokens|maximum (output )?tokens|max_gen_len/i;

/** The model's own limit, or what the prompt leaves of the window. Many servers refuse a request that asks for more. */
function outputLimitFor({ contextWindow, maxTokens }: Model, { expected, estimated }: PromptSize): number {
  const left = contextWindow - expected;
  // Either the prompt is refused whatever the limit, or the window is larger than the model's entry says.
  if (!(left > 1)) return Math.min(maxTokens, contextWindow > 0 ? MODEST_LIMIT : maxTokens);
  // Code takes up to a third more tokens than estimated.
  const margin = Math.min(estimated / 3 + FRAMING_TOKENS, left / 2);
  return Math.floor(Math.min(maxTokens, left - margin));
}

interface LowerLimit {
  /** 0 leaves the limit to the server. */
  limit: number;
  /** Whether the refusal holds for any prompt. */
  isLasting: boolean;
}

/** Where a request was refused for its output limit, as happens when the model's entry is a guess: what to ask for. */
function lowerLimit(reply: AssistantMessage, sent: number, isRequired: boolean): LowerLimit | undefined {
  const { errorMessage: text = "", failure } = reply;
  if (!sent) return undefined;
  const numbers = (text.match(/(?<![\w.-])\d{4,7}(?![\w-])/g) ?? []).map(Number);
  const isOfCredit = /^402|credits/.test(text);
  // Groq counts the limit against the tokens that a plan allows in a minute.
  const [, allowed, requested] = /per minute.*Limit (\d+), Requested (\d+)/.exec(text)?.map(Number) ?? [];
  const isOfPlan = Number(requested) > sent && Number(requested) - sent < Number(allowed);
  const isOfWindow = /context|input tokens|`?inputs`? tokens|prompt/i.test(text);
  const blamed = numbers.includes(sent) || (LIMIT_FIELD.test(text) && !isOfCredit && !isOfWindow);
  const isPassing = ["rate", "network", "overload"].includes(failure?.kind ?? "");
  if (!isOfPlan && (!blamed || isPassing)) return undefined;
  const named = isOfPlan || isOfWindow ? [] : numbers.filter((number) => number < sent);
  const limit = named.length > 0 ? Math.max(...named) : isRequired ? MODEST_LIMIT : 0;
  return limit < sent ? { limit, isLasting: !isOfCredit && !isOfWindow } : undefined;
}

/** By address and model, the output limit that a refusal has taught. */
const learnedLimits = new Map<string, number>();

async function* streamWithValidThinking(
  model: Model,
  context: Context,
  options: StreamOptions,
): AsyncIterable<AssistantMessageEvent> {
  const binding = ThinkingBinding.for(model, context);
  // A hook may change what the thinking is bound to, so this comes after it.
  const onPayload: StreamOptions["onPayload"] = async (payload, ...rest) =>
    binding?.withValidThinking((await options.onPayload?.(payload, ...rest)) ?? payload);
  for await (const event of stream(model, context, binding ? { ...options, onPayload } : options)) {
    if (event.type === "done") binding?.record(event.message);
    yield event;
  }
}

/** Streams a reply in the model's wire format, with an output limit that fits and no thinking that would be refused. */
export async function* sendToModel(
  asked: Model,
  context: Context,
  given: StreamOptions,
): AsyncIterable<AssistantMessageEvent> {
  const [model, options] = forService(asked, given);
  const name = `${model.baseUrl} ${model.id}`;
  const maxTokens = Math.min(outputLimitFor(model, promptSize(model, context)), learnedLimits.get(name) ?? Infinity);
  const sent = Math.min(maxTokens, options.maxTokens ?? maxTokens);
  const isRequired =
    baseFormat(model.api) === "anthropic-messages" ||
    (model.api.startsWith("bedrock") && /claude/i.test(model.id + model.name));
  let started = false;
  for await (const event of streamWithValidThinking({ ...model, maxTokens }, context, options)) {
    const lower =
      event.type === "error" && event.reason === "error" && !started && lowerLimit(event.error, sent, isRequired);
    if (!lower) {
      started = true;
      yield event;
      continue;
    }
    for await (const again of streamWithValidThinking({ ...model, maxTokens: lower.limit }, context, options)) {
      if (again.type === "done" && lower.isLasting) learnedLimits.set(name, lower.limit);
      yield again;
    }
  }
}
