// Node does these natively. Here each is made of smaller calls, which the guards check and route one by one.
import fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { codeOf, systemError } from "../../../../base/errors.ts";
import { isInside } from "../../../../base/paths.ts";
import { MAX_READ_BYTES } from "../../setup.ts";
import { bytesOf } from "./descriptors.ts";

type Options = { encoding?: BufferEncoding | null; flag?: fs.OpenMode; mode?: fs.Mode; flush?: boolean };
type Given = Options | BufferEncoding | null | undefined;
type Data = string | NodeJS.ArrayBufferView;

const optionsOf = (given: Given): Options => (typeof given === "string" ? { encoding: given } : (given ?? {}));

function withFile<T>(file: string | number, { flag = "r", mode }: Options, act: (fd: number) => T): T {
  if (typeof file === "number") return act(file);
  const fd = fs.openSync(file, flag, mode);
  try {
    return act(fd);
  } finally {
    fs.closeSync(fd);
  }
}

function* partsOf(fd: number): Generator<Buffer> {
  const size = Math.min(fs.fstatSync(fd).size + 1, MAX_READ_BYTES);
  for (;;) {
    const part = Buffer.alloc(size);
    const length = fs.readSync(fd, part);
    if (length === 0) return;
    yield part.subarray(0, length);
  }
}

function writeAll(fd: number, bytes: Buffer): void {
  for (let done = 0; done < bytes.length; ) done += fs.writeSync(fd, bytes, done);
}

function readFile(file: string | number, given?: Given): string | Buffer {
  const options = optionsOf(given);
  const bytes = withFile(file, options, (fd) => Buffer.concat([...partsOf(fd)]));
  return options.encoding ? bytes.toString(options.encoding) : bytes;
}

const writing =
  (flag: string) =>
  (file: string | number, data: Data, given?: Given): void => {
    const options = optionsOf(given);
    // Before the file is emptied, should the data be no text or bytes.
    const bytes = bytesOf(data, options.encoding);
    withFile(file, { ...options, flag: options.flag ?? flag }, (fd) => {
      writeAll(fd, bytes);
      if (options.flush) fs.fsyncSync(fd);
    });
  };

function copyFile(from: string, to: string, mode = 0): void {
  withFile(from, {}, (source) => {
    const stats = fs.fstatSync(source);
    if (stats.isDirectory()) throw systemError("EISDIR");
    const exclusive = mode & fs.constants.COPYFILE_EXCL;
    const there = fs.statSync(to, { throwIfNoEntry: false });
    if (!exclusive && there?.ino === stats.ino && there.dev === stats.dev) return;
    withFile(to, { flag: exclusive ? "wx" : "w", mode: stats.mode }, (target) => {
      for (const part of partsOf(source)) writeAll(target, part);
    });
    fs.chmodSync(to, stats.mode);
  });
}

/** Yields each answer of the filter and goes on with what it is sent, so that the filter may be asynchronous. */
export function* copyTree(from: string, to: string, options: fs.CopyOptions = {}): Generator<unknown, void, unknown> {
  if (options.filter && !(yield options.filter(from, to))) return;
  const stats = (options.dereference ? fs.statSync : fs.lstatSync)(from);
  if (stats.isSymbolicLink()) return fs.symlinkSync(fs.readlinkSync(from), to);
  if (isInside(from, to)) throw systemError("ERR_FS_CP_EINVAL", `Cannot copy ${from} into itself`);
  if (stats.isDirectory()) {
    if (!options.recursive) throw systemError("ERR_FS_EISDIR", `${from} is a folder, and "recursive" is not set`);
    fs.mkdirSync(to, { recursive: true, mode: stats.mode | 0o700 });
    for (const name of fs.readdirSync(from)) yield* copyTree(join(from, name), join(to, name), options);
    return;
  }
  if (options.force === false && fs.existsSync(to)) {
    if (options.errorOnExist) throw systemError("ERR_FS_CP_EEXIST", `${to} already exists`);
    return;
  }
  if (!fs.existsSync(dirname(to))) fs.mkdirSync(dirname(to), { recursive: true });
  fs.copyFileSync(from, to, options.mode);
  if (options.preserveTimestamps) fs.utimesSync(to, stats.atime, stats.mtime);
}

function cp(from: string, to: string, options?: fs.CopyOptions): void {
  const steps = copyTree(from, to, options);
  for (let step = steps.next(); !step.done; ) step = steps.next(step.value);
}

function rm(path: string, options: fs.RmOptions = {}): void {
  const stats = fs.lstatSync(path, { throwIfNoEntry: !options.force });
  if (!stats) return;
  if (!stats.isDirectory()) return void fs.unlinkSync(path);
  if (!options.recursive) throw systemError("ERR_FS_EISDIR", `${path} is a folder, and "recursive" is not set`);
  for (const name of fs.readdirSync(path)) rm(join(path, name), options);
  fs.rmdirSync(path);
}

/** Returns the first folder that it made. */
export function mkdirRecursive(path: string, mode: fs.Mode): string | undefined {
  try {
    fs.mkdirSync(path, mode);
    return path;
  } catch (error) {
    if (codeOf(error) === "EEXIST" && (Object(error).isFolder || fs.statSync(path).isDirectory())) return undefined;
    if (codeOf(error) !== "ENOENT" || basename(path) === "") throw error;
  }
  const first = mkdirRecursive(dirname(path), mode);
  fs.mkdirSync(path, mode);
  return first ?? path;
}

function mkdtemp(prefix: string): string {
  const path = prefix + crypto.randomUUID().slice(0, 6);
  fs.mkdirSync(path, 0o700);
  return path;
}

function opendir(path: string, options?: fs.OpenDirOptions): object {
  const entries = fs.readdirSync(path, { withFileTypes: true, recursive: options?.recursive });
  const readSync = (): fs.Dirent | null => entries.shift() ?? null;
  const later =
    (act: () => unknown) =>
    async (done?: (error: null, value: unknown) => void): Promise<unknown> =>
      done ? process.nextTick(done, null, act()) : act();
  return {
    path,
    readSync,
    read: later(readSync),
    closeSync() {},
    close: later(() => {}),
    async *[Symbol.asyncIterator]() {
      yield* entries.splice(0);
    },
  };
}

export const wholeFiles = {
  readFile,
  writeFile: writing("w"),
  appendFile: writing("a"),
  truncate: (path: string, length?: number) => withFile(path, { flag: "r+" }, (fd) => fs.ftruncateSync(fd, length)),
  openAsBlob: (path: string, options?: { type?: string }) => new Blob([new Uint8Array(fs.readFileSync(path))], options),
  copyFile,
  cp,
  rm,
  mkdtemp,
  opendir,
};
