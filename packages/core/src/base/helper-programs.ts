// Programs that pi starts by name. Its working folder may be a stranger's repository, which Windows searches first, and
// which an empty or relative entry of the PATH names on any system.
import { accessSync, constants, statSync } from "node:fs";
import { basename, delimiter, extname, isAbsolute, join } from "node:path";
import { withoutParentLink } from "./child-environment.ts";
import { systemError } from "./errors.ts";

export const WINDOWS = process.platform === "win32";

// Loaded at the first command, since most starts run none.
export const childProcess = () => process.getBuiltinModule("node:child_process");

/** A confined process sees no program. Its host finds and starts each one, and clears up after it. */
export const hostStartsPrograms = (): boolean => process.permission?.has("child") === false;

const systemFolder = (): string => join(process.env.SystemRoot ?? "C:\\Windows", "System32");

/** The absolute folders of the PATH. Never none, since an empty PATH means the working folder. */
export function pathFolders(path = process.env.PATH ?? ""): string[] {
  const entries = path.split(delimiter).map((entry) => (WINDOWS ? entry.replaceAll('"', "") : entry));
  const folders = entries.filter(isAbsolute);
  if (folders.length > 0) return folders;
  return WINDOWS ? [systemFolder()] : ["/usr/bin", "/bin"];
}

export function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** `endings` count on Windows alone, where only a shell can start a batch file. */
export function findProgram(name: string, folders = pathFolders(), endings = [".com", ".exe"]): string | undefined {
  const names = WINDOWS ? [...(extname(name) ? [name] : []), ...endings.map((ending) => name + ending)] : [name];
  return folders.flatMap((folder) => names.map((each) => join(folder, each))).find(isProgram);
}

/** What to give `spawn` for `command`. Throws ENOENT for a name that is not on the PATH. A path stays as it is. */
export function programPath(command: string, { batchFiles = false } = {}): string {
  if (basename(command) !== command || hostStartsPrograms()) return command;
  const found = findProgram(command, pathFolders(), batchFiles ? [".com", ".exe", ".bat", ".cmd"] : undefined);
  if (!found) throw systemError("ENOENT", `${command} is not on the PATH (ENOENT)`);
  return found;
}

/** One of Windows's own programs, whatever the PATH holds. */
export const windowsProgram = (name: string): string => join(systemFolder(), `${name}.exe`);

/** For the `shell` option, which by itself falls back on a bare `cmd.exe`. */
export const systemShell = (): string => (WINDOWS ? windowsProgram("cmd") : "/bin/sh");

/** Keeps a helper from finding its own helpers in the working folder, as `#!/usr/bin/env node` or a shell would. */
export function helperEnv(given: NodeJS.ProcessEnv = process.env): NodeJS.ProcessEnv {
  const env = withoutParentLink(given);
  const key = (WINDOWS && Object.keys(env).find((name) => name.toUpperCase() === "PATH")) || "PATH";
  const path = pathFolders(env[key]).join(delimiter);
  return { ...env, [key]: path, ...(WINDOWS && { NoDefaultCurrentDirectoryInExePath: "1" }) };
}

/** For a library that starts a helper by name, and takes no environment. `work` must be synchronous. */
export function withHelperEnv<T>(work: () => T): T {
  const { env } = process;
  process.env = helperEnv();
  try {
    return work();
  } finally {
    process.env = env;
  }
}
