import { createContext, Script } from "node:vm";
import { codeOf } from "./errors.ts";
import { once } from "./lazy.ts";

const realm = once(() => ({ script: new Script("step()"), context: createContext() }));

/**
 * Runs `step`, and throws the error of `tooSlow` where it takes over `limitMs`. A regular expression can backtrack for
 * years, and nothing on this thread could then interrupt it; `vm`'s watchdog can.
 */
export function runWithTimeLimit<T>(limitMs: number, step: () => T, tooSlow: () => Error): T {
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

/** One step matches a folder's names or a piece of a file, which takes a sound pattern a few milliseconds. */
const STEP_LIMIT_MS = 1000;

export class PatternTooSlow extends Error {}

/** Runs one step of pattern matching, or the work of several `steps`. */
export function withinTimeLimit<T>(subject: string, step: () => T, steps = 1): T {
  const message = `Matching took too long in ${subject}. Use a simpler pattern, with no nested repetition.`;
  return runWithTimeLimit(STEP_LIMIT_MS * steps, step, () => new PatternTooSlow(message));
}
