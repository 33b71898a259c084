// The thread that reads a large package while its dependencies are still on their way.
import { isDeepStrictEqual } from "node:util";
import { serveCalls } from "@pi-market/core/base/thread";
import type { Inference } from "@pi-market/core/capabilities/inference";
import { inferFromScan } from "./from-scan.ts";
import { Modules } from "./modules.ts";
import { scanSource } from "./scan.ts";

let first: { entries: readonly string[]; modules: Modules; inference: Inference } | undefined;

/** The first call comes before the dependencies, and the second after them. */
export function read(dir: string, entries: readonly string[]): Inference {
  if (isDeepStrictEqual(first?.entries, entries) && first?.modules.missedNothing()) return first.inference;
  const modules = new Modules(dir, { isBare: !first });
  // Its syntax trees can take a gigabyte.
  first = undefined;
  first = { entries, modules, inference: inferFromScan(scanSource(dir, entries, undefined, modules)) };
  return first.inference;
}

serveCalls(read);
