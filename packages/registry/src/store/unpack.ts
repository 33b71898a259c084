import { createHash } from "node:crypto";
import { closeSync, mkdirSync, openSync, rmSync, unlinkSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Report } from "@pi-market/core/base/diagnostic";
import { codeOf, messageOf, PiError } from "@pi-market/core/base/errors";
import type { ReadEntry } from "tar";
import { Parser } from "tar/parse";
import type { FileDigests } from "./content-digest.ts";
import { MAX_BYTES, MAX_ENTRIES, type Size, tooLarge } from "./limits.ts";

/** Small enough that a tarball which inflates a thousandfold meets the limit before it fills memory. */
const CHUNK_BYTES = 32 * 1024;

export interface Unpacked extends Size {
  dir: string;
  /** Each a path with its reason. */
  leftOut: string[];
  digests: FileDigests;
}

/** An entry's path without its top folder. Characters that Windows forbids are mapped as npm maps them. */
function pathInPackage({ path }: ReadEntry): string {
  const inside = path.split("/").slice(1).join("/");
  if (inside.split(/[/\\]/).includes("..")) throw new Error("path contains '..'");
  if (process.platform !== "win32") return inside;
  return inside.replace(/[|<>?:]/g, (each) => String.fromCharCode(0xf000 + each.charCodeAt(0)));
}

/**
 * Writes files into a new folder, and takes their digests on the way. It makes no link, so no path can lead through
 * one. tar's own writer has to check that for each file, which doubles the time.
 */
class FileWriter {
  readonly digests: FileDigests = new Map();
  readonly #dir: string;
  readonly #folders = new Set<string>();
  #open?: { path: string; descriptor: number; hash: ReturnType<typeof createHash> };

  constructor(dir: string) {
    rmSync(dir, { recursive: true, force: true });
    mkdirSync(dir, { recursive: true });
    this.#dir = resolve(dir);
    this.#folders.add(this.#dir);
  }

  begin(entry: ReadEntry): void {
    const path = resolve(this.#dir, `./${pathInPackage(entry)}`);
    if (path === this.#dir) return;
    const folder = dirname(path);
    if (!this.#folders.has(folder)) mkdirSync(folder, { recursive: true });
    this.#folders.add(folder);
    const descriptor = this.#create(path, (entry.mode ?? 0) & 0o111 ? 0o755 : 0o644);
    this.#open = { path, descriptor, hash: createHash("sha256") };
  }

  write(chunk: Buffer): void {
    if (!this.#open) return;
    writeFileSync(this.#open.descriptor, chunk);
    this.#open.hash.update(chunk);
  }

  end(): void {
    const file = this.#open;
    this.#open = undefined;
    if (!file) return;
    closeSync(file.descriptor);
    this.digests.set(file.path, file.hash.digest("hex"));
  }

  #create(path: string, mode: number): number {
    try {
      return openSync(path, "wx", mode);
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
      // The later entry wins. The earlier may have had another name, on a disk that ignores case.
      this.digests.clear();
      unlinkSync(path);
      return openSync(path, "wx", mode);
    }
  }
}

function unpackFailure(cause: unknown, label: string): PiError {
  if (cause instanceof PiError) return cause;
  const message = `The tarball of ${label} cannot be unpacked: ${messageOf(cause)}`;
  return /^(ENOSPC|EDQUOT|EROFS|EACCES)\b/.test(messageOf(cause))
    ? new PiError("FILE_ACCESS", message, "Check the free space and permissions of the agent folder.")
    : new PiError("TARBALL_INVALID", message, "Tell its author, or install another version.");
}

/**
 * Replaces `dir` with a package's files. Links and devices are left out, as npm leaves them out, and named in
 * `leftOut`. pacote's own extraction only logs a file that it could not write, which would put half a tree in the
 * store for good.
 */
export function unpack(tarball: Buffer, dir: string, label: string): Unpacked {
  const files = new FileWriter(dir);
  const unpacked: Unpacked = { dir, bytes: 0, entries: 0, leftOut: [], digests: files.digests };
  let failure: PiError | undefined;
  const refuse = (cause: unknown): void => {
    failure ??= unpackFailure(cause, label);
  };
  const attempt = (step: () => void): void => {
    try {
      if (!failure) step();
    } catch (error) {
      refuse(error);
    }
  };
  const parser = new Parser({
    filter(path, each) {
      const { type, size } = each as ReadEntry;
      unpacked.bytes += size;
      if (unpacked.bytes > MAX_BYTES || ++unpacked.entries > MAX_ENTRIES) refuse(tooLarge(label));
      const isFile = /^(Old|Contiguous)?File$/.test(type);
      const kind = type.endsWith("Link") ? "a link" : "a special file";
      if (!isFile && type !== "Directory")
        unpacked.leftOut.push(`${path.replace(/^[^/]*\//, "")} (${kind} in a tarball)`);
      return !failure && isFile;
    },
    onReadEntry(entry) {
      attempt(() => files.begin(entry));
      entry.on("end", () => attempt(() => files.end()));
      entry.on("data", (chunk) => attempt(() => files.write(chunk)));
    },
    onwarn(code, message) {
      if (code !== "TAR_ENTRY_INFO") refuse(message);
    },
  });
  parser.on("error", refuse);
  for (let at = 0; at < tarball.length && !failure; at += CHUNK_BYTES) {
    parser.write(tarball.subarray(at, at + CHUNK_BYTES));
  }
  if (!failure) parser.end();
  files.end();
  if (failure) throw failure;
  return unpacked;
}

const MAX_NAMED = 20;

/** Names what a source holds and its package does not. Each of `leftOut` is a path with its reason. */
export function reportLeftOut(report: Report | undefined, label: string, leftOut: readonly string[]): void {
  if (leftOut.length === 0) return;
  const more = leftOut.length > MAX_NAMED ? `, and ${leftOut.length - MAX_NAMED} more` : "";
  const message = `Left out of ${label}: ${leftOut.slice(0, MAX_NAMED).join(", ")}${more}`;
  report?.({ level: "warning", message, hint: "If the package needs them, ask its author to put the files in it." });
}
