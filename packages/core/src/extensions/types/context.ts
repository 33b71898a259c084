import type { ToolCallOutcome } from "../../agent/tool-call.ts";
import type { AgentToolUpdateCallback } from "../../agent/types.ts";
import type { Content, Model, ThinkingLevel, Tool } from "../../ai/types.ts";
import type { ModelChoice } from "../../models/choose.ts";
import type { SystemPromptOptions } from "../../prompt/system-prompt.ts";
import type { CustomMessageInput } from "../../session/messages.ts";
import type { SessionManager } from "../../session/session-manager.ts";
import type { CompactionResult, TreeOptions } from "../events/payloads.ts";
import type { ModelsView } from "../models-view.ts";
import type { SessionView } from "../views.ts";
import type { ExtensionUIContext } from "./ui.ts";

export type ExtensionMode = "tui" | "rpc" | "json" | "print";

export interface ContextUsage {
  /** `null` after a compaction, until the provider has counted again. */
  tokens: number | null;
  contextWindow: number;
  percent: number | null;
}

export interface NavigateOptions extends TreeOptions {
  /** Carries a summary of the branch that is left over to the new one. */
  summarize?: boolean;
}

export interface CompactOptions {
  customInstructions?: string;
  /** Without `observe`, the result has no summary text or details. */
  onComplete?(result: CompactionResult): void;
  onError?(error: Error): void;
}

/** What every handler gets beside its event. */
export interface ExtensionContext {
  readonly ui: ExtensionUIContext;
  readonly mode: ExtensionMode;
  /** Whether someone can answer a dialog. */
  readonly hasUI: boolean;
  readonly cwd: string;
  /** Without `observe`, its lists hold only the extension's own entries. */
  readonly sessionManager: SessionView;
  readonly modelRegistry: ModelsView;
  readonly model: Model | undefined;
  /** Those of `--models` or `enabledModels`. Empty where neither is given. */
  readonly scopedModels: readonly ModelChoice[];
  readonly thinkingLevel: ThinkingLevel;
  /** Of the run under way, if there is one. */
  readonly signal: AbortSignal | undefined;
  isIdle(): boolean;
  isProjectTrusted(): boolean;
  hasPendingMessages(): boolean;
  getSystemPrompt(): string;
  getContextUsage(): ContextUsage | undefined;
  /** Starts a compaction, and does not wait for it. */
  compact(options?: CompactOptions): void;
  abort(): void;
  /** Asks pi to exit once it is idle. */
  shutdown(): void;
}

export interface ExtensionToolContext extends ExtensionContext {
  /** The tools that `executeTool` can run. */
  readonly tools: readonly Tool[];
  /** Runs another tool through the same validation and gates as the model's calls. A failure is an outcome. */
  executeTool(
    name: string,
    args: Record<string, unknown>,
    options?: { signal?: AbortSignal; onUpdate?: AgentToolUpdateCallback },
  ): Promise<ToolCallOutcome>;
}

export interface SendMessageOptions {
  /** When idle, start a run. During one, `false` keeps the message from causing another turn. */
  triggerTurn?: boolean;
  deliverAs?: "steer" | "followUp" | "nextTurn";
}

export interface SendUserMessageOptions {
  /** Required during a run. */
  deliverAs?: "steer" | "followUp";
  /** Treat a leading slash as typed input would be. */
  expandPromptTemplates?: boolean;
}

/** Runs once the new session has started. The caller's own `pi` and `ctx` are stale by then. */
export type WithSession = (ctx: ReplacedSessionContext) => Promise<void>;

/** A command's context. These members wait for the agent, which would deadlock inside an event or a tool. */
export interface ExtensionCommandContext extends ExtensionContext {
  getSystemPromptOptions(): SystemPromptOptions;
  waitForIdle(): Promise<void>;
  newSession(options?: {
    parentSession?: string;
    setup?(sessionManager: SessionManager): Promise<void>;
    withSession?: WithSession;
  }): Promise<{ cancelled: boolean }>;
  fork(
    entryId: string,
    options?: { position?: "before" | "at"; withSession?: WithSession },
  ): Promise<{ cancelled: boolean }>;
  navigateTree(targetId: string, options?: NavigateOptions): Promise<{ cancelled: boolean }>;
  switchSession(sessionPath: string, options?: { withSession?: WithSession }): Promise<{ cancelled: boolean }>;
  reload(): Promise<void>;
}

export interface ReplacedSessionContext extends ExtensionCommandContext {
  sendMessage<T>(message: CustomMessageInput<T>, options?: SendMessageOptions): Promise<void>;
  sendUserMessage(content: string | Content[], options?: SendUserMessageOptions): Promise<void>;
}
