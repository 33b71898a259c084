import type { AgentMessage } from "../agent/types.ts";
import { textOf } from "../ai/text.ts";

export type QueueMode = "all" | "one-at-a-time";

/** Messages that wait for their point in a run. */
export class Queue {
  mode: QueueMode;
  readonly #messages: AgentMessage[] = [];
  readonly #onChange: () => void;

  constructor(mode: QueueMode, onChange: () => void = () => {}) {
    this.mode = mode;
    this.#onChange = onChange;
  }

  get messages(): readonly AgentMessage[] {
    return this.#messages;
  }

  /** What the user typed, without extensions' messages. */
  get texts(): string[] {
    return this.#messages.flatMap((message) => (message.role === "user" ? textOf(message.content) : []));
  }

  push(message: AgentMessage): void {
    this.#messages.push(message);
    if (message.role === "user") this.#onChange();
  }

  take(mode: QueueMode = this.mode): AgentMessage[] {
    const taken = this.#messages.splice(0, mode === "all" ? this.#messages.length : 1);
    if (taken.some(({ role }) => role === "user")) this.#onChange();
    return taken;
  }
}

export interface Queues {
  /** Goes in before the next request. */
  steer: Queue;
  /** Waits until the model has nothing more to do. */
  followUp: Queue;
  /** Goes in with the next prompt. */
  nextTurn: Queue;
  /** Is stored when the turn ends, and causes no other. */
  aside: Queue;
}

export function pendingMessages({ steer, followUp }: Queues): AgentMessage[] {
  return [...steer.messages, ...followUp.messages];
}

/** Empties the user's two queues, and returns what was typed into them. */
export function clearQueues({ steer, followUp }: Queues): { steering: string[]; followUp: string[] } {
  const texts = { steering: steer.texts, followUp: followUp.texts };
  for (const queue of [steer, followUp]) queue.take("all");
  return texts;
}
