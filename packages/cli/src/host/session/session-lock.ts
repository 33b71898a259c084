import { rm } from "node:fs/promises";
import { PiError } from "@pi-market/core/base/errors";
import { SessionManager } from "@pi-market/core/session/session-manager";

/** Holds the file for `change`, which fails where another pi has it open. */
export async function withSessionLock(path: string, change: (log: SessionManager) => unknown): Promise<void> {
  const log = SessionManager.open(path);
  log.claim();
  try {
    await change(log);
  } finally {
    log.release();
  }
}

export function requireNotOpen(isOpen: boolean): void {
  if (isOpen) throw new PiError("SESSION_STATE", "That session is the open one", "Leave it with /new first.");
}

export const deleteSession = (path: string): Promise<void> => withSessionLock(path, () => rm(path));
