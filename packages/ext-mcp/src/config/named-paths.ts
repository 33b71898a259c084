// The files and folders that a server's entry names, as capabilities.

import { existsSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, resolve } from "node:path";
import {
  containsHome,
  isInside,
  type Locations,
  pathCapability,
  resolveUserPath,
  tryOrUndefined,
} from "@pi-market/core";
import { namesProgram } from "./paths.ts";

/** These are changed by way of a journal or a temporary file beside them, so they need their folder. */
const DATABASE = /\.(db|duckdb|sqlite3?|jsonl)$/i;
const FOLDER_FLAG = /^--?[\w-]*(dir|directory|folder)$/i;
/** uv keeps a project's environment and lock in the folder that these name. */
const UV_FOLDER_FLAG = /^--(directory|project)$/;
/** As in a capability, `.` never means the home folder or one above it. */
const SPELLS_OUT = /^(--?[\w-]+=)?([~/]|\$\{(env:)?(userHome|HOME)\b)/;
const SYSTEM = /^\/(dev|proc|sys)(\/|$)/;

/** A local server's command, with its variables filled in. */
export interface CommandLine {
  command: string;
  args: string[];
  /** The same as its entry has them. */
  written: string[];
  env: Record<string, string>;
  /** Absent for a server that starts in its private home. */
  cwd?: string;
}

export interface NamedPaths {
  capabilities: string[];
  /** Why something that it names is not among them. */
  notes: string[];
}

const real = (path: string): string => tryOrUndefined(() => realpathSync.native(path)) ?? path;
const isAboveHome = (folder: string): boolean => containsHome(folder) && real(folder) !== real(homedir());

function kindOf(path: string): "folder" | "file" | undefined {
  const stats = tryOrUndefined(() => statSync(path));
  return stats?.isDirectory() ? "folder" : stats?.isFile() ? "file" : undefined;
}

export function namedPaths({ command, args, written, env, cwd }: CommandLine, locations: Locations): NamedPaths {
  const found: NamedPaths = { capabilities: [], notes: [] };
  function grant(access: "read" | "write", path: string, named = path): void {
    const capability = pathCapability(access, path, locations);
    if (capability) found.capabilities.push(capability);
    else found.notes.push(`${named} is a secret, pi's own or a link out of the project, so naming it opens nothing`);
  }
  function grantDatabase(path: string): void {
    if (!containsHome(dirname(path))) return void grant("write", dirname(path), path);
    // Or it would pass for empty.
    if (kindOf(path) === "file") grant("write", path);
    found.notes.push(`To save ${path} may take all of ${dirname(path)}: move it into a folder of its own`);
  }
  function pathOf(word: string): string | undefined {
    const text = word.replace(/^(sqlite:\/\/\/|file:(\/\/)?)/, "");
    if (!text || /[\0\n]|^\w+:\/\//.test(text) || SYSTEM.test(text)) return undefined;
    return cwd || isAbsolute(text) || /^~(\/|$)/.test(text) ? resolveUserPath(cwd ?? "/", text) : undefined;
  }

  for (const [at, arg] of args.entries()) {
    const [, joined, word = arg] = /^(--?[\w-]+)=(.*)$/s.exec(arg) ?? [];
    const flag = joined ?? (args[at - 1]?.match(/^--?[\w-]+$/)?.[0] || "");
    const path = word.startsWith("-") ? undefined : pathOf(word);
    if (!path) continue;
    const kind = kindOf(path);
    if (basename(command) === "uv" && UV_FOLDER_FLAG.test(flag) && !containsHome(path)) grant("write", path);
    else if (namesProgram(command, args, at)) {
      // A script is mounted as code. This is what `node --env-file` or `uvx --from` is given.
      if (kind && flag && !containsHome(path) && !/\.([cm]?[jt]s|py)$/.test(path)) grant("read", path);
    } else if (kind === "folder" && containsHome(path) && !SPELLS_OUT.test(written[at] ?? "")) {
      found.notes.push(`"${written[at]}" is ${path} here, which opens only where an entry spells it out`);
    } else if (kind === "folder" && isAboveHome(path)) {
      // After a flag, `/` is as often the path of an address.
      if (word === "/" && flag && !FOLDER_FLAG.test(flag)) continue;
      for (const each of [homedir(), locations.projectRoot])
        if (isInside(path, each) && !isAboveHome(each)) grant("write", each);
      found.notes.push(`${path} opens only your home folder and the project`);
    } else if (kind === "folder") grant("write", path);
    else if (DATABASE.test(path)) grantDatabase(path);
    else if (kind === "file") grant("read", path);
    else if (FOLDER_FLAG.test(flag) && dirname(path) !== resolve("/") && existsSync(dirname(path)))
      grant("write", path);
  }
  for (const [name, value] of Object.entries(env)) {
    const isDatabase = DATABASE.test(value) || (/MEMORY/i.test(name) && value.endsWith(".json"));
    // The official memory server takes a bare name from its own folder.
    const path = isDatabase && /[/\\]/.test(value) ? pathOf(value) : undefined;
    if (path) grantDatabase(path);
  }
  return found;
}
