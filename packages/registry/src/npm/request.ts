import { PiError, systemError, tryOrUndefined } from "@pi-market/core/base/errors";
import fetch from "npm-registry-fetch";
import type { NpmOptions } from "./config.ts";
import { variablesIn } from "./npmrc-facts.ts";
import { withSharedTrust } from "./shared-trust.ts";

export interface Limit {
  /** What is being fetched, fit to show. */
  subject: string;
  maxMegabytes: number;
}

export interface Reply {
  status: number;
  etag?: string;
  bytes: Buffer;
}

/** By events: the async iterator of npm's streams leaves a listener behind for each chunk that it waits for. */
export function collect(body: NodeJS.ReadableStream, { subject, maxMegabytes }: Limit, announced = 0): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    const check = (size: number): void => {
      if (size <= maxMegabytes * 1024 ** 2) return;
      const hint = "Check that it is the package you meant.";
      reject(new PiError("LIMIT_EXCEEDED", `The download of ${subject} is larger than ${maxMegabytes} MB`, hint));
    };
    let size = 0;
    body.on("error", reject);
    check(announced);
    body.on("end", () => resolve(Buffer.concat(chunks)));
    body.on("data", (chunk: Buffer) => {
      size += chunk.length;
      chunks.push(chunk);
      check(size);
    });
  });
}

/** npm leaves `${NAME}` as it stands where the variable is unset, and would send that for a token. */
export function requireVariables(value: unknown, purpose: string): void {
  const [name] = variablesIn(String(value));
  if (!name) return;
  const cause = `Your npm configuration takes ${purpose} from the variable ${name}, which is not set`;
  throw new PiError("NPM_CONFIG", cause, `Set ${name}, or take it out of .npmrc.`);
}

/** Only what this request would use counts: a token for publishing elsewhere is often unset. */
function checkVariables(options: NpmOptions, url: string): void {
  requireVariables(options.httpsProxy || options.proxy, "the proxy");
  const { regKey } = fetch.getAuth(url, options);
  for (const field of regKey ? ["_authToken", "_auth", "username", "_password"] : []) {
    requireVariables(options[`${regKey}:${field}`], `the credentials for ${new URL(url).host}`);
  }
}

/** Runs one request to `url` with a signal of its own, so that a failure drops its connection and no other. */
export async function withRequestSignal<T>(
  options: NpmOptions,
  url: string,
  send: (options: NpmOptions) => Promise<T>,
): Promise<T> {
  if (options.offline) throw systemError("ENOTCACHED");
  checkVariables(options, url);
  const ended = new AbortController();
  const end = (): void => ended.abort();
  options.signal?.throwIfAborted();
  options.signal?.addEventListener("abort", end);
  try {
    return await send({ ...withSharedTrust(options, url), signal: ended.signal });
  } catch (error) {
    end();
    throw error;
  } finally {
    options.signal?.removeEventListener("abort", end);
  }
}

/**
 * One GET with the user's tokens, proxy and certificates. The time limit is on silence, not on the whole, so a large
 * body on a slow line arrives. npm's HTTP cache is off, since it writes addresses to disk and they can hold a token.
 */
export function request(
  options: NpmOptions,
  wanted: Limit & { url: string; name?: string; headers?: object },
): Promise<Reply> {
  const { url, name, headers } = wanted;
  return withRequestSignal(options, url, async (own) => {
    const response = await fetch(url, { ...own, cache: undefined, spec: name && `${name}@*`, headers });
    const bytes = await collect(response.body, wanted, Number(response.headers.get("content-length")));
    return { status: response.status, etag: response.headers.get("etag") ?? undefined, bytes };
  });
}

/** The JSON in a reply, or nothing where it is something else, such as a proxy's sign-in page. */
export const jsonIn = (bytes: Buffer): unknown => tryOrUndefined(() => JSON.parse(new TextDecoder().decode(bytes)));
