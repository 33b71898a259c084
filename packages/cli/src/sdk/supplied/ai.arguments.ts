import { parseArguments } from "@pi-market/core/ai/assembler";
import { parsePartialArguments } from "@pi-market/core/ai/partial-arguments";
import type { ToolCall } from "@pi-market/core/ai/types";

type Arguments = ToolCall["arguments"];

/** Escapes what models leave raw inside strings: control characters, and a backslash that starts no escape. */
export function repairJson(json: string): string {
  const mend = (found: string, legal: string | undefined): string => legal ?? JSON.stringify(found).slice(1, -1);
  return json.replace(/"(?:[^"\\]|\\.)*"/gs, (text) =>
    text.replace(/(\\(?:["\\/bfnrt]|u[\da-fA-F]{4}))|\\|\p{Cc}/gu, mend),
  );
}

export function parseJsonWithRepair<T>(json: string): T {
  return JSON.parse(repairJson(json));
}

/** What can be read so far of an object that is still arriving. */
export function parseStreamingJson(partial = ""): Arguments {
  return parsePartialArguments(partial) ?? {};
}

export function parseToolCallArguments(json = ""): Pick<ToolCall, "arguments" | "argumentsError"> {
  const parsed = parseArguments(json);
  return parsed.argumentsError ? parseArguments(repairJson(json)) : parsed;
}

/** The arguments of one tool call, as a provider receives them. */
export class ToolCallArgumentsStream {
  #text = "";
  #read = { length: 0, arguments: {} as Arguments };

  get text(): string {
    return this.#text;
  }

  append(delta: string): Arguments {
    this.#text += delta;
    // A long text is read again only once it has grown by a share, which keeps the whole cost linear.
    const { length } = this.#text;
    return length < 4096 || length > this.#read.length * 1.1 ? this.#reread() : this.#read.arguments;
  }

  replace(text: string): { delta: string | undefined; arguments: Arguments } {
    const delta = text.startsWith(this.#text) ? text.slice(this.#text.length) : undefined;
    this.#text = text;
    return { delta, arguments: this.#reread() };
  }

  finish(): Pick<ToolCall, "arguments" | "argumentsError"> {
    return parseToolCallArguments(this.#text);
  }

  #reread(): Arguments {
    this.#read = { length: this.#text.length, arguments: parseStreamingJson(this.#text) };
    return this.#read.arguments;
  }
}
