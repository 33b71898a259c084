import { basename } from "node:path";
import type { ToolCall } from "@pi-market/core/ai/types";
import { PiError } from "@pi-market/core/base/errors";
import { resolveUserPath } from "@pi-market/core/base/paths";
import { realTarget } from "@pi-market/core/base/real-target";
import type { SessionManager } from "@pi-market/core/session/session-manager";
import { formatCost, sessionStats } from "@pi-market/core/session/stats";
import { entryHtml } from "./entries.ts";
import { escapeHtml, tag } from "./markup.ts";
import { saveExport } from "./save.ts";
import { STYLE } from "./style.ts";

/** The page has no script of its own, so the browser can be told to run and fetch nothing. */
const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";

function* page(log: SessionManager): Generator<string> {
  const { id, timestamp, cwd } = log.getHeader();
  const stats = sessionStats(log);
  const { userMessages, toolCalls, tokens } = stats;
  const title = escapeHtml(log.getSessionName() ?? `Session ${id}`);
  const totals = `Prompts: ${userMessages} · Tool calls: ${toolCalls} · Tokens: ${tokens.total} · Cost: ${formatCost(stats)}`;
  const facts = [`${cwd} · ${timestamp}`, totals].map((line) => tag("p", escapeHtml(line))).join("");
  yield `<!doctype html>\n<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title><style>${STYLE}</style></head>
<body>${tag("header", tag("h1", title) + facts)}<main>\n`;

  const calls = new Map<string, ToolCall>();
  const branch = new Set(log.getBranch());
  for (const entry of branch) yield entryHtml(entry, log.getLabel(entry.id), calls);
  const others = log.getEntries().filter((entry) => !branch.has(entry));
  if (others.length > 0) {
    yield "<details><summary>Other branches</summary>";
    for (const [at, entry] of others.entries()) {
      if (at > 0 && entry.parentId !== others[at - 1]?.id) yield "<hr>";
      yield entryHtml(entry, log.getLabel(entry.id), calls);
    }
    yield "</details>";
  }
  yield "</main></body></html>\n";
}

export const defaultPageName = (log: SessionManager): string =>
  `pi-session-${basename(log.getSessionFile() ?? log.getSessionId(), ".jsonl")}.html`;

/** Writes the session as one page that needs nothing else, and returns its path. */
export async function exportHtml(log: SessionManager, outputPath?: string): Promise<string> {
  const source = log.getSessionFile();
  const path = resolveUserPath(".", outputPath || defaultPageName(log));
  if (path.endsWith(".jsonl") || (source && realTarget(path) === realTarget(source))) {
    throw new PiError("USAGE", `The page would be written over ${path}, a session's name`, "Name an .html file.");
  }
  await saveExport(path, page(log));
  return path;
}
