import { existsSync } from "node:fs";
import { PiError } from "@pi-market/core/base/errors";
import { resolveUserPath } from "@pi-market/core/base/paths";
import { realTarget } from "@pi-market/core/base/real-target";
import type { SessionManager } from "@pi-market/core/session/session-manager";
import { importCopy } from "../../host/session/import-copy.ts";
import { confirm } from "../../ui/dialogs/choose.ts";
import { defaultPageName, exportHtml } from "../../ui/export/html.ts";
import { saveExport } from "../../ui/export/save.ts";
import type { SlashContext } from "./context.ts";
import { emptySession, reportSessionChange } from "./session.ts";

/** Completion and a dropped file both put quotes around a path with spaces. */
const pathFrom = (log: SessionManager, typed: string): string =>
  resolveUserPath(log.getCwd(), typed.replace(/^(["'])(.*)\1$/, "$2"));

function* jsonLines(log: SessionManager): Generator<string> {
  for (const entry of [log.getHeader(), ...log.getEntries()]) yield `${JSON.stringify(entry)}\n`;
}

export async function exportSession({ runtime, dialogs, report }: SlashContext, typed: string): Promise<void> {
  const { log } = runtime.session;
  if (log.getEntries().every(({ type }) => type !== "message")) throw emptySession();
  const source = log.getSessionFile();
  const path = pathFrom(log, typed || defaultPageName(log));
  if (source && realTarget(path) === realTarget(source))
    throw new PiError("USAGE", `${path} is this session's own file`, "Name another.");
  if (existsSync(path) && !(await dialogs.show(confirm(`${path} exists. Replace it?`, "Replace it")))) return;
  if (path.endsWith(".jsonl")) await saveExport(path, jsonLines(log));
  else await exportHtml(log, path);
  report({ level: "info", message: `Exported to ${path}` });
}

export async function importSession(ctx: SlashContext, typed: string): Promise<void> {
  if (!typed) throw new PiError("USAGE", "/import needs a file", "Name a session's .jsonl file.");
  const { log } = ctx.runtime.session;
  const path = pathFrom(log, typed);
  const { file, cwd } = importCopy(log, path);
  reportSessionChange(ctx, await ctx.runtime.switchSession(file), `Imported ${path}; working in ${cwd}`);
}
