// What the agent does with files for a process whose mounts do not show them. Nothing that it is handed is trusted.

import type { ChildProcess } from "node:child_process";
import fs from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { systemError, tryOrUndefined } from "../../../base/errors.ts";
import { once } from "../../../base/lazy.ts";
import { temporaryBeside } from "../../../base/leftovers.ts";
import { isInside } from "../../../base/paths.ts";
import { realTarget } from "../../../base/real-target.ts";
import { Waiting } from "../../../capabilities/allowance.ts";
import { deny } from "../../../capabilities/denial.ts";
import type { ExtensionSource } from "../../../resources/types.ts";
import { type FileUse, fileCapability, openingUse } from "../../../sandbox/file-refusal.ts";
import { ruleAt } from "../../../sandbox/file-rules.ts";
import { uncoveredByMove } from "../../../sandbox/find-secrets.ts";
import type { Sandbox } from "../../../sandbox/sandbox.ts";
import type { Exemption } from "../../../sandbox/served-paths.ts";
import { type AccessReporter, type FileCalls, MAX_READ_BYTES, type StatsData } from "../setup.ts";
import { checkedPaths } from "./checked-paths.ts";
import { fileViews, unnamedFile } from "./file-views.ts";
import { saveNewSession } from "./new-session.ts";
import { servedPathsOf } from "./own-files.ts";

const { O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND, O_DIRECTORY, O_SYNC, O_NOFOLLOW, O_NONBLOCK, O_NOCTTY } =
  fs.constants;
const ITS_FLAGS = O_WRONLY | O_RDWR | O_CREAT | O_EXCL | O_TRUNC | O_APPEND | O_DIRECTORY | O_SYNC;
/** Each is one of the agent's own descriptors. */
const MAX_OPEN = 256;

type Waits = "open" | "close" | "rename";
type ServedFileCalls = Omit<FileCalls, Waits> & {
  [K in Waits]: (...args: Parameters<FileCalls[K]>) => ReturnType<FileCalls[K]> | Waiting<ReturnType<FileCalls[K]>>;
};

const dataOf = (stats: fs.Stats | fs.BigIntStats): StatsData =>
  Object.fromEntries(Object.entries(stats).filter(([, value]) => typeof value !== "object"));

export function fileCalls(
  sandbox: Sandbox,
  source: ExtensionSource,
  child: ChildProcess,
  reporter: AccessReporter,
): FileCalls {
  const inferred = source.inferred === true;
  const served = servedPathsOf(sandbox, source);
  const views = once(() => fileViews(sandbox, source.sourceInfo, served));
  const { judge, check, atTarget, atEntry, withPathHeld } = checkedPaths(sandbox, served, reporter);
  /** The settings file that each open draft is for. */
  const drafts = new Map<number, string>();
  /** Likewise for a new session. */
  const sessionDrafts = new Map<number, string>();
  const writable = (): string[] =>
    sandbox.permissions.rules.flatMap(({ path, granted, served, access }) =>
      (granted || served) && access === "write" ? path : [],
    );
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
    const beside = temporaryBeside(grant);
    fs.renameSync(source, beside);
    try {
      const stats = fs.lstatSync(beside);
      if (stats.isSymbolicLink() || (ruleAt(sandbox.permissions.rules, grant)?.isFile && !stats.isFile()))
        throw systemError("EPERM");
      fs.renameSync(beside, grant);
    } catch (error) {
      fs.renameSync(beside, source);
      throw error;
    }
  }

  /** What the rules alone would refuse, and this use has all the same. */
  function exemptionOf(use: FileUse, given: unknown, isFolder = false): [Exemption | undefined, string] {
    const { path, denial, exemption } = judge(use, given, isFolder);
    return [denial && exemption, path];
  }

  function saveSettings(path: string, draft: number, then = (): void => {}): Waiting<void> {
    return new Waiting(
      views()
        .saveSettings(path, draft)
        .finally(() => fs.closeSync(draft)),
      then,
    );
  }

  function makePiFolder(path: string): void {
    if (served.placeOf(path)?.folder.isUsers && !fs.existsSync(dirname(path)))
      fs.mkdirSync(dirname(path), { recursive: true });
    withPathHeld(served.placeOf(path)?.folder.isUsers ? realTarget(dirname(path)) : dirname(path), (folder) =>
      fs.mkdirSync(`${folder}/${basename(path)}`),
    );
  }

  function keep(fd: number): number {
    open.add(fd);
    return fd;
  }

  function openFile(path: string, flags: number, mode: number | string): number {
    // A named pipe must not make the agent wait.
    const fd = atEntry(openingUse(flags), path, (entry) =>
      fs.openSync(entry, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY, mode),
    );
    const stats = fs.fstatSync(fd);
    if (stats.isFile() || stats.isDirectory()) return fd;
    fs.closeSync(fd);
    throw systemError("ENXIO");
  }

  function remove(path: string, act: (entry: string) => void): void {
    atEntry("replace", path, (entry, real) => {
      act(entry);
      served.release(real);
    });
  }

  const calls: ServedFileCalls = {
    lack(use, given, isFolder) {
      const { path, denial, exemption } = judge(use, given, isFolder === true);
      if (denial && exemption === "settings" && use === "read" && views().lacksPart(path)) {
        // A guard must not take a part of its rules for all of them.
        if (sandbox.capabilities.includes("guard")) return denial;
        if (path.endsWith(".json")) deny({ ...denial, use: `reading all of a section of ${path}`, silent: true });
      }
      const isView = exemption === "settings" ? use !== "replace" : exemption === "git config";
      const isFolderUse = exemption === "folder" && (use === "read" || use === "write" || isFolder === true);
      const rule = denial ? undefined : ruleAt(sandbox.permissions.rules, path);
      // A write at a grant needs the folders above it, and one just inside says that the grant is a folder.
      if (rule?.granted && /^(create|rename to)$/.test(use) && [path, dirname(path)].includes(rule.path))
        fs.mkdirSync(dirname(path), { recursive: true });
      if (!denial || isView || isFolderUse || exemption === "new session") return undefined;
      const isThere = isFolder === true && inferred && tryOrUndefined(() => fs.statSync(path))?.isDirectory();
      // Making a folder that is there changes nothing, so it is worth no question.
      return isThere || (isFolder === true && sandbox.permissions.parents.includes(path) && fs.existsSync(path))
        ? undefined
        : denial;
    },
    stat: (path, bigint) => atTarget("probe", path, (held) => dataOf(fs.statSync(held, { bigint }))),
    lstat: (path, bigint) => atEntry("probe entry", path, (entry) => dataOf(fs.lstatSync(entry, { bigint }))),
    statfs: (path) => atTarget("probe", path, (held) => ({ ...fs.statfsSync(held) })),
    access: (path, mode) => atTarget("probe", path, (held) => fs.accessSync(held, mode)),
    realpath: (path) =>
      atTarget("probe", path, () => {
        const [real, place] = [check("probe", path), served.placeOf(resolve(path))];
        // Where a link of the user's leads to what the process cannot use, its own name is the one that works.
        return place && judge("read", real).denial ? place.path : real;
      }),
    readlink: (path) => atEntry("probe entry", path, (entry) => fs.readlinkSync(entry)),
    readdir(given) {
      const list = (held: string): ReturnType<FileCalls["readdir"]> =>
        fs
          .readdirSync(held, { withFileTypes: true })
          .map((each) => [each.name, each.isDirectory() ? "DIR" : each.isSymbolicLink() ? "LINK" : "FILE"]);
      const [exemption, path] = exemptionOf("read", given);
      if (exemption !== "folder") return atTarget("read", given, list);
      return atTarget("probe", path, list).filter(([name]) => !served.isHidden(name));
    },
    chmod(path, mode) {
      // Code tightens the mode of the folder or the settings that it has saved to. That is pi's to choose.
      if (!/^(folder|settings)$/.test(exemptionOf("write", path)[0] ?? ""))
        atTarget("write", path, (held) => fs.chmodSync(held, mode));
    },
    chown: (path, uid, gid) => atTarget("write", path, (held) => fs.chownSync(held, uid, gid)),
    utimes: (path, read, changed) => atTarget("write", path, (held) => fs.utimesSync(held, read, changed)),
    mkdir(given, mode) {
      const { path, denial, exemption } = judge("create", given, true);
      if (denial && exemption === "folder") return makePiFolder(path);
      if (denial && !calls.lack("create", path, true) && fs.existsSync(path)) throw systemError("EISDIR");
      atEntry("create", given, (entry) => void fs.mkdirSync(entry, Number(mode)), true);
    },
    rmdir: (path) => remove(path, fs.rmdirSync),
    unlink: (path) => remove(path, fs.unlinkSync),
    rename(from, to) {
      const [exemption, path] = exemptionOf("rename to", to);
      if (exemption === "settings") {
        check("replace", from);
        return saveSettings(path, openFile(from, 0, 0), () => remove(from, fs.unlinkSync));
      }
      const secret = uncoveredByMove(sandbox.permissions.rules, check("replace", from), check("rename to", to));
      if (secret) {
        const capability = fileCapability("read", secret, sandbox.permissions);
        throw deny({ name: sandbox.name, capability, use: `moving ${secret} to where it would be no secret` });
      }
      return remove(from, (source) =>
        atEntry("rename to", to, (entry, real) =>
          writable().includes(real) ? becomeGrant(source, real) : fs.renameSync(source, entry),
        ),
      );
    },
    makeGrantFolder(path, recursive) {
      // By name, since the process can change nothing above a grant.
      const isOnTheWay =
        sandbox.permissions.parents.includes(path) && writable().some((grant) => isInside(path, grant));
      if (!isOnTheWay && !writable().includes(path)) throw systemError("EACCES");
      return fs.mkdirSync(path, { recursive: recursive === true });
    },

    open(given, asked, mode) {
      if (open.size >= MAX_OPEN) throw systemError("EMFILE");
      const flags = asked & ITS_FLAGS;
      const use = openingUse(flags);
      const [exemption, path] = exemptionOf(use, given);
      if (exemption === "git config") return keep(views().openGitConfig(path));
      if (exemption === "new session") {
        const draft = keep(unnamedFile("", flags));
        sessionDrafts.set(draft, path);
        return draft;
      }
      // Code opens a folder to flush it after a rename.
      if (exemption === "folder" && use === "read")
        return keep(atTarget("probe", path, (held) => fs.openSync(held, O_DIRECTORY)));
      if (exemption !== "settings") return keep(openFile(given, flags, mode));
      if (flags & O_EXCL && fs.existsSync(path)) throw systemError("EEXIST");
      let fd = -1;
      const opened = views()
        .openSettings(path, flags)
        .then((made) => (fd = made));
      return new Waiting(opened, () => {
        if (use !== "read") drafts.set(fd, path);
        return keep(fd);
      });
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
      const session = sessionDrafts.get(fd);
      sessionDrafts.delete(fd);
      try {
        if (session) saveNewSession(sandbox, session, fd);
      } catch (error) {
        fs.closeSync(fd);
        throw error;
      }
      const path = drafts.get(fd);
      drafts.delete(fd);
      return path ? saveSettings(path, fd) : fs.closeSync(fd);
    },
  };
  // The connection takes the wait out of each result.
  return calls as FileCalls;
}
