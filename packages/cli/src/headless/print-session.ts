import { textOf } from "@pi-market/core/ai/text";
import type { AssistantMessage, ImageContent } from "@pi-market/core/ai/types";
import { reportError } from "../io/report.ts";
import { flushOutput, safeForStdout, writeOut, writeRecord } from "../io/stdout.ts";
import type { AgentSession } from "../sdk/agent-session.ts";
import { replyError } from "./reply-error.ts";
import { writeEvent } from "./wire-events.ts";

export interface PrintOptions {
  mode: "text" | "json";
  initialMessage?: string;
  initialImages?: ImageContent[];
  /** Sent in turn, after the first. */
  messages?: string[];
}

/** Print mode for a session that a program has made. Resolves to the exit code. */
export async function printSession(
  session: Pick<AgentSession, "sessionManager" | "subscribe" | "prompt" | "waitForIdle">,
  options: PrintOptions,
): Promise<number> {
  const { mode, initialMessage, initialImages, messages = [] } = options;
  let reply: AssistantMessage | undefined;
  if (mode === "json") writeRecord(session.sessionManager.getHeader());
  const unsubscribe = session.subscribe((event) => {
    if (event.type === "message_end" && event.message.role === "assistant") reply = event.message;
    if (mode === "json" && event.type !== "extension_error") writeEvent(event);
  });
  try {
    const first = initialMessage ? [{ text: initialMessage, images: initialImages }] : [];
    for (const { text, images } of [...first, ...messages.map((text) => ({ text, images: undefined }))]) {
      await session.prompt(text, { images });
      await session.waitForIdle();
      const error = reply && replyError(reply);
      if (error) throw error;
    }
    if (mode !== "json" && reply) writeOut(`${safeForStdout(textOf(reply.content))}\n`);
    return 0;
  } catch (error) {
    reportError(error);
    return 1;
  } finally {
    unsubscribe();
    await flushOutput();
  }
}
