import type { TokenAmounts, Usage } from "../ai/types.ts";
import type { SessionManager } from "./session-manager.ts";

export interface SessionStats {
  sessionFile: string | undefined;
  sessionId: string;
  userMessages: number;
  assistantMessages: number;
  toolCalls: number;
  toolResults: number;
  totalMessages: number;
  tokens: TokenAmounts & { total: number };
  /** In US dollars. */
  cost: number;
  /** Set where `cost` leaves out a model whose price is unknown. */
  isCostUnknown?: boolean;
}

export function formatCost({ cost, isCostUnknown }: SessionStats): string {
  const amount = `$${Number(cost).toFixed(4)}`;
  if (!isCostUnknown) return amount;
  return cost > 0 ? `at least ${amount}` : "unknown";
}

/** Totals over every branch, compacted history and summaries included: all of it was paid for. */
export function sessionStats(log: SessionManager): SessionStats {
  const counts = { userMessages: 0, assistantMessages: 0, toolCalls: 0, toolResults: 0, totalMessages: 0 };
  const tokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 };
  let cost = 0;
  let isCostUnknown = false;
  for (const entry of log.getEntries()) {
    const { usage } = (entry.type === "message" ? entry.message : entry) as { usage?: Partial<Usage> };
    for (const kind of ["input", "output", "cacheRead", "cacheWrite"] as const) {
      tokens[kind] += usage?.[kind] ?? 0;
      tokens.total += usage?.[kind] ?? 0;
    }
    cost += usage?.cost?.total ?? 0;
    if (usage?.isCostUnknown) isCostUnknown = true;
    if (entry.type !== "message") continue;
    const { message } = entry;
    counts.totalMessages++;
    if (message.role === "user") counts.userMessages++;
    if (message.role === "toolResult") counts.toolResults++;
    if (message.role !== "assistant") continue;
    counts.assistantMessages++;
    counts.toolCalls += message.content.filter(({ type }) => type === "toolCall").length;
  }
  return {
    sessionFile: log.getSessionFile(),
    sessionId: log.getSessionId(),
    ...counts,
    tokens,
    cost,
    ...(isCostUnknown && { isCostUnknown }),
  };
}
