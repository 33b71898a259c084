import { failureKind } from "@pi-market/core/ai/failure-kind";
import type { AssistantMessage, Failure, Message, Model } from "@pi-market/core/ai/types";
import { v7 } from "uuid";

export { AssistantMessageEventStream, createAssistantMessageEventStream } from "@pi-market/core/ai/event-stream";
export { clampThinkingLevel, supportedThinkingLevels as getSupportedThinkingLevels } from "@pi-market/core/ai/thinking";
export { calculateCost } from "@pi-market/core/ai/usage";
export { cleanupSessionResources, registerSessionResourceCleanup } from "@pi-market/core/models/globals";

export function contentText(content: Message["content"], separator = "\n"): string {
  if (typeof content === "string") return content;
  return content.flatMap((block) => (block.type === "text" ? block.text : [])).join(separator);
}

export function hasApi(model: Model, api: string): boolean {
  return model.api === api;
}

export function modelsAreEqual(a: Model | null | undefined, b: Model | null | undefined): boolean {
  return !!a && !!b && a.provider === b.provider && a.id === b.id;
}

/** A message that an extension made, or upstream stored, has only its words to go by. */
function kindOf({ stopReason, failure, errorMessage = "" }: AssistantMessage): Failure["kind"] | undefined {
  if (stopReason !== "error") return undefined;
  return failure?.kind ?? failureKind(errorMessage);
}

export function isRetryableAssistantError(message: AssistantMessage): boolean {
  return ["rate", "overload", "network"].includes(kindOf(message) ?? "");
}

/** With `contextWindow`, also where a server took more than fits and said nothing. */
export function isContextOverflow(message: AssistantMessage, contextWindow = Number.POSITIVE_INFINITY): boolean {
  if (message.stopReason === "error") return kindOf(message) === "overflow";
  return message.usage.input + message.usage.cacheRead > contextWindow;
}

/** A choice of strings as a plain `enum`, which every provider accepts, unlike a union of literals. */
export function StringEnum<T extends string>(
  values: readonly T[],
  options: { description?: string; default?: T } = {},
): { type: "string"; enum: T[] } {
  return { type: "string", enum: [...values], ...options };
}

export function uuidv7(timestampMs?: number): string {
  // Only without options does the library keep the ids of one millisecond in order.
  return timestampMs === undefined ? v7() : v7({ msecs: timestampMs });
}
