import { homedir } from "node:os";
import { sep } from "node:path";
import { sliceByColumn, truncateToWidth, visibleWidth } from "@earendil-works/pi-tui";
import type { Model } from "@pi-market/core/ai/types";
import { printableLine } from "@pi-market/core/base/printable";
import type { ContextUsage } from "@pi-market/core/extensions/types/context";
import { currentTheme } from "../theme/current.ts";

export interface FooterUsage {
  context: ContextUsage | undefined;
  cost: number;
  isCostUnknown?: boolean;
}

interface FooterFacts {
  cwd: string;
  branch: string | undefined;
  name: string | undefined;
  model: Model | undefined;
  thinkingLevel: string;
  usage: FooterUsage | undefined;
  /** Follows the usage. */
  note?: string;
  /** Each is one line that is safe to draw. */
  statuses: string[];
}

const shortCount = (count: number): string =>
  count >= 1e6 ? `${Number((count / 1e6).toFixed(1))}M` : count >= 1000 ? `${Math.round(count / 1000)}k` : `${count}`;

/** The end of a path says the most. */
function truncateStart(text: string, width: number): string {
  const over = visibleWidth(text) - width;
  return over > 0 ? `…${sliceByColumn(text, over + 1, Math.max(0, width - 1), true)}` : text;
}

/** On one line where both fit. */
function spread(left: string, right: string, width: number): string[] {
  const gap = width - visibleWidth(left) - visibleWidth(right);
  return gap >= 2 ? [left + " ".repeat(gap) + right] : [left, right].filter(Boolean);
}

function usageTexts({ context, cost, isCostUnknown }: FooterUsage): string[] {
  const theme = currentTheme();
  const spent = cost > 0 ? [theme.fg("muted", `$${cost.toFixed(cost < 1 ? 3 : 2)}${isCostUnknown ? "+" : ""}`)] : [];
  if (!context) return spent;
  const { percent, contextWindow } = context;
  const role = (percent ?? 0) > 90 ? "error" : (percent ?? 0) > 70 ? "warning" : "muted";
  return [theme.fg(role, `${percent?.toFixed(0) ?? "?"}% of ${shortCount(contextWindow)}`), ...spent];
}

export function footerLines(width: number, facts: FooterFacts): string[] {
  const theme = currentTheme();
  const { cwd, model, thinkingLevel, usage, note, statuses } = facts;
  const room = Math.max(1, width - 2);
  const dot = theme.fg("dim", " · ");

  const folder = printableLine(`${cwd}${sep}`.startsWith(homedir() + sep) ? `~${cwd.slice(homedir().length)}` : cwd);
  const branch = facts.branch ? ` (${printableLine(facts.branch, 40)})` : "";
  const place = theme.fg("dim", truncateStart(folder + branch, room));
  const name = printableLine(facts.name ?? "");
  const used = [...(usage ? usageTexts(usage) : []), ...(note ? [theme.fg("muted", note)] : [])];
  const level = model?.reasoning ? dot + theme.getThinkingBorderColor(thinkingLevel)(thinkingLevel) : "";
  const chosen = model ? theme.fg("muted", printableLine(model.id)) + level : theme.fg("warning", "no model");
  const lines = [
    ...spread(place, name && theme.fg("muted", name), room),
    ...spread(used.join(dot), chosen, room),
    ...(statuses.length > 0 ? [statuses.join(dot)] : []),
  ];
  return lines.map((line) => ` ${truncateToWidth(line, room, "…")}`);
}
