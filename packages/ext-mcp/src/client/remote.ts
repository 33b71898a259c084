import { unescape as percentDecode } from "node:querystring";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import {
  type FetchLike,
  INTERNAL_ERROR,
  isJSONRPCRequest,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { webAddress } from "@pi-market/core";
import type { HttpEndpoint } from "../server.ts";
import { Failure, STREAM_ENDED } from "./failure.ts";

const STREAM_WAIT_MS = 1000;

/** An entry's address and headers, ready to send. */
export interface Target {
  url: URL;
  headers: Headers;
}

export function targetOf(endpoint: HttpEndpoint): Target {
  const address = webAddress(endpoint.url);
  if (!address) throw new Failure("has no http:// or https:// address", 'Correct "url" in its entry.');
  const url = new URL(address);
  const headers = new Headers();
  if (url.username || url.password) {
    const login = Buffer.from(percentDecode(`${url.username}:${url.password}`));
    headers.set("authorization", `Basic ${login.toString("base64")}`);
    url.username = url.password = "";
  }
  for (const [name, value] of Object.entries(endpoint.headers)) {
    try {
      headers.set(name, value);
    } catch {
      throw new Failure(`has an illegal character in its ${name} header`, "Correct that header, or its variable.");
    }
  }
  return { url, headers };
}

export class StreamableTransport extends StreamableHTTPClientTransport {
  readonly #stream: { opening?: Promise<unknown> };

  constructor({ url, headers }: Target, fetch: FetchLike) {
    const stream: { opening?: Promise<unknown> } = {};
    const recordingFetch: FetchLike = (address, init) => {
      const response = fetch(address, init);
      if (init?.method === "GET") stream.opening = response.catch(() => {});
      return response;
    };
    super(url, { fetch: recordingFetch, requestInit: { headers } });
    this.#stream = stream;
  }

  /**
   * After the handshake the SDK opens a stream for the server's own requests, and does not wait for it. A question
   * raised by a call that overtook it would be lost. Some servers answer only with their first event.
   */
  async listening(): Promise<void> {
    await nextTurn();
    await Promise.race([this.#stream.opening, sleep(STREAM_WAIT_MS, undefined, { ref: false })]);
  }

  /** The SDK leaves a request to time out when its stream ends unanswered. It ignores a second answer. */
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport["send"]>): Promise<void> {
    if (!isJSONRPCRequest(message) || options?.onRequestStreamEnd) return super.send(message, options);
    const error = { code: INTERNAL_ERROR, message: "The stream ended", data: STREAM_ENDED };
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}

export class LegacySseTransport extends SSEClientTransport {
  readonly #thrown: unknown[];

  constructor({ url, headers }: Target, fetch: FetchLike) {
    const thrown: unknown[] = [];
    const recordingFetch: FetchLike = (address, init) =>
      fetch(address, init).catch((error: unknown) => {
        thrown[0] = error;
        throw error;
      });
    super(url, { fetch: recordingFetch, requestInit: { headers } });
    this.#thrown = thrown;
    // The session ends with its stream. Left alone, the SDK would open another and skip the handshake.
    this.onerror = (error) => {
      if (error instanceof SseError) queueMicrotask(() => void this.close());
    };
  }

  /** The SDK keeps only the text of what `fetch` threw. */
  override start(): Promise<void> {
    return super.start().catch((error: unknown) => Promise.reject(this.#thrown[0] ?? error));
  }
}
