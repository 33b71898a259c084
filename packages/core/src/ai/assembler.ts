import { randomBytes } from "node:crypto";
import { messageOf } from "../base/errors.ts";
import { parseKeepingDigits } from "../base/json-text.ts";
import { printableLine } from "../base/printable.ts";
import { isRecord } from "../base/record.ts";
import { AssistantMessageEventStream } from "./event-stream.ts";
import { damagedReply, describeFailure } from "./failure.ts";
import { type FinishReason, requireAnswer } from "./finish-reason.ts";
import { PartialArguments } from "./partial-arguments.ts";
import { ProviderError } from "./provider-error.ts";
import { ThinkTags } from "./think-tags.ts";
import type { AssistantMessage, Model, StreamOptions, TextContent, ThinkingContent, ToolCall, Usage } from "./types.ts";
import { calculateCost, emptyUsage } from "./usage.ts";

const INCOMPLETE = "The reply ended before this call was complete.";

export function parseArguments(json: string): Pick<ToolCall, "arguments" | "argumentsError"> {
  try {
    const value: unknown = parseKeepingDigits(json.trim() || "{}") ?? {};
    return isRecord(value) ? { arguments: value } : { arguments: {}, argumentsError: "The arguments are no object." };
  } catch (error) {
    return { arguments: {}, argumentsError: `The arguments are not valid JSON: ${messageOf(error)}` };
  }
}

/**
 * Builds one reply from the fragments that a provider feeds it, and emits the events. Calls may interleave, so each
 * stays open, and marked as not runnable, until the whole reply has arrived.
 */
export class Assembler {
  readonly stream = new AssistantMessageEventStream();
  readonly message: AssistantMessage;
  /** Kept out of an error message, besides the key and headers in the options. */
  readonly secrets: string[] = [];
  /** By HTTP status, what to add to a refusal whose own words leave out the cause. */
  readonly advice: Record<number, string> = {};
  /** Set where every write to the cache was asked to last an hour, and the service does not say which did. */
  cachesForAnHour = false;
  readonly #model: Model;
  readonly #calls = new Map<ToolCall, PartialArguments>();
  readonly #tags = new ThinkTags({
    text: (delta) => this.#addText(delta),
    thinking: (delta, tag) => Object.assign(this.#addThinking(delta), { thinkingSignature: tag }),
  });
  #openBlock?: TextContent | ThinkingContent;

  constructor(model: Model) {
    this.#model = model;
    this.message = {
      role: "assistant",
      content: [],
      api: model.api,
      provider: model.provider,
      model: model.id,
      usage: emptyUsage(),
      stopReason: "pending",
      timestamp: Date.now(),
    };
  }

  start(): void {
    this.stream.push({ type: "start", partial: this.message });
  }

  text(delta: string): void {
    if (delta) this.#tags.write(delta);
  }

  /** Returns the block, for the provider to sign. */
  thinking(delta: string): ThinkingContent {
    // This server tells thinking from the answer itself.
    this.#tags.end();
    return this.#addThinking(delta);
  }

  /** Closes the open text or thinking block, so that more of the same kind starts another. */
  endBlock(): void {
    const block = this.#openBlock;
    this.#openBlock = undefined;
    if (block?.type === "text")
      this.stream.push({ type: "text_end", content: block.text, ...this.#eventFields(block) });
    else if (block) this.stream.push({ type: "thinking_end", content: block.thinking, ...this.#eventFields(block) });
  }

  /** The provider may fill in the id and name later. */
  startCall(id: string, name: string): ToolCall {
    this.#tags.end();
    this.endBlock();
    const call: ToolCall = { type: "toolCall", id, name, arguments: {}, argumentsError: INCOMPLETE };
    this.message.content.push(call);
    this.#calls.set(call, new PartialArguments());
    this.stream.push({ type: "toolcall_start", ...this.#eventFields(call) });
    return call;
  }

  callArguments(call: ToolCall, delta: string): void {
    if (!delta) return;
    const partial = this.#calls.get(call);
    partial?.add(delta);
    call.arguments = partial?.value ?? call.arguments;
    this.stream.push({ type: "toolcall_delta", delta, ...this.#eventFields(call) });
  }

  argumentText(call: ToolCall): string {
    return this.#calls.get(call)?.json ?? "";
  }

  isWithinString(call: ToolCall): boolean {
    return this.#calls.get(call)?.isWithinString ?? false;
  }

  answeredBy(model: string | undefined): void {
    if (model && model !== this.#model.id) this.message.responseModel = model;
  }

  /** Counts are running totals. One that is left out keeps its value. */
  count(tokens: Partial<Record<Exclude<keyof Usage, "cost" | "totalTokens">, number | null>>): void {
    const { usage } = this.message;
    Object.assign(usage, Object.fromEntries(Object.entries(tokens).filter(([, count]) => Number.isFinite(count))));
    if (this.cachesForAnHour && usage.cacheWrite > 0) usage.cacheWrite1h = usage.cacheWrite;
    usage.totalTokens = usage.input + usage.output + usage.cacheRead + usage.cacheWrite;
    calculateCost(this.#model, usage);
  }

  /** Throws where there is no answer after all. */
  finish(ending: FinishReason): void {
    this.#tags.end();
    this.endBlock();
    requireAnswer(this.message, ending);
    // The name comes first, so a call with none has lost its start.
    if (ending !== "length" && [...this.#calls.keys()].some((call) => !call.name)) throw damagedReply();
    const ids = new Set<string>();
    for (const [call, { json }] of this.#calls) {
      if (!call.id || ids.has(call.id)) call.id = `call_${randomBytes(12).toString("hex")}`;
      ids.add(call.id);
      const parsed = parseArguments(json);
      if (ending === "length" && (parsed.argumentsError || !json.trim())) {
        call.arguments = {};
        call.argumentsError = "The output limit cut this call short. Send it again in smaller parts.";
      } else {
        delete call.argumentsError;
        Object.assign(call, parsed);
      }
      this.stream.push({ type: "toolcall_end", toolCall: call, ...this.#eventFields(call) });
    }
    const reason = ending === "stop" && this.#calls.size > 0 ? "toolUse" : ending;
    this.message.stopReason = reason;
    this.stream.push({ type: "done", reason, message: this.message });
  }

  fail(error: unknown, options: StreamOptions): void {
    if (this.message.stopReason !== "pending") return;
    this.#tags.end();
    const reason = options.signal?.aborted ? "aborted" : "error";
    const details =
      reason === "aborted" ? { errorMessage: "Request was aborted" } : describeFailure(error, options, this.secrets);
    const advice = error instanceof ProviderError && this.advice[error.status ?? 0];
    if (advice) details.errorMessage = `${details.errorMessage.replace(/\.$/, "")}. ${printableLine(advice)}`;
    Object.assign(this.message, { stopReason: reason }, details);
    this.stream.push({ type: "error", reason, error: this.message });
  }

  #addText(delta: string): void {
    if (!delta) return;
    const block =
      this.#openBlock?.type === "text" ? this.#openBlock : this.#open<TextContent>({ type: "text", text: "" });
    block.text += delta;
    this.stream.push({ type: "text_delta", delta, ...this.#eventFields(block) });
  }

  #addThinking(delta: string): ThinkingContent {
    const open = this.#openBlock?.type === "thinking" ? this.#openBlock : undefined;
    const block = open ?? this.#open<ThinkingContent>({ type: "thinking", thinking: "" });
    block.thinking += delta;
    if (delta) this.stream.push({ type: "thinking_delta", delta, ...this.#eventFields(block) });
    return block;
  }

  #open<T extends TextContent | ThinkingContent>(block: T): T {
    this.endBlock();
    this.#openBlock = block;
    this.message.content.push(block);
    this.stream.push({ type: block.type === "text" ? "text_start" : "thinking_start", ...this.#eventFields(block) });
    return block;
  }

  #eventFields(block: AssistantMessage["content"][number]): { contentIndex: number; partial: AssistantMessage } {
    return { contentIndex: this.message.content.lastIndexOf(block), partial: this.message };
  }
}
