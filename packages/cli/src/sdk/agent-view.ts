import type { AgentMessage, AgentTool } from "@pi-market/core/agent/types";
import type { Model, ThinkingLevel, ToolCall } from "@pi-market/core/ai/types";
import { messageOf, PiError } from "@pi-market/core/base/errors";
import type { ToolCallReply } from "@pi-market/core/extensions/events/payloads";
import type { AroundGuards } from "@pi-market/core/runtime/options";
import { pendingMessages } from "@pi-market/core/runtime/queues";
import type { Runtime } from "@pi-market/core/runtime/runtime";
import type { AgentSession } from "./agent-session.ts";

export interface AgentState {
  /** Assigning starts a new branch that holds these, and `push` adds to the present one. */
  messages: AgentMessage[];
  /** Assigning replaces all of it. */
  systemPrompt: string;
  readonly model: Model | undefined;
  readonly thinkingLevel: ThinkingLevel;
  readonly isStreaming: boolean;
  readonly tools: AgentTool[];
}

export interface AgentView extends Pick<AgentSession, "subscribe" | "abort" | "waitForIdle"> {
  readonly state: AgentState;
  hasQueuedMessages(): boolean;
  /** Sees each call ahead of the extensions' guards, which it cannot switch off. */
  beforeToolCall?(
    call: { toolCall: ToolCall; args: unknown },
    signal?: AbortSignal,
  ): ToolCallReply | undefined | Promise<ToolCallReply | undefined>;
}

function stateOf(runtime: Runtime): AgentState {
  function append(messages: AgentMessage[], afresh: boolean): number {
    const { log, runner } = runtime.session;
    if (!runner.idle)
      throw new PiError("SESSION_STATE", "The agent is running", "Change its messages when it is idle.");
    if (afresh) log.resetLeaf();
    for (const message of messages) log.appendMessage(message);
    return log.getContextMessages().length;
  }
  return {
    get messages() {
      const value = (...added: AgentMessage[]): number => append(added, false);
      return Object.defineProperty([...runtime.session.log.getContextMessages()], "push", { value });
    },
    set messages(messages) {
      append(messages, true);
    },
    get systemPrompt() {
      return runtime.session.prompt.text;
    },
    set systemPrompt(text) {
      runtime.session.prompt.replace(text);
    },
    get model() {
      return runtime.session.selection.model;
    },
    get thinkingLevel() {
      return runtime.session.selection.thinkingLevel;
    },
    get isStreaming() {
      return runtime.session.runner.running;
    },
    get tools() {
      return runtime.session.tools.active();
    },
  };
}

/** @internal */
export function agentView(session: AgentSession): AgentView {
  const { runtime } = session;
  return {
    state: stateOf(runtime),
    subscribe: (listener) => session.subscribe(listener),
    abort: () => session.abort(),
    waitForIdle: () => session.waitForIdle(),
    hasQueuedMessages: () => pendingMessages(runtime.session.queues).length > 0,
  };
}

/** @internal */
export const askAgentFirst =
  (current: () => AgentSession): AroundGuards =>
  async ({ toolCallId: id, toolName: name, input }, _cwd, askOwn) => {
    const { agent, runtime } = current();
    try {
      const toolCall = { type: "toolCall" as const, id, name, arguments: input };
      const reply = await agent.beforeToolCall?.({ toolCall, args: input }, runtime.session.runner.signal);
      if (reply?.block) return reply;
    } catch (error) {
      return { block: true, reason: messageOf(error) };
    }
    return askOwn();
  };
