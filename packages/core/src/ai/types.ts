import type { LookupFunction } from "node:net";

export interface TextContent {
  type: "text";
  text: string;
  textSignature?: string;
}

export interface ImageContent {
  type: "image";
  /** Base64. */
  data: string;
  mimeType: string;
}

export interface ThinkingContent {
  type: "thinking";
  thinking: string;
  /** Opaque. The provider that made it wants it back unchanged. */
  thinkingSignature?: string;
  redacted?: boolean;
}

export interface ToolCall {
  type: "toolCall";
  id: string;
  name: string;
  arguments: Record<string, unknown>;
  /** Set where the arguments did not parse. Such a call is answered with this error and never runs. */
  argumentsError?: string;
  thoughtSignature?: string;
}

export type Content = TextContent | ImageContent;

export interface TokenAmounts {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export interface Usage extends TokenAmounts {
  /** The part of `cacheWrite` that is kept for an hour. */
  cacheWrite1h?: number;
  /** The part of `output` spent on thinking. */
  reasoning?: number;
  totalTokens: number;
  /** In US dollars. */
  cost: TokenAmounts & { total: number };
  /** Set where `cost` leaves out tokens of a model whose price is unknown. */
  isCostUnknown?: boolean;
}

export type StopReason = "pending" | "stop" | "length" | "toolUse" | "error" | "aborted";

export interface UserMessage {
  role: "user";
  content: string | Content[];
  timestamp: number;
}

export interface AssistantMessage {
  role: "assistant";
  content: (TextContent | ThinkingContent | ToolCall)[];
  api: string;
  provider: string;
  model: string;
  /** The model that answered, where the provider names another than the one asked for. */
  responseModel?: string;
  responseId?: string;
  /** The level that the agent asked for. */
  thinkingLevel?: ThinkingLevel;
  /** Digests of what Claude's signed thinking is bound to: the request, and the last thinking in it. */
  thinkingBinding?: { prefix: string; after?: string };
  usage: Usage;
  stopReason: StopReason;
  /** The provider's own word for why the reply ended. */
  rawStopReason?: string;
  errorMessage?: string;
  /** Why the request failed, where `stopReason` is `error` and the provider layer could tell. */
  failure?: Failure;
  timestamp: number;
  /** From the request to the end of the reply. */
  durationMs?: number;
}

export interface Failure {
  /** `plan` is the usage limit of a subscription. */
  kind:
    | "key"
    | "credit"
    | "plan"
    | "region"
    | "access"
    | "filter"
    | "rate"
    | "overload"
    | "overflow"
    | "network"
    | "request";
  /** How long the server asked us to wait. */
  retryAfterMs?: number;
}

export interface ToolResultMessage<TDetails = unknown> {
  role: "toolResult";
  toolCallId: string;
  toolName: string;
  content: Content[];
  details?: TDetails;
  usage?: Usage;
  isError: boolean;
  timestamp: number;
  /** How long the tool ran. Absent where it did not. */
  durationMs?: number;
}

export type Message = UserMessage | AssistantMessage | ToolResultMessage;

export interface Tool<TParameters extends object = object> {
  name: string;
  description: string;
  /** JSON Schema, from TypeBox or plain. */
  parameters: TParameters;
}

/** The prompt and tools from some point of a conversation on. */
export interface PromptVersion {
  /** The timestamp of the last reply before it. */
  after?: number;
  systemPrompt: string;
  tools: Tool[];
  /** Tells a model how the prompt differs from the version before. Absent where that cannot be told. */
  change?: string;
}

/** Everything that a model is told. */
export interface Context {
  systemPrompt?: string;
  messages: Message[];
  tools?: Tool[];
  /** How the prompt and tools came to be as they are, oldest first. */
  versions?: PromptVersion[];
}

export type CacheRetention = "none" | "short" | "long";

export const THINKING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"] as const;
export type ThinkingLevel = (typeof THINKING_LEVELS)[number];

export interface Model {
  id: string;
  name: string;
  /** The wire format, such as `openai-completions` or `anthropic-messages`. */
  api: string;
  provider: string;
  baseUrl: string;
  reasoning: boolean;
  /** The provider's word for each level; `null` where the model lacks that level. */
  thinkingLevelMap?: Partial<Record<ThinkingLevel, string | null>>;
  input: ("text" | "image")[];
  /** US dollars per million tokens. The highest tier that a request's input exceeds prices all of it. */
  cost: TokenAmounts & { tiers?: (TokenAmounts & { inputTokensAbove: number })[] };
  /** Where set, the rates in `cost` are zero for want of better. */
  isPriceUnknown?: boolean;
  /** Its provider is the user's own, though a built-in one has the same id. */
  standsAlone?: boolean;
  contextWindow: number;
  maxTokens: number;
  /** In place of what pi assumes. Sizes of images are those of their Base64. */
  inputLimits?: {
    maxRequestBytes?: number;
    images?: {
      resize?: Partial<Record<"maxWidth" | "maxHeight" | "maxBytes" | "jpegQuality", number>>;
      maxPerMessage?: number;
      maxPerRequest?: number;
    };
  };
  headers?: Record<string, string>;
  samplingParams?: Record<string, unknown>;
  samplingParamsByThinkingLevel?: Partial<Record<ThinkingLevel, Record<string, unknown>>>;
  /** Where a compatible server departs from the wire format. */
  compat?: Record<string, unknown>;
}

/** A `null` removes a header that would otherwise be sent. */
export type ProviderHeaders = Record<string, string | null>;

export interface StreamOptions {
  signal?: AbortSignal;
  apiKey?: string;
  headers?: ProviderHeaders;
  /** The provider's own variables, such as `AWS_PROFILE`. They win over the process's. */
  env?: Record<string, string>;
  /** Whether the provider is the user's own, and so may be sent a token from their Google credentials. */
  usesCloudIdentity?: boolean;
  reasoning?: ThinkingLevel;
  thinkingBudgets?: Partial<Record<ThinkingLevel, number>>;
  temperature?: number;
  maxTokens?: number;
  sessionId?: string;
  /** The longest silence allowed, before the headers or within the body. 0 means no limit. */
  timeoutMs?: number;
  /** The proxy to use where the environment names none. */
  proxy?: string;
  /** Resolves the server's name, where no proxy does. */
  lookupFor?(url: URL): LookupFunction | undefined;
  /** `none` for a one-off request, whose prompt is not worth the price of caching. The default is `PI_CACHE_RETENTION`. */
  cacheRetention?: CacheRetention;
  /** Sees the request body, and may return another to send. */
  onPayload?(payload: unknown, model: Model): unknown;
  onResponse?(response: { status: number; headers: Record<string, string> }, model: Model): void | Promise<void>;
  onProviderStreamEvent?(data: unknown, model: Model): void | Promise<void>;
}

type BlockEvent<TType, TRest = unknown> = { type: TType; contentIndex: number; partial: AssistantMessage } & TRest;

export type AssistantMessageEvent =
  | { type: "start"; partial: AssistantMessage }
  | BlockEvent<"text_start" | "thinking_start" | "toolcall_start">
  | BlockEvent<"text_delta" | "thinking_delta" | "toolcall_delta", { delta: string }>
  | BlockEvent<"text_end" | "thinking_end", { content: string }>
  | BlockEvent<"toolcall_end", { toolCall: ToolCall }>
  | { type: "done"; reason: "stop" | "length" | "toolUse"; message: AssistantMessage }
  | { type: "error"; reason: "error" | "aborted"; error: AssistantMessage };

/** Always ends in `done` or `error`: a failure is data, never a throw. */
export interface AssistantStream extends AsyncIterable<AssistantMessageEvent> {
  result(): Promise<AssistantMessage>;
}

export type StreamFunction = (model: Model, context: Context, options?: StreamOptions) => AssistantStream;
