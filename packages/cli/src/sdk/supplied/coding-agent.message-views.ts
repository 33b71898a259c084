import type { Component, MarkdownTheme, TUI } from "@earendil-works/pi-tui";
import { terminalText } from "@pi-market/core/base/terminal-text";
import type { MarkdownTransformer, MessageRenderer } from "@pi-market/core/extensions/types/registrations";
import type { CustomMessage } from "@pi-market/core/session/messages";
import { Block } from "../../ui/conversation/block.ts";
import { ConversationItem } from "../../ui/conversation/item.ts";
import {
  branchSummaryView,
  compactionView,
  customView,
  LIVE_OUTPUT,
  type Look,
  type ShellRun,
  shellView,
  skillView,
} from "../../ui/conversation/messages.ts";

type Style = [markdownTheme?: MarkdownTheme, outputPad?: number, transformers?: readonly MarkdownTransformer[]];

class MessageItem extends ConversationItem {
  constructor([markdownTheme, outputPad = 1, transformers = []]: Style, view: (look: Look) => Component) {
    super({ markdownTheme, outputPad, transformers }, (look) => new Block(() => view(look)));
  }
}

export class BranchSummaryMessageComponent extends MessageItem {
  constructor(message: { summary: string }, ...style: Style) {
    super(style, (look) => branchSummaryView(look, message));
  }
}

export class CompactionSummaryMessageComponent extends MessageItem {
  constructor(message: { summary: string; tokensBefore: number }, ...style: Style) {
    super(style, (look) => compactionView(look, message));
  }
}

export class SkillInvocationMessageComponent extends MessageItem {
  constructor(skill: { name: string; content: string }, ...style: Style) {
    super(style, (look) => skillView(look, skill));
  }
}

export class CustomMessageComponent extends MessageItem {
  constructor(message: CustomMessage, renderer?: MessageRenderer, ...style: Style) {
    const owner = { name: message.customType, full: true };
    super(style, (look) => customView(look, message, renderer && { value: renderer, owner }));
    this.block.rendersEveryFrame = renderer !== undefined;
  }
}

/** A shell command and its output, as the user's `!command` is shown. */
export class BashExecutionComponent extends ConversationItem {
  readonly #run: ShellRun;

  constructor(command: string, tui: Pick<TUI, "requestRender">, excludeFromContext = false, outputPad = 1) {
    const run: ShellRun = { command, output: "", excludeFromContext };
    super(
      { outputPad, draw: () => tui.requestRender() },
      (look) =>
        new Block(() =>
          shellView(look, run.cancelled === undefined ? { ...run, output: run.output.slice(-LIVE_OUTPUT) } : run),
        ),
    );
    this.#run = run;
  }

  appendOutput(chunk: string): void {
    this.#change({ output: this.#run.output + chunk });
  }

  setComplete(
    exitCode: number | undefined,
    cancelled: boolean,
    truncation?: { truncated: boolean },
    fullOutputPath?: string,
    fullOutputError?: string,
  ): void {
    const cut = truncation?.truncated && !fullOutputPath ? "The output was cut" : undefined;
    const note = fullOutputError ? `The whole output was not saved: ${fullOutputError}` : cut;
    this.#change({ exitCode, cancelled: Boolean(cancelled), fullOutputPath, note });
  }

  getOutput(): string {
    return terminalText(this.#run.output);
  }

  getCommand(): string {
    return this.#run.command;
  }

  #change(change: Partial<ShellRun>): void {
    Object.assign(this.#run, change);
    this.block.markStale();
    this.look.draw();
  }
}
