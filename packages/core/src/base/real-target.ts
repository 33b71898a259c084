import { readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { codeOf, tryOrUndefined } from "./errors.ts";
import { isInside } from "./paths.ts";

/** Where a write to `path` lands: every symbolic link is followed, even one whose target does not exist yet. */
export function realTarget(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (codeOf(error) !== "ENOENT" || dirname(path) === path) throw error;
  }
  const folder = realTarget(dirname(path));
  const place = join(folder, basename(path));
  const link = tryOrUndefined(() => readlinkSync(place));
  return link === undefined ? place : realTarget(resolve(folder, link));
}

/** Nothing for a path that leads nowhere: through a loop of links, or a folder that the user may not enter. */
export const tryRealTarget = (path: string): string | undefined => tryOrUndefined(() => realTarget(path));

/** Whether a folder is the home folder or one above it, by any name. It holds keys and others' files, and is no project. */
export function containsHome(folder: string): boolean {
  const real = (path: string): string => tryRealTarget(path) ?? path;
  return [homedir(), real(homedir())].some((home) => isInside(real(folder), home));
}
