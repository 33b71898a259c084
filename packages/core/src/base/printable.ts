import { stripVTControlCharacters } from "node:util";

// Control characters, and the direction overrides that can make one name read as another.
const UNPRINTABLE = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** Text from outside, made safe for a terminal. Line feeds and tabs stay. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(UNPRINTABLE, "");
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: it is a control sequence
const WORDLESS_SEQUENCE = /\x1b\[[\d;:]*[A-Za-z]/g;

/**
 * The same for what may be a command that the user is to judge. The words inside a sequence such as a window title
 * stay, since a shell would run them.
 */
export function printableCommand(text: string): string {
  return text.replace(WORDLESS_SEQUENCE, "").replace(UNPRINTABLE, "");
}

/** As `printable`, on one line, so that outside text cannot pose as a line of ours. */
export function printableLine(text: string, maxLength = Number.POSITIVE_INFINITY): string {
  const line = printable(text).replace(/\s+/g, " ").trim();
  return line.length > maxLength ? `${line.slice(0, maxLength - 1)}…` : line;
}

/** "1 tool" or "2 tools", for a noun whose plural takes an s. */
export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** The first `most` names, as in "a, b and 3 more". Another `separator` stands before the "and" too. */
export function namesUpTo(names: readonly string[], most: number, separator?: string): string {
  const more = names.length > most ? `${separator ?? " "}and ${names.length - most} more` : "";
  return names.slice(0, most).join(separator ?? ", ") + more;
}
