import type { AgentMessage } from "@pi-market/core/agent/types";
import type { Usage } from "@pi-market/core/ai/types";
import { fileOperations } from "@pi-market/core/compaction/files";
import { DEFAULT_LIMITS } from "@pi-market/core/compaction/prepare";
import type { CompactionPreparation } from "@pi-market/core/extensions/events/payloads";
import { entriesLeft } from "@pi-market/core/session/context";
import type { SessionEntry } from "@pi-market/core/session/entries";
import { convertToLlm } from "@pi-market/core/session/messages";
import { messagesOf } from "@pi-market/core/session/projection";
import type { SessionManager } from "@pi-market/core/session/session-manager";
import { calculateContextTokens, estimateAll, isAnswer } from "@pi-market/core/session/tokens";

type CompactionSettings = CompactionPreparation["settings"];

export const DEFAULT_COMPACTION_SETTINGS: CompactionSettings = { enabled: true, ...DEFAULT_LIMITS };

export function shouldCompact(tokens: number, contextWindow: number, settings: CompactionSettings): boolean {
  return settings.enabled && tokens > contextWindow - settings.reserveTokens;
}

export function getLastAssistantUsage(entries: readonly SessionEntry[]): Usage | undefined {
  const answers = entries.flatMap(messagesOf).filter(isAnswer);
  return answers.findLast(({ usage }) => usage && calculateContextTokens(usage) > 0)?.usage;
}

const roleOf = (entry: SessionEntry): string | undefined =>
  entry.type === "compaction" ? undefined : convertToLlm(messagesOf(entry))[0]?.role;

/** -1 where no turn starts between the two. */
export function findTurnStartIndex(entries: readonly SessionEntry[], entryIndex: number, startIndex: number): number {
  return entries.findLastIndex((entry, at) => at >= startIndex && at <= entryIndex && roleOf(entry) === "user");
}

/** Upstream's rule, which cuts at the budget. pi's own compaction first looks for the start of a turn within it. */
export function findCutPoint(
  entries: readonly SessionEntry[],
  startIndex: number,
  endIndex: number,
  keepRecentTokens: number,
) {
  const range = [...entries.entries()].slice(startIndex, endIndex);
  const cuts = range.flatMap(([at, entry]) => (["user", "assistant"].includes(roleOf(entry) ?? "") ? at : []));
  if (cuts.length === 0) return { firstKeptEntryIndex: startIndex, turnStartIndex: -1, isSplitTurn: false };
  let tokens = 0;
  const [reached = startIndex] =
    range.findLast(([, entry]) => {
      const size = estimateAll(messagesOf(entry));
      tokens += size;
      return size > 0 && tokens >= keepRecentTokens;
    }) ?? [];
  const cut = cuts.find((at) => at >= reached) ?? cuts.at(-1) ?? startIndex;
  // Entries that the model never reads stay with the message after them.
  const [before = startIndex - 1] = range.findLast(([at, entry]) => at < cut && messagesOf(entry).length > 0) ?? [];
  const turnStart = findTurnStartIndex(entries, before + 1, startIndex);
  const isSplitTurn = turnStart >= 0 && turnStart <= before;
  return { firstKeptEntryIndex: before + 1, turnStartIndex: isSplitTurn ? turnStart : -1, isSplitTurn };
}

export function collectEntriesForBranchSummary(
  log: Pick<SessionManager, "getBranch">,
  oldLeafId: string | null,
  newLeafId: string | null,
): ReturnType<typeof entriesLeft> {
  const branchTo = (id: string | null): SessionEntry[] => (id ? log.getBranch(id) : []);
  return entriesLeft(branchTo(oldLeafId), branchTo(newLeafId));
}

/** The latest messages that fit in `tokenBudget`, where 0 is no limit. Tool results are left out. */
export function prepareBranchEntries(entries: readonly SessionEntry[], tokenBudget = 0) {
  const all = entries.flatMap(messagesOf);
  const messages: AgentMessage[] = [];
  let totalTokens = 0;
  for (const message of all.filter(({ role }) => role !== "toolResult").reverse()) {
    const total = totalTokens + estimateAll([message]);
    if (tokenBudget > 0 && total > tokenBudget) break;
    messages.unshift(message);
    totalTokens = total;
  }
  return { messages, fileOps: fileOperations(all, entries), totalTokens };
}
