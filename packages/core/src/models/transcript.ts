import type { Context, Message, StreamFunction } from "../ai/types.ts";
import type { SystemMessage } from "../session/messages.ts";
import { promptVersions } from "../session/prompt-versions.ts";
import { replaySystemMessages, toSystemMessage } from "../session/system-messages.ts";

/** A `Context` whose prompt and tools may also come as system messages, as upstream passes them. */
export interface Transcript extends Omit<Context, "messages"> {
  messages: (Message | SystemMessage)[];
}

export function toContext(transcript: Transcript): Context {
  const { systemPrompt = "", tools = [], messages } = transcript;
  if (!messages.some(({ role }) => role === "system")) return transcript as Context;
  const all = [toSystemMessage({ tools }), ...messages];
  const replayed = replaySystemMessages(all);
  const versions = promptVersions(all);
  // An extension's provider is handed the prompt in both forms, and may pass both on, having added to either.
  const forms = [systemPrompt, replayed.systemPrompt];
  const whole = forms.find((form) => forms.every((other) => form.includes(other)));
  return {
    systemPrompt: (whole ?? forms.join("\n\n")) || undefined,
    tools: replayed.tools,
    messages: messages.filter((message) => message.role !== "system"),
    ...(versions.length > 1 && { versions }),
  };
}

/** Providers written for upstream read the prompt and tools from a leading system message. Older ones use the fields. */
export function withTranscript(stream: StreamFunction): StreamFunction {
  return (model, context, options) => {
    const messages = [toSystemMessage(context) as unknown as Message, ...context.messages];
    return stream(model, { ...context, messages }, options);
  };
}
