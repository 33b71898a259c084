import type { AssistantMessage } from "../ai/types.ts";
import { branchJob, emptySummary, type Summary, type SummaryJob, writeSummary } from "../compaction/summary.ts";
import type { TreeOptions } from "../extensions/events/payloads.ts";
import type { SessionEntry } from "../session/entries.ts";
import { requireModel } from "./model-selection.ts";
import { requestOptions } from "./request.ts";
import type { Session } from "./session.ts";
import type { SummarySource } from "./session-events.ts";

type Job = SummaryJob & { origin: SummarySource; signal: AbortSignal };

async function withRetries(
  { recovery, publish }: Session,
  job: Job,
  send: () => Promise<AssistantMessage>,
): Promise<AssistantMessage> {
  let reply = await send();
  let retries = 0;
  for (let plan = recovery.planRetry(reply, 1); plan; plan = recovery.planRetry(reply, retries + 1)) {
    retries++;
    const scheduled = { type: "summarization_retry_scheduled", ...plan } as const;
    if (!(await recovery.wait(plan.delayMs, job.signal, () => publish(scheduled)))) break;
    publish({ type: "summarization_retry_attempt_start", ...job.origin });
    reply = await send();
  }
  if (retries > 0) publish({ type: "summarization_retry_finished" });
  job.signal.throwIfAborted();
  return reply;
}

export async function summarize(session: Session, job: Job): Promise<Summary> {
  const model = requireModel(session);
  return writeSummary(model, job, (context, options) =>
    withRetries(session, job, () =>
      session.models.complete(model, context, { ...requestOptions(session, model, job.signal), ...options }),
    ),
  );
}

/** Summarises the entries of a branch that is being left. Throws where that fails or is aborted. */
export async function summarizeBranch(
  session: Session,
  entries: readonly SessionEntry[],
  { signal, ...instructions }: Omit<TreeOptions, "label"> & { signal: AbortSignal },
): Promise<Summary> {
  const job = branchJob(entries, instructions);
  if (job.messages.length === 0) return emptySummary(job);
  session.recovery.compacting = true;
  try {
    return await summarize(session, { ...job, origin: { source: "branchSummary" }, signal });
  } finally {
    session.recovery.compacting = false;
  }
}
