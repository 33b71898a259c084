// The control sequences that a confined extension may print. None makes the terminal answer, which
// would be a way to type or to read the clipboard.
import { printableLine } from "../../../../base/printable.ts";

/** In one write. Each copy starts a program. */
const MAX_REQUESTS = 16;
const MAX_TEXT = 1000;
// biome-ignore lint/suspicious/noControlCharactersInRegex: control sequences are what it looks for
const MESSAGE_OR_BELL = /\x1b\]([^\x07\x1b]*)(\x07|\x1b\\)|\x07/g;

export type TerminalRequest = { copy: string } | { sequence: string };

const FORMS = [
  /^[012];/,
  /^9;4;\d(;\d{1,3})?;?$/,
  // With any other number, ConEmu runs a program or a macro.
  /^9;(?!\s*\d+\s*(;|$))/,
  /^99;((i=[\w-]{1,32}|d=[01]|u=[012]|p=title|p=body)(:|(?=;)))*;/,
  /^777;notify;/,
];

function requestOf([, message, end]: RegExpMatchArray): TerminalRequest[] {
  if (message === undefined) return [{ sequence: "\x07" }];
  const [, copied] = /^52;[cps\d]*;([\w+/=]+)$/.exec(message) ?? [];
  if (copied) return [{ copy: Buffer.from(copied, "base64").toString() }];
  const line = printableLine(message, MAX_TEXT);
  return FORMS.some((form) => form.test(line)) ? [{ sequence: `\x1b]${line}${end}` }] : [];
}

/** The titles, notifications, bells and copies in what an extension printed, and the text without them. */
export function takeTerminalRequests(printed: string): { requests: TerminalRequest[]; rest: string } {
  const found = [...printed.matchAll(MESSAGE_OR_BELL)].slice(0, MAX_REQUESTS);
  return { requests: found.flatMap(requestOf), rest: printed.replace(MESSAGE_OR_BELL, "") };
}
