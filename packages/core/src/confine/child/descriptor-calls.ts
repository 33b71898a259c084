import fs from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { resolve } from "node:path";
import { pathOf } from "./file-check.ts";
import { type AnyFunction, replace } from "./replace.ts";

/**
 * Node's flags forbid these on any descriptor, since they cannot tell its path, and libraries that save a file safely
 * need them. Here each goes by the path that was opened, and so through the guards.
 */
export function mendDescriptorCalls(flush: (path: string) => void): void {
  const opened = new Map<unknown, string>();
  const note = (fd: unknown, path: unknown): void => void opened.set(fd, resolve(pathOf(path) ?? ""));
  /** Nothing where the file has since been moved, or the number is another's. */
  function pathAt(fd: unknown): string | undefined {
    const path = opened.get(fd);
    const there = path && fs.statSync(path, { throwIfNoEntry: false });
    if (!there) return undefined;
    const held = fs.fstatSync(fd as number);
    return there.ino === held.ino && there.dev === held.dev ? fs.realpathSync.native(path) : undefined;
  }

  const byPath = { fsync: flush, fdatasync: flush, fchmod: fs.chmodSync, fchown: fs.chownSync, futimes: fs.utimesSync };
  for (const [name, act] of Object.entries(byPath)) {
    replace(fs, `${name}Sync`, (original) => (fd, ...rest) => {
      const path = pathAt(fd);
      return path ? (act as AnyFunction)(path, ...rest) : original(fd, ...rest);
    });
    const now: AnyFunction = Reflect.get(fs, `${name}Sync`);
    replace(fs, name, (original) => (...args) => {
      const done = args.at(-1);
      if (typeof done !== "function") return original(...args);
      try {
        now(...args.slice(0, -1));
        return process.nextTick(done, null);
      } catch (error) {
        return process.nextTick(done, error);
      }
    });
  }

  replace(fs, "openSync", (original) => (path, ...rest) => {
    const fd = original(path, ...rest);
    note(fd, path);
    return fd;
  });
  replace(fs, "open", (original) => (path, ...rest) => {
    const done = rest.at(-1);
    if (typeof done !== "function") return original(path, ...rest);
    return original(path, ...rest.slice(0, -1), (error: unknown, fd: unknown) => {
      if (!error) note(fd, path);
      done(error, fd);
    });
  });
  replace(fs.promises, "open", (original) => async (path, ...rest) => {
    const file = (await original(path, ...rest)) as FileHandle;
    note(file.fd, path);
    file.chmod = async (mode) => fs.fchmodSync(file.fd, mode);
    file.chown = async (uid, gid) => fs.fchownSync(file.fd, uid, gid);
    return file;
  });
}
