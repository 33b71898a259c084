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
