import { hash } from "node:crypto";
import { isRecord } from "./record.ts";

/** A copy with every object's keys in code-unit order, so that equal data serialises alike on any machine. */
export function sortKeys<T>(value: T): T {
  if (Array.isArray(value)) return value.map(sortKeys) as T;
  if (!isRecord(value)) return value;
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, sortKeys(value[key])])) as T;
}

/** SHA-256, in hex, of bytes or of JSON data whatever its key order. */
export function digest(content: unknown): string {
  const bytes = content instanceof Uint8Array ? content : JSON.stringify(sortKeys(content) ?? null);
  return hash("sha256", bytes);
}
