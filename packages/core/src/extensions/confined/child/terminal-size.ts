import type { ChildSetup } from "../setup.ts";

/** Components size themselves by `process.stdout`, which here is no terminal. */
export function showTerminalSize({ terminalSize }: ChildSetup): void {
  for (const key of ["rows", "columns"] as const) {
    Object.defineProperty(process.stdout, key, {
      configurable: true,
      get: () => terminalSize()[key],
      set: (value) => Object.defineProperty(process.stdout, key, { value, writable: true }),
    });
  }
}
