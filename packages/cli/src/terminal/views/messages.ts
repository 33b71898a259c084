import { type Component, Text } from "@earendil-works/pi-tui";
import type { AgentMessage } from "@pi-market/core/agent/types";
import { textOf } from "@pi-market/core/ai/text";
import type { Diagnostic } from "@pi-market/core/base/diagnostic";
import { printable } from "@pi-market/core/base/printable";
import type { MarkdownTransformer } from "@pi-market/core/extensions/types/registrations";
import type { CustomEntry } from "@pi-market/core/session/entries";
import { type Block, spaced } from "../../ui/conversation/block.ts";
import { ExtensionView } from "../../ui/conversation/extension-view.ts";
import { imageViews } from "../../ui/conversation/images.ts";
import {
  branchSummaryView,
  compactionView,
  customView,
  type Look,
  promptView,
  shellView,
} from "../../ui/conversation/messages.ts";
import { currentTheme } from "../../ui/theme/current.ts";
import type { ExpandableContext, ViewContext } from "./view.ts";

export function markdownTransformers({ runtime }: ViewContext): MarkdownTransformer[] {
  return runtime.session.registered.markdownTransformers.all().map(
    ({ value: { transform, messageTypes } }) =>
      (text, context) =>
        messageTypes.includes(context.messageType) ? transform(text, context) : text,
  );
}

export function lookOf(ctx: ExpandableContext): Look {
  return {
    expanded: ctx.transcript.expanded,
    outputPad: 1,
    transformers: markdownTransformers(ctx),
    settings: ctx.runtime.session.settings,
    draw: () => ctx.screen.draw(),
  };
}

/** Any message but the model's replies and tools' results, which change while they are shown. */
export function messageView(ctx: ExpandableContext, message: AgentMessage, block: Block): Component | undefined {
  const look = lookOf(ctx);
  switch (message.role) {
    case "user":
      return spaced(promptView(look, textOf(message.content)), ...imageViews(message.content, look.settings));
    case "custom": {
      if (!message.display) return undefined;
      const renderer = ctx.runtime.session.registered.messageRenderers.get(message.customType);
      if (renderer) block.rendersEveryFrame = true;
      return customView(look, message, renderer);
    }
    case "bashExecution":
      return shellView(look, { ...message, cancelled: Boolean(message.cancelled) });
    case "compactionSummary":
      return spaced(compactionView(look, message));
    case "branchSummary":
      return spaced(branchSummaryView(look, message));
    default:
      return undefined;
  }
}

/** An extension's entry shows only through its renderer. */
export function entryView(ctx: ExpandableContext, entry: CustomEntry, block: Block): Component | undefined {
  const renderer = ctx.runtime.session.registered.entryRenderers.get(entry.customType);
  if (!renderer) return undefined;
  block.rendersEveryFrame = true;
  const options = { expanded: ctx.transcript.expanded, outputPad: 1 };
  const view = new ExtensionView(ctx.screen, renderer.owner, () => renderer.value(entry, options, currentTheme()));
  return {
    invalidate: () => view.invalidate(),
    render(width) {
      const lines = view.render(width);
      return lines.length > 0 ? ["", ...lines] : lines;
    },
  };
}

const ROLES = { error: "error", warning: "warning", info: "muted" } as const;
const LABELS = { error: "Error: ", warning: "Warning: ", info: "" } as const;

export function noticeView({ level, message, hint }: Diagnostic, times = 1): Component {
  const theme = currentTheme();
  const count = times > 1 ? theme.fg("dim", ` ×${times}`) : "";
  const advice = hint ? `\n${theme.fg("muted", printable(hint))}` : "";
  return new Text(theme.fg(ROLES[level] ?? "muted", (LABELS[level] ?? "") + printable(message)) + count + advice, 1, 0);
}
