import { textOf } from "@pi-market/core/ai/text";
import type { SessionEntry, SessionTreeNode } from "@pi-market/core/session/entries";
import type { SessionManager } from "@pi-market/core/session/session-manager";
import type { Choice } from "../modes/terminal/dialogs/choose.ts";

export const TREE_FILTERS = ["default", "no-tools", "user-only", "labeled-only", "all"] as const;
export type TreeFilter = (typeof TREE_FILTERS)[number];

/** Deeper forks are drawn no further right, or their text would leave the screen. */
const MAX_INDENT = 12;

type Kind = "you" | "pi" | "tool" | "shell" | "summary" | "note" | "other";

function describe(entry: SessionEntry): [kind: Kind, text: string] {
  if (entry.type === "compaction" || entry.type === "branch_summary") return ["summary", entry.summary];
  if (entry.type === "custom_message") return [entry.display ? "note" : "other", textOf(entry.content)];
  if (entry.type !== "message") return ["other", entry.type.replaceAll("_", " ")];
  const { message } = entry;
  if (message.role === "user") return ["you", textOf(message.content)];
  if (message.role === "toolResult") return ["tool", `${message.toolName} ${textOf(message.content)}`];
  if (message.role === "bashExecution") return ["shell", message.command];
  if (message.role !== "assistant") return ["other", `${message.role} message`];
  const text = textOf(message.content).trim();
  if (text || message.stopReason !== "toolUse")
    return ["pi", text || `(${message.errorMessage ?? message.stopReason})`];
  return ["other", "tool calls"];
}

function isShown(filter: TreeFilter, kind: Kind, label: string | undefined): boolean {
  if (filter === "labeled-only") return Boolean(label);
  if (filter === "user-only") return kind === "you";
  return filter === "all" || Boolean(label) || (kind !== "other" && (filter === "default" || kind !== "tool"));
}

/** The session as lines, indented where it forks. A dot marks the branch in use, and `here` is its last line. */
export function treeRows(log: SessionManager, filter: TreeFilter): { rows: Choice<string>[]; here: number } {
  // Stacks, since a session is deeper than recursion goes.
  const shownAmong = (nodes: SessionTreeNode[]): SessionTreeNode[] => {
    const shown: SessionTreeNode[] = [];
    const waiting = nodes.toReversed();
    for (let node = waiting.pop(); node; node = waiting.pop()) {
      if (isShown(filter, describe(node.entry)[0], node.label)) shown.push(node);
      else waiting.push(...node.children.toReversed());
    }
    return shown;
  };
  const placed = (nodes: SessionTreeNode[], indent: string) =>
    shownAmong(nodes)
      .map((node, at, { length }) => {
        const [joint, below] = length === 1 ? ["", ""] : at === length - 1 ? ["└ ", "  "] : ["├ ", "│ "];
        return { node, lead: (indent + joint).slice(-MAX_INDENT), indent: indent + below };
      })
      .reverse();

  const branch = new Set(log.getBranch().map(({ id }) => id));
  const rows: Choice<string>[] = [];
  const waiting = placed(log.getTree(), "");
  for (let next = waiting.pop(); next; next = waiting.pop()) {
    const { entry, label, children } = next.node;
    const [kind, text] = describe(entry);
    const lead = `${branch.has(entry.id) ? "•" : " "} ${next.lead}`;
    rows.push({ value: entry.id, lead, label: `${label ? `[${label}] ` : ""}${kind}: ${text}`, search: text });
    waiting.push(...placed(children, next.indent));
  }
  return { rows, here: rows.findLastIndex(({ value }) => branch.has(value)) };
}
