import { deferred } from "@pi-market/core/base/async";
import type { Report } from "@pi-market/core/base/diagnostic";
import { errorDiagnostic, PiError } from "@pi-market/core/base/errors";
import { printableLine } from "@pi-market/core/base/printable";
import { abortUserBash } from "@pi-market/core/runtime/user-bash";
import { createRuntime, type ModeOptions } from "../../host/session/create-runtime.ts";
import type { Invocation } from "../../host/session/invocation.ts";
import { runUntilExit } from "../../host/session/run-until-exit.ts";
import { themeExtension } from "../../host/session/themes.ts";
import { report } from "../../io/report.ts";
import { reserveStdout } from "../../io/stdout-guard.ts";
import { writeEvent } from "../wire-events.ts";
import { RpcConsent } from "./consent.ts";
import { Dialogs, sendUiRequest } from "./dialogs.ts";
import { serveInput, untilShutdown } from "./input.ts";
import { Server } from "./server.ts";
import { rpcAskCapability, rpcUi } from "./ui.ts";

/** A `project_trust` handler's dialog, or a question as a package loads, holds up every command, since there is no session yet. */
const EARLY_DIALOG_MS = 20_000;

/** A client may hide stderr, so what went wrong is a notice too. */
const reportToClient: Report = (diagnostic) => {
  report(diagnostic);
  const { level, message, hint } = diagnostic;
  const lines = [message, hint].flatMap((line) => (line ? printableLine(line) : []));
  if (level !== "info") sendUiRequest({ method: "notify", message: lines.join("\n"), notifyType: level });
};

const reportErrorToClient = (error: unknown): void => reportToClient(errorDiagnostic(error));

/** Serves one client on stdin and stdout, until its input ends or an extension asks to exit. */
export function rpcMode(invocation: Invocation): Promise<never> {
  reserveStdout({ ownsStdin: true });
  const [firstCommand, loaded, started, shutdown] = [deferred(), deferred(), deferred(), deferred()];
  const dialogs = new Dialogs();
  const early = new AbortController();
  void firstCommand.promise.then(() => setTimeout(() => early.abort(), EARLY_DIALOG_MS));
  let isLoaded = false;
  void loaded.promise.then(() => (isLoaded = true));

  const consent = new RpcConsent(firstCommand.promise, async () => {
    await started.promise;
    await runtime.session.runner.waitForIdle();
    const reloading = runtime.reload().catch(reportErrorToClient);
    server.holdFor(reloading);
    await reloading;
  });
  const options: ModeOptions = {
    mode: "rpc",
    hasUI: true,
    ui: rpcUi(dialogs, () => (runtime.session ? runtime.session.runner.dialogSignal : early.signal)),
    report: reportToClient,
    ask: consent.ask,
    askCapability: rpcAskCapability(dialogs, () => (isLoaded ? undefined : early.signal)),
    onShutdownRequest: shutdown.resolve,
    extensionFactories: () => [
      themeExtension(() => runtime.session, invocation.flags.useTheme),
      {
        name: "rpc",
        builtin: true,
        factory(pi) {
          const leave = (): Promise<void> => {
            dialogs.dismissAll();
            return abortUserBash(runtime.session);
          };
          pi.on("session_shutdown", leave, { priority: Number.MAX_SAFE_INTEGER });
        },
      },
    ],
  };
  const runtime = createRuntime(invocation, options, writeEvent);
  const server = new Server({ runtime, dialogs, consent, onLateError: reportErrorToClient });
  server.waitFor(loaded.promise);
  server.holdFor(started.promise);

  return runUntilExit(runtime, async () => {
    const inputEnded = serveInput({
      server,
      dialogs,
      consent,
      started: started.promise,
      onCommand: firstCommand.resolve,
    }).catch(reportErrorToClient);
    const result = await invocation.loadSession(runtime);
    if (result.exitCode !== undefined) return result.exitCode;
    if (result.args.length > 0) {
      throw new PiError("USAGE", `RPC mode takes no message or @file: ${result.args[0]}`, "Send a prompt command.");
    }
    await runtime.start({ reason: "startup" }, undefined, loaded.resolve);
    started.resolve();
    await Promise.race([inputEnded, untilShutdown(shutdown.promise, server, runtime)]);
    dialogs.closeToExtensions();
    return 0;
  });
}
