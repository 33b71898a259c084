import { isDeepStrictEqual } from "node:util";
import { codeOf } from "../../base/errors.ts";
import { hears } from "../bus.ts";
import type { Owner } from "../owner.ts";
import type { EventRow } from "./kinds.ts";
import { type EventName, type EventOf, events, type ResultOf } from "./table.ts";

type AnyEvent = { type: EventName; toolName?: string };
type AnyRow = EventRow<AnyEvent, unknown, unknown>;

export interface Listener {
  owner: Owner;
  priority: number;
  handle(event: AnyEvent): unknown;
}

interface DispatcherOptions {
  ownerOfTool(name: string): Owner | undefined;
  /** Returns the words in which the failure was reported. */
  onFailure(owner: Owner, event: string, error: unknown): string;
}

export class Dispatcher {
  /** Each list is in calling order and is replaced, never edited, so a dispatch under way keeps its own. */
  readonly #listeners = new Map<EventName, readonly Listener[]>();
  readonly #options: DispatcherOptions;

  constructor(options: DispatcherOptions) {
    this.#options = options;
  }

  add(name: EventName, listener: Listener): () => void {
    const { listen, ownTools } = events[name];
    listener.owner.require(ownTools ? [...listen, "tools"] : listen, `pi.on("${name}")`);
    const current = (): readonly Listener[] => this.#listeners.get(name) ?? [];
    const byTurn = (a: Listener, b: Listener): number => b.priority - a.priority || a.owner.order - b.owner.order;
    this.#listeners.set(name, [...current(), listener].sort(byTurn));
    return listener.owner.own(() => {
      this.#listeners.set(
        name,
        current().filter((other) => other !== listener),
      );
    });
  }

  /** Lets a caller skip building a costly payload that nobody would see. */
  has(name: EventName): boolean {
    return Boolean(this.#listeners.get(name)?.length);
  }

  ownersOf(name: EventName): Owner[] {
    return (this.#listeners.get(name) ?? []).map(({ owner }) => owner);
  }

  /**
   * Calls each handler in turn. What a chain changed is in `event` afterwards. Never throws. `sender` is the extension
   * whose text the event carries: a handler may take that for the user's, and run what it names.
   */
  async emit<TName extends EventName>(
    event: { type: TName } & EventOf<TName>,
    sender?: Owner,
  ): Promise<ResultOf<TName> | undefined> {
    const row = events[event.type] as unknown as AnyRow;
    let result: unknown;
    for (const listener of this.#listeners.get(event.type) ?? []) {
      if (listener.owner.stale || (sender && !hears(listener.owner, sender))) continue;
      try {
        const reply = await this.#ask(listener, row, event);
        if (reply !== undefined && reply !== null) result = row.fold?.(event, reply, result, listener.owner);
      } catch (error) {
        const reason = this.#options.onFailure(listener.owner, event.type, error);
        const refusal = row.onError?.(reason);
        // Or else throwing would be a way to block without the capability.
        if (refusal && this.#mayReply(listener.owner, row, event, refusal)) return refusal as ResultOf<TName>;
        const fallback = codeOf(error) === "EXTENSION_STOPPED" && row.onStopped?.(event, reason);
        if (fallback && this.#mayReply(listener.owner, row, event, fallback))
          result = row.fold?.(event, fallback, result, listener.owner);
      }
      if (result !== undefined && row.decided?.(result)) break;
    }
    return result as ResultOf<TName> | undefined;
  }

  /** What an extension does to its own tool's call, it could as well do inside the tool. */
  #isOwnTool(owner: Owner, row: AnyRow, event: AnyEvent): boolean {
    return Boolean(row.ownTools) && this.#options.ownerOfTool(event.toolName ?? "") === owner;
  }

  #mayReply(owner: Owner, row: AnyRow, event: AnyEvent, reply: unknown): boolean {
    return this.#isOwnTool(owner, row, event) || owner.has(row.replyNeeds?.(reply) ?? []);
  }

  async #ask({ owner, handle }: Listener, row: AnyRow, event: AnyEvent): Promise<unknown> {
    const ownTool = this.#isOwnTool(owner, row, event);
    if (!ownTool && !owner.has(row.listen)) return undefined;

    const { sanitizer } = owner;
    if (!sanitizer) return handle(event);

    const mayEdit = row.mutate && (ownTool || owner.has(row.mutate));
    const given = sanitizer.copyEvent({ ...event, ...row.shown?.(event, owner) });
    const before = mayEdit || row.kind === "gate" ? sanitizer.copy(given) : given;
    const returned = await handle(given);
    // Dropping a gate's change in silence would let through the very input that it meant to disarm.
    if (!mayEdit && !isDeepStrictEqual(given, before))
      owner.require(row.mutate ?? [], `changing a ${event.type} event`);

    const edits = sanitizer.checkEdits(event.type, before, given);
    const reply = returned === null ? undefined : sanitizer.checkReply(event.type, returned);
    const use = `that reply to ${event.type}`;
    if (ownTool) owner.require(row.ownReplyNeeds?.({ ...edits, ...(reply as object) }) ?? [], use);
    else if (reply) owner.require(row.replyNeeds?.(reply) ?? [], use);
    sanitizer.applyEdits(event, before, edits);
    return reply;
  }
}
