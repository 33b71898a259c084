import { randomUUID } from "node:crypto";
import type { Component } from "@earendil-works/pi-tui";
import type { AgentMessage } from "@pi-market/core/agent/types";
import type { AssistantMessage } from "@pi-market/core/ai/types";
import type { Diagnostic } from "@pi-market/core/base/diagnostic";
import type { SessionEvent } from "@pi-market/core/runtime/session-events";
import { runUserBash } from "@pi-market/core/runtime/user-bash";
import type { SessionEntry } from "@pi-market/core/session/entries";
import { messagesOf } from "@pi-market/core/session/projection";
import { AssistantMessageComponent } from "../../ui/components/assistant-message.ts";
import { Block, spaced } from "../../ui/conversation/block.ts";
import { LIVE_OUTPUT, type ShellRun, shellView } from "../../ui/conversation/messages.ts";
import { ToolRow, type ToolRowHost } from "../../ui/conversation/tool-row.ts";
import { entryView, lookOf, markdownTransformers, messageView, noticeView } from "./messages.ts";
import { Scrollback } from "./scrollback.ts";
import { toolRowHost } from "./tool-rows.ts";
import type { ExpandableContext, View } from "./view.ts";

/** More than fills the lines that are drawn. */
const REPLAYED_ENTRIES = 3000;

interface Reply {
  message: AssistantMessage;
  isStreaming: boolean;
  block: Block;
  /** By place in the message, since a call may get its id late. */
  rows: ToolRow[];
}

/** The conversation. Stored entries and live events take the same path, so both give the same picture. */
export class Transcript implements Component, View {
  /** Whether tool output is shown whole. */
  expanded = false;
  hideThinking = false;
  hiddenThinkingLabel: string | undefined;
  readonly #ctx: ExpandableContext;
  readonly #toolRowHost: ToolRowHost;
  readonly #blocks: Scrollback;
  #reply: Reply | undefined;
  readonly #calls = new Map<string, ToolRow>();
  /** The user's commands that the session has not stored yet. They stay at the bottom until it has. */
  readonly #shells = new Map<string, { run: ShellRun; block: Block }>();
  /** The notices since anything else was added. A repeat of one is counted. */
  readonly #notices = new Map<string, { times: number; block: Block }>();
  /** What was said while no session was shown, and must outlast the next one's arrival. */
  #carriedOver: Block[] | undefined = [];

  constructor(ctx: ExpandableContext) {
    this.#ctx = ctx;
    this.#toolRowHost = toolRowHost(ctx);
    this.#blocks = new Scrollback(ctx.screen);
  }

  /** Adds something that is not part of the session. */
  append(component: Component): void {
    const block = new Block(() => spaced(component));
    block.rendersEveryFrame = true;
    this.#carriedOver?.push(block);
    this.#add(block);
    this.#ctx.screen.draw();
  }

  notify(diagnostic: Diagnostic): void {
    const key = JSON.stringify([diagnostic.level, diagnostic.message, diagnostic.hint]);
    const known = this.#notices.get(key);
    const block: Block = known?.block ?? new Block(() => spaced(noticeView(diagnostic, notice.times)));
    const notice = known ?? { times: 0, block };
    notice.times++;
    block.markStale();
    if (!known) {
      // An answer to the user must be the last thing on the screen, even where it repeats an earlier one.
      if (diagnostic.level === "info") this.#notices.clear();
      this.#notices.set(key, notice);
      this.#carriedOver?.push(block);
      this.#blocks.add(block);
    }
    this.#ctx.screen.draw();
  }

  /** Runs the user's `!command`, and shows its output as it comes. `abortUserBash` stops it. */
  async runShellCommand(command: string, { excludeFromContext = false } = {}): Promise<void> {
    const { runtime, screen } = this.#ctx;
    const { session } = runtime;
    const id = randomUUID();
    const run: ShellRun = { command, output: "", excludeFromContext };
    const block = new Block(() => shellView(lookOf(this.#ctx), run));
    this.#shells.set(id, { run, block });
    screen.draw();
    const onRawChunk = (text: string): void => {
      run.output = (run.output + text).slice(-LIVE_OUTPUT);
      block.markStaleSoon(() => screen.draw());
    };
    try {
      Object.assign(run, await runUserBash(session, command, { id, excludeFromContext, onRawChunk }));
      block.markStale();
      const waits = session.queues.aside.messages.some(({ role }) => role === "bashExecution");
      if (!waits && this.#shells.delete(id)) this.#add(block);
    } catch (error) {
      this.#shells.delete(id);
      throw error;
    } finally {
      screen.draw();
    }
  }

  onLeave(): void {
    this.#carriedOver ??= [];
    this.#notices.clear();
  }

  onSession(): void {
    const { log } = this.#ctx.runtime.session;
    const entries: SessionEntry[] = [];
    let entry = log.getLeafEntry();
    for (; entry && entries.length < REPLAYED_ENTRIES; entry = log.getEntry(entry.parentId ?? "")) entries.push(entry);
    this.#blocks.reset(entry !== undefined);
    this.#shells.clear();
    this.#notices.clear();
    this.#reply = undefined;
    for (const each of entries.reverse()) this.#addEntry(each);
    this.#closeCalls();
    for (const block of this.#carriedOver ?? []) this.#blocks.add(block);
    this.#carriedOver = undefined;
  }

  onEvent(event: SessionEvent): void {
    switch (event.type) {
      case "message_start":
      case "message_update":
        if (event.message.role === "assistant") this.#showReply(event.message, true);
        break;
      case "message_end":
        this.#addMessage(event.message);
        break;
      case "entry_appended":
        this.#addEntry(event.entry);
        break;
      case "compaction_end":
        if (event.result) this.#addMessage({ role: "compactionSummary", ...event.result, timestamp: Date.now() });
        break;
      case "tool_execution_start": {
        const { toolCallId: id, toolName: name, args, parentToolCallId } = event;
        const parent = this.#calls.get(parentToolCallId ?? "");
        if (parentToolCallId && parent) this.#calls.set(id, new ToolRow(this.#toolRowHost, { id, name, args }, parent));
        this.#calls.get(id)?.update({ started: true });
        break;
      }
      case "tool_execution_update":
        this.#calls.get(event.toolCallId)?.update({ result: event.partialResult });
        break;
      case "tool_execution_end": {
        const { result, isError, durationMs } = event;
        this.#calls.get(event.toolCallId)?.update({ result, durationMs, state: isError ? "failed" : "done" });
        break;
      }
      case "agent_settled":
        this.#closeCalls();
    }
  }

  invalidate(): void {
    this.#blocks.invalidate();
    for (const { block } of this.#shells.values()) block.invalidate();
  }

  render(width: number): readonly string[] {
    const lines = this.#blocks.render(width);
    if (this.#shells.size === 0) return lines;
    return lines.concat(...[...this.#shells.values()].map(({ block }) => block.render(width)));
  }

  #add(block: Block): void {
    this.#notices.clear();
    this.#blocks.add(block);
  }

  #addEntry(entry: SessionEntry): void {
    if (entry.type !== "custom") for (const message of messagesOf(entry)) this.#addMessage(message);
    else this.#blocks.add(new Block((block) => entryView(this.#ctx, entry, block)));
  }

  #addMessage(message: AgentMessage): void {
    if (message.role === "assistant") this.#showReply(message, false);
    else if (message.role === "toolResult") {
      const { content, details, isError, durationMs } = message;
      const state = isError ? "failed" : "done";
      this.#calls.get(message.toolCallId)?.update({ result: { content, details }, started: true, durationMs, state });
    } else {
      const command = message.role === "bashExecution" && message.command;
      const [id = ""] = [...this.#shells].find(([, { run }]) => run.command === command) ?? [];
      this.#shells.delete(id);
      this.#add(new Block((block) => messageView(this.#ctx, message, block)));
    }
  }

  #showReply(message: AssistantMessage, isStreaming: boolean): void {
    const reply = Object.assign(this.#reply ?? this.#newReply(message), { message, isStreaming });
    this.#reply = isStreaming ? reply : undefined;
    if (isStreaming) reply.block.markStaleSoon(() => this.#ctx.screen.draw());
    else reply.block.markStale();
    const calls = Array.isArray(message.content) ? message.content.filter((part) => part?.type === "toolCall") : [];
    for (const [at, { id, name, arguments: args }] of calls.entries()) {
      const row = reply.rows[at] ?? new ToolRow(this.#toolRowHost, { id, name, args });
      if (!reply.rows[at]) this.#add(row.block);
      reply.rows[at] = row;
      row.update({ id, name, args, argsComplete: !isStreaming });
      if (!isStreaming) this.#calls.set(id, row);
    }
    if (!isStreaming) for (const row of reply.rows.slice(calls.length)) row.close();
  }

  #newReply(message: AssistantMessage): Reply {
    this.#closeCalls();
    let view: AssistantMessageComponent | undefined;
    const block = new Block(() => {
      view ??= new AssistantMessageComponent(
        undefined,
        false,
        undefined,
        undefined,
        1,
        markdownTransformers(this.#ctx),
      );
      view.update({
        message: reply.message,
        isStreaming: reply.isStreaming,
        hideThinking: this.hideThinking,
        label: this.hiddenThinkingLabel ?? "Thinking…",
      });
      return view;
    });
    const reply: Reply = { message, isStreaming: true, block, rows: [] };
    this.#add(block);
    return reply;
  }

  #closeCalls(): void {
    for (const row of this.#calls.values()) row.close();
    this.#calls.clear();
  }
}
