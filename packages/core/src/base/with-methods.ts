import { isRecord } from "./record.ts";

/** A class instance as a plain object that a spread keeps whole, with its methods bound. Any other value as it is. */
export function withMethods<T>(value: T): T {
  if (!isRecord(value)) return value;
  const inherited: string[] = [];
  for (let at = Object.getPrototypeOf(value); at && at !== Object.prototype; at = Object.getPrototypeOf(at)) {
    inherited.push(...Object.getOwnPropertyNames(at).filter((name) => name !== "constructor"));
  }
  if (inherited.length === 0) return value;
  const members = [...inherited, ...Object.keys(value)].map((name) => {
    const member = value[name];
    return [name, typeof member === "function" ? member.bind(value) : member];
  });
  return Object.fromEntries(members);
}
