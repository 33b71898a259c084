import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { verifyChecksum, withChecksum } from "@pi-market/core/base/checksum";
import { digest } from "@pi-market/core/base/digest";
import { tryOrUndefined } from "@pi-market/core/base/errors";
import { integrityOf } from "../lock/lock-file.ts";

/**
 * The listings and tarballs that earlier commands fetched, a file each. npm's cacache takes ten times as long to write
 * them. Each is checked as it is read, so one that is damaged, or was never written, costs only a download.
 */
export class DownloadCache {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = join(folder, "downloads");
  }

  listing(url: string): { bytes: Buffer; etag?: string } | undefined {
    const kept = this.#read(url);
    const entry = kept && verifyChecksum(kept);
    if (!entry) return undefined;
    const end = entry.indexOf("\n");
    return { bytes: entry.subarray(end + 1), etag: entry.toString("utf8", 0, end) || undefined };
  }

  keepListing(url: string, bytes: Buffer, etag = ""): void {
    this.#write(url, withChecksum(Buffer.concat([Buffer.from(`${etag}\n`), bytes])));
  }

  /** By checksum, so what came through one mirror serves for any other. */
  tarball(integrity: string): Buffer | undefined {
    const bytes = this.#read(integrity);
    return bytes && integrityOf(bytes, integrity.split("-")[0]) === integrity ? bytes : undefined;
  }

  keepTarball(integrity: string, bytes: Buffer): void {
    this.#write(integrity, bytes);
  }

  /** A key may hold a token, so only its digest reaches the disk. */
  #pathOf(key: string): string {
    return join(this.#folder, digest(key));
  }

  #read(key: string): Buffer | undefined {
    return tryOrUndefined(() => readFileSync(this.#pathOf(key)));
  }

  #write(key: string, bytes: Buffer): void {
    const temporary = join(this.#folder, `${crypto.randomUUID()}.tmp`);
    try {
      mkdirSync(this.#folder, { recursive: true });
      writeFileSync(temporary, bytes);
      renameSync(temporary, this.#pathOf(key));
    } catch {
      tryOrUndefined(() => rmSync(temporary));
    }
  }
}
