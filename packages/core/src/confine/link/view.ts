import { inspect } from "node:util";

const OPEN = { enumerable: true, configurable: true };

/**
 * The child's stand-in for one of the host's API objects. Each tool call brings one, and few look at it, so it gets its
 * members at its first use.
 */
export function viewOf(methods: string[], getters: string[], call: (key: string, args?: unknown[]) => unknown): object {
  // `console.log` looks past a proxy.
  const members: Record<symbol, unknown> = { [inspect.custom]: () => fill() ?? members };
  let isFilled = false;
  function fill(): undefined {
    if (isFilled) return;
    isFilled = true;
    delete members[inspect.custom];
    for (const key of methods) {
      // Closing over the view keeps it from being released while a method that was taken off it is in use.
      const value = (...args: unknown[]): unknown => view && call(key, args);
      Object.defineProperty(members, key, { ...OPEN, writable: true, value });
    }
    for (const key of getters) Object.defineProperty(members, key, { ...OPEN, get: () => call(key) });
  }
  // Any use first asks for a trap, and gets none.
  const view = new Proxy(members, new Proxy({}, { get: fill }));
  return view;
}
