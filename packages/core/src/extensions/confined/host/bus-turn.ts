// `pi.events.emit` is synchronous, and senders count on it: they look for a listener's reply as soon as it returns.
import { setTimeout as sleep } from "node:timers/promises";
import type { HostMessage } from "../ipc/messages.ts";

/** A listener that is busy holds its sender up no longer. */
const LIMIT_MS = 2000;

/** Set while an `emit` hands its message out. Each settles once a listener's process has taken it. */
let deliveries: Promise<unknown>[] | undefined;

/** One process's part in that. */
export class BusTurn {
  readonly #write: (message: HostMessage) => void;
  readonly #pongs: (() => void)[] = [];
  /** The messages for this process that come while it waits in an `emit` of its own. */
  #held: HostMessage[] | undefined;

  constructor(write: (message: HostMessage) => void) {
    this.#write = write;
  }

  /** A process answers in order, so this settles once it has begun all that it was sent before. */
  ping(): Promise<void> {
    this.#write({ kind: "ping" });
    return new Promise((answered) => this.#pongs.push(answered));
  }

  pong(): void {
    this.#pongs.shift()?.();
  }

  /** Sends the call of one of its listeners. */
  deliver(call: HostMessage): void {
    if (this.#held) return void this.#held.push(call);
    this.#write(call);
    deliveries?.push(this.ping());
  }

  /** Does its `emit`, and gives the calls that it is to run before that returns. */
  emit(work: () => void): Promise<HostMessage[]> {
    const [held, started, outer]: [HostMessage[], Promise<unknown>[], typeof deliveries] = [[], [], deliveries];
    [this.#held, deliveries] = [held, started];
    try {
      work();
    } catch (error) {
      this.#held = undefined;
      for (const call of held) this.#write(call);
      throw error;
    } finally {
      deliveries = outer;
    }
    const limit = new AbortController();
    const waits = started.length > 0 ? [sleep(LIMIT_MS, undefined, limit).catch(() => {})] : [];
    return Promise.race([Promise.all(started), ...waits]).then(() => {
      limit.abort();
      this.#held = undefined;
      return held;
    });
  }
}
