import { MAX_DEPTH, MAX_MESSAGE_BYTES, MAX_VALUES } from "./channels.ts";

const [QUOTE, BACKSLASH, COMMA] = [0x22, 0x5c, 0x2c];

function endOfString(bytes: Buffer, start: number): number {
  for (let at = bytes.indexOf(QUOTE, start + 1); at >= 0; at = bytes.indexOf(QUOTE, at + 1)) {
    let before = at;
    while (bytes[before - 1] === BACKSLASH) before--;
    if ((at - before) % 2 === 0) return at;
  }
  return bytes.length;
}

/** Says which limit a child's message is past, if any. It reads the bytes, since parsing them is already the cost. */
export function excessOf(bytes: Buffer): string | undefined {
  // Most are too short to be past any.
  if (bytes.length <= MAX_DEPTH) return undefined;
  if (bytes.length > MAX_MESSAGE_BYTES) return "more than 64 MB";
  let [depth, values] = [0, 0];
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) at = endOfString(bytes, at);
    else if (byte === COMMA) values++;
    else if (byte === 0x5d || byte === 0x7d) depth--;
    else if (byte === 0x5b || byte === 0x7b) {
      values++;
      if (++depth > MAX_DEPTH) return `data nested more than ${MAX_DEPTH} deep`;
    }
  }
  return values > MAX_VALUES ? "more than two million values" : undefined;
}

/** Returns a function that takes a channel's bytes as they come, and gives the messages that they complete. */
export function messageReader(from: "child" | "host"): (bytes: Buffer) => unknown[] {
  let parts: Buffer[] = [];
  let size = 0;
  return (bytes) => {
    const messages: unknown[] = [];
    for (let start = 0; start < bytes.length; ) {
      const end = bytes.indexOf(10, start);
      const part = bytes.subarray(start, end < 0 ? undefined : end);
      size += part.length;
      if (from === "child" && size > MAX_MESSAGE_BYTES) throw new Error("a message is too large");
      // The caller may use its buffer again.
      parts.push(end < 0 ? Buffer.from(part) : part);
      if (end < 0) break;
      const line = parts.length > 1 ? Buffer.concat(parts) : part;
      const excess = from === "child" && excessOf(line);
      if (excess) throw new Error(`a message holds ${excess}`);
      messages.push(JSON.parse(line.toString()));
      [parts, size, start] = [[], 0, end + 1];
    }
    return messages;
  };
}

export const frame = (message: object): string => `${JSON.stringify(message)}\n`;
