import { tryParseJson } from "@pi-market/core/base/json-text";
import {
  type CompactionEntry,
  SESSION_VERSION,
  type SessionEntry,
  type SessionHeader,
} from "@pi-market/core/session/entries";
import { migrateEntry } from "@pi-market/core/session/migrate";

export { serializeConversation } from "@pi-market/core/compaction/serialize";
export { buildContextEntries, buildSessionContext, buildSessionProjection } from "@pi-market/core/session/context";
export { messagesOf as sessionEntryToContextMessages } from "@pi-market/core/session/projection";
export { SessionManager } from "@pi-market/core/session/session-manager";
export { calculateContextTokens, estimateTokens } from "@pi-market/core/session/tokens";
export { SESSION_VERSION as CURRENT_SESSION_VERSION };

type FileEntry = SessionHeader | SessionEntry;

/** Damaged lines are passed over. */
export function parseSessionEntries(text: string): FileEntry[] {
  return text.split("\n").flatMap((line) => (tryParseJson(line.trim()) as FileEntry | undefined) ?? []);
}

/** In place. */
export function migrateSessionEntries(entries: FileEntry[]): void {
  const header = entries.find((entry) => entry.type === "session");
  if (Number(header?.version) >= SESSION_VERSION) return;
  for (const [index, entry] of entries.entries()) if (entry !== header) migrateEntry(entry, index);
  if (header) header.version = SESSION_VERSION;
}

export function getLatestCompactionEntry(entries: readonly SessionEntry[]): CompactionEntry | null {
  return entries.findLast((entry) => entry.type === "compaction") ?? null;
}
