import { setImmediate as nextTurn } from "node:timers/promises";
import { textOf } from "../ai/text.ts";
import { codeOf } from "../base/errors.ts";
import { asEntry } from "./entry-tree.ts";
import type { SessionFile } from "./folders.ts";
import { parseLine } from "./lines.ts";
import { migrateEntry } from "./migrate.ts";
import { withLines } from "./read-file.ts";

/** Enough to search by, and a list of huge sessions still fits in memory. */
const MAX_SEARCH_CHARS = 1 << 20;

export interface SessionInfo {
  path: string;
  id: string;
  cwd: string;
  name?: string;
  parentSessionPath?: string;
  created: Date;
  modified: Date;
  messageCount: number;
  firstMessage: string;
  /** What the user and the model said, up to about a million characters. */
  allMessagesText: string;
}

export type SessionListProgress = (loaded: number, total: number, partialSessions?: readonly SessionInfo[]) => void;

function describe({ path, modified }: SessionFile): SessionInfo {
  return withLines(path, ({ id, cwd, timestamp, parentSession }, lines) => {
    const facts = { path, id, cwd, parentSessionPath: parentSession, created: new Date(timestamp), modified };
    const info: SessionInfo = { ...facts, messageCount: 0, firstMessage: "", allMessagesText: "" };
    for (const line of lines) {
      const entry = asEntry(migrateEntry(parseLine(line), 1));
      if (entry?.type === "session_info") info.name = entry.name || undefined;
      if (entry?.type !== "message" || entry.message.role === "system") continue;
      info.messageCount++;
      const { message } = entry;
      if (message.role !== "user" && message.role !== "assistant") continue;
      if (message.role === "user") info.firstMessage ||= textOf(message.content);
      if (info.allMessagesText.length < MAX_SEARCH_CHARS) info.allMessagesText += `${textOf(message.content)} `;
    }
    return info;
  });
}

export async function describeSessions(
  files: readonly SessionFile[],
  onProgress?: SessionListProgress,
  signal?: AbortSignal,
): Promise<SessionInfo[]> {
  const sessions: SessionInfo[] = [];
  for (const [at, file] of files.entries()) {
    await nextTurn(undefined, { signal });
    try {
      sessions.push(describe(file));
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw error;
    }
    onProgress?.(at + 1, files.length, sessions);
  }
  return sessions;
}
