import fs from "node:fs";
import { resolve } from "node:path";
import { tryOrUndefined } from "../../../../base/errors.ts";
import type { Launch } from "../../ipc/programs.ts";

/** What Node hands a process's handle, once it has checked the arguments and applied `shell`. */
export interface NodeLaunch {
  file: string;
  /** The first is the program's own name. */
  args: string[];
  cwd?: string;
  envPairs: string[];
}

export function launchOf(
  { file, args, cwd, envPairs }: NodeLaunch,
  stdio: Launch["stdio"],
  startFolder: string,
): Launch {
  const variables = envPairs.map((pair) => [pair.slice(0, pair.indexOf("=")), pair.slice(pair.indexOf("=") + 1)]);
  const folder = resolve(cwd ?? ".");
  return {
    command: file,
    args: args.slice(1).map(String),
    cwd: !cwd && folder === startFolder ? undefined : folder,
    env: Object.fromEntries(variables.filter(([name]) => name)),
    stdio,
  };
}

/** Descriptors 1 and 2 are diverted to pi. */
export function writeToDescriptor(fd: number, bytes: Uint8Array): void {
  if (fd === 1 || fd === 2) process[fd === 1 ? "stdout" : "stderr"].write(bytes);
  else tryOrUndefined(() => fs.writeFileSync(fd, bytes));
}
