// A mount holds a file or a folder, and not its name. Where a grant's path was missing at the launch, or has been
// replaced since, these stand in for the functions of `fs`, and the agent does the work.
import fs from "node:fs";
import { join, relative, resolve } from "node:path";
import { getSystemErrorMap } from "node:util";
import { codeOf, systemError } from "../../../../base/errors.ts";
import type { FileCalls } from "../../setup.ts";
import { pathOf, realPathOf } from "../file-check.ts";
import { type AnyFunction, replace } from "../replace.ts";
import { forwardedDescriptors, isForwardedDescriptor, statsFrom } from "./descriptors.ts";
import { forwardedHandle, readArguments } from "./file-handle.ts";
import { unwatchFile, watchEvents, watching } from "./watching.ts";
import { copyTree, mkdirRecursive, wholeFiles } from "./whole-files.ts";

/** One function of `fs`, as it returns and as it promises. Its paths are text. */
interface ForwardedCall {
  now: AnyFunction;
  promised: AnyFunction;
}

type Time = Date | number | string;
const secondsOf = (time: Time): number => (time instanceof Date ? time.getTime() / 1000 : Number(time));

/** The agent's errors cross as a code alone. This words one as Node would. */
function asNodeError(error: unknown, syscall: string, path: unknown): unknown {
  const known = !Object(error).syscall && [...getSystemErrorMap()].find(([, [code]]) => code === codeOf(error));
  if (!known) return error;
  const [errno, [code, meaning]] = known;
  const named = typeof path === "string" ? { path } : undefined;
  const message = `${code}: ${meaning}, ${syscall}${named ? ` '${path}'` : ""}`;
  return Object.assign(new Error(message), { errno, code, syscall }, named);
}

const withNodeErrors =
  (method: string, act: unknown): AnyFunction =>
  (...args) => {
    try {
      return (act as AnyFunction)(...args);
    } catch (error) {
      if (Object(args[1]).throwIfNoEntry === false && /^(ENOENT|ENOTDIR)$/.test(codeOf(error) ?? "")) return undefined;
      throw asNodeError(error, method, args[0]);
    }
  };

/** Runs `act` for a function that takes a callback last. `results` gives what that gets after the error. */
export function callBack(
  args: unknown[],
  act: AnyFunction,
  results: (value: unknown, args: unknown[]) => unknown[] = (value) => [value],
): void {
  const done = args.at(-1);
  const given = typeof done === "function" ? args.slice(0, -1) : args;
  const tell = (...outcome: unknown[]): void => {
    if (typeof done === "function") process.nextTick(done, ...outcome);
  };
  new Promise((settle) => settle(act(...given))).then((value) => tell(null, ...results(value, given)), tell);
}

function byPath(host: FileCalls) {
  const [target, entry] = [(path: string) => realPathOf(path, true), (path: string) => realPathOf(path, false)];
  function entriesOf(folder: string, recursive = false): [string, fs.Dirent][] {
    const own = host.readdir(target(folder)).map(([name, type]): [string, fs.Dirent] => {
      const kind = Reflect.get(fs.constants, `UV_DIRENT_${type}`);
      return [join(folder, name), Reflect.construct(fs.Dirent, [name, kind, folder])];
    });
    return [...own, ...own.flatMap(([path, each]) => (recursive && each.isDirectory() ? entriesOf(path, true) : []))];
  }
  return {
    stat: (path: string, options?: fs.StatOptions) =>
      statsFrom(host.stat(target(path), !!options?.bigint), options?.bigint),
    lstat: (path: string, options?: fs.StatOptions) =>
      statsFrom(host.lstat(entry(path), !!options?.bigint), options?.bigint),
    statfs: (path: string) => host.statfs(target(path)),
    access: (path: string, mode?: number) => host.access(target(path), mode),
    realpath: (path: string) => host.realpath(target(path)),
    readlink: (path: string) => host.readlink(entry(path)),
    readdir: (path: string, options?: { recursive?: boolean; withFileTypes?: boolean }) =>
      entriesOf(path, options?.recursive).map(([place, each]) =>
        options?.withFileTypes ? each : relative(path, place),
      ),
    chmod: (path: string, mode: fs.Mode) => host.chmod(target(path), mode),
    chown: (path: string, uid: number, gid: number) => host.chown(target(path), uid, gid),
    utimes: (path: string, read: Time, changed: Time) => host.utimes(target(path), secondsOf(read), secondsOf(changed)),
    mkdir(path: string, given?: fs.MakeDirectoryOptions | fs.Mode) {
      const { recursive, mode = 0o777 } = typeof given === "object" ? (given ?? {}) : { recursive: false, mode: given };
      if (recursive) return mkdirRecursive(resolve(path), mode);
      try {
        return host.mkdir(target(path), typeof mode === "string" ? Number.parseInt(mode, 8) : mode);
      } catch (error) {
        // The agent says so of a folder that is there, where a look at it would be a question.
        if (codeOf(error) !== "EISDIR") throw error;
        throw Object.assign(Object(asNodeError(systemError("EEXIST"), "mkdir", path)), { isFolder: true });
      }
    },
    rmdir: (path: string, options?: fs.RmOptions) =>
      options?.recursive ? wholeFiles.rm(path, options) : host.rmdir(entry(path)),
    unlink: (path: string) => host.unlink(entry(path)),
    rename: (from: string, to: string) => host.rename(entry(from), entry(to)),
  };
}

/** `fs.promises.writeFile` also takes a stream, or anything else that yields parts. */
const acceptingStreams =
  (write: AnyFunction): AnyFunction =>
  async (file, data, options) => {
    if (typeof data === "string" || ArrayBuffer.isView(data)) return write(file, data, options);
    const encoding = typeof options === "string" ? options : Object(options).encoding;
    const parts: Buffer[] = [];
    for await (const part of data as AsyncIterable<string>) parts.push(Buffer.from(part, encoding));
    return write(file, Buffer.concat(parts), options);
  };

/** Returns the calls on paths, for the guards to route to, and takes over those on the agent's descriptors. */
export function forwardedCalls(host: FileCalls): Record<string, ForwardedCall | undefined> {
  const { open, byDescriptor } = forwardedDescriptors(host);
  const opening = (path: string, flags?: fs.OpenMode, mode?: fs.Mode) => open(realPathOf(path, true), flags, mode);
  const promising: Record<string, (now: AnyFunction) => unknown> = {
    open:
      (now) =>
      (...args: unknown[]) =>
        forwardedHandle(now(...args) as number),
    writeFile: acceptingStreams,
    appendFile: acceptingStreams,
    watch: () => watchEvents,
    cp: () => async (from: string, to: string, options?: fs.CopyOptions) => {
      const steps = copyTree(from, to, options);
      for (let step = steps.next(); !step.done; ) step = steps.next(await step.value);
    },
  };
  const all = Object.entries({ ...byPath(host), ...wholeFiles, ...watching, open: opening, ...byDescriptor });
  const calls = Object.fromEntries(
    all.map(([method, act]): [string, ForwardedCall] => {
      const now = withNodeErrors(method, act);
      return [method, { now, promised: (promising[method]?.(now) ?? now) as AnyFunction }];
    }),
  );

  for (const method of [...Object.keys(byDescriptor), "readFile", "writeFile", "appendFile"]) {
    const { now, promised } = calls[method] as ForwardedCall;
    const routing =
      (serve: AnyFunction, descriptorOf = (file: unknown) => file) =>
      (original: AnyFunction): AnyFunction =>
      (...args) => {
        const fd = descriptorOf(args[0]);
        return isForwardedDescriptor(fd) ? serve(fd, ...args.slice(1)) : original(...args);
      };
    const withCallback: AnyFunction = (fd, ...rest) => {
      const given = method === "read" ? [...readArguments(rest.slice(0, -1)), rest.at(-1)] : rest;
      callBack([fd, ...given], now, (value) => (/^(read|write)v?$/.test(method) ? [value, given[0]] : [value]));
    };
    const ofHandle = (file: unknown): unknown => Object(file).fd;
    replace(fs, `${method}Sync`, routing(now));
    replace(fs, method, routing(withCallback));
    replace(
      fs.promises,
      method,
      routing(async (...args) => promised(...args), ofHandle),
    );
  }
  replace(fs, "unwatchFile", (original) => (path, listener) => {
    unwatchFile(pathOf(path) ?? "", listener);
    return original(path, listener);
  });
  return calls;
}
