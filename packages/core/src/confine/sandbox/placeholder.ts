import { existsSync, mkdirSync, type Stats, utimesSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

/** `notes.md`, and not `.cache` or `conf.d`. */
const FILE_NAME = /[^/\\]\.(?!d$)[a-z]\w{0,5}$/i;

/** Creates what a write grant names. Neither Node's flags nor a mount can cover a path that is not there. */
export function createPlaceholder(path: string): void {
  if (existsSync(path)) return;
  try {
    if (!FILE_NAME.test(path)) return void mkdirSync(path, { recursive: true });
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, "", { flag: "wx" });
    utimesSync(path, 0, 0);
  } catch {
    // The extension meets the same error if it ever writes there.
  }
}

/** Whether nobody has written to such a file yet. */
export const isPlaceholder = (stats: Stats): boolean => stats.isFile() && stats.size === 0 && stats.mtimeMs === 0;
