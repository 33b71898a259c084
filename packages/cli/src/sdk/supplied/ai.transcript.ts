import type { AgentMessage } from "@pi-market/core/agent/types";
import type { Tool } from "@pi-market/core/ai/types";
import { type Transcript, toContext } from "@pi-market/core/models/transcript";
import type { SystemMessage } from "@pi-market/core/session/messages";
import { replaySystemMessages, toSystemMessage } from "@pi-market/core/session/system-messages";

export function getCurrentTools(messages: readonly AgentMessage[]): Tool[] {
  return replaySystemMessages(messages).tools;
}

export function getCurrentSystemPrompt(messages: readonly AgentMessage[]): string {
  return replaySystemMessages(messages).systemPrompt;
}

export function getCurrentSystemMessage(messages: readonly AgentMessage[]): SystemMessage | undefined {
  const first = messages.find(({ role }) => role === "system");
  return first && { ...toSystemMessage(replaySystemMessages(messages)), timestamp: first.timestamp };
}

/** One system message, at the front. */
export function collapseSystemMessages(transcript: Transcript): Transcript {
  const { messages, ...head } = toContext(transcript);
  return { messages: head.systemPrompt || head.tools?.length ? [toSystemMessage(head), ...messages] : messages };
}

export function toToolDeclaration({ name, description, parameters }: Tool): Tool {
  return JSON.parse(JSON.stringify({ name, description, parameters }));
}

export function declarationsEqual(left: Tool, right: Tool): boolean {
  return JSON.stringify(toToolDeclaration(left)) === JSON.stringify(toToolDeclaration(right));
}

export function createInitialSystemMessage(systemPrompt = "", tools: Tool[] = []): SystemMessage | undefined {
  if (!systemPrompt && tools.length === 0) return undefined;
  return { role: "system", content: systemPrompt, ...(tools.length > 0 && { toolsAdded: tools }), timestamp: 0 };
}

/** Moves the prompt and the tools into a leading system message. */
export function normalizeContext({ systemPrompt, tools, messages }: Transcript): Transcript {
  const head = createInitialSystemMessage(systemPrompt, tools);
  return { messages: head ? [head, ...messages] : messages };
}

export function getInitialSystemMessage([first]: readonly AgentMessage[]): SystemMessage | undefined {
  return first?.role === "system" ? first : undefined;
}

export function withoutInitialSystemMessage<T extends AgentMessage>(messages: T[]): T[] {
  return getInitialSystemMessage(messages) ? messages.slice(1) : messages;
}

export function getSystemMessageText(message: SystemMessage): string {
  return getCurrentSystemPrompt([message]);
}

/** A tool that has changed is in both lists. */
export function getToolStateChanges(previous: readonly Tool[], current: readonly Tool[]) {
  const notIn = (others: readonly Tool[]) => (tool: Tool) =>
    !others.some((other) => other.name === tool.name && declarationsEqual(other, tool));
  return {
    toolsAdded: current.filter(notIn(previous)).map(toToolDeclaration),
    toolsRemoved: previous.filter(notIn(current)).map(({ name }) => ({ name })),
  };
}
