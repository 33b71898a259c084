import { type Component, Text, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { textOf } from "@pi-market/core/ai/text";
import { printable, printableCommand, printableLine } from "@pi-market/core/base/printable";
import { isRecord, recordOf } from "@pi-market/core/base/record";
import { terminalText } from "@pi-market/core/base/terminal-text";
import type { ToolRenderers } from "@pi-market/core/extensions/types/registrations";
import { getLanguageFromPath } from "../theme/languages.ts";
import { highlightWhenLoaded } from "../theme/lazy-highlight.ts";
import { renderDiff } from "./diff.ts";
import { colorLines, folded } from "./folded.ts";
import { formatReadLineRange } from "./line-range.ts";
import { cachedLines } from "./lines.ts";

const COLLAPSED_ROWS = 8;
const COLLAPSED_DIFF_ROWS = 40;
const COLLAPSED_ARGUMENTS = 160;
const FILE_TOOLS = ["read", "write", "edit", "grep", "find", "ls"];

/** Arguments may be partial while they stream, and of any type. */
export function callSummary(name: string, args: Record<string, unknown>, expanded: boolean): string {
  const { command, pattern, path, offset, limit } = args;
  // Every line of a command is shown, since every line runs.
  if (name === "bash") return printableCommand(String(command ?? ""));
  if (!FILE_TOOLS.includes(name)) {
    const pairs = Object.entries(args).map(([key, value]) => `${key}=${JSON.stringify(value)}`);
    return printableLine(pairs.join(" "), expanded ? undefined : COLLAPSED_ARGUMENTS);
  }
  const range = name === "read" ? formatReadLineRange(offset, limit) : "";
  return printableLine([pattern, path].filter((part) => typeof part === "string").join(" in ") + range);
}

function asCodeOf(path: unknown): (text: string) => string[] {
  const language = getLanguageFromPath(String(path));
  return language ? (text) => highlightWhenLoaded(text, language) : colorLines("toolOutput");
}

/** The end of a file that the model is still writing. Only that end is looked at, however long the file is. */
function withLatestRows(heading: Component, text: string): Component {
  return cachedLines((width) => {
    const end = printable(text.slice(-COLLAPSED_ROWS * width * 2)).replaceAll("\t", "   ");
    const rows = colorLines("toolOutput")(end.trimEnd()).flatMap((line) => wrapTextWithAnsi(line, width));
    return [...heading.render(width), ...rows.slice(-COLLAPSED_ROWS)];
  });
}

/** How a tool's call and result are drawn, where it has no renderers of its own. */
export function toolViews(name: string): Required<Omit<ToolRenderers, "renderShell">> {
  return {
    renderCall(args, theme, context) {
      const title = theme.fg("toolTitle", theme.bold(name === "bash" ? "$" : printableLine(name)));
      const subject = callSummary(name, recordOf(args), context?.expanded);
      const heading = new Text(`${title} ${theme.fg("accent", subject)}`, 0, 0);
      const { content } = recordOf(args);
      const isArriving = name === "write" && context?.isPartial && !context.argsComplete;
      return isArriving && typeof content === "string" ? withLatestRows(heading, content) : heading;
    },
    renderResult({ content, details }, { expanded }, _theme, context) {
      const upTo = (rows: number): number | undefined => (expanded ? undefined : rows);
      // What is written to a file is shown whole, so that a carriage return hides none of it.
      const clean = (text: string): string => printable(text).trimEnd();
      const [text, rows] = [terminalText(textOf(content ?? [])).trimEnd(), upTo(COLLAPSED_ROWS)];
      const { path, content: written } = context?.args ?? {};
      // A command's outcome is at the end of its output.
      if (name === "bash") return folded(text, { rows, keep: "end" });
      if (context?.isError) return folded(text, { rows, paint: colorLines("error") });
      if (isRecord(details) && typeof details.diff === "string") {
        const paint = (diff: string): string[] => renderDiff(diff).split("\n");
        return folded(clean(details.diff), { rows: upTo(COLLAPSED_DIFF_ROWS), paint });
      }
      if (name === "read") return folded(text, { rows: upTo(3), paint: asCodeOf(path) });
      if (name !== "write" || typeof written !== "string") return folded(text, { rows });
      return folded(clean(written), { rows, paint: asCodeOf(path) });
    },
  };
}
