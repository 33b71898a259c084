import type { Model } from "../ai/types.ts";
import type { Settings } from "../config/settings-schema.ts";
import type { CompactionPreparation } from "../extensions/events/payloads.ts";
import type { SessionEntry } from "../session/entries.ts";
import { convertToLlm } from "../session/messages.ts";
import { type ProjectedSessionEntry, toProjectedEntries } from "../session/projection.ts";
import { estimateAll, isAnswer, measuredTokens } from "../session/tokens.ts";
import { fileOperations } from "./files.ts";

export interface CompactionLimits {
  reserveTokens: number;
  keepRecentTokens: number;
}

export const DEFAULT_LIMITS: CompactionLimits = { reserveTokens: 16_384, keepRecentTokens: 20_000 };

/** The settings for one model, brought down to where a compaction leaves room in its window. */
export function compactionLimits(
  settings: Settings["compaction"],
  { provider, id, contextWindow }: Pick<Model, "provider" | "id" | "contextWindow">,
): CompactionLimits {
  const asked = { ...settings, ...settings?.modelOverrides?.[`${provider}/${id}`] };
  const reserveTokens =
    asked.reserveTokens !== undefined && asked.reserveTokens < contextWindow
      ? asked.reserveTokens
      : Math.min(DEFAULT_LIMITS.reserveTokens, Math.floor(contextWindow / 4));
  const half = Math.floor((contextWindow - reserveTokens) / 2);
  return { reserveTokens, keepRecentTokens: Math.min(asked.keepRecentTokens ?? DEFAULT_LIMITS.keepRecentTokens, half) };
}

const messagesIn = (entries: readonly ProjectedSessionEntry[]) => entries.flatMap(({ messages }) => messages);
const startsTurn = ({ messages }: ProjectedSessionEntry): boolean => convertToLlm(messages)[0]?.role === "user";
/** Never a tool result, which must stay with its call. */
const mayComeFirst = (entry: ProjectedSessionEntry): boolean => startsTurn(entry) || entry.messages.some(isAnswer);

/** The first entry to keep: the start of a turn within the budget, else a reply within it, else the last of either. */
function findCut(entries: readonly ProjectedSessionEntry[], budget: number): number {
  let tokens = 0;
  const tooOld = entries.findLastIndex(({ messages }) => {
    tokens += estimateAll(messages);
    return tokens > budget;
  });
  if (tooOld < 0) return 0;
  const within = [startsTurn, mayComeFirst].map((fits) => entries.findIndex((entry, at) => at > tooOld && fits(entry)));
  return within.find((at) => at >= 0) ?? entries.findLastIndex(mayComeFirst);
}

/** What a compaction of this branch would summarise and keep. Absent where all of it is recent. */
export function prepareCompaction(
  branch: readonly SessionEntry[],
  settings: CompactionPreparation["settings"],
): CompactionPreparation | undefined {
  const context = toProjectedEntries(branch);
  const previous = context[0]?.sourceEntry.type === "compaction" ? context[0].sourceEntry : undefined;
  const entries = context.slice(previous ? 1 : 0);
  const cut = findCut(entries, settings.keepRecentTokens);
  const firstKept = entries[cut];
  const dropped = entries.slice(0, cut);
  if (!firstKept || messagesIn(dropped).length === 0) return undefined;

  const isSplitTurn = !startsTurn(firstKept);
  const turnStart = isSplitTurn ? Math.max(0, dropped.findLastIndex(startsTurn)) : cut;
  const sources = [...(previous ? [previous] : []), ...dropped.map(({ sourceEntry }) => sourceEntry)];
  return {
    firstKeptEntryId: firstKept.sourceEntry.id,
    messagesToSummarize: messagesIn(dropped.slice(0, turnStart)),
    turnPrefixMessages: messagesIn(dropped.slice(turnStart)),
    isSplitTurn,
    tokensBefore: measuredTokens(branch) ?? estimateAll(messagesIn(context)),
    previousSummary: previous?.summary,
    fileOps: fileOperations(messagesIn(dropped), sources),
    settings,
  };
}
