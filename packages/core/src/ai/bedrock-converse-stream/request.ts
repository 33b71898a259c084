import type {
  ContentBlock,
  ConverseStreamRequest,
  ImageBlock,
  ToolConfiguration,
  Message as Turn,
} from "@aws-sdk/client-bedrock-runtime";
import { outputFields, thinkingBetas } from "../anthropic-messages/request.ts";
import { cachesLong } from "../cache.ts";
import { imagesAfterResults, outputLimit, samplingParams } from "../request-parts.ts";
import { clampThinkingLevel } from "../thinking.ts";
import { objectSchema } from "../tool-schema.ts";
import type { AssistantMessage, Content, Context, Message, Model, StreamOptions, Tool } from "../types.ts";

type Json = NonNullable<ConverseStreamRequest["additionalModelRequestFields"]>;

/** The Claude models that think within a budget. Later ones take an effort. */
const BUDGETED = /claude-([a-z]+-)?(3|4\b(-[015]\b|(?!-\d\d?\b)))/;
/** Before 4.5, Claude's cache lasts five minutes only. */
const SHORT_CACHED = /claude-([a-z]+-)?(3|4\b(-[01]\b|(?!-\d\d?\b)))/;
/** Converse asks for eager streaming by a beta flag, which Bedrock has refused for later models. */
const TAKES_STREAMING_BETA = /claude-[a-z]+-4\b(?!-[7-9]\b)/;
const UNCACHED = /claude-(3-(?!7|5-haiku)|v2|instant)/;

/**
 * What Converse takes for this model. The format is one, but each maker's models accept different parts of it. The id
 * of an application inference profile shows no maker, so the name counts too.
 */
export function familyOf(model: Model) {
  const label = `${model.id} ${model.name}`.toLowerCase().replace(/[ .]/g, "-");
  const claude = label.includes("claude");
  const nova = /\bnova\b/.test(label);
  const defaults = {
    forceAdaptiveThinking: claude && !BUDGETED.test(label),
    supportsPromptCaching: nova || (claude && !UNCACHED.test(label)),
    supportsLongCacheRetention: claude && !SHORT_CACHED.test(label),
    supportsEagerToolInputStreaming: TAKES_STREAMING_BETA.test(label),
    supportsImagesInToolResults: claude || nova,
    supportsReasoningReplay: true,
  };
  return { ...defaults, ...(model.compat as Partial<typeof defaults>), label, claude, nova };
}

type Family = ReturnType<typeof familyOf>;

/** Bytes stay Base64 until `withBytes`, so that a hook in another process can see and return the request. */
const base64 = (data: string) => data as unknown as Uint8Array;

export function withBytes(request: ConverseStreamRequest): ConverseStreamRequest {
  const bytes = (data: unknown) => (typeof data === "string" ? Buffer.from(data, "base64") : data);
  const decode = (block: ContentBlock): object => {
    const { image, toolResult, reasoningContent } = block;
    if (image?.source?.bytes) return { image: { ...image, source: { bytes: bytes(image.source.bytes) } } };
    if (toolResult)
      return { toolResult: { ...toolResult, content: (toolResult.content as ContentBlock[]).map(decode) } };
    const redacted = reasoningContent?.redactedContent;
    return redacted ? { reasoningContent: { redactedContent: bytes(redacted) } } : block;
  };
  const messages = request.messages?.map((turn) => ({ ...turn, content: turn.content?.map(decode) }) as Turn);
  return { ...request, messages };
}

function contentBlocks(content: string | Content[]): ({ text: string } | { image: ImageBlock })[] {
  if (typeof content === "string") return [{ text: content }];
  return content.map((block) =>
    block.type === "text"
      ? { text: block.text }
      : { image: { format: block.mimeType.replace("image/", "") as "png", source: { bytes: base64(block.data) } } },
  );
}

function replyBlocks(block: AssistantMessage["content"][number], family: Family): ContentBlock[] {
  if (block.type === "text") return [{ text: block.text }];
  if (block.type === "toolCall")
    return [{ toolUse: { toolUseId: block.id, name: block.name, input: block.arguments as Json } }];
  if (!family.supportsReasoningReplay) return [];
  const signature = block.thinkingSignature ?? "";
  if (block.redacted) return [{ reasoningContent: { redactedContent: base64(signature) } }];
  return [{ reasoningContent: { reasoningText: { text: block.thinking, signature } } }];
}

function conversation(history: Message[], family: Family): Turn[] {
  // Claude takes only text in an error result.
  const messages = imagesAfterResults(
    history,
    ({ isError }) => !family.supportsImagesInToolResults || (isError && family.claude),
  );
  const turns: Turn[] = [];
  // The roles must alternate.
  const add = (role: "user" | "assistant", blocks: ContentBlock[]): void => {
    if (turns.at(-1)?.role !== role) turns.push({ role, content: [] });
    turns.at(-1)?.content?.push(...blocks);
  };
  for (const [index, message] of messages.entries()) {
    if (message.role === "assistant")
      add(
        "assistant",
        message.content.flatMap((block) => replyBlocks(block, family)),
      );
    else if (message.role === "toolResult") {
      const status = message.isError && (family.claude || family.nova) ? "error" : undefined;
      add("user", [{ toolResult: { toolUseId: message.toolCallId, content: contentBlocks(message.content), status } }]);
    } else {
      // Llama and Mistral refuse a turn that mixes results with anything else.
      if (!family.claude && messages[index - 1]?.role === "toolResult")
        add("assistant", [{ text: "I have the results." }]);
      add("user", contentBlocks(message.content));
    }
  }
  return turns;
}

function toolConfig({ tools = [], messages }: Context): ToolConfiguration | undefined {
  // A history with calls is refused unless some tool is declared.
  const called = messages.find((message) => message.role === "toolResult")?.toolName;
  const retired: Tool[] = called
    ? [{ name: called, description: "No longer available. Do not call it.", parameters: {} }]
    : [];
  const specs = (tools.length > 0 ? tools : retired).map(({ name, description, parameters }) => ({
    toolSpec: { name, description: description || undefined, inputSchema: { json: objectSchema(parameters) as Json } },
  }));
  return specs.length > 0 ? { tools: specs } : undefined;
}

function inference(model: Model, { messages, tools = [] }: Context, options: StreamOptions, family: Family) {
  const level = clampThinkingLevel(model, options.reasoning ?? "off");
  const sampling = samplingParams(model, level);
  if (family.claude) {
    const { max_tokens, temperature, ...thinking } = outputFields(
      { ...model, compat: family },
      level,
      messages,
      options,
    );
    const isEager = family.supportsEagerToolInputStreaming && tools.length > 0;
    const betas = [
      ...(thinking.thinking?.type === "enabled" ? thinkingBetas(family.label, { ...model, compat: family }) : []),
      ...(isEager ? ["fine-grained-tool-streaming-2025-05-14"] : []),
    ];
    const anthropic_beta = [...new Set([sampling.anthropic_beta ?? [], betas].flat())];
    const extra = { ...thinking, ...sampling, ...(betas.length > 0 && { anthropic_beta }) };
    return { config: { maxTokens: max_tokens, temperature }, extra };
  }
  const effort = model.thinkingLevelMap?.[level] ?? (level === "minimal" ? "low" : level);
  const dialects: [boolean, object][] = [
    [family.nova, { reasoningConfig: { type: "enabled", maxReasoningEffort: effort } }],
    [family.label.includes("gpt-oss"), { reasoning_effort: effort }],
    [family.label.includes("gpt-"), { reasoning: { effort } }],
  ];
  const thinking = effort === "off" ? undefined : dialects.find(([spoken]) => spoken)?.[1];
  return {
    config: { maxTokens: outputLimit(model, options, sampling), temperature: options.temperature },
    extra: { ...thinking, ...sampling },
  };
}

export function buildRequest(model: Model, context: Context, options: StreamOptions): ConverseStreamRequest {
  const family = familyOf(model);
  const caching = family.supportsPromptCaching && options.cacheRetention !== "none";
  const isLong = cachesLong(model, options, family.supportsLongCacheRetention);
  const cachePoint = { cachePoint: { type: "default", ...(isLong && { ttl: "1h" as const }) } } as const;
  const messages = conversation(context.messages, family);
  const lastSaid = messages.findLast((turn) => turn.role === "user")?.content;
  // Nova takes no cache point after a tool result.
  if (caching && !(family.nova && lastSaid?.at(-1)?.toolResult)) lastSaid?.push(cachePoint);
  const { config, extra } = inference(model, context, options, family);
  return {
    modelId: model.id,
    messages,
    ...(context.systemPrompt && { system: [{ text: context.systemPrompt }, ...(caching ? [cachePoint] : [])] }),
    toolConfig: toolConfig(context),
    inferenceConfig: config,
    ...(Object.keys(extra).length > 0 && { additionalModelRequestFields: extra as Json }),
  };
}
