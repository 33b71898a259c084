import type { Registration } from "./registration-table.ts";

/** Which of these registrations' boolean flags are on pi's command line. No value is, since one may be another's token. */
export function passedSwitches(registrations: readonly Registration[]): string[] {
  const end = process.argv.indexOf("--");
  const passed = process.argv.slice(2, end < 0 ? undefined : end);
  return registrations
    .filter(({ method, args }) => method === "registerFlag" && Object(args[1]).type === "boolean")
    .map(({ args }) => `--${String(args[0]).replace(/^--/, "")}`)
    .filter((flag) => /^--[\w-]+$/.test(flag) && passed.includes(flag));
}
