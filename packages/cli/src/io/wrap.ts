import { stripVTControlCharacters } from "node:util";

/** Breaks text at the width, under its own start, so that outside text never begins a line at our margin. */
export function wrapIndented(lead: string, leadWidth: number, text: string, width: number): string[] {
  const room = Math.max(20, width - leadWidth);
  const lines = text.match(new RegExp(`\\S.{0,${room - 1}}(?= |$)|\\S{${room}}`, "gu")) ?? [""];
  return lines.map((line, at) => ((at === 0 ? lead : " ".repeat(leadWidth)) + line).trimEnd());
}

/** A word with the spaces before it. A command in backticks counts as one, so that it can be copied. */
const WORDS = / *(?:`[^`]*`|\S)+/g;

function wrapLine(line: string, width: number): string {
  const indent = " ".repeat(Math.max(4, line.search(/\S|$/) + 2));
  const lines: string[] = [];
  for (const word of line.match(WORDS) ?? []) {
    const last = lines.at(-1);
    if (last === undefined) lines.push(word);
    else if (stripVTControlCharacters(last + word).length <= width) lines[lines.length - 1] += word;
    else lines.push(indent + word.trimStart());
  }
  return lines.join("\n");
}

/** Breaks each line between words for a terminal. A program gets it whole. */
export function wrapFor({ isTTY, columns }: Pick<NodeJS.WriteStream, "isTTY" | "columns">, text: string): string {
  return isTTY && columns ? text.replace(/^.+$/gm, (line) => wrapLine(line, columns)) : text;
}

export function printWrapped(text: string): void {
  process.stdout.write(wrapFor(process.stdout, text));
}
