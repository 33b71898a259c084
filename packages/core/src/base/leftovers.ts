// A temporary name says whose it is, so that what a killed process left can be told from what a live one is writing.
import { lstatSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { digest } from "./digest.ts";
import { tryOrUndefined } from "./errors.ts";
import { pidSpace, processExists } from "./file-lock.ts";

/** Longer than anyone leaves a consent screen open. */
const ABANDONED_MS = 24 * 60 * 60 * 1000;

/** A process id means something only in its own machine and container, and a folder can be shared. */
const ownSpace = (): string => `${digest(pidSpace()).slice(0, 8)}-`;

/** The start of a temporary name of this process's. */
export const ownPrefix = (prefix: string): string => `${prefix}${ownSpace()}${process.pid}-`;

/** Whether a name that `ownPrefix` began is known to be that of a process which has ended. */
export function makerHasEnded(name: string, prefix: string): boolean {
  const own = prefix + ownSpace();
  return name.startsWith(own) && !processExists(Number.parseInt(name.slice(own.length), 10));
}

/** Removes what is named `prefix…suffix` in a folder, where its maker has ended or it has lain for a day. */
export function removeLeftovers(folder: string, prefix: string, suffix = ""): void {
  const names = tryOrUndefined(() => readdirSync(folder)) ?? [];
  for (const name of names.filter((each) => each.startsWith(prefix) && each.endsWith(suffix))) {
    const path = join(folder, name);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats || (!makerHasEnded(name, prefix) && Date.now() - stats.mtimeMs <= ABANDONED_MS)) continue;
    // A script of the killed command may still be writing there. The next command tries again.
    tryOrUndefined(() => rmSync(path, { recursive: true, force: true }));
  }
}

/** A new name in the folder of `path`, from which a rename can replace it. */
export const temporaryBeside = (path: string): string =>
  join(dirname(path), `${ownPrefix(".pi-")}${crypto.randomUUID()}.tmp`);

/** Removes those that killed processes left. */
export const removeTemporaries = (folder: string): void => removeLeftovers(folder, ".pi-", ".tmp");
