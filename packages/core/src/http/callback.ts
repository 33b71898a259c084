// How the answer to a sign-in gets from the browser to pi: over loopback, or pasted.
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import type { Interface } from "node:readline";
import { abortable, deferred } from "../base/async.ts";

const HEADERS = { "content-type": "text/plain; charset=utf-8", "cache-control": "no-store", connection: "close" };
const DEFAULT_TIMEOUT_MS = 10 * 60_000;

/** How a sign-in reaches the user. */
export interface BrowserVisit {
  signal?: AbortSignal;
  /** How long to wait for the browser, in place of ten minutes. */
  timeoutMs?: number;
  /** Shows the http(s) address of the sign-in page. `openBrowser` can open it as well. */
  showUrl(url: string): void | Promise<void>;
  /**
   * Asks for the address that the browser ended at, for a browser on another machine. `signal` withdraws the question
   * when the browser gets here first. `problem` says what was wrong with the last answer. `undefined` is no answer:
   * the wait for the browser goes on.
   */
  askForUrl?(signal: AbortSignal, problem?: string): Promise<string | undefined>;
}

/** Where the browser brings the answer to one sign-in. */
export interface Callback {
  url: string;
  state: string;
  /** Sends the user to `page`, and waits for the browser and for a pasted address, whichever comes first. */
  visit(page: string, user: BrowserVisit, late: (seconds: number) => Error): Promise<URLSearchParams>;
  close(): void;
}

interface CallbackAddress {
  /** `127.0.0.1`, `localhost` or `[::1]`. */
  host: string;
  /** Any free one by default. */
  port?: number;
  path: string;
  /** For a service that may not hand `state` back: it becomes the end of the path. */
  stateInPath?: boolean;
}

export async function listenForCallback({ host, port = 0, path, stateInPath }: CallbackAddress): Promise<Callback> {
  const state = Buffer.from(crypto.getRandomValues(new Uint8Array(24))).toString("base64url");
  const answer = deferred<URLSearchParams>();

  /** Takes an address that the browser ended at. Says what is wrong with it, if anything is. */
  function offer(address: string): string | undefined {
    // A terminal wraps a long address, and people paste it with quotes.
    const [, before = "", query] = /^([^?]*)\?([^#]*)/.exec(address.replace(/\s+/g, "").replace(/["'>]$/, "")) ?? [];
    const params = new URLSearchParams(query);
    if (!params.has("code") && !params.has("error")) {
      return `That address holds no answer. The right one starts with http://${host}, and its page may fail to load.`;
    }
    const isOurs = stateInPath ? before.endsWith(`/${state}`) : params.get("state") === state;
    if (!isOurs) return "That address is cut short, or belongs to another sign-in.";
    answer.resolve(params);
    return undefined;
  }

  const server = process.getBuiltinModule("node:http").createServer((request, response) => {
    const problem = offer(request.url ?? "");
    response.writeHead(problem ? 400 : 200, HEADERS).end(problem ?? "You can close this tab and go back to pi.");
  });
  await once(server.listen(port, host === "[::1]" ? "::1" : "127.0.0.1"), "listening");
  return {
    url: `http://${host}:${(server.address() as AddressInfo).port}${path}${stateInPath ? `/${state}` : ""}`,
    state,
    async visit(page, user, late) {
      const wait = new AbortController();
      const signal = AbortSignal.any(user.signal ? [wait.signal, user.signal] : [wait.signal]);
      const { timeoutMs = DEFAULT_TIMEOUT_MS } = user;
      const timer = setTimeout(() => wait.abort(late(timeoutMs / 1000)), timeoutMs);
      const ask = async (problem?: string): Promise<void> => {
        const pasted = signal.aborted ? undefined : await user.askForUrl?.(signal, problem);
        const wrong = pasted === undefined ? undefined : offer(pasted);
        if (wrong) await ask(wrong);
      };
      try {
        signal.throwIfAborted();
        Promise.resolve(user.showUrl(page))
          .then(() => ask())
          .catch((error: unknown) => wait.abort(error));
        return await abortable(signal, answer.promise);
      } finally {
        clearTimeout(timer);
        wait.abort();
      }
    },
    close() {
      server.close();
      // A browser opens spare connections, and leaves them open.
      setImmediate(() => server.closeAllConnections());
    },
  };
}

/** The lines of stdin, for a command's `askForUrl`. It reads nothing until it is asked. */
export function pastedLines(): { next(): Promise<string | undefined>; close(): void } {
  let input: Interface | undefined;
  let lines: AsyncIterator<string> | undefined;
  return {
    async next() {
      input ??= process.getBuiltinModule("node:readline").createInterface({ input: process.stdin });
      lines ??= input[Symbol.asyncIterator]();
      return (await lines.next()).value;
    },
    close() {
      input?.close();
      // An open pipe would keep the process alive.
      if (input) process.stdin.destroy();
    },
  };
}
