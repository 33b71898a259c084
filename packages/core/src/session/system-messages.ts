import type { AgentMessage } from "../agent/types.ts";
import { textOf } from "../ai/text.ts";
import type { Context, Tool } from "../ai/types.ts";
import type { SystemMessage } from "./messages.ts";

export function toSystemMessage({ systemPrompt = "", tools = [] }: Omit<Context, "messages">): SystemMessage {
  return { role: "system", content: systemPrompt, toolsAdded: tools, timestamp: Date.now() };
}

/** What the system messages of a transcript add up to, applied in order. */
export function mergeSystemMessages(messages: readonly AgentMessage[]): SystemMessage {
  const texts: string[] = [];
  const sections = new Map<string, string | null>();
  const tools = new Map<string, Tool>();
  const removed = new Set<string>();
  for (const message of messages) {
    if (message.role !== "system") continue;
    texts.push(textOf(message.content ?? ""));
    for (const [name, text] of Object.entries(message.sections ?? {})) sections.set(name, text);
    for (const { name } of message.toolsRemoved ?? []) {
      tools.delete(name);
      removed.add(name);
    }
    for (const tool of message.toolsAdded ?? []) tools.set(tool.name, tool);
  }
  return {
    ...toSystemMessage({ systemPrompt: texts.filter(Boolean).join("\n\n"), tools: [...tools.values()] }),
    toolsRemoved: [...removed].filter((name) => !tools.has(name)).map((name) => ({ name })),
    sections: Object.fromEntries([...sections].filter(([, text]) => text !== null)),
  };
}

/** The prompt and tools in force at the end of a transcript. */
export function replaySystemMessages(messages: readonly AgentMessage[]): { systemPrompt: string; tools: Tool[] } {
  const { content, sections = {}, toolsAdded: tools = [] } = mergeSystemMessages(messages);
  return { systemPrompt: [textOf(content), ...Object.values(sections)].filter(Boolean).join("\n\n"), tools };
}
