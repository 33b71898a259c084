import { underWatchdog } from "../base/watchdog.ts";

/** One step matches a folder's names or a piece of a file, which takes a sound pattern a few milliseconds. */
const STEP_LIMIT_MS = 1000;

export class PatternTooSlow extends Error {}

/** Runs one step of pattern matching. */
export function withinTimeLimit<T>(subject: string, step: () => T): T {
  const message = `Matching took too long in ${subject}. Use a simpler pattern, with no nested repetition.`;
  return underWatchdog(STEP_LIMIT_MS, step, () => new PatternTooSlow(message));
}
