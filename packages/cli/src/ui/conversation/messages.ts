import { Box, type Component, Markdown, type MarkdownTheme, Text } from "@earendil-works/pi-tui";
import { textOf } from "@pi-market/core/ai/text";
import { printable, printableLine } from "@pi-market/core/base/printable";
import { terminalText } from "@pi-market/core/base/terminal-text";
import type { Settings } from "@pi-market/core/config/settings-schema";
import type {
  MarkdownMessageType,
  MarkdownTransformer,
  MessageRenderer,
} from "@pi-market/core/extensions/types/registrations";
import type { BashExecutionMessage, CustomMessage } from "@pi-market/core/session/messages";
import { colorLines, folded } from "../components/folded.ts";
import { markdownOptions } from "../components/message-markdown.ts";
import { UserMessageComponent } from "../components/user-message.ts";
import { keyHint } from "../keys/hints.ts";
import { getMarkdownTheme } from "../theme/component-themes.ts";
import { currentTheme } from "../theme/current.ts";
import { spaced, stack } from "./block.ts";
import { ExtensionView, type ViewOwner } from "./extension-view.ts";
import { imageViews } from "./images.ts";
import { markedPanel } from "./marked-panel.ts";

const COLLAPSED_SHELL_ROWS = 20;
/** How much of a command's output is drawn while it runs. */
export const LIVE_OUTPUT = 50_000;
/** A longer prompt is a pasted file, and is folded as plain text. */
const LONG_PROMPT = 8000;

/** How an item of the conversation is drawn. */
export interface Look {
  expanded: boolean;
  outputPad: number;
  markdownTheme?: MarkdownTheme;
  transformers: readonly MarkdownTransformer[];
  /** For those about images. */
  settings: Settings;
  /** Asks for a new frame. */
  draw(): void;
}

function panel(look: Look, background: string, ...parts: (Component | undefined)[]): Component {
  const box = new Box(look.outputPad, 1, (line) => currentTheme().bg(background, line));
  box.addChild(stack(...parts));
  return box;
}

function labelled(look: Look, label: string, type: MarkdownMessageType, text?: string): Component {
  const theme = currentTheme();
  const title = theme.fg("customMessageLabel", theme.bold(label));
  if (text === undefined)
    return panel(look, "customMessageBg", new Text(`${title}  ${keyHint("app.tools.expand", "to expand")}`, 0, 0));
  const style = { color: (part: string) => theme.fg("customMessageText", part) };
  const options = markdownOptions(look.transformers, type, false);
  const body = new Markdown(printable(text), 0, 0, look.markdownTheme ?? getMarkdownTheme(), style, options);
  return panel(look, "customMessageBg", new Text(title, 0, 0), body);
}

export function promptView(look: Look, text: string): Component {
  const { expanded } = look;
  const [, skill, rest = ""] = /^<skill name="([^"]*)".*?<\/skill>\s*(.*)$/s.exec(text) ?? [];
  const shown = skill && !expanded ? `/skill:${skill} ${rest}` : text;
  if (shown.length <= LONG_PROMPT)
    return new UserMessageComponent(shown, look.markdownTheme, look.outputPad, look.transformers);
  const fold = { rows: expanded ? undefined : 12, paint: colorLines("userMessageText") };
  return panel(look, "userMessageBg", folded(printable(shown), fold));
}

export function customView(
  look: Look,
  message: CustomMessage,
  renderer?: { value: MessageRenderer; owner: ViewOwner },
): Component {
  const plain = (): Component =>
    stack(
      labelled(look, printableLine(message.customType), "custom", textOf(message.content)),
      ...imageViews(message.content, look.settings),
    );
  if (!renderer) return spaced(plain());
  const options = { expanded: look.expanded, outputPad: look.outputPad };
  return spaced(new ExtensionView(look, renderer.owner, () => renderer.value(message, options, currentTheme()), plain));
}

const summaryView = (look: Look, label: string, text: string): Component =>
  labelled(look, label, "summary", look.expanded ? text : undefined);

export const compactionView = (look: Look, message: { tokensBefore: number; summary: string }): Component =>
  summaryView(look, `Compacted from ${Number(message.tokensBefore).toLocaleString("en")} tokens`, message.summary);

export const branchSummaryView = (look: Look, message: { summary: string }): Component =>
  summaryView(look, "Summary of the branch that was left", message.summary);

/** A skill's instructions, without the prompt that follows them. */
export const skillView = (look: Look, { name, content }: { name: string; content: string }): Component =>
  labelled(look, `/skill:${printableLine(name)}`, "user", look.expanded ? content : undefined);

export type ShellRun = Pick<BashExecutionMessage, "command" | "output"> &
  Partial<BashExecutionMessage> & { note?: string };

/** The user's `!command`. It has no `cancelled` until it has ended. */
export function shellView(look: Look, run: ShellRun): Component {
  const { command, output, exitCode, cancelled, fullOutputPath, excludeFromContext } = run;
  const theme = currentTheme();
  const title = `${excludeFromContext ? "!!" : "!"} ${printable(command)}`;
  const notes = [
    cancelled ? "Cancelled" : exitCode && `Exit code ${exitCode}`,
    excludeFromContext && "Not sent to the model",
    run.note && printableLine(run.note),
    fullOutputPath && `All of it is in ${printableLine(fullOutputPath)}`,
  ].filter(Boolean);
  const rows = look.expanded ? undefined : COLLAPSED_SHELL_ROWS;
  const content = stack(
    new Text(theme.fg("bashMode", theme.bold(title)), 0, 0),
    folded(terminalText(output).trimEnd(), { rows, keep: "end" }),
    notes.length > 0 ? new Text(theme.fg("dim", notes.join(" · ")), 0, 0) : undefined,
  );
  return spaced(
    markedPanel(
      cancelled === undefined ? "running" : cancelled || exitCode ? "failed" : "done",
      content,
      look.outputPad,
    ),
  );
}
