import { tryParseJson } from "../../base/json-text.ts";
import type { Assembler } from "../assembler.ts";
import type { ToolCall } from "../types.ts";
import { keepCallSignature } from "./signatures.ts";

/** A piece of a call, as loosely as compatible servers send it. */
export interface CallFragment {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: unknown };
}

/** Returns the function that routes each fragment to its call. */
export function callCollector(reply: Assembler): (fragment: CallFragment) => void {
  const byIndex = new Map<number, ToolCall>();
  const calls: ToolCall[] = [];

  return (fragment) => {
    const id = fragment.id ?? "";
    const name = fragment.function?.name ?? "";
    const args = fragment.function?.arguments ?? "";
    const text = typeof args === "string" ? args : JSON.stringify(args);
    const index = fragment.index ?? undefined;
    let call = index === undefined ? (calls.findLast((c) => id && c.id === id) ?? calls.at(-1)) : byIndex.get(index);

    // Some servers give every call one index, and some give every fragment a new id. A name shows which it is.
    if (call?.name && name) {
      const before = reply.argumentText(call);
      const newId = id !== "" && call.id !== "" && id !== call.id;
      const looksNew = newId || name !== call.name || text.trimStart().startsWith("{");
      // A server may repeat the name in every fragment, so the whole is parsed only where it may have ended.
      const next = before ? looksNew && !reply.isWithinString(call) && tryParseJson(before) !== undefined : newId;
      if (next) call = undefined;
    }
    if (!call) {
      call = reply.startCall(id, name);
      calls.push(call);
      if (index !== undefined) byIndex.set(index, call);
    }
    call.id ||= id;
    call.name ||= name;
    keepCallSignature(call, fragment);
    reply.callArguments(call, text);
  };
}
