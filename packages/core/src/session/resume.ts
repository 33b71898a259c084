import { statSync } from "node:fs";
import { PiError } from "../base/errors.ts";
import { noSessionAt, sizeOfFile } from "./read-file.ts";
import { SessionManager } from "./session-manager.ts";

/** Throws where the folder that a session runs in is gone. */
export function assertFolderExists(cwd: string, file: string): void {
  if (!cwd || statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) return;
  const hint = `Go on with it in this folder: pi --fork ${file}`;
  throw new PiError("SESSION_STATE", `The session's folder ${cwd} no longer exists`, hint);
}

/** A session that exists and can be run. */
export function openSaved(path: string, sessionDir?: string): SessionManager {
  if (sizeOfFile(path) === undefined) throw noSessionAt(path);
  const log = SessionManager.open(path, sessionDir);
  assertFolderExists(log.getCwd(), path);
  return log;
}
