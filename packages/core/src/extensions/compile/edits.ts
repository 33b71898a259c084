import type { Node } from "@babel/types";

/** Thrown at syntax that only Babel compiles. */
export class NeedsBabel extends Error {}

export const startOf = (node: Node): number => node.start ?? 0;
export const endOf = (node: Node): number => node.end ?? 0;

/** Changes to a module's text that keep each line where it is. None may overlap another. */
export class Edits {
  readonly source: string;
  readonly #edits: { start: number; end: number; text: string }[] = [];
  readonly #erased = new Set<Node>();

  constructor(source: string) {
    this.source = source;
  }

  /** The line breaks that it replaces come after `text`. */
  replace(start: number, end: number, text = ""): void {
    const blank = this.source.slice(start, end).replace(/./g, " ");
    this.#edits.push({ start, end, text: text + (/[^ ]/.test(blank) ? blank : blank.slice(text.length)) });
  }

  insert(at: number, text: string): void {
    this.#edits.push({ start: at, end: at, text });
  }

  /** Later walks pass over the node. */
  erase(node: Node, text = "", start = startOf(node), end = endOf(node)): void {
    this.#erased.add(node);
    this.replace(start, end, text);
  }

  /** Erases a node whose text another edit covers. */
  skip(node: Node): void {
    this.#erased.add(node);
  }

  has(node: Node): boolean {
    return !this.#erased.has(node);
  }

  /** The end of `token`, a sticky pattern, at `at`. A comment in its way leaves the file to Babel. */
  after(token: RegExp, at: number): number {
    token.lastIndex = at;
    if (!token.test(this.source)) throw new NeedsBabel();
    return token.lastIndex;
  }

  /** Those that have not been erased. */
  forEachChild(node: Node, visit: (child: Node, key: string) => void): void {
    for (const key in node) {
      const value: unknown = node[key as keyof Node];
      if (typeof value !== "object" || value === null) continue;
      if (!Array.isArray(value)) {
        if ("type" in value && this.has(value as Node)) visit(value as Node, key);
      } else for (const child of value) if (child && this.has(child)) visit(child, key);
    }
  }

  toString(): string {
    let [result, at] = ["", 0];
    for (const { start, end, text } of this.#edits.sort((a, b) => a.start - b.start || a.end - b.end)) {
      if (start < at) throw new NeedsBabel();
      result += this.source.slice(at, start) + text;
      at = end;
    }
    return result + this.source.slice(at);
  }
}
