import { textOf } from "../ai/text.ts";
import type { NavigateOptions } from "../extensions/types/context.ts";
import { entriesLeft } from "../session/context.ts";
import type { BranchSummaryEntry, SessionEntry } from "../session/entries.ts";
import { pendingMessages } from "./queues.ts";
import type { Session } from "./session.ts";
import { summarizeBranch } from "./summarize.ts";
import { restoreTools } from "./tool-record.ts";

export interface Navigation {
  cancelled: boolean;
  aborted?: boolean;
  /** The text of the prompt that was picked, to edit and send again. */
  editorText?: string;
  summaryEntry?: BranchSummaryEntry;
}

function promptText(entry: SessionEntry): string | undefined {
  if (entry.type === "custom_message") return textOf(entry.content);
  return entry.type === "message" && entry.message.role === "user" ? textOf(entry.message.content) : undefined;
}

async function navigate(session: Session, targetId: string, options: NavigateOptions, signal: AbortSignal) {
  const { log, dispatcher } = session;
  const [target, oldLeafId] = [log.requireEntry(targetId), log.getLeafId()];
  const editorText = promptText(target);
  if (targetId === oldLeafId && editorText === undefined) return { cancelled: false };

  const { entries: entriesToSummarize, commonAncestorId } = entriesLeft(log.getBranch(), log.getBranch(targetId));
  const { summarize: userWantsSummary = false, ...asked } = options;
  const places = { targetId, oldLeafId, commonAncestorId };
  const preparation = { ...asked, ...places, entriesToSummarize, userWantsSummary };
  const reply = await dispatcher.emit({ type: "session_before_tree", preparation, signal });
  if (reply?.cancel) return { cancelled: true };

  let summary = userWantsSummary ? reply?.summary : undefined;
  const fromExtension = summary !== undefined;
  if (userWantsSummary && !summary && entriesToSummarize.length > 0) {
    summary = await summarizeBranch(session, entriesToSummarize, {
      customInstructions: reply?.customInstructions ?? asked.customInstructions,
      replaceInstructions: reply?.replaceInstructions ?? asked.replaceInstructions,
      signal,
    }).catch((error) => (signal.aborted ? undefined : Promise.reject(error)));
  }
  if (signal.aborted) return { cancelled: true, aborted: true };

  const leafId = editorText === undefined ? targetId : target.parentId;
  const toolsLeft = log.getSystemMessage()?.toolsAdded;
  if (summary) log.branchWithSummary(leafId, summary.summary, summary.details, fromExtension, summary.usage);
  else log.moveTo(leafId);
  const summaryEntry = summary && (log.getLeafEntry() as BranchSummaryEntry);
  const label = reply?.label ?? asked.label;
  if (label) log.appendLabelChange(summaryEntry?.id ?? targetId, label);
  restoreTools(session, toolsLeft);
  const moved = { newLeafId: log.getLeafId(), oldLeafId, summaryEntry, fromExtension: summary && fromExtension };
  return { cancelled: false, editorText, summaryEntry, moved };
}

/** Moves the leaf within the session: to an entry, or to just before a prompt. Rejects while the agent is busy. */
export async function navigateTree(
  session: Session,
  targetId: string,
  options: NavigateOptions = {},
): Promise<Navigation> {
  const leftOver = pendingMessages(session.queues).length;
  const { moved, ...result } = await session.runner.occupy((signal) => navigate(session, targetId, options, signal));
  // By now the session is free, so that a handler can send a message.
  if (moved) await session.dispatcher.emit({ type: "session_tree", ...moved });
  if (!result.cancelled && pendingMessages(session.queues).length > leftOver) session.runner.startQueued();
  return result;
}
