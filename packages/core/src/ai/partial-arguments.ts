import { parse as parsePartial } from "partial-json";
import { tryOrUndefined } from "../base/errors.ts";
import { tryParseJson } from "../base/json-text.ts";
import { isRecord } from "../base/record.ts";
import type { ToolCall } from "./types.ts";

type Fields = Record<string, unknown>;

/** Up to this length, arguments are parsed again at every fragment. Past it, whenever they have grown by a tenth. */
const SHORT_ARGUMENTS = 4096;
/** Put at the end of the text, it shows which string is still open. */
const MARK = "\uffff";

export function parsePartialArguments(json: string): ToolCall["arguments"] | undefined {
  const value: unknown = tryOrUndefined(() => parsePartial(json));
  return isRecord(value) ? value : undefined;
}

/** The length of `json` without an escape that is cut off at its end. */
function wholeLength(json: string): number {
  const cut = /\\(u[\da-f]{0,3})?$/i.exec(json.slice(-5))?.[0].length;
  if (!cut) return json.length;
  const at = json.length - cut;
  let before = 0;
  while (json[at - before - 1] === "\\") before++;
  return before % 2 === 0 ? at : json.length;
}

function lastLeaf(holder: Fields): { holder: Fields; key: string } {
  const key = Object.keys(holder).at(-1) ?? "";
  const value = holder[key];
  return typeof value === "object" && value !== null ? lastLeaf(value as Fields) : { holder, key };
}

/** A call's arguments as they stream, in time linear in their length. Between parses, the open string grows in place. */
export class PartialArguments {
  json = "";
  value: ToolCall["arguments"] = {};
  #parsedLength = 0;
  #open?: { holder: Fields; key: string; cutEscape: string };

  /** Known only of long arguments. */
  get isWithinString(): boolean {
    return this.#open !== undefined;
  }

  add(delta: string): void {
    this.json += delta;
    if (this.json.length <= SHORT_ARGUMENTS) this.value = parsePartialArguments(this.json) ?? this.value;
    else if (this.json.length > this.#parsedLength * 1.1) this.#parse();
    else this.#extend(delta);
  }

  #parse(): void {
    const { json } = this;
    this.#parsedLength = json.length;
    const end = wholeLength(json);
    const marked = parsePartialArguments(json.slice(0, end) + MARK) ?? {};
    const { holder, key } = lastLeaf(marked);
    const text = holder[key];
    const isOpen = typeof text === "string" && text.endsWith(MARK);
    if (isOpen) holder[key] = text.slice(0, -1);
    this.#open = isOpen ? { holder, key, cutEscape: json.slice(end) } : undefined;
    this.value = isOpen ? marked : (parsePartialArguments(json) ?? this.value);
  }

  #extend(delta: string): void {
    const open = this.#open;
    if (!open) return;
    const json = open.cutEscape + delta;
    const end = wholeLength(json);
    open.cutEscape = json.slice(end);
    const text = tryParseJson(`"${json.slice(0, end)}"`);
    // It fails to parse where the string ends.
    if (typeof text === "string") open.holder[open.key] += text;
    else this.#open = undefined;
  }
}
