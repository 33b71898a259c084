import { Box, type Component } from "@earendil-works/pi-tui";
import { currentTheme } from "../theme/current.ts";

/** Each has a mark as well as a colour, so that it can be told without colour. */
const STATES = {
  running: { mark: "●", foreground: "accent", background: "toolPendingBg" },
  done: { mark: "✓", foreground: "success", background: "toolSuccessBg" },
  failed: { mark: "✗", foreground: "error", background: "toolErrorBg" },
  skipped: { mark: "○", foreground: "muted", background: "toolPendingBg" },
} as const;
export type WorkState = keyof typeof STATES;

export function marked(state: WorkState, content: Component): Component {
  const mark = currentTheme().fg(STATES[state].foreground, STATES[state].mark);
  let last: { raw: readonly string[]; lines: string[] } | undefined;
  return {
    invalidate: () => content.invalidate(),
    render(width) {
      const raw = content.render(Math.max(1, width - 2));
      if (last?.raw !== raw) last = { raw, lines: raw.map((line, at) => `${at === 0 ? mark : " "} ${line}`) };
      return last.lines;
    },
  };
}

/** A piece of work, on the colour of its state. */
export function markedPanel(state: WorkState, content: Component, padding: number): Component {
  const panel = new Box(padding, 0, (line) => currentTheme().bg(STATES[state].background, line));
  panel.addChild(marked(state, content));
  return panel;
}
