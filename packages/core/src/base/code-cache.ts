// Node's own compile cache is taken before a file runs, so it lacks nearly every function, and Node 20 has none. This one
// is taken afterwards. A cache that cannot be used only costs time.
import { mkdirSync, readFileSync, renameSync, statSync, unlinkSync, writeFileSync } from "node:fs";
import Module from "node:module";
import { basename, dirname, join, sep } from "node:path";
import { runInThisContext, Script } from "node:vm";
import { crc32 } from "node:zlib";
import { verifyChecksum, withChecksum } from "./checksum.ts";

/** V8 drops code that has not run for a while, so a long session saves before its end. */
const SAVE_AFTER_MS = 3000;
/** Saving again adds the functions that earlier runs did not use. That is done soon at first, and daily in the end. */
const RENEW_AFTER_MS = [10, 40, 160, 640, 2500, 10_000, 86_400].map((seconds) => seconds * 1000);
/** A shorter file compiles as quickly as its entry is read. */
const MIN_LENGTH = 4000;

/**
 * For pi's own code. Whoever can write here can change pi itself, and a confined process can only read here. So it
 * serves every process and every agent folder.
 */
export const SHARED_FOLDER = join(import.meta.dirname, "code-cache");
/** V8 refuses code that was compiled under other flags. */
const VARIANT = `node${Number.parseInt(process.versions.node, 10)}${process.env.NODE_OPTIONS ? "-options" : ""}`;

interface Entry {
  cachedData: Buffer;
  renewals: number;
  isFresh: boolean;
}

interface Unsaved {
  script: Script;
  sourceSum: number;
  renewals: number;
  /** It goes to the first of these that can be written. */
  sharedFile?: string;
  privateFile?: string;
}

const nodeCache = Module as { enableCompileCache?(folder: string): unknown; flushCompileCache?(): void };
const unsaved: Unsaved[] = [];
let privateFolder: string | undefined;
let writesShared = false;
let isScheduled = false;

function scheduleSave(): void {
  if (isScheduled || !unsaved.some(({ sharedFile, privateFile }) => privateFile || (writesShared && sharedFile)))
    return;
  isScheduled = true;
  process.once("exit", saveCode);
  setTimeout(saveCode, SAVE_AFTER_MS).unref();
}

/** Has this process keep pi's own code. A program that embeds pi never calls this, and so writes nothing. */
export function cacheOwnCode(): void {
  writesShared = true;
  scheduleSave();
}

export const cachesOwnCode = (): boolean => writesShared;

/** Names the folder for extensions' code, and for pi's own where the shared folder cannot be written. */
export function cacheCodeIn(folder: string): void {
  privateFolder = folder;
  // For the dependencies that Node loads. Its default is in the temporary folder, which the model's commands can write.
  nodeCache.enableCompileCache?.(join(folder, "node-compile-cache"));
}

function read(file: string | undefined, sourceSum: number): Entry | undefined {
  if (!file) return undefined;
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    const kept = stats && verifyChecksum(readFileSync(file), sourceSum);
    if (!kept) return undefined;
    const renewals = kept.at(-1) ?? 0;
    const isFresh = Date.now() - stats.mtimeMs < (RENEW_AFTER_MS[renewals] ?? 0);
    return { cachedData: kept.subarray(0, -1), renewals, isFresh };
  } catch {
    return undefined;
  }
}

/**
 * Throws where the installation has been removed, which must not come back, or is another user's: they could not delete
 * what a run under `sudo` left in it.
 */
export function makeSharedFolder(): void {
  const { uid } = statSync(dirname(SHARED_FOLDER));
  if (uid !== (process.geteuid?.() ?? uid)) throw new Error("The installation is another user's");
  mkdirSync(SHARED_FOLDER, { recursive: true, mode: 0o755 });
}

function write(file: string, { script, sourceSum, renewals }: Unsaved, isShared: boolean): boolean {
  const draft = `${file}.${process.pid}`;
  try {
    if (isShared) makeSharedFolder();
    else mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    // Fails before the work of making the data, where the folder cannot be written.
    writeFileSync(draft, "", { mode: isShared ? 0o644 : 0o600 });
    const data = Buffer.concat([script.createCachedData(), Uint8Array.of(renewals)]);
    writeFileSync(draft, withChecksum(data, sourceSum));
    renameSync(draft, file);
    return true;
  } catch {
    // On a full disk each run would leave one more.
    try {
      unlinkSync(draft);
    } catch {}
    return false;
  }
}

/** For a process that is killed, not left to exit. */
export function saveCode(): void {
  process.off("exit", saveCode);
  isScheduled = false;
  nodeCache.flushCompileCache?.();
  for (const each of unsaved.splice(0)) {
    if (writesShared && each.sharedFile) writesShared = write(each.sharedFile, each, true);
    if (!(writesShared && each.sharedFile) && each.privateFile) write(each.privateFile, each, false);
  }
}

function run(source: string | Buffer, filename: string, sharedFile?: string, privateFile?: string): unknown {
  if (source.length < MIN_LENGTH || !(sharedFile || privateFile))
    return runInThisContext(source.toString(), { filename, displayErrors: false });
  // V8 checks only the source's length and its own version, which Node patches without changing. It would crash on
  // damaged data, and stack traces take the file's name from the cache.
  const sourceSum = crc32(source, crc32(`${process.version} ${process.arch} ${filename}`));
  const shared = read(sharedFile, sourceSum);
  const entry = shared ?? read(privateFile, sourceSum);
  const script = new Script(source.toString(), { filename, cachedData: entry?.cachedData });
  const used = script.cachedDataRejected ? undefined : entry;
  if (!used?.isFresh) {
    const renewals = used ? Math.min(used.renewals + 1, RENEW_AFTER_MS.length - 1) : 0;
    // A private copy would never be read while there is a shared one.
    unsaved.push({ script, sourceSum, renewals, sharedFile, privateFile: shared ? undefined : privateFile });
    scheduleSave();
  }
  return script.runInThisContext({ displayErrors: false });
}

/** `join` would take a tenth of the time that a small file does. */
const fileIn = (folder: string, name: string): string => `${folder}${sep}${name}-${VARIANT}`;
const privateFileFor = (name: string): string | undefined => privateFolder && fileIn(privateFolder, name);

/** The value of an extension's script, which cannot use `import()`. */
export const runCached = (source: string, filename: string): unknown =>
  run(source, filename, undefined, privateFileFor(crc32(filename).toString(16)));

const HEAD = Buffer.from("(function (module, exports, require, __dirname, __filename) {");
const TAIL = Buffer.from("\n})");

export interface OwnFile {
  path: string;
  content?: Buffer;
  module?: { exports: unknown };
  require(id: string): unknown;
  /** For a file whose compiled code is too large to keep once for each package. */
  isSharedOnly?: boolean;
}

/** What a CommonJS file of pi's installation exports. It cannot use `import()`. Each call runs it again. */
export function loadCached({ path, content, module = { exports: {} }, require, isSharedOnly }: OwnFile): unknown {
  // Joined as text, the source would be on the heap twice, which brings on a full collection.
  const source = Buffer.concat([HEAD, content ?? readFileSync(path), TAIL]);
  const name = basename(path, ".cjs");
  const sharedFile = fileIn(SHARED_FOLDER, name);
  const wrapper = run(source, path, sharedFile, isSharedOnly ? undefined : privateFileFor(name));
  (wrapper as (...args: unknown[]) => void).call(module.exports, module, module.exports, require, dirname(path), path);
  return module.exports;
}
