// What the agent does with files for a process whose mounts do not show them. Nothing that it is handed is trusted.
import type { ChildProcess } from "node:child_process";
import fs from "node:fs";
import { dirname, join } from "node:path";
import { systemError } from "../../../base/errors.ts";
import { isInside } from "../../../base/paths.ts";
import { openingUse } from "../../../sandbox/file-refusal.ts";
import type { Sandbox } from "../../../sandbox/sandbox.ts";
import { type AccessReporter, type FileCalls, MAX_READ_BYTES, type StatsData } from "../setup.ts";
import { checkedPaths } from "./checked-paths.ts";

const { O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND, O_DIRECTORY, O_SYNC, O_NOFOLLOW, O_NONBLOCK, O_NOCTTY } =
  fs.constants;
const ITS_FLAGS = O_WRONLY | O_RDWR | O_CREAT | O_EXCL | O_TRUNC | O_APPEND | O_DIRECTORY | O_SYNC;
/** Each is one of the agent's own descriptors. */
const MAX_OPEN = 256;

const dataOf = (stats: fs.Stats | fs.BigIntStats): StatsData =>
  Object.fromEntries(Object.entries(stats).filter(([, value]) => typeof value !== "object"));

export function fileCalls(sandbox: Sandbox, child: ChildProcess, reporter: AccessReporter): FileCalls {
  const { check, atTarget, atEntry } = checkedPaths(sandbox, reporter);
  const writable = (): string[] =>
    sandbox.permissions.rules.flatMap(({ path, granted, access }) => (granted && access === "write" ? path : []));
  const open = new Set<number>();
  child.once("close", () => {
    for (const fd of open) fs.closeSync(fd);
    open.clear();
  });
  const own = (fd: number): number => {
    if (!open.has(fd)) throw systemError("EBADF");
    return fd;
  };

  /** A link in a grant's place would be followed at the next launch. Beside the grant, no program can swap one in. */
  function becomeGrant(source: string, grant: string): void {
    const beside = join(dirname(grant), `.pi-${crypto.randomUUID()}.tmp`);
    fs.renameSync(source, beside);
    try {
      if (fs.lstatSync(beside).isSymbolicLink()) throw systemError("EPERM");
      fs.renameSync(beside, grant);
    } catch (error) {
      fs.renameSync(beside, source);
      throw error;
    }
  }

  return {
    stat: (path, bigint) => atTarget("probe", path, (held) => dataOf(fs.statSync(held, { bigint }))),
    lstat: (path, bigint) => atEntry("probe entry", path, (entry) => dataOf(fs.lstatSync(entry, { bigint }))),
    statfs: (path) => atTarget("probe", path, (held) => ({ ...fs.statfsSync(held) })),
    access: (path, mode) => atTarget("probe", path, (held) => fs.accessSync(held, mode)),
    realpath: (path) => atTarget("probe", path, () => check("probe", path)),
    readlink: (path) => atEntry("probe entry", path, (entry) => fs.readlinkSync(entry)),
    readdir: (path) =>
      atTarget("read", path, (held) =>
        fs
          .readdirSync(held, { withFileTypes: true })
          .map((each) => [each.name, each.isDirectory() ? "DIR" : each.isSymbolicLink() ? "LINK" : "FILE"]),
      ),
    chmod: (path, mode) => atTarget("write", path, (held) => fs.chmodSync(held, mode)),
    chown: (path, uid, gid) => atTarget("write", path, (held) => fs.chownSync(held, uid, gid)),
    utimes: (path, read, changed) => atTarget("write", path, (held) => fs.utimesSync(held, read, changed)),
    mkdir: (path, mode) => atEntry("create", path, (entry) => void fs.mkdirSync(entry, Number(mode))),
    rmdir: (path) => atEntry("replace", path, (entry) => fs.rmdirSync(entry)),
    unlink: (path) => atEntry("replace", path, (entry) => fs.unlinkSync(entry)),
    rename: (from, to) =>
      atEntry("replace", from, (source) =>
        atEntry("replace", to, (entry, real) =>
          writable().includes(real) ? becomeGrant(source, real) : fs.renameSync(source, entry),
        ),
      ),
    makeGrantFolder(path, recursive) {
      // By name, since the process can change nothing above a grant.
      const isOnTheWay =
        sandbox.permissions.parents.includes(path) && writable().some((grant) => isInside(path, grant));
      if (!isOnTheWay && !writable().includes(path)) throw systemError("EACCES");
      return fs.mkdirSync(path, { recursive: recursive === true });
    },

    open(path, asked, mode) {
      if (open.size >= MAX_OPEN) throw systemError("EMFILE");
      const flags = asked & ITS_FLAGS;
      // A named pipe must not make the agent wait.
      const fd = atEntry(openingUse(flags), path, (entry) =>
        fs.openSync(entry, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY, mode),
      );
      const stats = fs.fstatSync(fd);
      if (!stats.isFile() && !stats.isDirectory()) {
        fs.closeSync(fd);
        throw systemError("ENXIO");
      }
      open.add(fd);
      return fd;
    },
    read(fd, length, position) {
      const bytes = Buffer.alloc(Math.min(length, MAX_READ_BYTES, fs.fstatSync(own(fd)).size + 1));
      return bytes.subarray(0, fs.readSync(fd, bytes, 0, bytes.length, position));
    },
    write: (fd, bytes, position) => fs.writeSync(own(fd), bytes, 0, bytes.length, position),
    fstat: (fd, bigint) => dataOf(fs.fstatSync(own(fd), { bigint })),
    ftruncate: (fd, length) => fs.ftruncateSync(own(fd), length),
    close(fd) {
      open.delete(own(fd));
      fs.closeSync(fd);
    },
  };
}
