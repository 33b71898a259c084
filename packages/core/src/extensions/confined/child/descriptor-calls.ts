import fs from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import { codeOf } from "../../../base/errors.ts";
import { isInside } from "../../../base/paths.ts";
import { pathOf } from "./file-check.ts";
import { callBack } from "./forwarded/calls.ts";
import { type AnyFunction, mapFsResult, replace, replaceInFs } from "./replace.ts";

const MAX_NAMES = 8;

/**
 * Node's flags forbid these on any descriptor, since they cannot tell its path, and libraries that save a file safely
 * need them. Here each goes by the path that was opened, and so through the guards. Returns the way to that path.
 */
export function patchDescriptorCalls(flush: (path: string) => void): (fd: number) => string | undefined {
  /** The path that each was opened by, and those that it may have been renamed to. */
  const opened = new Map<unknown, string[]>();
  const placeOf = (path: unknown): string => resolve(pathOf(path) ?? "");
  /** Nothing where something else has since moved the file, or the number is another's. */
  function pathAt(fd: unknown): string | undefined {
    const path = opened.get(fd)?.find((each) => {
      const [there, held] = [fs.statSync(each, { throwIfNoEntry: false }), fs.fstatSync(fd as number)];
      return there?.ino === held.ino && there.dev === held.dev;
    });
    return path && fs.realpathSync.native(path);
  }
  replaceInFs("rename", (original) => (...args) => {
    const [from, to] = [placeOf(args[0]), placeOf(args[1])];
    for (const [fd, paths] of opened) {
      const moved = paths.flatMap((path) => (isInside(from, path) ? join(to, relative(from, path)) : []));
      opened.set(fd, [...new Set([...moved, ...paths])].slice(0, MAX_NAMES));
    }
    return original(...args);
  });

  const byPath = { fsync: flush, fdatasync: flush, fchmod: fs.chmodSync, fchown: fs.chownSync, futimes: fs.utimesSync };
  for (const [name, act] of Object.entries(byPath)) {
    replace(fs, `${name}Sync`, (original) => (fd, ...rest) => {
      const path = pathAt(fd);
      if (path) return (act as AnyFunction)(path, ...rest);
      // Nothing is kept of a file that has been removed.
      return opened.has(fd) && fs.fstatSync(fd as number).nlink === 0 ? undefined : original(fd, ...rest);
    });
    const now: AnyFunction = Reflect.get(fs, `${name}Sync`);
    replace(fs, name, (original) => (...args) => {
      return typeof args.at(-1) === "function" ? callBack(args, now, () => []) : original(...args);
    });
  }

  mapFsResult("open", (result, [path]) => {
    const file = result as FileHandle | number;
    opened.set(typeof file === "number" ? file : file.fd, [placeOf(path)]);
    if (typeof file === "number") return file;
    file.chmod = async (mode) => fs.fchmodSync(file.fd, mode);
    file.chown = async (uid, gid) => fs.fchownSync(file.fd, uid, gid);
    file.utimes = async (read, changed) => fs.futimesSync(file.fd, read, changed);
    for (const key of ["sync", "datasync"] as const) {
      // Before Node 26 a handle's own is allowed, and keeps nobody waiting.
      const own = file[key]?.bind(file);
      const byAgent = async (): Promise<void> => fs.fsyncSync(file.fd);
      const unlessDenied = (error: unknown) =>
        codeOf(error) === "ERR_ACCESS_DENIED" ? byAgent() : Promise.reject(error);
      file[key] = async () => (own ? (async () => own())().catch(unlessDenied) : byAgent());
    }
    return file;
  });
  // These flush a handle of Node's own making, which the `open` above never sees.
  for (const method of ["writeFile", "appendFile"]) {
    replace(fs.promises, method, (original) => async (path, data, options) => {
      if (Object(options).flush !== true || !pathOf(path)) return original(path, data, options);
      await original(path, data, { ...Object(options), flush: false });
      return flush(fs.realpathSync.native(pathOf(path) ?? ""));
    });
  }
  return pathAt;
}
