import { redactSecrets } from "./configuration.ts";
import type { Owner } from "./owner.ts";
import { runRedacted } from "./redact-calls.ts";

/** Lets extensions talk to one another. A channel is any name that both ends agree on. */
export interface EventBus {
  emit(channel: string, data?: unknown): void;
  /**
   * Returns a function that unsubscribes. An extension with `full`, `steer` or `credentials` hears only senders with
   * `steer`, unless it is `open` to any.
   */
  on(channel: string, handler: (data: unknown) => void, options?: { open?: boolean }): () => void;
}

interface Subscription {
  owner: Owner;
  channel: string;
  handler(data: unknown): unknown;
  isOpen: boolean;
  /** The senders that have been told that it does not hear them. */
  refused: WeakSet<Owner>;
}

/** A listener acts on a message with its own rights, as one that starts a subagent does. */
export const hears = (listener: Owner, sender: Owner): boolean =>
  sender.has(["steer"]) || listener.id === sender.id || !listener.has(["steer", "credentials"]);

/** One session's bus. Returns a function that gives each extension its own end. */
export function eventBus(
  inBackground: (owner: Owner, action: string, work: Promise<unknown>) => void,
): (owner: Owner) => EventBus {
  const subscriptions = new Set<Subscription>();
  return (self) => ({
    emit(channel, data) {
      for (const { owner, handler, isOpen, refused } of [...subscriptions].filter((each) => each.channel === channel)) {
        if (refused.has(self) && !hears(owner, self)) continue;
        const deliver = async (): Promise<unknown> => {
          // Extensions with full access share the object itself: some answer a request by writing into it.
          const message = self.sanitizer?.copy(data) ?? data;
          if (owner.id === self.id) return handler(message);
          return runRedacted(owner.configuration, redactSecrets(self.configuration, message), handler);
        };
        const send = (): void => inBackground(owner, `bus channel ${channel}`, deliver());
        if (isOpen || hears(owner, self)) send();
        else {
          const onRefused = (error: unknown): void => {
            if (refused.has(self)) return;
            refused.add(self);
            throw error;
          };
          const asked = self.whenAnswered(["steer"], `a message to ${owner.name}`).then(send, onRefused);
          inBackground(self, `bus channel ${channel}`, asked);
        }
      }
    },
    on(channel, handler, options) {
      const subscription = { owner: self, channel, handler, isOpen: !!options?.open, refused: new WeakSet<Owner>() };
      subscriptions.add(subscription);
      return self.own(() => subscriptions.delete(subscription));
    },
  });
}
