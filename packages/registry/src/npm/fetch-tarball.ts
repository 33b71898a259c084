import { codeOf } from "@pi-market/core/base/errors";
import cacache from "cacache";
import pacote from "pacote";
import { integrityOf } from "../lock/integrity.ts";
import { MAX_TARBALL_MEGABYTES } from "../store/limits.ts";
import type { NpmOptions } from "./config.ts";
import { collect, online } from "./request.ts";

export interface Tarball {
  bytes: Buffer;
  integrity: string;
}

/** The cache is by checksum, so what came through one mirror serves for any other. A damaged copy is dropped. */
export function cachedTarball({ cache }: NpmOptions, integrity: string): Promise<Buffer | undefined> {
  return cacache.get.byDigest(cache, integrity).catch(async (error) => {
    if (codeOf(error) === "EINTEGRITY") await cacache.rm.content(cache, integrity);
    return undefined;
  });
}

/** Downloads into the cache. pacote checks the bytes where `expected` is given. */
export async function fetchTarball(
  options: NpmOptions,
  { url, name, subject }: { url: string; name: string; subject: string },
  expected?: string,
): Promise<Tarball> {
  // Without no-store the HTTP cache would write the address to disk, and it can hold a token.
  const fixed = { integrity: expected, replaceRegistryHost: "never", headers: { "cache-control": "no-store" } };
  const read = (body: NodeJS.ReadableStream) => collect(body, { subject, maxMegabytes: MAX_TARBALL_MEGABYTES });
  const bytes = await online(options, url, (own) =>
    pacote.tarball.stream(`${name}@${url}`, read, { ...own, ...fixed }),
  );
  const integrity = expected ?? integrityOf(bytes);
  // The cache checks them again, since pacote checks only a reply whose status is 200.
  await cacache.put(options.cache, integrity, bytes, { integrity, algorithms: [integrity.split("-")[0]] });
  return { bytes, integrity };
}
