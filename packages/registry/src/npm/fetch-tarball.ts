import pacote from "pacote";
import { integrityOf } from "../lock/integrity.ts";
import { MAX_TARBALL_MEGABYTES } from "../store/limits.ts";
import type { NpmOptions } from "./config.ts";
import { collect, failure, online } from "./request.ts";

export interface Tarball {
  bytes: Buffer;
  integrity: string;
}

/** Bytes that match `expected`, where that is given. */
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
  const integrity = integrityOf(bytes, expected?.split("-")[0]);
  // pacote checks only a reply whose status is 200.
  if (expected !== undefined && integrity !== expected) throw failure("EINTEGRITY");
  return { bytes, integrity };
}
