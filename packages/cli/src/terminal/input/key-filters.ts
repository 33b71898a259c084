import { setTimeout as sleep } from "node:timers/promises";
import { matchesKey } from "@earendil-works/pi-tui";

/** Answers true for a key that it takes. */
export type KeyFilter = (data: string) => Promise<boolean>;

/** Typing must go on while an extension is busy. */
const MAX_WAIT_MS = 500;

/** Confined extensions' listeners for the editor's keys. They answer late, so each key waits its turn here. */
export class KeyFilters {
  readonly #filters = new Set<KeyFilter>();
  /** Those that have not answered in time get no key until they do. */
  readonly #late = new Set<KeyFilter>();
  #queue: Promise<void> | undefined;

  add(filter: KeyFilter): () => void {
    this.#filters.add(filter);
    return () => void this.#filters.delete(filter);
  }

  /** Calls `deliver`, which must not throw, unless a listener takes the key. */
  pass(data: string, deliver: (isLate: boolean) => void): void {
    if (this.#filters.size === 0 && !this.#queue) {
      deliver(false);
      return;
    }
    const turn = Promise.resolve(this.#queue).then(async () => {
      // The user can always stop and leave.
      if (!(await this.#isTaken(data)) || matchesKey(data, "ctrl+c")) deliver(true);
      if (this.#queue === turn) this.#queue = undefined;
    });
    this.#queue = turn;
  }

  async #isTaken(data: string): Promise<boolean> {
    for (const filter of [...this.#filters].filter((each) => !this.#late.has(each))) {
      this.#late.add(filter);
      const answer = filter(data).finally(() => this.#late.delete(filter));
      if (await Promise.race([answer, sleep(MAX_WAIT_MS, false, { ref: false })])) return true;
    }
    return false;
  }
}
