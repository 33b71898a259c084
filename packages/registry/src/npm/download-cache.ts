import { codeOf } from "@pi-market/core/base/errors";
import cacache from "cacache";

const LULL_MS = 100;

/**
 * The listings and tarballs that earlier commands fetched. Writing waits for a lull, such as the consent screen or the
 * load check, so that it holds up no download. A write that fails costs only a later download.
 */
export class DownloadCache {
  readonly #folder: string;
  readonly #waiting: (() => Promise<unknown>)[] = [];
  readonly #writes: Promise<unknown>[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(folder: string) {
    this.#folder = folder;
  }

  async listing(key: string): Promise<{ bytes: Buffer; etag?: string } | undefined> {
    const kept = await cacache.get(this.#folder, key).catch(() => undefined);
    return kept && { bytes: kept.data, etag: kept.metadata?.etag };
  }

  keepListing(key: string, bytes: Buffer, etag: string | undefined): void {
    this.#later(() => cacache.put(this.#folder, key, bytes, { metadata: { etag } }));
  }

  /** By checksum, so what came through one mirror serves for any other. A damaged copy is dropped. */
  tarball(integrity: string): Promise<Buffer | undefined> {
    return cacache.get.byDigest(this.#folder, integrity).catch(async (error) => {
      if (codeOf(error) === "EINTEGRITY") await cacache.rm.content(this.#folder, integrity);
      return undefined;
    });
  }

  keepTarball(integrity: string, bytes: Buffer): void {
    this.#later(() => cacache.put(this.#folder, integrity, bytes, { algorithms: [integrity.split("-")[0]] }));
  }

  async flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#writes.push(...this.#waiting.splice(0).map((write) => write()));
    await Promise.allSettled(this.#writes);
  }

  #later(write: () => Promise<unknown>): void {
    this.#waiting.push(write);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.flush(), LULL_MS);
  }
}
