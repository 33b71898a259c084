import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { tryOrUndefined } from "../base/errors.ts";
import { usePinnedSync } from "../base/pinned-path.ts";
import { decodeText, isValidText } from "../base/text.ts";
import { PatternTooSlow, withinTimeLimit } from "../base/time-limit.ts";
import { isBinary } from "../files/file-kind.ts";
import { openToRead } from "./file-access.ts";
import { seeksNonAscii } from "./grep-pattern.ts";
import { narrowWithRipgrep } from "./ripgrep.ts";
import type { Listing } from "./walk.ts";

const GROUP_BYTES = 1024 * 1024;
const GROUP_FILES = 200;

interface Loaded {
  path: string;
  /** Absent where the file is large or unreadable: the full search deals with those. */
  bytes?: Buffer;
}

const readSmall = (file: string): Buffer | undefined =>
  statSync(file).size <= GROUP_BYTES ? readFileSync(file) : undefined;

function load(root: string, path: string): Loaded {
  return { path, bytes: tryOrUndefined(() => usePinnedSync(openToRead(join(root, path)), readSmall)) };
}

function pathsThatMayMatch(group: Loaded[], regex: RegExp): string[] {
  const hasMatch = (bytes: Buffer): boolean =>
    !isBinary(bytes) &&
    ((seeksNonAscii(regex) && !isValidText(bytes)) ||
      decodeText(bytes)
        .split(/\r?\n/)
        .some((line) => regex.test(line)));
  try {
    return withinTimeLimit("", () => group.filter(({ bytes }) => !bytes || hasMatch(bytes))).map(({ path }) => path);
  } catch (error) {
    if (!(error instanceof PatternTooSlow)) throw error;
    return group.map(({ path }) => path);
  }
}

/**
 * Most files are small and hold no match, and a watchdog and several trips to the thread pool for each would cost far
 * more than the matching, so they are ruled out a group at a time.
 */
async function* filterInProcess(root: string, paths: string[], regex: RegExp, signal?: AbortSignal) {
  let group: Loaded[] = [];
  let size = 0;
  for (const path of paths) {
    const file = load(root, path);
    size += file.bytes?.length ?? 0;
    group.push(file);
    if (group.length < GROUP_FILES && size < GROUP_BYTES) continue;
    yield* pathsThatMayMatch(group, regex);
    group = [];
    size = 0;
    await nextTurn(undefined, { signal });
  }
  if (group.length > 0) yield* pathsThatMayMatch(group, regex);
}

/** The files that may hold a match, in order. `batches` is a walk of `root` that has not begun. */
export async function* candidateFiles(
  root: string,
  batches: AsyncIterable<Listing[]>,
  regex: RegExp,
  signal?: AbortSignal,
): AsyncGenerator<string> {
  for await (const listings of narrowWithRipgrep(batches, regex, signal)) {
    const paths = listings.flatMap(({ prefix, files }) => files.toSorted().map((name) => prefix + name));
    yield* filterInProcess(root, paths, regex, signal);
  }
}
