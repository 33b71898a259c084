export interface CallLimits {
  /** A handler or a factory holds up the agent, so it has a time limit. A tool or a command may take as long as it needs. */
  mustReturn?: boolean;
  signal?: AbortSignal;
  /** No abort ends the process during this call: it would come back without the state that the call builds. */
  buildsState?: boolean;
  /** The user's first abort waits for this call, and the second does not. */
  mayRedact?: boolean;
}

interface ProcessControls {
  ping(): void;
  isPaused?(): boolean;
  /** Where the process is blocked until a program ends, the function that ends that program. */
  blockingProgram?(): (() => void) | undefined;
  /** The process answers nothing, and has to be ended. */
  onStuck(reason: string, byAbort?: boolean): void;
}

interface Caller {
  giveUp(reason: string, byAbort?: boolean): void;
  isWaitingForHost(): boolean;
}

interface Call extends CallLimits, Caller {
  busyMs: number;
  /** Absent for a call that began after the abort: clean-up may take its time. */
  sinceAbortMs?: number;
  /** How long it has waited since the abort for programs to end. */
  endingMs: number;
  /** How often the user has aborted during it. */
  interrupts: number;
  /** The process has not answered since the last of those. */
  silentSinceAbort?: boolean;
}

const TICK_MS = 100;
/** What a call gets after an abort, to return by itself. */
const ABORT_GRACE_MS = 400;
/** What its programs get before that, to end. It is limited because the process could start one after another. */
const ENDING_MS = 2000;
/** Outside a run the user may have meant nothing by Escape, so work that keeps a process briefly busy goes on. */
const SPIN_MS = 2000;
const STOPPED_AFTER_ABORT = "did not respond to the abort, and was stopped";
const NO_RETURN_AFTER_ABORT = "did not return after the abort";

/**
 * Notices a process that spins and a call that never returns. It counts its own ticks and not the clock, so neither a
 * sleeping machine nor a busy agent is held against the extension.
 */
export class HangDetector {
  readonly #hangMs: number;
  readonly #controls: ProcessControls;
  readonly #calls = new Set<Call>();
  #timer: NodeJS.Timeout | undefined;
  /** Since the ping that is still unanswered. */
  #silentMs: number | undefined;

  constructor(hangMs: number, controls: ProcessControls) {
    this.#hangMs = hangMs;
    this.#controls = controls;
  }

  /** Returns the function to call when the call is over. */
  add(limits: CallLimits, caller: Caller): () => void {
    const call: Call = {
      ...limits,
      ...caller,
      busyMs: 0,
      endingMs: 0,
      interrupts: 0,
      sinceAbortMs: limits.signal?.aborted ? undefined : 0,
    };
    this.#calls.add(call);
    // Calls often come in a row, so the timer lasts until a tick finds none.
    this.#timer ??= setInterval(() => this.#tick(), TICK_MS);
    this.#timer.ref();
    return () => {
      this.#calls.delete(call);
      if (this.#calls.size === 0) this.#timer?.unref();
    };
  }

  /** The user has aborted, which concerns calls with no signal too. */
  interrupt(): void {
    for (const call of this.#calls) {
      call.silentSinceAbort = true;
      call.interrupts++;
      if (call.interrupts > 1 && call.mayRedact) call.giveUp(NO_RETURN_AFTER_ABORT, true);
    }
  }

  pong(): void {
    this.#silentMs = undefined;
    for (const call of this.#calls) call.silentSinceAbort = false;
  }

  /** Such a wait is no hang, until the user aborts. Ending the program then gives the call its chance to return. */
  #waitsForProgram(): boolean {
    const endProgram = this.#controls.blockingProgram?.();
    if (!endProgram) return false;
    const calls = [...this.#calls];
    const aborted = calls.filter((call) => call.signal?.aborted && call.sinceAbortMs !== undefined);
    if (aborted.length > 0) {
      endProgram();
      for (const call of aborted) call.endingMs += TICK_MS;
      if (aborted.some((call) => call.endingMs > ENDING_MS)) return false;
    } else if (calls.some((call) => call.silentSinceAbort)) return false;
    this.#silentMs &&= 0;
    return true;
  }

  #tick(): void {
    if (this.#calls.size === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
      return;
    }
    if (this.#controls.isPaused?.()) return;
    if (this.#waitsForProgram()) return;
    const seconds = this.#hangMs / 1000;
    if (this.#silentMs === undefined) {
      this.#controls.ping();
      this.#silentMs = 0;
    } else this.#silentMs += TICK_MS;
    const calls = [...this.#calls];
    if (this.#silentMs >= this.#hangMs) {
      const aborted = calls.some((call) => call.interrupts > 0);
      this.#controls.onStuck(`did not respond for ${seconds} s, and was stopped`, aborted);
    }

    const silentMs = calls.some((call) => call.buildsState) ? 0 : this.#silentMs;
    for (const call of calls) {
      if (call.silentSinceAbort && silentMs >= SPIN_MS) this.#controls.onStuck(STOPPED_AFTER_ABORT, true);
      if (call.signal?.aborted && call.sinceAbortMs !== undefined) call.sinceAbortMs += TICK_MS;
      if (!call.isWaitingForHost()) call.busyMs += TICK_MS;
      if ((call.sinceAbortMs ?? 0) >= ABORT_GRACE_MS) {
        if (silentMs >= ABORT_GRACE_MS - TICK_MS) this.#controls.onStuck(STOPPED_AFTER_ABORT, true);
        else call.giveUp(NO_RETURN_AFTER_ABORT, true);
      } else if (call.mustReturn && call.busyMs > this.#hangMs + TICK_MS) {
        call.giveUp(`did not return within ${seconds} s`, call.interrupts > 0);
      }
    }
  }
}
