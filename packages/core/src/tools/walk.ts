// Not ripgrep's walk, which lists no folder and no link, reads some ignore files otherwise than git, and cannot run in a
// confined process.
import { readdirSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { join, sep } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { tryPin, usePinnedSync } from "../base/pinned-path.ts";
import { withinTimeLimit } from "../base/time-limit.ts";
import { toolEnvironment } from "./environment.ts";
import { openToRead } from "./file-access.ts";
import { globMatcher } from "./glob.ts";
import { notIgnored, type Rules, readRules, rulesAbove, rulesInside } from "./ignore-rules.ts";

/** A step reads folders for this long, and then lets the rest of the program run. */
const STEP_MS = 4;
/** Matching gets one time limit for this many names. */
const NAMES_PER_LIMIT = 2000;

/** What a walk finds in one folder. The names are in no order. */
export interface Listing {
  /** The real path of the walk's root. */
  root: string;
  /** The folder's path from there, with a forward slash after each name. */
  prefix: string;
  files: string[];
  folders: string[];
  /** Links, pipes and the like. */
  others: string[];
  /** No file was left out. */
  hasAllFiles: boolean;
  /** The sandbox hides nothing in or below it. */
  isOpen: boolean;
}

export interface WalkOptions {
  glob?: string;
  signal?: AbortSignal;
  onSkipped(path: string, why: "unreadable" | "hidden by the sandbox"): void;
}

interface Folder extends Listing {
  real: string;
  /** Its own ignore files join them when it is read. */
  rules: Rules[];
  /** Once it is read: those to enter, the first one last. */
  subfolders: Folder[] | undefined;
}

/** Fills in all of a folder's names, and returns their number. */
function readFolder({ real, isOpen, files, folders, others }: Folder): number {
  // The sandbox need not be asked about a folder that is still where it was found.
  const pinned = (isOpen && toolEnvironment() && tryPin(real)) || openToRead(real);
  const children = usePinnedSync(pinned, (path) => readdirSync(path, { withFileTypes: true }));
  for (const child of children) (child.isFile() ? files : child.isDirectory() ? folders : others).push(child.name);
  return children.length;
}

function readIgnoreFiles(folder: Folder): void {
  const { real, files, folders, others } = folder;
  const has = (name: string): boolean => files.includes(name) || folders.includes(name) || others.includes(name);
  if (has(".git")) {
    folder.rules = readRules(real, ".git/info/exclude");
    for (const names of [files, folders, others]) if (names.includes(".git")) names.splice(names.indexOf(".git"), 1);
  }
  if (has(".gitignore")) folder.rules = [...folder.rules, ...readRules(real, ".gitignore")];
}

/** The paths of all that a listing holds. A folder's ends in a slash. */
export const pathsOf = ({ prefix, files, folders, others }: Listing): string[] =>
  [...files, ...folders.map((name) => `${name}/`), ...others].sort().map((name) => prefix + name);

/**
 * What git would not ignore below `root`, a few folders at a time: each folder, and then its subfolders in order of name.
 * Links are listed and never followed.
 */
export async function* walk(root: string, { glob, signal, onSkipped }: WalkOptions): AsyncGenerator<Listing[]> {
  const matches = glob && globMatcher(glob, root);
  const environment = toolEnvironment();
  const realRoot = await realpath(root);

  function newFolder(real: string, prefix: string, rules: Rules[], isInOpen: boolean): Folder {
    const isOpen = isInOpen || !environment?.hidesSomeOf(real);
    return {
      root: realRoot,
      prefix,
      files: [],
      folders: [],
      others: [],
      hasAllFiles: true,
      isOpen,
      real,
      rules,
      subfolders: undefined,
    };
  }

  function wanted({ prefix }: Folder, names: string[]): string[] {
    return matches ? names.filter((name) => matches(name, prefix)) : names;
  }

  function allowed({ real, prefix, rules, isOpen }: Folder, names: string[], areFolders = false): string[] {
    const kept = notIgnored(rules, real, names, areFolders);
    if (isOpen) return kept;
    const hidden = new Set(kept.filter((name) => environment?.isHidden(join(real, name))));
    for (const name of [...hidden].sort()) onSkipped(prefix + name, "hidden by the sandbox");
    return kept.filter((name) => !hidden.has(name));
  }

  function leaveOut(folder: Folder): void {
    const { real, prefix, rules, isOpen, files, folders, others } = folder;
    folder.files = allowed(folder, wanted(folder, files));
    folder.hasAllFiles = folder.files.length === files.length;
    if (others.length > 0) folder.others = allowed(folder, wanted(folder, others));
    if (folders.length === 0) return;
    const entered = allowed(folder, folders, true).sort().reverse();
    folder.folders = wanted(folder, entered);
    folder.subfolders = entered.map((name) => {
      const inner = real.endsWith(sep) ? real + name : real + sep + name;
      return newFolder(inner, `${prefix}${name}/`, rulesInside(rules, inner, name), isOpen);
    });
  }

  const top = newFolder(realRoot, "", rulesAbove(realRoot), false);
  // Both are stacks, with what comes first on top.
  const unread = [top];
  const unreported = [top];

  function readNextFolders(): void {
    const read: Folder[] = [];
    let names = 0;
    const until = performance.now() + STEP_MS;
    do {
      const folder = unread.pop() as Folder;
      folder.subfolders = [];
      try {
        names += readFolder(folder);
      } catch (error) {
        if (folder === top) throw error;
        onSkipped(folder.prefix, "unreadable");
      }
      readIgnoreFiles(folder);
      read.push(folder);
    } while (unread.length > 0 && performance.now() < until);
    // Setting a time limit costs as much as matching some hundred names, so folders share one.
    withinTimeLimit(realRoot, () => read.forEach(leaveOut), Math.floor(names / NAMES_PER_LIMIT) + 1);
    for (const { subfolders = [] } of read.reverse()) for (const each of subfolders) unread.push(each);
  }

  while (unread.length > 0) {
    await nextTurn(undefined, { signal });
    readNextFolders();
    const batch: Listing[] = [];
    for (let next = unreported.at(-1); next?.subfolders; next = unreported.at(-1)) {
      batch.push(unreported.pop() as Folder);
      for (const each of next.subfolders.splice(0)) unreported.push(each);
    }
    yield batch;
  }
}
