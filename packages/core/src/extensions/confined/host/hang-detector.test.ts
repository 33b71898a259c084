import { expect, onTestFinished, test, vi } from "vitest";
import { HangDetector } from "./hang-detector.ts";

/** A call that is aborted while its process is blocked on a program, and so answers no ping. */
function abortedInProgram() {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [endProgram, onStuck, giveUp] = [vi.fn(), vi.fn(), vi.fn()];
  const detector = new HangDetector(30_000, { ping() {}, blockingProgram: () => endProgram, onStuck });
  const stop = new AbortController();
  detector.add({ signal: stop.signal }, { giveUp, isWaitingForHost: () => true });
  stop.abort();
  detector.interrupt();
  return { endProgram, onStuck, giveUp };
}

test("a program that is slow to end after an abort is not held against the process", () => {
  const { endProgram, onStuck, giveUp } = abortedInProgram();
  vi.advanceTimersByTime(1500);
  expect([endProgram, onStuck, giveUp].map(({ mock }) => mock.calls.length > 0)).toEqual([true, false, false]);
});

test("a process that goes on starting programs after an abort is stopped", () => {
  const { onStuck } = abortedInProgram();
  vi.advanceTimersByTime(3000);
  expect(onStuck).toHaveBeenCalledWith(expect.stringContaining("did not respond to the abort"), true);
});
