import { deferred } from "@pi-market/core/base/async";
import type { AskCapability } from "@pi-market/core/capabilities/capability-prompt";
import type { Runtime } from "@pi-market/core/runtime/runtime";
import { reportError } from "../../io/report.ts";

/** How long `session_shutdown` handlers get before pi exits without them. */
export const SHUTDOWN_MS = 5000;
/** For all of an exit's questions together. The user may have walked away. */
const QUESTIONS_MS = 60_000;

/** Closes the session for an exit. With `mayAsk` pi's questions are put while the input is open, and stop the clock. */
export async function closeInTime(runtime: Runtime, mayAsk: boolean): Promise<void> {
  const late = deferred();
  let timer = setTimeout(late.resolve, SHUTDOWN_MS);
  let open = 0;

  function stoppingClock(ask: AskCapability): AskCapability {
    const gone = new AbortController();
    const giveUp = (): void => gone.abort();
    if (!mayAsk || !process.stdin.readable) giveUp();
    setTimeout(giveUp, QUESTIONS_MS);
    process.stdin.once("end", giveUp).once("error", giveUp);
    return async (prompt, signal) => {
      if (gone.signal.aborted) return undefined;
      open++;
      clearTimeout(timer);
      try {
        return await ask(prompt, AbortSignal.any([signal, gone.signal]));
      } finally {
        if (--open === 0) timer = setTimeout(late.resolve, SHUTDOWN_MS);
      }
    };
  }

  const options = runtime.session?.options;
  if (options?.askCapability) options.askCapability = stoppingClock(options.askCapability);
  await Promise.race([runtime.close().catch(reportError), late.promise]);
}
