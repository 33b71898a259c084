import type { AssistantMessage, AssistantStream, ThinkingLevel, ToolResultMessage } from "../ai/types.ts";
import { normalizeCall } from "./normalize-call.ts";
import { runCalls, type ToolCallHooks, type ToolCallOutcome } from "./tool-call.ts";
import type { AgentMessage, AgentTool } from "./types.ts";

interface SentRequest {
  stream: AssistantStream;
  /** The ones that the model was offered. */
  tools: readonly AgentTool[];
  thinkingLevel?: ThinkingLevel;
}

/**
 * All that the loop knows of the world. It keeps no history: the host hears of each message through `message_end`,
 * where it may also replace it, and builds each request from what it has kept.
 */
export interface LoopHost extends ToolCallHooks {
  request(signal: AbortSignal): Promise<SentRequest>;
  /** Resolves to true to ask for another turn where the model would have stopped. */
  finishTurn(message: AssistantMessage, toolResults: ToolResultMessage[]): Promise<boolean>;
  /** With true the run ends after this turn, whatever waits. */
  hasEnded?(): boolean;
  /** Called between two turns, and never after the last. Any messages that it gives open the next. */
  prepareNextTurn(): Promise<AgentMessage[] | undefined> | Promise<void>;
  /** Messages that go in before the next request. */
  takeSteering(): AgentMessage[];
  /** Messages that wait until the model has nothing more to do. */
  takeFollowUps(): AgentMessage[];
}

async function endMessage<T extends AgentMessage>(host: LoopHost, message: T): Promise<T> {
  const event = { type: "message_end" as const, message };
  await host.emit(event);
  return event.message;
}

async function deliver<T extends AgentMessage>(host: LoopHost, messages: readonly T[]): Promise<T[]> {
  const delivered: T[] = [];
  for (const message of messages) {
    await host.emit({ type: "message_start", message });
    delivered.push(await endMessage(host, message));
  }
  return delivered;
}

async function receive(host: LoopHost, { stream, tools, thinkingLevel }: SentRequest): Promise<AssistantMessage> {
  let started = false;
  for await (const event of stream) {
    if (event.type === "done" || event.type === "error") break;
    const message = { ...event.partial };
    if (!started) await host.emit({ type: "message_start", message });
    started = true;
    if (event.type !== "start") await host.emit({ type: "message_update", message, assistantMessageEvent: event });
  }
  const reply = await stream.result();
  const content = reply.content.map((block) => (block.type === "toolCall" ? normalizeCall(block, tools) : block));
  const message = { ...reply, content, thinkingLevel };
  if (!started) await host.emit({ type: "message_start", message });
  return endMessage(host, message);
}

function toMessage({ toolCall, result, isError, durationMs }: ToolCallOutcome): ToolResultMessage {
  const { content, details, usage } = result;
  const identity = { toolCallId: toolCall.id, toolName: toolCall.name };
  return { role: "toolResult", ...identity, content, details, usage, isError, durationMs, timestamp: Date.now() };
}

/** Takes turns until the model stops, fails or is aborted, and returns the messages that were added. */
export async function runLoop(prompts: AgentMessage[], host: LoopHost, signal: AbortSignal): Promise<AgentMessage[]> {
  const added: AgentMessage[] = [];
  await host.emit({ type: "agent_start" });

  for (let incoming = [...prompts, ...host.takeSteering()]; ; ) {
    await host.emit({ type: "turn_start" });
    added.push(...(await deliver(host, incoming)));

    const request = await host.request(signal);
    const message = await receive(host, request);
    const failed = message.stopReason === "error" || message.stopReason === "aborted";
    // The calls of a reply that was cut off may be incomplete, so they never run.
    const calls = failed ? [] : message.content.filter((block) => block.type === "toolCall");
    const outcomes = await runCalls(calls, { tools: request.tools, hooks: host, signal });
    const toolResults = await deliver(host, outcomes.map(toMessage));
    added.push(message, ...toolResults);

    const wanted = await host.finishTurn(message, toolResults);
    await host.emit({ type: "turn_end", message, toolResults });
    if (failed || signal.aborted || host.hasEnded?.()) break;

    const resultsToRead = outcomes.some(({ result }) => !result.terminate);
    incoming = host.takeSteering();
    if (!resultsToRead && incoming.length === 0) incoming = host.takeFollowUps();
    if (!resultsToRead && incoming.length === 0 && !wanted) break;

    const opening = (await host.prepareNextTurn()) ?? [];
    // That can take long enough for the user to have typed something.
    if (incoming.length === 0 && !signal.aborted) incoming = host.takeSteering();
    incoming = [...opening, ...incoming];
  }

  await host.emit({ type: "agent_end", messages: added });
  return added;
}
