import { setTimeout as sleep } from "node:timers/promises";
import type { AgentMessage } from "@pi-market/core/agent/types";
import type { AssistantStream, Model, StreamOptions, ThinkingLevel, Usage } from "@pi-market/core/ai/types";
import { messageOf } from "@pi-market/core/base/errors";
import type { FileLists } from "@pi-market/core/compaction/files";
import { COMPACTION_TASK, withFocus } from "@pi-market/core/compaction/prompts";
import {
  branchJob,
  compactionJob,
  emptySummary,
  type Summary,
  type SummaryJob,
  writeSummary,
} from "@pi-market/core/compaction/summary";
import type { Settings } from "@pi-market/core/config/settings-schema";
import type { CompactionPreparation, CompactionResult, TreeOptions } from "@pi-market/core/extensions/events/payloads";
import type { Transcript } from "@pi-market/core/models/transcript";
import { Recovery } from "@pi-market/core/runtime/recovery";
import type { SessionEntry } from "@pi-market/core/session/entries";
import { stream } from "./ai.calls.ts";
import { normalizeContext } from "./ai.transcript.ts";

interface RetryCallbacks {
  onRetryScheduled?(attempt: number, maxAttempts: number, delayMs: number, errorMessage: string): unknown;
  onRetryAttemptStart?(): unknown;
  onRetryFinished?(success: boolean, attempt: number, finalError?: string): unknown;
}

interface Request extends Pick<StreamOptions, "apiKey" | "headers" | "signal" | "env" | "sessionId"> {
  model: Model;
  thinkingLevel?: ThinkingLevel;
  streamFn?(model: Model, context: Transcript, options: StreamOptions): AssistantStream | Promise<AssistantStream>;
  retry?: Settings["retry"];
  callbacks?: RetryCallbacks;
}

/** The arguments that upstream's functions end in. */
type Rest = [
  thinkingLevel?: ThinkingLevel,
  streamFn?: Request["streamFn"],
  env?: Request["env"],
  retry?: Request["retry"],
  callbacks?: RetryCallbacks,
  sessionId?: string,
];

const named = ([thinkingLevel, streamFn, env, retry, callbacks, sessionId]: Rest): Partial<Request> => ({
  thinkingLevel,
  streamFn,
  env,
  retry,
  callbacks,
  sessionId,
});

function summarize(job: SummaryJob, request: Request): Promise<Summary> {
  const { model, apiKey, headers, signal, env, sessionId, thinkingLevel, streamFn = stream, callbacks } = request;
  const recovery = new Recovery({ retry: request.retry ?? { enabled: false } });
  const reasoning = thinkingLevel === "off" ? undefined : thinkingLevel;
  return writeSummary(model, job, async (context, limits) => {
    for (let retries = 0; ; retries++) {
      const options = { apiKey, headers, signal, env, sessionId, reasoning, ...limits };
      const reply = await (await streamFn(model, normalizeContext(context), options)).result();
      signal?.throwIfAborted();
      const plan = recovery.planRetry(reply, retries + 1);
      if (!plan && retries > 0) await callbacks?.onRetryFinished?.(!reply.errorMessage, retries, reply.errorMessage);
      if (!plan) return reply;
      await callbacks?.onRetryScheduled?.(plan.attempt, plan.maxAttempts, plan.delayMs, plan.errorMessage);
      await sleep(plan.delayMs, undefined, { signal });
      await callbacks?.onRetryAttemptStart?.();
    }
  });
}

export async function compact(
  preparation: CompactionPreparation,
  model: Model,
  apiKey?: string,
  headers?: Request["headers"],
  customInstructions?: string,
  signal?: AbortSignal,
  ...rest: Rest
): Promise<CompactionResult> {
  const { firstKeptEntryId, tokensBefore } = preparation;
  const request = { model, apiKey, headers, signal, ...named(rest) };
  return {
    ...(await summarize(compactionJob(preparation, customInstructions), request)),
    firstKeptEntryId,
    tokensBefore,
  };
}

export async function generateSummaryWithUsage(
  messages: AgentMessage[],
  model: Model,
  _reserveTokens?: number,
  apiKey?: string,
  headers?: Request["headers"],
  signal?: AbortSignal,
  customInstructions?: string,
  previous?: string,
  ...rest: Rest
): Promise<{ text: string; usage: Usage }> {
  const files = { readFiles: [], modifiedFiles: [] };
  const job = { messages, previous, task: withFocus(COMPACTION_TASK, customInstructions), files };
  const { summary, usage } = await summarize(job, { model, apiKey, headers, signal, ...named(rest) });
  return { text: summary, usage };
}

export async function generateSummary(...args: Parameters<typeof generateSummaryWithUsage>): Promise<string> {
  return (await generateSummaryWithUsage(...args)).text;
}

/** A failure or an abort is a value. */
export async function generateBranchSummary(
  entries: readonly SessionEntry[],
  options: Request & Omit<TreeOptions, "label">,
): Promise<Partial<FileLists> & { summary?: string; usage?: Usage; aborted?: boolean; error?: string }> {
  const job = branchJob(entries, options);
  try {
    const { summary, usage, details } = job.messages.length > 0 ? await summarize(job, options) : emptySummary(job);
    return { summary, usage, ...details };
  } catch (error) {
    return options.signal?.aborted ? { aborted: true } : { error: messageOf(error) };
  }
}
