// The effort is written into the prompt, so changing it costs the cache too, unless the change has a place of its own.
import { lateSupport } from "./late-changes.ts";
import { clampThinkingLevel } from "./thinking.ts";
import type { Message, Model, ThinkingLevel } from "./types.ts";

export interface Efforts {
  /** For the request's own field. */
  first: ThinkingLevel;
  /** The prompts from which on another level holds. */
  changes: Map<Message, ThinkingLevel>;
}

/** `level` is the one wanted now. Each earlier reply tells the one that it was asked for. */
export function effortsOf(model: Model, messages: Message[], level: ThinkingLevel): Efforts {
  const efforts: Efforts = { first: level, changes: new Map() };
  if (level === "off" || !lateSupport(model).effort) return efforts;
  for (let index = messages.length - 1; index >= 0; index--) {
    const [reply, next] = [messages[index], messages[index + 1]];
    if (reply?.role !== "assistant") continue;
    if (!reply.thinkingLevel || reply.model !== model.id || reply.provider !== model.provider) break;
    const earlier = clampThinkingLevel(model, reply.thinkingLevel);
    if (earlier === efforts.first) continue;
    // Among a run's tool calls, such a change would wait for the next prompt.
    if (earlier === "off" || next?.role !== "user") break;
    efforts.changes.set(next, efforts.first);
    efforts.first = earlier;
  }
  return efforts;
}
