import { existsSync } from "node:fs";
import { PiError } from "@pi-market/core/base/errors";
import { sizeOfFile, withLines } from "@pi-market/core/session/read-file";
import { SessionManager } from "@pi-market/core/session/session-manager";

/** Copies a session to where `log`'s kind are kept. It keeps its folder where that exists, and its id where that is free. */
export function importCopy(log: SessionManager, path: string): { file: string; cwd: string } {
  if (sizeOfFile(path) === undefined)
    throw new PiError("SESSION_NOT_FOUND", `There is no session at ${path}`, "Name a session's .jsonl file.");
  const header = withLines(path, (first) => first);
  const cwd = header.cwd && existsSync(header.cwd) ? header.cwd : log.getCwd();
  const dir = log.getCustomSessionDir();
  const id = SessionManager.findById(cwd, header.id, dir) ? undefined : header.id;
  const copy = SessionManager.forkFrom(path, cwd, dir, { id });
  copy.release();
  const file = copy.getSessionFile();
  if (!file || !existsSync(file))
    throw new PiError("SESSION_STATE", `${path} holds no conversation`, "Name another file.");
  return { file, cwd };
}
