import { tryOrUndefined } from "../base/errors.ts";
import { normalizeCapabilities } from "./capability.ts";
import { allows } from "./compare.ts";
import type { Denial } from "./denial.ts";

/** A use that would be denied, put to the user first. */
export interface Question extends Denial {
  /** Completes "during …", as in `its tool web_search`. */
  during?: string;
}

export interface Answer {
  /** What the user has allowed, which may be wider than what was asked. Empty for a no. */
  capabilities: string[];
  /** They last only until `endOnce`. */
  once?: boolean;
}

/** What a use lacks, if anything. It is worked out again when its turn comes. */
export type Lack = () => Question | undefined;

export type Ask = (question: Question) => Promise<Answer>;

/** The result of a synchronous call that waits for the user. A confined caller is kept blocked until it settles. */
export class Waiting<T> {
  /** Boxed, since the result may itself be a promise, which the caller is not to wait for. */
  readonly outcome: Promise<{ value: T | Waiting<T> }>;

  constructor(answered: Promise<unknown>, work: () => T | Waiting<T>) {
    this.outcome = answered.then(() => ({ value: work() }));
  }
}

/**
 * What something confined may do right now. It asks before a use and refuses nothing itself: the check that follows finds
 * the capability there, or makes its usual denial.
 */
export class Allowance {
  #lasting: readonly string[];
  #once: string[] = [];
  #capabilities: readonly string[];
  #ask: Ask | undefined;
  #queue: Promise<void> = Promise.resolve();
  #open = 0;
  readonly #refused = new Set<string>();
  readonly #listeners = new Set<() => void>();

  constructor(capabilities: readonly string[]) {
    this.#lasting = capabilities;
    this.#capabilities = capabilities;
  }

  get capabilities(): readonly string[] {
    return this.#capabilities;
  }

  /** False where the list is a ceiling. */
  get asks(): boolean {
    return this.#ask !== undefined;
  }

  get isWaiting(): boolean {
    return this.#open > 0;
  }

  askWith(ask: Ask): void {
    this.#ask = ask;
  }

  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Settles once the user has answered. Nothing where there is no question to put. */
  request(lack: Lack): Promise<void> | undefined {
    if (!this.#ask || !this.#isOpenQuestion(lack())) return undefined;
    this.#open++;
    // One at a time, since an answer may settle those behind it.
    const answered = this.#queue.then(() => this.#put(lack())).finally(() => this.#open--);
    this.#queue = answered.catch(() => {});
    return answered;
  }

  /** Does `work` now, or once the user has answered. */
  after<T>(lack: Lack, work: () => T | Waiting<T>): T | Waiting<T> {
    const answered = this.request(lack);
    return answered ? new Waiting(answered, work) : work();
  }

  endOnce(): void {
    if (this.#once.length === 0) return;
    this.#once = [];
    this.#changed();
  }

  #isOpenQuestion(question: Question | undefined): question is Question {
    if (!question || question.capability === "full" || question.voidGrant) return false;
    const { capability } = question;
    if (this.#refused.has(capability)) return false;
    // What a confined process asks for need not be a capability at all.
    return tryOrUndefined(() => !allows(this.#capabilities, capability)) ?? false;
  }

  async #put(question: Question | undefined): Promise<void> {
    if (!this.#isOpenQuestion(question)) return;
    const answer = await this.#ask?.(question).catch(() => undefined);
    if (!answer?.capabilities.length) return void this.#refused.add(question.capability);
    if (answer.once) this.#once.push(...answer.capabilities);
    else this.#lasting = [...this.#lasting, ...answer.capabilities];
    this.#changed();
  }

  #changed(): void {
    this.#capabilities = normalizeCapabilities([...this.#lasting, ...this.#once]);
    for (const listener of this.#listeners) listener();
  }
}
