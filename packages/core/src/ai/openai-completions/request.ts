import type {
  ChatCompletionContentPart,
  ChatCompletionCreateParamsStreaming,
  ChatCompletionMessageParam,
} from "openai/resources/chat/completions";
import { digest } from "../../base/digest.ts";
import { cacheMark, openAICacheFields } from "../cache.ts";
import { type LateChange, placeChanges, type WireContext } from "../late-changes.ts";
import { imagesAfterResults, outputLimit, samplingParams, UNSIGNED } from "../request-parts.ts";
import { textOf } from "../text.ts";
import { clampThinkingLevel } from "../thinking.ts";
import { objectSchema } from "../tool-schema.ts";
import type { AssistantMessage, Content, Model, StreamOptions, Tool } from "../types.ts";
import { type Compat, compatOf, routingFields } from "./compat.ts";
import { callFields, messageFields } from "./signatures.ts";
import { thinkingFields } from "./thinking-fields.ts";
import { IN_CONTENT, keptDetails } from "./typed-thinking.ts";

/** Where compatible servers put thinking. The field's name is kept as the signature, and it goes back there. */
const THINKING_FIELDS = ["reasoning_content", "reasoning", "reasoning_text"] as const;

/** Mistral takes nine letters and digits, and no other id. */
const callId = (id: string, compat: Compat): string =>
  compat.requiresShortToolCallIds && !/^[a-z\d]{9}$/i.test(id) ? digest(id).slice(0, 9) : id;

function userContent(content: string | Content[]): string | ChatCompletionContentPart[] {
  if (typeof content === "string") return content;
  if (content.every((block) => block.type === "text")) return textOf(content);
  return content.map((block) =>
    block.type === "text"
      ? { type: "text", text: block.text }
      : { type: "image_url", image_url: { url: `data:${block.mimeType};base64,${block.data}` } },
  );
}

function assistantMessage(message: AssistantMessage, compat: Compat): ChatCompletionMessageParam {
  const { content } = message;
  const thoughts = content.filter((block) => block.type === "thinking");
  const thinking = thoughts.map((block) => block.thinking).join("\n");
  const inline = thinking && compat.requiresThinkingAsText ? `<thinking>${thinking}</thinking>\n` : "";
  const field = inline ? undefined : THINKING_FIELDS.find((name) => name === thoughts[0]?.thinkingSignature);
  const placeholder = compat.requiresThoughtSignature && { extra_content: { google: { thought_signature: UNSIGNED } } };
  const calls = content
    .filter((block) => block.type === "toolCall")
    .map((call, index) => ({
      ...(index === 0 && !call.thoughtSignature && placeholder),
      ...callFields(call),
      id: callId(call.id, compat),
      type: "function" as const,
      function: { name: call.name, arguments: JSON.stringify(call.arguments) },
    }));
  const text = inline + textOf(content);
  const parts = [
    { type: "thinking", thinking: [{ type: "text", text: thinking }] },
    ...(text ? [{ type: "text", text }] : []),
  ];
  const details = keptDetails(message);
  return {
    ...messageFields(message),
    role: "assistant",
    content: text || (compat.requiresNonNullAssistantContent ? "" : null),
    ...(!inline && thoughts[0]?.thinkingSignature === IN_CONTENT && ({ content: parts } as object)),
    ...(details.length > 0 && { reasoning_details: details }),
    ...(compat.requiresReasoningContentOnAssistantMessages && { reasoning_content: "" }),
    ...(field && { [field]: thinking }),
    ...(calls.length > 0 && { tool_calls: calls }),
  };
}

const declaration = ({ name, description, parameters }: Tool) => ({
  type: "function" as const,
  function: { name, description, parameters: objectSchema(parameters) },
});

type SystemRole = "developer" | "system";

function changeMessages({ text, toolsAdded }: LateChange, role: SystemRole): ChatCompletionMessageParam[] {
  // Kimi's way to add tools, which allows no content beside them.
  const tools = { role: "system", tools: toolsAdded.map(declaration) } as unknown as ChatCompletionMessageParam;
  return [...(toolsAdded.length > 0 ? [tools] : []), ...(text ? [{ role, content: text }] : [])];
}

function conversation(
  { messages, changes }: WireContext,
  role: SystemRole,
  compat: Compat,
): ChatCompletionMessageParam[] {
  const sent: ChatCompletionMessageParam[] = [];
  for (const message of placeChanges(imagesAfterResults(messages), changes)) {
    if (message.role === "system") sent.push(...changeMessages(message, role));
    else if (message.role === "assistant") sent.push(assistantMessage(message, compat));
    else if (message.role === "toolResult") {
      const name = compat.requiresToolResultName && { name: message.toolName };
      sent.push({
        role: "tool",
        tool_call_id: callId(message.toolCallId, compat),
        content: textOf(message.content),
        ...name,
      });
    } else {
      if (compat.requiresAssistantAfterToolResult && sent.at(-1)?.role === "tool") {
        sent.push({ role: "assistant", content: "I have the results." });
      }
      sent.push({ role: "user", content: userContent(message.content) });
    }
  }
  return sent;
}

/**
 * Claude behind a gateway caches up to each marked part. Whatever has had a mark, or may get one, is sent as parts, so
 * that it stays the same when the mark moves on.
 */
function markForCache(messages: ChatCompletionMessageParam[], cache_control: object): void {
  const last = messages.findLast(({ role }) => role === "user" || role === "tool");
  for (const [index, message] of messages.entries()) {
    if (message.role === "assistant" || !message.content) continue;
    const parts = typeof message.content === "string" ? [{ type: "text", text: message.content }] : message.content;
    const isMarked = message === last || (index === 0 && message.role !== "user");
    Object.assign(message, { content: isMarked ? [...parts.slice(0, -1), { ...parts.at(-1), cache_control }] : parts });
  }
}

export function buildRequest(
  model: Model,
  context: WireContext,
  options: StreamOptions,
): ChatCompletionCreateParamsStreaming {
  const { systemPrompt, messages, tools = [] } = context;
  const compat = compatOf(model);
  const level = clampThinkingLevel(model, options.reasoning ?? "off");
  const role = model.reasoning && compat.supportsDeveloperRole ? "developer" : "system";
  const system: ChatCompletionMessageParam[] = systemPrompt ? [{ role, content: systemPrompt }] : [];
  const mustList = compat.requiresToolsWithToolHistory && messages.some((message) => message.role === "toolResult");
  const sent = [...system, ...conversation(context, role, compat)];
  if (compat.cacheControlFormat === "anthropic" && options.cacheRetention !== "none")
    markForCache(sent, cacheMark(model, options));
  const sampling = samplingParams(model, level);
  const limit = outputLimit(model, options, sampling);
  return {
    model: model.id,
    messages: sent,
    stream: true,
    ...((tools.length > 0 || mustList) && { tools: tools.map(declaration) }),
    ...(compat.supportsUsageInStreaming && { stream_options: { include_usage: true } }),
    ...(compat.supportsStore && { store: false }),
    ...openAICacheFields(model, options),
    ...(limit && { [compat.maxTokensField]: limit }),
    ...(compat.zaiToolStream && tools.length > 0 && { tool_stream: true }),
    ...routingFields(model),
    ...thinkingFields(model, level, compat, options),
    ...sampling,
    ...(options.temperature !== undefined && { temperature: options.temperature }),
  };
}
