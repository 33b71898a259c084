import { Type } from "@sinclair/typebox";
import { messageOf, PiError } from "../base/errors.ts";
import { checkShape } from "../base/shape.ts";
import { compactionLimits, prepareCompaction } from "../compaction/prepare.ts";
import { compactionJob } from "../compaction/summary.ts";
import type {
  BeforeCompact,
  CompactionCause,
  CompactionPreparation,
  CompactionResult,
} from "../extensions/events/payloads.ts";
import type { CompactionEntry } from "../session/entries.ts";
import { estimateAll } from "../session/tokens.ts";
import { requireModel } from "./model-selection.ts";
import { pendingMessages } from "./queues.ts";
import type { Session } from "./session.ts";
import { summarize } from "./summarize.ts";

type Outcome = { fromExtension: boolean } & (
  | { result: CompactionResult; entry: CompactionEntry }
  | { result?: undefined; error: unknown; aborted: boolean }
);

const cancelled = (): PiError => new PiError("SESSION_STATE", "Compaction cancelled", "Nothing was changed.");

/** What a compaction would do now, keeping no more than `keepAtMost` tokens. */
export function planCompaction(session: Session, keepAtMost = Infinity): CompactionPreparation | undefined {
  const { reserveTokens, keepRecentTokens } = compactionLimits(session.settings.compaction, requireModel(session));
  return prepareCompaction(session.log.getContextBranch(), {
    enabled: session.recovery.autoCompaction,
    reserveTokens,
    keepRecentTokens: Math.min(keepRecentTokens, keepAtMost),
  });
}

/** A blank summary or a wrong id would take the whole conversation out of the model's sight. */
function checkCompaction(offered: CompactionResult, { branchEntries, preparation }: BeforeCompact): CompactionResult {
  const origin = "An extension's compaction was refused";
  const amounts = { input: Type.Number(), output: Type.Number(), cacheRead: Type.Number(), cacheWrite: Type.Number() };
  const shape = Type.Object({
    summary: Type.String(),
    firstKeptEntryId: Type.String(),
    tokensBefore: Type.Optional(Type.Number()),
    usage: Type.Optional(Type.Object({ ...amounts, cost: Type.Object({ total: Type.Number() }) })),
  });
  checkShape(shape, offered, origin, "EXTENSION_FAILED");
  const { summary, firstKeptEntryId, tokensBefore = preparation.tokensBefore, usage, details } = offered;
  const refuse = (why: string): PiError => new PiError("EXTENSION_FAILED", `${origin}: ${why}`, "Tell its author.");
  if (!summary.trim()) throw refuse("the summary is empty");
  if (!branchEntries.some(({ id }) => id === firstKeptEntryId)) throw refuse("firstKeptEntryId is not on this branch");
  return { summary, firstKeptEntryId, tokensBefore, usage, details };
}

async function defaultSummary(session: Session, event: BeforeCompact): Promise<CompactionResult> {
  const { preparation, customInstructions, reason, signal } = event;
  const { firstKeptEntryId, tokensBefore } = preparation;
  const summary = await summarize(session, {
    ...compactionJob(preparation, customInstructions),
    origin: { source: "compaction", reason },
    signal,
  });
  return { ...summary, firstKeptEntryId, tokensBefore };
}

async function tryCompaction(
  session: Session,
  preparation: CompactionPreparation | undefined,
  request: Omit<BeforeCompact, "preparation" | "branchEntries">,
): Promise<Outcome> {
  const { log, dispatcher, recovery, publish } = session;
  let fromExtension = false;
  recovery.compacting = true;
  try {
    publish({ type: "compaction_start", reason: request.reason });
    if (!preparation) {
      const why = log.getLeafEntry()?.type === "compaction" ? "Already compacted" : "Nothing to compact";
      throw new PiError("SESSION_STATE", why, "The whole conversation is within compaction.keepRecentTokens.");
    }
    const event = { type: "session_before_compact" as const, ...request, preparation, branchEntries: log.getBranch() };
    const reply = await dispatcher.emit(event);
    if (reply?.cancel) return { fromExtension, error: cancelled(), aborted: true };
    fromExtension = Boolean(reply?.compaction);
    const written = reply?.compaction ? checkCompaction(reply.compaction, event) : await defaultSummary(session, event);
    request.signal.throwIfAborted();
    const entry = log.append({ type: "compaction", ...written, fromHook: fromExtension }) as CompactionEntry;
    return {
      fromExtension,
      entry,
      result: { ...written, estimatedTokensAfter: estimateAll(log.getContextMessages()) },
    };
  } catch (error) {
    const { aborted } = request.signal;
    return { fromExtension, error: aborted ? cancelled() : error, aborted };
  } finally {
    recovery.compacting = false;
  }
}

async function publishOutcome(
  { dispatcher, publish }: Session,
  cause: CompactionCause,
  outcome: Outcome,
): Promise<void> {
  const { fromExtension } = outcome;
  if (outcome.result) {
    await dispatcher.emit({ type: "session_compact", ...cause, compactionEntry: outcome.entry, fromExtension });
    return publish({ type: "compaction_end", ...cause, result: outcome.result, aborted: false });
  }
  const failure = { aborted: outcome.aborted, errorMessage: outcome.aborted ? undefined : messageOf(outcome.error) };
  await dispatcher.emit({ type: "session_compact_failed", ...cause, ...failure, fromExtension });
  publish({ type: "compaction_end", reason: cause.reason, willRetry: false, ...failure });
}

/** Compacts within a run, and says whether that worked. A failure is only announced. */
export async function compactInRun(
  session: Session,
  preparation: CompactionPreparation,
  reason: "threshold" | "overflow",
  signal: AbortSignal,
): Promise<boolean> {
  const cause = { reason, willRetry: reason === "overflow" };
  const outcome = await tryCompaction(session, preparation, { ...cause, signal });
  await publishOutcome(session, cause, outcome);
  return Boolean(outcome.result);
}

/** Compacts by hand, first aborting any run. Throws where it fails or is cancelled, and then nothing has changed. */
export async function compact(session: Session, customInstructions?: string): Promise<CompactionResult> {
  const { runner, queues } = session;
  const cause = { reason: "manual" as const, willRetry: false };
  let outcome: Outcome | undefined;
  await runner.abort();
  const ended = await runner.whenReady(() => {
    const leftOver = pendingMessages(queues).length;
    return runner.occupy(
      async (signal) => {
        outcome = await tryCompaction(session, planCompaction(session), { ...cause, customInstructions, signal });
        return outcome;
      },
      async ({ aborted }) => {
        if (outcome) await publishOutcome(session, cause, outcome);
        if (!aborted && pendingMessages(queues).length > leftOver) runner.startQueued();
      },
    );
  });
  if (!ended.result) throw ended.error;
  return ended.result;
}
