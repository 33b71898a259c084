// Node's own compile cache is taken before a file runs, so it lacks nearly every function, and Node 20 has none. This one
// is taken afterwards. A cache that cannot be used only costs time.
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { runInThisContext, Script } from "node:vm";
import { crc32 } from "node:zlib";

/** V8 drops code that has not run for a while, so a long session saves before its end. */
const SAVE_AFTER_MS = 3000;
/** Saving again adds the functions that the first run did not use. */
const RENEW_AFTER_MS = 24 * 3600_000;

let folder: string | undefined;

/** Until this is called nothing is kept, so a program that embeds pi writes nothing. */
export function cacheCodeIn(path: string): void {
  folder = path;
}

const checksumOf = (data: Buffer, seed: number): Buffer => Buffer.from(Uint32Array.of(crc32(data, seed)).buffer);

/** A cache entry: the data, and a checksum that starts from `seed`. */
export const withChecksum = (data: Buffer, seed = 0): Buffer => Buffer.concat([data, checksumOf(data, seed)]);

/** The data of an entry, or nothing where it is damaged or had another seed. */
export function verifyChecksum(entry: Buffer, seed = 0): Buffer | undefined {
  const data = entry.subarray(0, -4);
  return checksumOf(data, seed).equals(entry.subarray(-4)) ? data : undefined;
}

function read(file: string, sourceSum: number): { cachedData?: Buffer; isFresh?: boolean } {
  try {
    const cachedData = verifyChecksum(readFileSync(file), sourceSum);
    if (!cachedData) return {};
    return { cachedData, isFresh: Date.now() - statSync(file).mtimeMs < RENEW_AFTER_MS };
  } catch {
    return {};
  }
}

const unsaved: { file: string; sourceSum: number; script: Script }[] = [];

/** For a process that is killed, not left to exit. */
export function saveCode(): void {
  process.off("exit", saveCode);
  for (const { file, sourceSum, script } of unsaved.splice(0)) {
    try {
      mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      writeFileSync(file, withChecksum(script.createCachedData(), sourceSum), { mode: 0o600 });
    } catch {}
  }
}

/** The value of a script, which cannot use `import()`. It takes the place in the cache of any other called `name`. */
export function runCached(source: string, filename: string, name = crc32(filename).toString(16)): unknown {
  if (!folder) return runInThisContext(source, { filename, displayErrors: false });
  const file = join(folder, `${name}-node${Number.parseInt(process.versions.node, 10)}`);
  // V8 checks only the source's length and its own version, which Node patches without changing. It would crash on
  // damaged data, and stack traces take the file's name from the cache.
  const sourceSum = crc32(source, crc32(`${process.version} ${process.arch} ${filename}`));
  const { cachedData, isFresh } = read(file, sourceSum);
  const script = new Script(source, { filename, cachedData });
  if (!isFresh || script.cachedDataRejected) {
    if (unsaved.length === 0) {
      process.once("exit", saveCode);
      setTimeout(saveCode, SAVE_AFTER_MS).unref();
    }
    unsaved.push({ file, sourceSum, script });
  }
  return script.runInThisContext({ displayErrors: false });
}

const HEAD = Buffer.from("(function (module, exports, require, __dirname, __filename) {");
const TAIL = Buffer.from("\n})");

/** What a CommonJS file exports. Each call runs it again. */
export function loadCached(
  path: string,
  name: string,
  require: (id: string) => unknown = createRequire(path),
): unknown {
  // Joined as text, the source would be on the heap twice, which brings on a full collection.
  const source = Buffer.concat([HEAD, readFileSync(path), TAIL]).toString();
  const made = { exports: {} };
  (runCached(source, path, name) as (...args: unknown[]) => void)(made, made.exports, require, dirname(path), path);
  return made.exports;
}
