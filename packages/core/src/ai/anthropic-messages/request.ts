import type { BetaSystemMessageParam } from "@anthropic-ai/sdk/resources/beta/messages";
import type {
  ContentBlockParam,
  ImageBlockParam,
  MessageCreateParamsStreaming,
  OutputConfig,
  TextBlockParam,
  Tool as WireTool,
} from "@anthropic-ai/sdk/resources/messages";
import { cacheMark } from "../cache.ts";
import { type LateChange, lateSupport, placeChanges, type WireContext } from "../late-changes.ts";
import { type Efforts, effortsOf } from "../late-effort.ts";
import { imagesAfterResults } from "../request-parts.ts";
import { clampThinkingLevel, thinkingBudget } from "../thinking.ts";
import { objectSchema } from "../tool-schema.ts";
import type { AssistantMessage, Content, Message, Model, StreamOptions, ThinkingLevel, Tool } from "../types.ts";

/** The SDK has what a system message holds only among its beta types. */
type Turn = { role: "user" | "assistant" | "system"; content: ContentBlockParam[]; output_config?: OutputConfig };
type OutputFields = Pick<MessageCreateParamsStreaming, "max_tokens" | "thinking" | "output_config"> & {
  temperature?: number;
};

const MIN_BUDGET = 1024;

/** Never offered. With a deferred tool from the start, the first tool that is added late leaves the prefix as it is. */
const DEFERRED_TOOL: WireTool = {
  name: "pi_reserved",
  description: "Not for use.",
  input_schema: { type: "object", properties: {} },
  defer_loading: true,
};

const effortOf = (model: Model, level: ThinkingLevel) =>
  (model.thinkingLevelMap?.[level] ?? (level === "minimal" ? "low" : level)) as OutputConfig["effort"];

/** With a budget, Claude 4 thinks between its calls only under this beta. */
export const thinkingBetas = (label: string, { reasoning, compat }: Model): string[] =>
  reasoning && !compat?.forceAdaptiveThinking && /claude-[a-z]+-4/.test(label)
    ? ["interleaved-thinking-2025-05-14"]
    : [];

function contentBlocks(content: string | Content[]): (TextBlockParam | ImageBlockParam)[] {
  if (typeof content === "string") return [{ type: "text", text: content }];
  return content.map((block) =>
    block.type === "text"
      ? { type: "text", text: block.text }
      : { type: "image", source: { type: "base64", media_type: block.mimeType as "image/png", data: block.data } },
  );
}

function replyBlock(block: AssistantMessage["content"][number]): ContentBlockParam {
  if (block.type === "text") return { type: "text", text: block.text };
  if (block.type === "toolCall") return { type: "tool_use", id: block.id, name: block.name, input: block.arguments };
  const signature = block.thinkingSignature ?? "";
  return block.redacted
    ? { type: "redacted_thinking", data: signature }
    : { type: "thinking", thinking: block.thinking, signature };
}

function declaration({ name, description, parameters }: Tool, model: Model): WireTool {
  // Otherwise each argument is held back until it is whole, and a large write is minutes of silence.
  const isEager = model.compat?.supportsEagerToolInputStreaming ?? /claude/i.test(model.id);
  const input_schema = { ...objectSchema(parameters), type: "object" as const };
  return { name, description, input_schema, ...(Boolean(isEager) && { eager_input_streaming: true }) };
}

function systemTurns({ text, toolsAdded, toolsRemoved }: LateChange, model: Model): Turn[] {
  const content = [
    ...(text ? [{ type: "text" as const, text }] : []),
    ...toolsRemoved.map((name) => ({ type: "tool_removal", tool: { type: "tool_reference", name } }) as const),
    ...toolsAdded.map(
      (tool) =>
        ({ type: "tool_addition", tool: { type: "tool_definition", definition: declaration(tool, model) } }) as const,
    ),
  ] satisfies BetaSystemMessageParam["content"];
  return content.length > 0 ? [{ role: "system", content } as Turn] : [];
}

function conversation(messages: (Message | LateChange)[], model: Model, efforts: Efforts): Turn[] {
  const turns: Turn[] = [];
  for (const [index, message] of messages.entries()) {
    const level = message.role === "user" && efforts.changes.get(message);
    if (level) turns.push({ role: "system", content: [], output_config: { effort: effortOf(model, level) } });
    if (message.role === "system") turns.push(...systemTurns(message, model));
    else if (message.role === "user") turns.push({ role: "user", content: contentBlocks(message.content) });
    else if (message.role === "assistant") turns.push({ role: "assistant", content: message.content.map(replyBlock) });
    else {
      // The results of one reply's calls share a turn.
      if (messages[index - 1]?.role !== "toolResult") turns.push({ role: "user", content: [] });
      const { toolCallId: tool_use_id, isError: is_error, content } = message;
      turns.at(-1)?.content.push({ type: "tool_result", tool_use_id, is_error, content: contentBlocks(content) });
    }
  }
  return turns;
}

/** With a thinking budget, a turn that is under way must have begun with thinking. One from another model has none. */
function beganWithoutThinking(messages: Message[]): boolean {
  if (messages.at(-1)?.role !== "toolResult") return false;
  const first = messages[messages.findLastIndex((message) => message.role === "user") + 1];
  return first?.role === "assistant" && first.content[0]?.type !== "thinking";
}

export function outputFields(
  model: Model,
  level: ThinkingLevel,
  messages: Message[],
  options: StreamOptions,
): OutputFields {
  const asked = Math.min(options.maxTokens ?? model.maxTokens, model.maxTokens);
  const plain: OutputFields = {
    max_tokens: asked,
    ...(model.compat?.supportsTemperature !== false && { temperature: options.temperature }),
    ...(model.reasoning && { thinking: { type: "disabled" } }),
  };
  if (level === "off") return plain;
  if (model.compat?.forceAdaptiveThinking) {
    const thinking = { type: "adaptive", display: "summarized" } as const;
    return { max_tokens: asked, thinking, output_config: { effort: effortOf(model, level) } };
  }
  // Thinking counts against max_tokens, and must leave room for the answer.
  const wanted = Math.max(MIN_BUDGET, thinkingBudget(level, options));
  const max_tokens = Math.min(asked + wanted, model.maxTokens);
  const budget_tokens = Math.min(wanted, max_tokens - Math.min(asked, MIN_BUDGET));
  if (budget_tokens < MIN_BUDGET || beganWithoutThinking(messages)) return plain;
  return { max_tokens, thinking: { type: "enabled", budget_tokens } as const };
}

export function buildRequest(model: Model, context: WireContext, options: StreamOptions): MessageCreateParamsStreaming {
  const system = context.systemPrompt ? [{ type: "text" as const, text: context.systemPrompt }] : [];
  // Claude takes only text in an error result.
  const history = imagesAfterResults(context.messages, ({ isError }) => isError);
  const efforts = effortsOf(model, context.messages, clampThinkingLevel(model, options.reasoning ?? "off"));
  const messages = conversation(placeChanges(history, context.changes), model, efforts);
  const tools = (context.tools ?? []).map((tool) => declaration(tool, model));
  if (options.cacheRetention !== "none") {
    const lastTool = model.compat?.supportsCacheControlOnTools === false ? undefined : tools.at(-1);
    const lastSaid = messages.findLast((turn) => turn.role === "user")?.content.at(-1);
    for (const end of [lastTool, system[0], lastSaid]) {
      if (end) Object.assign(end, { cache_control: cacheMark(model, options) });
    }
  }
  if (tools.length > 0 && lateSupport(model).tools) tools.push(DEFERRED_TOOL);
  return {
    model: model.id,
    messages: messages as MessageCreateParamsStreaming["messages"],
    stream: true,
    ...(system.length > 0 && { system }),
    ...(tools.length > 0 && { tools }),
    ...outputFields(model, efforts.first, context.messages, options),
  };
}
