import type { Diagnostic } from "@pi-market/core/base/diagnostic";
import { errorDiagnostic, toPiError } from "@pi-market/core/base/errors";
import { printable, printableLine } from "@pi-market/core/base/printable";
import { style } from "./style.ts";
import { wrapFor } from "./wrap.ts";

const COLOURS = { error: "red", warning: "yellow", info: "cyan" } as const;
const MAX_LINE = 2000;

/** One line of cause and one of what to do. */
export function diagnosticLines(
  { level, message, hint }: Diagnostic,
  stream: NodeJS.WriteStream,
  code?: string,
): string {
  const label = style(COLOURS[level], `${level === "info" ? "note" : level}${code ? ` ${code}` : ""}:`, stream);
  const advice = hint ? `  ${printableLine(hint, MAX_LINE)}\n` : "";
  return wrapFor(stream, `${label} ${printableLine(message, MAX_LINE)}\n${advice}`);
}

/** Says on stderr what a command has done. */
export function printStatus(line: string): void {
  process.stderr.write(`${printableLine(line)}\n`);
}

/** `ctx.ui.notify` where there is no screen. */
export function printNotice(message: string): void {
  process.stderr.write(`${printable(String(message))}\n`);
}

export function report(diagnostic: Diagnostic, code?: string): void {
  process.stderr.write(diagnosticLines(diagnostic, process.stderr, code));
}

export function reportError(thrown: unknown): void {
  const error = toPiError(thrown);
  report(errorDiagnostic(error), error.code);
  const origin = error.cause instanceof Error ? error.cause : error;
  if (process.env.PI_DEBUG) process.stderr.write(`${printable(origin.stack ?? "")}\n`);
}
