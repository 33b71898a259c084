import { createContext, Script } from "node:vm";
import { codeOf } from "./errors.ts";
import { once } from "./once.ts";

const realm = once(() => ({ script: new Script("step()"), context: createContext() }));

/**
 * Runs `step`, and throws the error of `tooSlow` where it takes over `limitMs`. A regular expression can backtrack for
 * years, and nothing on this thread could then interrupt it; `vm`'s watchdog can.
 */
export function underWatchdog<T>(limitMs: number, step: () => T, tooSlow: () => Error): T {
  const { script, context } = realm();
  context.step = step;
  try {
    return script.runInContext(context, { timeout: limitMs });
  } catch (error) {
    throw codeOf(error) === "ERR_SCRIPT_EXECUTION_TIMEOUT" ? tooSlow() : error;
  } finally {
    context.step = undefined;
  }
}
