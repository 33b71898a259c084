// Gemini's signatures travel over Chat Completions in fields of each server's own, and must go back as they came.
import { tryParseJson } from "../../base/json-text.ts";
import { isRecord } from "../../base/record.ts";
import type { AssistantMessage, ToolCall } from "../types.ts";

type Fields = Record<string, unknown>;

/** Stored as JSON, in the signature of a call, or of the text of a reply that has none. */
interface StoredSignature {
  call?: Fields;
  message?: Fields;
}

/** Google's, LiteLLM's, Copilot's and some gateways'. */
const FIELDS = ["extra_content", "provider_specific_fields", "reasoning_opaque", "thought_signature"];

/** The first two also carry things that are no signature. */
const signedFields = (source: object): Fields =>
  Object.fromEntries(
    Object.entries(source).filter(
      ([name, value]) =>
        FIELDS.includes(name) && value && (!isRecord(value) || /signature/i.test(JSON.stringify(value))),
    ),
  );

/** A damaged session must stay usable. */
const parseSignature = (signature = ""): StoredSignature =>
  (signature?.startsWith("{") && tryParseJson(signature)) || {};

export function keepCallSignature(call: ToolCall, fragment: object): void {
  const fields = signedFields(fragment);
  if (Object.keys(fields).length === 0) return;
  call.thoughtSignature = JSON.stringify({ call: { ...parseSignature(call.thoughtSignature).call, ...fields } });
}

/** Returns what sees each delta, and what stores their signatures once the reply is whole. */
export function messageSignatures({ content }: AssistantMessage): { add(delta: object): void; keep(): void } {
  const message: Fields = {};
  return {
    add: (delta) => void Object.assign(message, signedFields(delta)),
    keep() {
      if (Object.keys(message).length === 0) return;
      const call = content.find((block) => block.type === "toolCall");
      const text = content.find((block) => block.type === "text");
      if (call) call.thoughtSignature = JSON.stringify({ ...parseSignature(call.thoughtSignature), message });
      else if (text) text.textSignature = JSON.stringify({ message });
    },
  };
}

// A signature can come from an extension, which must not add fields of its choice to a request.
export const callFields = ({ thoughtSignature }: ToolCall): Fields =>
  signedFields(parseSignature(thoughtSignature).call ?? {});

export function messageFields({ content }: AssistantMessage): Fields {
  const signatures = content.map((block) =>
    block.type === "toolCall" ? block.thoughtSignature : block.type === "text" ? block.textSignature : "",
  );
  return signedFields(signatures.map((signature) => parseSignature(signature).message).find(Boolean) ?? {});
}
