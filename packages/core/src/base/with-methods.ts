import { isRecord } from "./record.ts";

/** Any other getter is the instance's own business, and may throw or do work. */
const DESCRIBING = ["name", "label", "description", "parameters", "promptSnippet", "promptGuidelines"];

/** A class instance as a plain object that a spread keeps whole, with its methods bound. Any other value as it is. */
export function withMethods<T>(value: T): T {
  if (!isRecord(value)) return value;
  const inherited: string[] = [];
  for (let at = Object.getPrototypeOf(value); at && at !== Object.prototype; at = Object.getPrototypeOf(at)) {
    for (const [name, { get }] of Object.entries(Object.getOwnPropertyDescriptors(at))) {
      if (get ? DESCRIBING.includes(name) : name !== "constructor") inherited.push(name);
    }
  }
  if (inherited.length === 0) return value;
  const members = [...inherited, ...Object.keys(value)].map((name) => {
    const member = value[name];
    return [name, typeof member === "function" ? member.bind(value) : member];
  });
  return Object.fromEntries(members);
}
