import type { ToolCall } from "../ai/types.ts";
import { deferred } from "../base/async.ts";
import { messageOf } from "../base/errors.ts";
import { checkToolInput } from "./normalize-call.ts";
import type { AgentEvent, AgentTool, AgentToolResult, AgentToolUpdateCallback, CallIdentity } from "./types.ts";

/** Long enough for a tool that heeds the signal to hand over its partial output. */
const ABORT_GRACE_MS = 500;

export interface CallInFlight extends CallIdentity {
  input: Record<string, unknown>;
}

export interface ToolCallHooks {
  emit(event: AgentEvent): Promise<void>;
  /** May change `call.input`. A result returned here stands in for running the tool. */
  beforeToolCall(call: CallInFlight): Promise<AgentToolResult | undefined>;
  afterToolCall(call: CallInFlight, result: AgentToolResult): Promise<AgentToolResult>;
  /** Words of its own for a call of a tool that does not exist. */
  missingToolError?(call: ToolCall): string | undefined;
}

export interface ToolCallOutcome {
  toolCall: ToolCall;
  result: AgentToolResult;
  isError: boolean;
  durationMs?: number;
}

export interface ToolCallOptions {
  tools: readonly AgentTool[];
  hooks: ToolCallHooks;
  signal: AbortSignal;
  parentToolCallId?: string;
  onUpdate?: AgentToolUpdateCallback;
}

export function errorResult(text: string): AgentToolResult {
  return { content: [{ type: "text", text }], details: {}, isError: true };
}

const abortedResult = (): AgentToolResult => errorResult("The call was aborted.");

/** Details with a cycle or a BigInt would fail the session's file and the event stream. */
function storable(result: AgentToolResult): AgentToolResult {
  try {
    // Each update is checked, and its text may be all the output so far.
    JSON.stringify(result?.details, (_, value) => (typeof value === "string" ? "" : value));
    return result;
  } catch {
    const above: unknown[] = [];
    const text = JSON.stringify(result.details, function (this: unknown, _, value: unknown) {
      if (typeof value !== "object" || value === null) return typeof value === "bigint" ? String(value) : value;
      above.length = above.indexOf(this) + 1;
      if (above.includes(value)) return "[Circular]";
      above.push(value);
      return value;
    });
    return { ...result, details: JSON.parse(text) };
  }
}

/** Extensions are not always type-checked, and one malformed result would spoil every later request. */
function wellFormed(returned: AgentToolResult | string | undefined): AgentToolResult {
  const result = typeof returned === "string" ? { content: returned } : returned;
  const content: unknown = result?.content ?? [];
  if (typeof content === "string") return { ...result, content: [{ type: "text", text: content }] };
  const isBlock = (block: Record<string, unknown> | null): boolean =>
    block?.type === "image"
      ? typeof block.data === "string" && typeof block.mimeType === "string"
      : block?.type === "text" && typeof block.text === "string";
  if (Array.isArray(content) && content.every(isBlock)) return { ...result, content };
  return errorResult("The tool returned content that is not a list of text and image blocks.");
}

/** Gives up on a tool that ignores the signal, so that an abort always ends the turn. */
async function unlessAborted(work: Promise<AgentToolResult>, signal: AbortSignal): Promise<AgentToolResult> {
  let timer: NodeJS.Timeout | undefined;
  const abandoned = deferred<AgentToolResult>();
  const giveUp = (): void => {
    timer = setTimeout(abandoned.resolve, ABORT_GRACE_MS, abortedResult());
  };
  if (signal.aborted) giveUp();
  signal.addEventListener("abort", giveUp);
  try {
    return await Promise.race([work, abandoned.promise]);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", giveUp);
  }
}

async function execute(tool: AgentTool, call: CallInFlight, options: ToolCallOptions): Promise<AgentToolResult> {
  const { input: args, ...identity } = call;
  let updates = Promise.resolve();
  let running = true;
  const onUpdate: AgentToolUpdateCallback = (update) => {
    if (!running) return;
    const partialResult = storable(update);
    options.onUpdate?.(partialResult);
    updates = updates.then(() =>
      options.hooks.emit({ type: "tool_execution_update", ...identity, args, partialResult }),
    );
  };
  try {
    const work = (async () => tool.execute(call.toolCallId, args, options.signal, onUpdate))();
    return wellFormed(await unlessAborted(work, options.signal));
  } catch (error) {
    return errorResult(messageOf(error));
  } finally {
    running = false;
    await updates;
  }
}

/**
 * Announces, validates and gates one call, and returns the step that runs it. The two are apart so that a turn's calls
 * can be gated one at a time and then run together. A failure is an outcome, never a throw.
 */
export async function prepareCall(
  toolCall: ToolCall,
  options: ToolCallOptions,
): Promise<() => Promise<ToolCallOutcome>> {
  const { tools, hooks, signal, parentToolCallId } = options;
  const identity = { toolCallId: toolCall.id, toolName: toolCall.name, ...(parentToolCallId && { parentToolCallId }) };
  const finish = async (result: AgentToolResult, durationMs?: number): Promise<ToolCallOutcome> => {
    const outcome = { result, isError: result.isError === true, durationMs };
    await hooks.emit({ type: "tool_execution_end", ...identity, ...outcome });
    return { toolCall, ...outcome };
  };
  // A call that will not run ends now, rather than after the next one's gate, which may be waiting for the user.
  const refuse = async (result: AgentToolResult): Promise<() => Promise<ToolCallOutcome>> => {
    const outcome = await finish(result);
    return async () => outcome;
  };

  await hooks.emit({ type: "tool_execution_start", ...identity, args: toolCall.arguments });
  const tool = tools.find(({ name }) => name === toolCall.name);
  if (signal.aborted) return refuse(abortedResult());
  if (!tool) {
    const known = tools.map(({ name }) => name).join(", ") || "none";
    return refuse(
      errorResult(hooks.missingToolError?.(toolCall) ?? `Tool ${toolCall.name} not found. Available tools: ${known}.`),
    );
  }
  let checked: Awaited<ReturnType<typeof checkToolInput>>;
  try {
    if (toolCall.argumentsError) throw new Error(toolCall.argumentsError);
    checked = await checkToolInput(tool, toolCall.arguments);
  } catch (error) {
    return refuse(errorResult(messageOf(error)));
  }
  const call: CallInFlight = { ...identity, input: checked.input };
  const refusal = await hooks.beforeToolCall(call);
  if (refusal) return refuse(refusal);

  return async () => {
    if (signal.aborted) return finish(abortedResult());
    const started = performance.now();
    const result = await execute(tool, call, options);
    const durationMs = Math.round(performance.now() - started);
    const final = storable(wellFormed(await hooks.afterToolCall(call, result)));
    // A calling tool may parse the content.
    const note = checked.note && !parentToolCallId ? [{ type: "text" as const, text: checked.note }] : [];
    return finish({ ...final, content: [...final.content, ...note] }, durationMs);
  };
}

/** Runs a turn's calls, together unless one of their tools asks for order. Outcomes come in the model's order. */
export async function runCalls(calls: readonly ToolCall[], options: ToolCallOptions): Promise<ToolCallOutcome[]> {
  const called = new Set(calls.map(({ name }) => name));
  const inOrder = options.tools.some((tool) => tool.executionMode === "sequential" && called.has(tool.name));
  const steps: (() => Promise<ToolCallOutcome>)[] = [];
  for (const call of calls) {
    const step = await prepareCall(call, options);
    const outcome = inOrder ? await step() : undefined;
    steps.push(outcome ? async () => outcome : step);
  }
  return Promise.all(steps.map((step) => step()));
}
