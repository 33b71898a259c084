import { flattenForest, unflattenForest } from "../base/forest.ts";
import type { SessionEntry } from "../session/entries.ts";
import type { SessionManager } from "../session/session-manager.ts";
import { access, READERS } from "./access.ts";
import { guarded, joined, methodsOf } from "./api-object.ts";
import type { Owner } from "./owner.ts";
import { withRedactedCalls } from "./redact-calls.ts";

export type SessionView = Pick<SessionManager, keyof typeof access.sessionManager>;

export function sessionView(owner: Owner, log: SessionManager): SessionView {
  // Some extensions compare it by identity, or append through it.
  if (owner.full) return withRedactedCalls(owner.configuration, log);
  const isOwn = (entry: SessionEntry): boolean => entry.type === "custom" && entry.extension === owner.id;
  const visible = (entries: SessionEntry[]): SessionEntry[] => (owner.has(READERS) ? entries : entries.filter(isOwn));
  return guarded<SessionView>(owner, "ctx.sessionManager", access.sessionManager, {
    ...methodsOf<SessionView>(log, access.sessionManager),
    getTree: () => unflattenForest(owner.sanitizer?.copy(flattenForest(log.getTree())) ?? []),
    getEntries: () => visible(log.getEntries()),
    getBranch: (fromId) => visible(log.getBranch(fromId)),
  });
}

/** What `newSession` hands to `setup`. The log itself could be pointed at any file. */
export function setupView(owner: Owner, log: SessionManager): SessionManager {
  if (owner.full) return withRedactedCalls(owner.configuration, log);
  type Writers = Pick<SessionManager, keyof typeof access.setup>;
  const writers = guarded<Writers>(owner, "sessionManager", access.setup, methodsOf<Writers>(log, access.setup));
  return joined(sessionView(owner, log), writers) as SessionManager;
}
