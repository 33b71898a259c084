import { textOf } from "@pi-market/core/ai/text";
import type { ToolCall, ToolResultMessage } from "@pi-market/core/ai/types";
import { recordOf } from "@pi-market/core/base/record";
import { terminalText } from "@pi-market/core/base/terminal-text";
import type { SessionEntry, SessionTreeNode } from "@pi-market/core/session/entries";
import type { SessionManager } from "@pi-market/core/session/session-manager";
import { callSummary } from "../components/tool-views.ts";
import { askText } from "./ask-text.ts";
import { type Choice, chooseOrAct } from "./choose.ts";

export const TREE_FILTERS = ["default", "no-tools", "user-only", "labeled-only", "all"] as const;
export type TreeFilter = (typeof TREE_FILTERS)[number];

/** Deeper forks are drawn no further right, or their text would leave the screen. */
const MAX_INDENT = 12;

export type TreeSource = Pick<SessionManager, "getEntry" | "getTree"> & { getBranch(): SessionEntry[] };

type Kind = "you" | "pi" | "tool" | "shell" | "summary" | "note" | "other";

const callsIn = (entry: SessionEntry): ToolCall[] =>
  entry.type === "message" && entry.message.role === "assistant" && Array.isArray(entry.message.content)
    ? entry.message.content.filter((part) => part?.type === "toolCall")
    : [];

const callText = ({ name, arguments: args }: ToolCall): string =>
  `${name} ${callSummary(name, recordOf(args), false)}`.trim();

/** The call and what came of it. An id can come twice in a session, so the call is that of the reply above. */
function resultText(log: TreeSource, entry: SessionEntry, result: ToolResultMessage): string {
  let above = log.getEntry(entry.parentId ?? "");
  while (above && !(above.type === "message" && above.message.role === "assistant"))
    above = log.getEntry(above.parentId ?? "");
  const call = above && callsIn(above).find(({ id }) => id === result.toolCallId);
  const output = terminalText(textOf(result.content)).trim();
  const outcome = output && output !== "(no output)" ? ` ${result.isError ? "✗" : "⇒"} ${output}` : "";
  return (call ? callText(call) : result.toolName) + outcome;
}

function describe(log: TreeSource, entry: SessionEntry): [kind: Kind, text: string] {
  if (entry.type === "compaction" || entry.type === "branch_summary") return ["summary", entry.summary];
  if (entry.type === "custom_message") return [entry.display ? "note" : "other", textOf(entry.content)];
  if (entry.type !== "message") return ["other", entry.type.replaceAll("_", " ")];
  const { message } = entry;
  if (message.role === "user") return ["you", textOf(message.content)];
  if (message.role === "toolResult") return ["tool", resultText(log, entry, message)];
  if (message.role === "bashExecution") return ["shell", message.command];
  if (message.role !== "assistant") return ["other", `${message.role} message`];
  const text = textOf(message.content).trim();
  if (text || message.stopReason !== "toolUse")
    return ["pi", text || `(${message.errorMessage ?? message.stopReason})`];
  return ["other", `tool calls: ${callsIn(entry).map(callText).join(", ")}`];
}

function isShown(filter: TreeFilter, kind: Kind, label: string | undefined): boolean {
  if (filter === "labeled-only") return Boolean(label);
  if (filter === "user-only") return kind === "you";
  return filter === "all" || Boolean(label) || (kind !== "other" && (filter === "default" || kind !== "tool"));
}

/** The session as lines, indented where it forks. A dot marks the branch in use, and `here` is its last line. */
export function treeRows(log: TreeSource, filter: TreeFilter): { rows: Choice<string>[]; here: number } {
  const descriptions = new Map<SessionEntry, [Kind, string]>();
  const described = (entry: SessionEntry): [Kind, string] => {
    const description = descriptions.get(entry) ?? describe(log, entry);
    descriptions.set(entry, description);
    return description;
  };
  // Stacks, since a session is deeper than recursion goes.
  const shownAmong = (nodes: SessionTreeNode[]): SessionTreeNode[] => {
    const shown: SessionTreeNode[] = [];
    const waiting = nodes.toReversed();
    for (let node = waiting.pop(); node; node = waiting.pop()) {
      if (isShown(filter, described(node.entry)[0], node.label)) shown.push(node);
      else waiting.push(...node.children.toReversed());
    }
    return shown;
  };
  const withIndents = (nodes: SessionTreeNode[], indent: string) =>
    shownAmong(nodes)
      .map((node, at, { length }) => {
        const [joint, below] = length === 1 ? ["", ""] : at === length - 1 ? ["└ ", "  "] : ["├ ", "│ "];
        return { node, prefix: (indent + joint).slice(-MAX_INDENT), indent: indent + below };
      })
      .reverse();

  const branch = new Set(log.getBranch().map(({ id }) => id));
  const rows: Choice<string>[] = [];
  const waiting = withIndents(log.getTree(), "");
  for (let next = waiting.pop(); next; next = waiting.pop()) {
    const { entry, label, children } = next.node;
    const [kind, text] = described(entry);
    const prefix = `${branch.has(entry.id) ? "•" : " "} ${next.prefix}`;
    rows.push({ value: entry.id, prefix, label: `${label ? `[${label}] ` : ""}${kind}: ${text}`, search: text });
    waiting.push(...withIndents(children, next.indent));
  }
  return { rows, here: rows.findLastIndex(({ value }) => branch.has(value)) };
}

export const nextFilter = (filter: TreeFilter): TreeFilter =>
  TREE_FILTERS[TREE_FILTERS.indexOf(filter) + 1] ?? "default";

/** An entry's whole text, as it is copied. */
export const entryText = (log: TreeSource, entry: SessionEntry): string => describe(log, entry)[1];

export const askLabel = (label: string | undefined) => askText("Label", { value: label, placeholder: "None" });

interface TreeListOptions {
  /** The entry to start on. */
  cursor?: string;
  search?: string;
  rows?: number;
  canLabel?: boolean;
  canCopy?: boolean;
}

export function treeList(log: TreeSource, filter: TreeFilter, options: TreeListOptions) {
  const { cursor, search = "", canLabel = true, canCopy = false } = options;
  const { rows, here } = treeRows(log, filter);
  const at = rows.findIndex(({ value }) => value === cursor);
  return chooseOrAct(
    filter === "default" ? "Session tree" : `Session tree (${filter})`,
    rows,
    {
      label: canLabel && ["app.tree.editLabel", "label"],
      filter: ["app.tree.filter.cycleForward", "filter"],
      copy: canCopy && ["app.message.copy", "copy"],
    },
    { filter: search, rows: options.rows, selected: at < 0 ? here : at, verbs: { confirm: "go there" } },
  );
}
