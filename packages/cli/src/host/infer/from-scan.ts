import { normalizeCapabilities, parseCapability } from "@pi-market/core/capabilities/capability";
import { addedCapabilities, covers } from "@pi-market/core/capabilities/compare";
import { type Inference, isInferable } from "@pi-market/core/capabilities/inference";
import type { Scan } from "./scan.ts";

/** Of files, programs and hosts. Those beyond it are asked for at first use. */
const MAX_LISTED = 200;

export const lacksTarget = (need: string): boolean => need.endsWith(":");

/** Leaves out each one that another allows. */
export function withoutCovered(capabilities: readonly string[]): string[] {
  const all = normalizeCapabilities(capabilities);
  const parsed = all.map(parseCapability);
  const covered = parsed.map((one) => parsed.some((other) => other !== one && covers(other, one)));
  return all.filter((_, at) => !covered[at]);
}

/** The least that serves the uses which a scan is fairly sure of. */
export function inferFromScan({ uses }: Scan): Inference {
  const wanted = uses.filter(({ certainty }) => certainty !== "possible");
  const [capabilities, asks, needsFull] = [new Set(["read:."]), new Set<string>(), new Map<string, string>()];
  // Uses with no choice come first, since what they need may serve the others.
  for (const { needs, what, where, optional } of wanted.toSorted((a, b) => a.needs.length - b.needs.length)) {
    const [first = ""] = needs;
    const choices = needs.filter(isInferable);
    if (first === "full") {
      if (!optional && !needsFull.has(what)) needsFull.set(what, where);
    } else if (choices[0] === undefined) {
      if (!lacksTarget(first) && asks.size < MAX_LISTED) asks.add(first);
    } else if (!choices.some((each) => capabilities.has(each))) {
      if (capabilities.size < MAX_LISTED || !choices[0].includes(":")) capabilities.add(choices[0]);
    }
  }
  // `read:.` stays beside `write:.`, so that a user can take back the one and keep the other.
  const inferred = normalizeCapabilities(["read:.", ...withoutCovered([...capabilities])]);
  return {
    capabilities: inferred,
    asks: withoutCovered(addedCapabilities(inferred, [...asks])),
    needsFull: [...needsFull].map(([what, where]) => ({ what, where })),
  };
}
