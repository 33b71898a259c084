import { lazyObject, once } from "../base/lazy.ts";
import type { Access } from "./access.ts";
import type { Owner } from "./owner.ts";
import { redactArguments } from "./redact-calls.ts";

/** Like `cwd abort()`: the names, with brackets after each method's. One string is the cheapest to send with each call. */
export type Members = string;

const views = new WeakMap<object, () => Members>();

function listMembers(view: object): Members {
  const descriptors = Object.entries(Object.getOwnPropertyDescriptors(view));
  return descriptors.map(([key, { get }]) => (get ? key : `${key}()`)).join(" ");
}

/** Marks an object whose members a confined extension may call. Any other object crosses to it as a copy. */
export function markView<T extends object>(view: T): T {
  views.set(
    view,
    once(() => listMembers(view)),
  );
  return view;
}

export const isView = (value: unknown): value is object => views.has(value as object);

/** Undefined for an object that is no view. */
export const membersOf = (value: object): Members | undefined => views.get(value)?.();

const fetchers = new WeakMap<object, () => object>();

/** Promises that nobody changes `value` any more. It then crosses the link once, however often it is handed over. */
export function markUnchanging(value: object): void {
  if (!fetchers.has(value)) fetchers.set(value, () => ({ ...value }));
}

/** The function through which the other end gets a marked value. */
export const fetcherOf = (value: object): (() => object) | undefined => fetchers.get(value);

/** The object that an extension is handed: `members`, each behind its row of the table. */
export function guarded<T extends object>(owner: Owner, label: string, rows: Access<T>, members: T): T {
  const view = markView({} as T);
  const { sanitizer } = owner;
  // One function for all members, since every start makes these for each extension.
  function useMember(key: keyof T & keyof Access<T> & string, args?: unknown[]): unknown {
    const use = `${label}.${key}`;
    owner.assertActive();
    return owner.whenAllowed(rows[key], use, () => {
      const member: unknown = members[key];
      const passed = args && redactArguments(owner.configuration, use, sanitizer?.checkArguments(use, args) ?? args);
      const result = passed ? (member as (...args: unknown[]) => unknown)(...passed) : member;
      return sanitizer ? sanitizer.copyResult(use, result) : result;
    });
  }
  for (const key of Object.keys(rows) as Parameters<typeof useMember>[0][]) {
    if (typeof Object.getOwnPropertyDescriptor(members, key)?.value === "function") {
      view[key] = ((...args: unknown[]) => useMember(key, args)) as T[typeof key];
    } else Object.defineProperty(view, key, { get: () => useMember(key), enumerable: true, configurable: true });
  }
  return view;
}

/** The methods that have a row. Behind `guarded` they hand out copies, so that reading gives no way to write. */
export function methodsOf<T extends object>(target: T, rows: object): T {
  const bound = (name: string): unknown => (Reflect.get(target, name) as () => unknown).bind(target);
  return Object.fromEntries(Object.keys(rows).map((name) => [name, bound(name)])) as T;
}

const descriptorsOf = (base: object, more: object): PropertyDescriptorMap => ({
  ...Object.getOwnPropertyDescriptors(base),
  ...Object.getOwnPropertyDescriptors(more),
});

/** Joins two such objects, keeping their getters live. */
export function joined<TBase extends object, TMore extends object>(base: TBase, more: TMore): TBase & TMore {
  return Object.defineProperties(markView({}), descriptorsOf(base, more)) as TBase & TMore;
}

/** The same, put off until the result is used: each tool call makes one, and many never look at it. `added` lists `more`. */
export function joinedOnUse<TBase extends object, TMore extends object>(
  base: TBase,
  added: Members,
  more: () => TMore,
): TBase & TMore {
  const view = lazyObject(() => descriptorsOf(base, more()));
  views.set(view, () => `${membersOf(base)} ${added}`);
  return view as TBase & TMore;
}
