import { readdirSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { digest } from "../base/digest.ts";
import { codeOf, PiError } from "../base/errors.ts";
import { realTarget } from "../base/real-target.ts";
import { ownerOf } from "../config/file-owners.ts";
import { getAgentDir } from "../config/locations.ts";
import type { SessionHeader } from "./entries.ts";
import { withLines } from "./read-file.ts";

const MAX_NAME_BYTES = 255;

export interface SessionFile {
  path: string;
  header: SessionHeader;
  modified: Date;
}

export function getDefaultSessionDir(cwd: string, agentDir: string = getAgentDir()): string {
  const name = `--${resolve(cwd)
    .replace(/^[/\\]/, "")
    .replace(/[/\\:]/g, "-")}--`;
  // No file system takes the whole name of a very deep folder.
  const fits = Buffer.byteLength(name) <= MAX_NAME_BYTES;
  return join(agentDir, "sessions", fits ? name : `--${digest(name).replace(/\W/g, "-")}--`);
}

export function assertValidSessionId(id: string): void {
  if (/^[a-z\d]([\w.-]{0,198}[a-z\d])?$/i.test(id)) return;
  const hint = "Use up to 200 letters, digits, dots, underscores and hyphens, with a letter or digit at each end.";
  throw new PiError("USAGE", `${JSON.stringify(id)} is not a valid session id`, hint);
}

export const fileNameOf = ({ timestamp, id }: SessionHeader): string =>
  `${timestamp.replace(/[:.]/g, "-")}_${id}.jsonl`;

function children(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return [];
    throw error;
  }
}

/** The folders of every project's sessions. What a confined package keeps beside them is not the user's to resume. */
export function allSessionDirs(agentDir: string = getAgentDir()): string[] {
  const isPackages = (folder: string): boolean =>
    !basename(folder).startsWith("--") &&
    ownerOf(agentDir, join(realTarget(agentDir), "sessions", basename(folder))) !== undefined;
  return children(join(agentDir, "sessions")).filter((folder) => !isPackages(folder));
}

/** The sessions in some folders, the latest first. Two working folders can share one, so `cwd` picks by header. */
export function* sessionFiles(
  folders: readonly string[],
  cwd?: string,
  onUnreadable?: (path: string, error: unknown) => void,
): Generator<SessionFile> {
  const files = folders
    .flatMap(children)
    .filter((path) => path.endsWith(".jsonl"))
    .map((path) => ({ path, time: statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((a, b) => b.time - a.time);
  for (const { path, time } of files) {
    let header: SessionHeader;
    try {
      header = withLines(path, (first) => first);
    } catch (error) {
      // It may be some other file, or one that was deleted just now.
      onUnreadable?.(path, error);
      continue;
    }
    if (!cwd || !header.cwd || resolve(header.cwd) === resolve(cwd)) yield { path, header, modified: new Date(time) };
  }
}
