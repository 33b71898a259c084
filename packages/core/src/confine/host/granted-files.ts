// What the agent does for a running process's granted files.
import { closeSync, constants, fsyncSync, lstatSync, openSync, realpathSync, type Stats } from "node:fs";
import { resolve } from "node:path";
import { pinFiles } from "../../base/pinned-files.ts";
import { accessAt } from "../sandbox/file-rules.ts";
import type { Launched } from "../sandbox/launch.ts";
import type { Reach } from "../sandbox/reach.ts";

function statsOf(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/**
 * A mount holds a file or a folder, and not its name. Keeps pi's own tools from replacing one, and returns a function
 * that lists the grants which something else has replaced, removed or created since the launch.
 */
export function followMounts({ child, sandbox }: Launched): (() => string[]) | undefined {
  if (!sandbox.kernel) return undefined;
  const paths = sandbox.reach.rules.flatMap(({ path, granted }) => (granted ? path : []));
  child.once("close", pinFiles(paths));
  const inodes = paths.map((path) => statsOf(path)?.ino);
  return () => paths.filter((path, at) => statsOf(path)?.ino !== inodes[at]);
}

/** `fsync`, which Node's flags forbid the process itself. Only for a real path that it may write. */
export function flushFor({ rules }: Reach, given: unknown): void {
  const path = resolve(String(given));
  if (accessAt(rules, path) !== "write" || realpathSync.native(path) !== path) return;
  const stats = lstatSync(path);
  if (!stats.isFile() && !stats.isDirectory()) return;
  const file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    fsyncSync(file);
  } finally {
    closeSync(file);
  }
}
