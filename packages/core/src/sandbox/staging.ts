// No mount can cover a path that is not there. So a program gets a scratch folder in place of the nearest one that is,
// and what it has made there under a write grant's name is moved to its place when it ends.

import fs from "node:fs";
import { dirname, join, relative } from "node:path";
import { tryLstat } from "../base/folders.ts";
import { ownPrefix, temporaryBeside } from "../base/leftovers.ts";
import { ancestors, isInside } from "../base/paths.ts";
import { accessAt, type FileRule } from "./file-rules.ts";

/** Each entry of a staged folder that the program may read takes a mount, and bubblewrap takes only so many. */
const MAX_ENTRIES = 1000;

export const SCRATCH_PREFIX = "program-";

export interface StagedFolder {
  path: string;
  /** Mounted at `path`. */
  scratch: string;
  /** The missing write grants below it. */
  grants: string[];
}

function isWritableFolder(folder: string): boolean {
  try {
    fs.accessSync(folder, fs.constants.W_OK);
    return dirname(folder) !== folder && fs.realpathSync.native(folder) === folder;
  } catch {
    return false;
  }
}

/** `mounted` are the rules that the program will have mounts for. `store` is a folder that no capability covers. */
export function stageMissingGrants(
  rules: readonly FileRule[],
  mounted: readonly FileRule[],
  store: string,
): StagedFolder[] {
  const staged = new Map<string, StagedFolder>();
  for (const { path: grant, granted, access } of rules) {
    if (!granted || access !== "write" || tryLstat(grant)) continue;
    const path = [...ancestors(grant)].find(tryLstat) ?? "/";
    if (accessAt(mounted, path) === "write") continue;
    if (!tryLstat(path)?.isDirectory() || !isWritableFolder(path) || !isWritableFolder(store)) continue;
    if (accessAt(mounted, path) !== "none" && fs.readdirSync(path).length > MAX_ENTRIES) continue;
    const folder = staged.get(path) ?? {
      path,
      scratch: fs.mkdtempSync(join(store, ownPrefix(SCRATCH_PREFIX))),
      grants: [],
    };
    staged.set(path, folder);
    folder.grants.push(grant);
    fs.mkdirSync(join(folder.scratch, relative(path, dirname(grant))), { recursive: true });
  }
  return [...staged.values()];
}

/** What the program left running may not have died yet, so no link is followed, and a folder is read by its descriptor. */
export function withDescriptor<T>(entry: string, act: (held: string, fd: number) => T): T {
  const fd = fs.openSync(entry, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
  try {
    return act(`/proc/self/fd/${fd}`, fd);
  } finally {
    fs.closeSync(fd);
  }
}

function copy(entry: string, to: string): void {
  withDescriptor(entry, (held, fd) => {
    const stats = fs.fstatSync(fd);
    if (stats.isFile()) fs.copyFileSync(held, to);
    else {
      fs.mkdirSync(to, stats.mode | 0o700);
      for (const each of fs.readdirSync(held, { withFileTypes: true })) {
        const [inner, place] = [`${held}/${each.name}`, join(to, each.name)];
        if (each.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(inner), place);
        else if (each.isFile() || each.isDirectory()) copy(inner, place);
      }
    }
    fs.utimesSync(to, stats.atime, stats.mtime);
  });
}

/** By way of a name beside it, where no program in the sandbox can put a link in the copy's way. */
function putInPlace(made: string, grant: string): void {
  if (tryLstat(grant)) throw new Error(`something else made ${grant} meanwhile`);
  fs.mkdirSync(dirname(grant), { recursive: true });
  const beside = temporaryBeside(grant);
  try {
    copy(made, beside);
    fs.renameSync(beside, grant);
  } finally {
    fs.rmSync(beside, { recursive: true, force: true });
  }
}

/** Keeps what the grants cover, and returns the other paths that the program wrote. */
export function keepStaged({ path, scratch, grants }: StagedFolder): string[] {
  function visit(made: string, place: string): string[] {
    const stats = fs.lstatSync(made);
    // Never a link, which would be followed at the next launch.
    if (grants.includes(place) && (stats.isFile() || stats.isDirectory())) {
      putInPlace(made, place);
      return [];
    }
    const isOnTheWay = stats.isDirectory() && grants.some((grant) => isInside(place, grant));
    // bubblewrap leaves an empty file, a folder or a link for each thing that it shows there.
    if (!isOnTheWay && (!tryLstat(place) || (stats.isFile() && stats.size > 0))) return [place];
    if (!stats.isDirectory()) return [];
    return withDescriptor(made, (held) =>
      fs.readdirSync(held).flatMap((name) => visit(`${held}/${name}`, join(place, name))),
    );
  }
  return visit(scratch, path);
}
