import { filledOnUse } from "../../base/filled-on-use.ts";
import type { Members } from "../../extensions/api-object.ts";

const OPEN = { enumerable: true, configurable: true };

/** The child's stand-in for one of the host's API objects. */
export function viewOf(members: Members, call: (key: string, args?: unknown[]) => unknown): object {
  const describe = ([key, kind]: [string, Members[string]]): [string, PropertyDescriptor] => [
    key,
    kind === "getter"
      ? { ...OPEN, get: () => call(key) }
      : // Closing over the view keeps it from being released while a method that was taken off it is in use.
        { ...OPEN, writable: true, value: (...args: unknown[]): unknown => view && call(key, args) },
  ];
  const view = filledOnUse(() => Object.fromEntries(Object.entries(members).map(describe)));
  return view;
}
