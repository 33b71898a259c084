import { isDeepStrictEqual } from "node:util";
import { applyChanges } from "../../base/data-changes.ts";
import { isRecord } from "../../base/record.ts";
import { markUnchanging } from "../api-object.ts";
import { typePrefix } from "../entry-types.ts";
import type { EventShapes } from "../events/kinds.ts";
import { type EventName, events } from "../events/table.ts";
import type { Owner } from "../owner.ts";
import * as kit from "../shapes.ts";
import { callShapes, LIVE_RESULTS } from "./call-shapes.ts";
import { checkArguments, checkValue } from "./check-value.ts";
import { type CopyOptions, dataOnly } from "./data-only.ts";
import { mergedSettingsView } from "./own-settings.ts";
import type { limitProvider, providerLack } from "./provider-rules.ts";
import { limitedStream } from "./request-rules.ts";
import { limitTool } from "./tool-rules.ts";

type Fields = Record<string, unknown>;

const builtShapes = new Map<EventName, EventShapes>();

/** A row's shapes are built at their first use, since a start needs only a few. */
function shapesOf(event: EventName): EventShapes {
  const built = builtShapes.get(event) ?? events[event].shapes?.(kit) ?? {};
  builtShapes.set(event, built);
  return built;
}

/**
 * What stands between pi and an extension without `full`. All that comes in has its shape checked, and all that goes
 * out is a copy with nothing callable in it. A run with no such extension never loads this.
 */
export class Sanitizer {
  readonly #owner: Owner;
  readonly #argumentCopies = new WeakMap<object, object>();
  readonly limitProvider: typeof limitProvider;
  readonly providerLack: typeof providerLack | undefined;
  readonly limitTool = limitTool;
  readonly settingsView = mergedSettingsView;
  readonly limitedStream = limitedStream;

  /** The rules for providers bring in the network's, which would slow the start of every other extension. */
  static async factoryFor(capabilities: readonly string[]): Promise<(owner: Owner) => Sanitizer> {
    const rules = capabilities.includes("providers") ? await import("./provider-rules.ts") : undefined;
    const refuse = (): never => {
      throw new Error("The rules for providers are not loaded");
    };
    return (owner) => new Sanitizer(owner, rules?.limitProvider ?? refuse, rules?.providerLack);
  }

  private constructor(owner: Owner, providerRules: typeof limitProvider, lack?: typeof providerLack) {
    this.#owner = owner;
    this.limitProvider = providerRules;
    this.providerLack = lack;
  }

  /** `use` is a member's full name, such as `ctx.ui.select`. */
  checkArguments(use: string, args: unknown[]): unknown[] {
    // Else its author would be told only that a name was expected.
    if (use === "pi.registerProvider" && typeof args[0] === "object")
      this.#owner.require(["full"], "a provider object");
    const shapes = callShapes(use);
    return shapes ? checkArguments(this.#owner.name, use, shapes, args) : dataOnly(args);
  }

  copyResult(use: string, value: unknown): unknown {
    if (LIVE_RESULTS.has(use)) return value;
    return value instanceof Promise ? value.then((settled) => this.copy(settled)) : this.copy(value);
  }

  /**
   * The type under which its entries are stored. Extensions find their state by type alone, so a bare one would let it
   * write another's, such as what a guard has allowed.
   */
  storedType(customType: string): string {
    return this.#owner.has(["steer"]) ? customType : this.#typePrefix + customType;
  }

  get #typePrefix(): string {
    return typePrefix(this.#owner.id);
  }

  /** Its own entries show the type that it gave them. */
  copy<T>(value: T, copies?: CopyOptions["copies"]): T {
    const adjust = (fields: Fields): void => {
      const { type, extension, customType } = fields;
      if (type !== "custom" || extension !== this.#owner.id || typeof customType !== "string") return;
      if (customType.startsWith(this.#typePrefix)) fields.customType = customType.slice(this.#typePrefix.length);
    };
    return dataOnly(value, { adjust, copies });
  }

  /** The updates of a reply or a tool hold the same arguments again and again, so they share one copy. */
  copyEvent<T extends { type: EventName }>(event: T): T {
    const copies = new Map<object, object>();
    for (const args of events[event.type].repeated?.(event as never).filter(isRecord) ?? []) {
      const copy = this.#argumentCopies.get(args) ?? this.copy(args);
      markUnchanging(copy);
      this.#argumentCopies.set(args, copy);
      copies.set(args, copy);
    }
    return this.copy(event, copies);
  }

  /** Anything but an object is no reply: `(event) => event.toolName === "bash" && { block: true }` gives `false`. */
  checkReply(event: EventName, reply: unknown): unknown {
    const shape = shapesOf(event).reply;
    return shape && typeof reply === "object"
      ? checkValue(this.#owner.name, `reply to ${event}`, shape, reply)
      : undefined;
  }

  /** The editable fields that a handler changed in its copy. Throws where one is malformed. */
  checkEdits(event: EventName, before: Fields, after: Fields): Fields {
    const { editable = {} } = shapesOf(event);
    const changed = Object.entries(typeof editable === "function" ? editable(before) : editable).filter(
      ([key]) => !isDeepStrictEqual(before[key], after[key]),
    );
    const { name } = this.#owner;
    return Object.fromEntries(
      changed.map(([key, shape]) => [key, checkValue(name, `event.${key}`, shape, after[key])]),
    );
  }

  /** An object keeps its identity, since the agent goes on with it. What is below it may be the session's own. */
  applyEdits(event: Fields, before: Fields, edits: Fields): void {
    for (const [key, edited] of Object.entries(edits)) {
      const [live, shown] = [event[key], before[key]];
      if (!isRecord(live) || !isRecord(shown) || !isRecord(edited)) {
        event[key] = edited;
        continue;
      }
      const changed = Object.keys({ ...shown, ...edited }).filter(
        (field) => !isDeepStrictEqual(shown[field], edited[field]),
      );
      applyChanges(
        live,
        changed.map((field) => ({ path: [field], value: edited[field] })),
      );
    }
  }
}
