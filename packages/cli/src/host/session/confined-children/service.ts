// What the host offers a confined process for its child agents. No request names a file for the host to read or write.
import { type Model, THINKING_LEVELS, type ThinkingLevel } from "@pi-market/core/ai/types";
import type { CompactionResult } from "@pi-market/core/extensions/events/payloads";
import type { ToolInfo } from "@pi-market/core/extensions/types/tool";
import type { ModelChoice, ModelQuery } from "@pi-market/core/models/choose";
import type { Skill } from "@pi-market/core/prompt/skills";
import type { PromptTemplate } from "@pi-market/core/prompt/templates";
import type { ContextFile } from "@pi-market/core/resources/context-files";
import type { ExtensionSource } from "@pi-market/core/resources/types";
import type { contextUsage } from "@pi-market/core/runtime/context-usage";
import type { listCommands } from "@pi-market/core/runtime/input";
import type { SessionEvent } from "@pi-market/core/runtime/session-events";
import type { EntryDraft, SessionEntry } from "@pi-market/core/session/entries";
import type { sessionStats } from "@pi-market/core/session/stats";
import { type Static, type TSchema, Type } from "@sinclair/typebox";

const optional = Type.Optional;
const [text, flag] = [Type.String(), Type.Boolean()];
const texts = Type.Array(text);
const callback = Type.Function([], Type.Unknown());
const oneOf = <const T extends string>(...words: T[]) => Type.Union(words.map((word) => Type.Literal(word)));
const optionals = <T extends Record<string, TSchema>>(fields: T) => Type.Partial(Type.Object(fields));

export const ThinkingLevelSchema = oneOf(...THINKING_LEVELS);
export const ModelNameSchema = Type.Object({ provider: text, id: text });
export const ModelQuerySchema = optionals({ provider: text, pattern: text });
export const PromptSchema = Type.Object({
  text,
  images: optional(Type.Array(Type.Object({ type: Type.Literal("image"), data: text, mimeType: text }))),
  streamingBehavior: optional(oneOf("steer", "followUp")),
  /** Whether a leading slash may mean one of the package's own commands. */
  runsCommands: flag,
  preflightResult: optional(callback),
});

export const ChildRequestSchema = Type.Object({
  cwd: text,
  mode: oneOf("print", "json", "rpc"),
  /** The child whose tool is asking, where it is not the process's own agent. */
  within: optional(Type.Number()),
  /** In order: the path of one that the parent runs, or a factory in the process. */
  extensions: Type.Array(Type.Union([text, callback]), { maxItems: 1000 }),
  builtins: Type.Object({ byDefault: flag, switches: texts }),
  log: Type.Object({
    entries: Type.Array(Type.Object({})),
    leafId: Type.Union([text, Type.Null()]),
    id: text,
    parentSession: optional(text),
    /** Has the host keep it, as a new file among the folder's sessions. */
    isSaved: flag,
  }),
  choices: optionals({
    provider: text,
    model: Type.Union([text, ModelNameSchema]),
    thinkingLevel: ThinkingLevelSchema,
    tools: texts,
    excludeTools: texts,
    noTools: oneOf("all", "builtin"),
    systemPrompt: text,
    appendSystemPrompt: texts,
    contextFiles: Type.Array(Type.Object({ path: text, content: text })),
    skills: Type.Array(
      Type.Object({ name: text, description: text, filePath: text, disableModelInvocation: optional(flag) }),
    ),
  }),
  settings: optionals({ compaction: flag, retry: flag }),
  onEvent: callback,
  beforeToolCall: callback,
});

type Callbacks = "extensions" | "onEvent" | "beforeToolCall";
export type ChildRequest = Omit<Static<typeof ChildRequestSchema>, Callbacks> & {
  extensions: (string | object)[];
  onEvent: object;
  beforeToolCall: object;
};
export type PromptRequest = Omit<Static<typeof PromptSchema>, "preflightResult"> & { preflightResult?: object };

/** What the parent runs with. Its instructions are there only for a package that may read the system prompt. */
export interface Discovery {
  extensions: Pick<ExtensionSource, "entries" | "sourceInfo">[];
  skills: Skill[];
  templates: PromptTemplate[];
  contextFiles: ContextFile[];
  systemPrompt?: string;
  appendSystemPrompt: string[];
}

export interface ChildState {
  sessionId: string;
  sessionFile?: string;
  model?: Model;
  thinkingLevel: ThinkingLevel;
  isIdle: boolean;
  isStreaming: boolean;
  isCompacting: boolean;
  steeringMode: string;
  followUpMode: string;
  autoCompactionEnabled: boolean;
  pendingMessageCount: number;
}

/** One child agent, loaded and not started yet. */
export interface ServedSession {
  id: number;
  /** Those that the package's own code has registered. */
  flags(): { name: string; type: "boolean" | "string" }[];
  start(flags: Record<string, boolean | string | undefined>): Promise<void>;
  state(): ChildState;
  entriesFrom(count: number): { entries: SessionEntry[]; leafId: string | null };
  append(draft: EntryDraft, parentId: string | null): void;
  prompt(request: PromptRequest): Promise<void>;
  sendCustomMessage(message: object, options: object): Promise<void>;
  abort(): Promise<void>;
  waitForIdle(): Promise<void>;
  clearQueue(): { steering: string[]; followUp: string[] };
  compact(instructions?: string): Promise<CompactionResult>;
  configure(settings: ChildRequest["settings"]): void;
  systemPrompt(): string;
  setSystemPrompt(text: string): void;
  setModel(model: Pick<Model, "provider" | "id">): Promise<void>;
  setThinkingLevel(level: ThinkingLevel): Promise<void>;
  commands(): ReturnType<typeof listCommands>;
  allTools(): ToolInfo[];
  /** Of the extension at this place in the request. */
  toolsOf(at: number): ToolInfo[];
  activeTools(): string[];
  setActiveTools(names: string[]): void;
  stats(): ReturnType<typeof sessionStats> & { contextUsage: ReturnType<typeof contextUsage> };
  dispose(): Promise<void>;
}

export interface AgentService {
  discover(): Promise<Discovery>;
  /** As `ctx.modelRegistry`. */
  models(): object;
  chooseModel(query: ModelQuery): ModelChoice | undefined;
  open(request: ChildRequest): Promise<ServedSession>;
}

/** The last of a child's events, where it ends without being asked to. */
export type ServedEvent = SessionEvent | { type: "closed" };
