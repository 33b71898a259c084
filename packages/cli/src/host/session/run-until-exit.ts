import { constants } from "node:os";
import { dirname, sep } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, PiError } from "@pi-market/core/base/errors";
import { unfinishedWork } from "@pi-market/core/base/exit-cleanup";
import { extensionBeingLoaded } from "@pi-market/core/extensions/loaded";
import type { Owner } from "@pi-market/core/extensions/owner";
import type { Runtime } from "@pi-market/core/runtime/runtime";
import type { Session } from "@pi-market/core/runtime/session";
import { releaseRunningProcesses } from "@pi-market/core/tools/processes";
import { reportError } from "../../io/report.ts";
import { flushOutput } from "../../io/stdout.ts";
import { closeInTime, SHUTDOWN_MS } from "./close-in-time.ts";

const HINT = "Mend the extension, or remove it.";

/** The extension whose files are in a stack trace: by its entry if that is there, else by its folder. */
function extensionInStack(stack: string | undefined, session: Session | undefined): Owner | undefined {
  const owners = session?.extensions.map(({ owner }) => owner) ?? [];
  const folderOf = ({ sourceInfo }: Owner): string =>
    (sourceInfo.origin === "package" && sourceInfo.baseDir) || dirname(sourceInfo.path);
  const inFolder = owners.filter((owner) => stack?.includes(folderOf(owner) + sep));
  const deepest = inFolder.toSorted((a, b) => folderOf(b).length - folderOf(a).length)[0];
  return owners.find(({ sourceInfo }) => stack?.includes(`${sourceInfo.path}:`)) ?? deepest;
}

/**
 * Runs a mode to its end and exits, whatever timers or sockets extensions leave open. No way out is silent: a stray
 * throw, a `process.exit` and a promise that can never settle are each named, and fail the run. `closeTerminal` is the
 * terminal mode's: it gives the terminal back, before anything is said on it.
 */
export async function runUntilExit(
  runtime: Runtime,
  mode: () => Promise<number>,
  closeTerminal?: () => void,
): Promise<never> {
  let ending = false;
  let loopEmpty = false;
  let hadUncaughtError = false;

  async function end(code: number): Promise<never> {
    // A second signal means "now".
    if (!ending) {
      ending = true;
      await closeInTime(runtime, code === 0);
      closeTerminal?.();
      const flushed = flushOutput();
      // Whoever sent a signal may have stopped reading.
      await (code > 128 ? Promise.race([flushed, sleep(SHUTDOWN_MS)]) : flushed);
      await unfinishedWork();
    }
    if (code <= 128) releaseRunningProcesses();
    return process.exit(code || Number(hadUncaughtError));
  }

  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const) {
    process.on(signal, () => void end(128 + constants.signals[signal]));
  }
  process.stdout.on("error", () => {
    if (!ending) void end(1);
  });
  process.on("uncaughtException", (error: unknown) => {
    // Someone at a terminal sees it and goes on, so their quitting is no failure.
    hadUncaughtError ||= !closeTerminal;
    const owner = extensionInStack(error instanceof Error ? error.stack : undefined, runtime.session);
    if (owner) runtime.session.reportFailure(owner, "background work", error);
    else if (!extensionBeingLoaded()) reportError(error);
    else reportError(new PiError("EXTENSION_LOAD", `${extensionBeingLoaded()} threw: ${messageOf(error)}`, HINT));
  });
  process.on("beforeExit", () => {
    loopEmpty = true;
  });
  process.on("exit", (code) => {
    closeTerminal?.();
    if (ending) return;
    const name = extensionBeingLoaded() ?? extensionInStack(new Error().stack, runtime.session)?.name ?? "An extension";
    const cause = loopEmpty ? "is waiting for something that can never happen" : "called process.exit";
    reportError(new PiError("EXTENSION_FAILED", `${name} ${cause}`, HINT));
    process.exitCode = (!loopEmpty && code) || 1;
  });

  const code = await mode().catch((error) => {
    closeTerminal?.();
    if (!ending) reportError(error);
    return 1;
  });
  // A signal's own call to `end` is under way, and its exit code stands.
  return ending ? new Promise(() => {}) : end(code);
}
