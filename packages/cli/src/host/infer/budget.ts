const STEPS_PER_QUESTION = 4000;
/** A bundle of 4 MB takes under a third of this. */
const MAX_STEPS = 20_000_000;
const MAX_NESTING = 120;

/** Counts the work of following values in steps and never in time, so that every machine stops at the same place. */
export class Budget {
  /** How many values are being worked out, each for the one before. At 0, a new question begins. */
  nesting = 0;
  #steps = 0;
  #limit = 0;

  get isExhausted(): boolean {
    return this.#steps > MAX_STEPS;
  }

  /** Takes these steps, and says whether the question at hand may go on. */
  allows(steps: number): boolean {
    if (this.nesting === 0) this.#limit = Math.min(this.#steps + STEPS_PER_QUESTION, MAX_STEPS);
    this.#steps += steps;
    return this.#steps <= this.#limit && this.nesting <= MAX_NESTING;
  }

  /** Counts work towards the whole, and not against the question at hand. */
  charge(steps: number): void {
    this.#steps += steps;
    this.#limit = Math.min(this.#limit + steps, MAX_STEPS);
  }

  /** No more than a question has steps for. */
  affordable<T>(items: T[]): T[] {
    if (this.nesting > 0 && this.#steps > this.#limit) return items.slice(0, 1);
    return items.length > STEPS_PER_QUESTION ? items.slice(0, STEPS_PER_QUESTION) : items;
  }
}
