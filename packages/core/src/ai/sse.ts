// The SDKs' readers skip a line that they do not understand, as the standard says to. That line may be the server's
// error, or a damaged part of the reply, so this one does not.

import { tryOrUndefined } from "../base/errors.ts";
import { tryParseJson } from "../base/json-text.ts";
import { isRecord } from "../base/record.ts";
import type { HttpReply } from "../http/request.ts";
import { damagedReply, ModelFailure } from "./failure.ts";
import { errorIn, ProviderError } from "./provider-error.ts";

const KEEP_ALIVE = /^(ping|keep[-_]?alive|heartbeat)$/i;
/** A comment, or a field with no JSON in it, such as `id: 4`. */
const IDLE_LINE = /^(\s*$|:|[\w-]+:[^{]*$)/;
/** Enough of a page to tell what it is. */
const MAX_STRAY_LENGTH = 65_536;

async function* linesOf(body: AsyncIterable<Uint8Array>): AsyncIterable<string[]> {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  let rest = "";
  let afterReturn = false;
  for await (const bytes of body) {
    const text = tryOrUndefined(() => decoder.decode(bytes, { stream: true }));
    if (text === undefined) throw damagedReply();
    const lines = (afterReturn ? text.replace(/^\n/, "") : text).split(/\r\n?|\n/);
    afterReturn = text.endsWith("\r");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    yield lines;
  }
  // Not every server ends its last event.
  yield [rest, ""];
}

/** What came in place of an event: an error with no framing, or a page from something that is no model. */
function strayFailure(text: string, first: boolean): Error {
  if (errorIn(tryParseJson(text))) return new ProviderError(text);
  return first ? new ModelFailure("network", `The answer is no event stream: ${text.slice(0, 200)}`) : damagedReply();
}

/** The JSON events of a response. An error, in any form that servers send, is thrown, and so is damage. */
export class ServerEvents<T> implements AsyncIterable<T> {
  /** Whether the server has sent `[DONE]`. */
  done = false;
  readonly #body: AsyncIterable<Uint8Array>;

  constructor(response: Response | HttpReply) {
    this.#body = response.body as AsyncIterable<Uint8Array>;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<T> {
    let name = "";
    let data: string[] = [];
    let stray = "";
    let first = true;
    for await (const lines of linesOf(this.#body)) {
      for (const line of lines) {
        // The rest is still read, so that the connection can be used again.
        if (this.done) break;
        if (stray) {
          if (!line || stray.length > MAX_STRAY_LENGTH) throw strayFailure(stray, first);
          stray += `\n${line}`;
        } else if (line.startsWith("data:")) data.push(line.slice(5).trim());
        else if (line.startsWith("event:")) name = line.slice(6).trim();
        else if (line.startsWith("error:")) throw new ProviderError(line.slice(6).trim());
        else if (line) stray = IDLE_LINE.test(line) || KEEP_ALIVE.test(line) ? "" : line;
        else {
          const event = this.#parse(name, data.join("\n"));
          [name, data] = ["", []];
          first &&= !event;
          if (event) yield event;
        }
      }
    }
  }

  #parse(name: string, text: string): T | undefined {
    if (/(^|[._-])(error|exception)$/i.test(name)) throw new ProviderError(text);
    if (!text || KEEP_ALIVE.test(name) || KEEP_ALIVE.test(text)) return undefined;
    this.done = text === "[DONE]";
    if (this.done) return undefined;
    const event = tryParseJson(text);
    const error = errorIn(event);
    if (error) throw new ProviderError(JSON.stringify(error));
    if (!isRecord(event)) throw damagedReply();
    return event as T;
  }
}
