// What a parent and a child in another process say to each other, as lines of JSON.
import type { Socket } from "node:net";
import type { AssistantMessage, AssistantMessageEvent } from "@pi-market/core/ai/types";
import type { ErrorCode } from "@pi-market/core/base/errors";
import { readLines } from "../../io/read-lines.ts";
import type { Parent } from "./parent.ts";

/** Far above a conversation that any model takes, with its images. */
const MAX_LINE_BYTES = 256 * 1024 * 1024;

export type Method = Exclude<keyof Parent, "ended" | "registry">;
export type FromChild = { key: string } | { id: number; method: Method; args: unknown[] } | { cancel: number };
export type FromParent =
  | { proof: string }
  | { id: number; event: SentEvent }
  | { id: number; error: { code: ErrorCode; message: string; hint: string } }
  | { id: number; result: unknown };

type Delta = Extract<AssistantMessageEvent, { delta: string }>;
type SentEvent = Exclude<AssistantMessageEvent, Delta> | Omit<Delta, "partial">;

export function send(socket: Socket, message: FromChild | FromParent): void {
  if (socket.writable) socket.write(`${JSON.stringify(message)}\n`);
}

/** Throws at a line that is too long, or is no JSON. */
export async function* receive<T>(socket: Socket): AsyncGenerator<T> {
  for await (const line of readLines(socket, MAX_LINE_BYTES)) yield JSON.parse(line ?? "");
}

/** A delta goes without the message so far, or a long reply would be sent thousands of times. */
export function packEvent(event: AssistantMessageEvent): SentEvent {
  return "delta" in event ? { type: event.type, contentIndex: event.contentIndex, delta: event.delta } : event;
}

/** Returns what undoes that, for the events of one reply in turn. */
export function eventUnpacker(): (event: SentEvent) => AssistantMessageEvent {
  let partial: AssistantMessage;
  return (event) => {
    if ("partial" in event) partial = event.partial;
    if (!("delta" in event)) {
      const block = "contentIndex" in event ? partial.content[event.contentIndex] : undefined;
      // The sender's message may have run ahead of its events.
      if (event.type === "text_start") Object.assign(block ?? {}, { text: "" });
      if (event.type === "thinking_start") Object.assign(block ?? {}, { thinking: "" });
      return event;
    }
    const block = partial.content[event.contentIndex];
    if (block?.type === "text") block.text += event.delta;
    if (block?.type === "thinking") block.thinking += event.delta;
    return { ...event, partial };
  };
}
