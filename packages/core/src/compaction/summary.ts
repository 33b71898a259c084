import type { AgentMessage } from "../agent/types.ts";
import { textOf } from "../ai/text.ts";
import type { AssistantMessage, Context, Model, StreamOptions, Usage } from "../ai/types.ts";
import { addUsage, emptyUsage } from "../ai/usage.ts";
import { PiError } from "../base/errors.ts";
import type { CompactionPreparation, TreeOptions } from "../extensions/events/payloads.ts";
import type { SessionEntry } from "../session/entries.ts";
import { convertToLlm } from "../session/messages.ts";
import { contextMessages } from "../session/projection.ts";
import { isAnswer, textTokens } from "../session/tokens.ts";
import { type FileLists, fileLists, fileOperations, withFileLists } from "./files.ts";
import {
  BRANCH_TASK,
  COMPACTION_TASK,
  SPLIT_TURN_NOTE,
  SUMMARY_SYSTEM_PROMPT,
  summaryRequest,
  withFocus,
} from "./prompts.ts";
import { serializeConversation } from "./serialize.ts";

/** A model that refuses a part this small will take none. */
const SMALLEST_PART_TOKENS = 200;

export interface Summary {
  summary: string;
  usage: Usage;
  details: FileLists;
}

export interface SummaryJob {
  messages: readonly AgentMessage[];
  previous?: string;
  task: string;
  files: FileLists;
}

export type SendSummary = (context: Context, options: StreamOptions) => Promise<AssistantMessage>;

export function compactionJob(preparation: CompactionPreparation, customInstructions?: string): SummaryJob {
  return {
    messages: [...preparation.messagesToSummarize, ...preparation.turnPrefixMessages],
    previous: preparation.previousSummary,
    task: withFocus(
      preparation.isSplitTurn ? `${COMPACTION_TASK}\n${SPLIT_TURN_NOTE}` : COMPACTION_TASK,
      customInstructions,
    ),
    files: fileLists(preparation.fileOps),
  };
}

export function branchJob(
  entries: readonly SessionEntry[],
  { customInstructions, replaceInstructions }: Omit<TreeOptions, "label">,
): SummaryJob {
  const messages = contextMessages(entries);
  const task = (replaceInstructions && customInstructions) || withFocus(BRANCH_TASK, customInstructions);
  return { messages, task, files: fileLists(fileOperations(messages, entries)) };
}

export const emptySummary = ({ files }: SummaryJob): Summary => ({
  summary: "Nothing was said there.",
  usage: emptyUsage(),
  details: files,
});

const outputLimit = (model: Model): number => Math.min(model.maxTokens, Math.floor(model.contextWindow / 4));

function summaryText(reply: AssistantMessage): string {
  const fail = (why: string): PiError =>
    new PiError("MODEL_FAILED", `The summary failed: ${why}`, "Nothing was changed. Try again, or with another model.");
  if (!isAnswer(reply)) throw fail(reply.errorMessage ?? "the request was not answered");
  if (reply.stopReason === "length") throw fail("it reached the model's output limit");
  const text = textOf(reply.content).trim();
  if (!text) throw fail("the model wrote nothing");
  return text;
}

/** Summarises a history of any length: what does not fit the window goes in parts, each with the summary so far. */
export async function writeSummary(model: Model, job: SummaryJob, send: SendSummary): Promise<Summary> {
  // The margin is for text that takes more tokens than estimated.
  let room = (model.contextWindow - outputLimit(model)) * 0.75 - textTokens(SUMMARY_SYSTEM_PROMPT + job.task);
  // A failed reply's calls never ran, and must not be reported as work done.
  const messages = job.messages.filter((message) => message.role !== "assistant" || isAnswer(message));
  let rest = serializeConversation(convertToLlm(messages));
  let summary = job.previous ?? "";
  // Written for a model with a larger window, it may itself need more than one part.
  if (textTokens(summary) > room / 2) [summary, rest] = ["", `[Summary so far]: ${summary}\n\n${rest}`];

  let usage = emptyUsage();
  do {
    const tokens = Math.max(SMALLEST_PART_TOKENS, room - textTokens(summary));
    const part = rest.slice(0, Math.ceil((rest.length * tokens) / textTokens(rest)));
    const request = { role: "user" as const, content: summaryRequest(part, summary, job.task), timestamp: Date.now() };
    const reply = await send(
      { systemPrompt: SUMMARY_SYSTEM_PROMPT, messages: [request] },
      { maxTokens: outputLimit(model), cacheRetention: "none" },
    );
    usage = addUsage(usage, reply.usage);
    if (reply.failure?.kind === "overflow" && tokens > SMALLEST_PART_TOKENS) {
      // The real window is smaller than the model's entry says.
      room = textTokens(summary) + textTokens(part) / 2;
      continue;
    }
    summary = summaryText(reply);
    rest = rest.slice(part.length);
  } while (rest);
  return { summary: withFileLists(summary, job.files), usage, details: job.files };
}
