import { normalizeCapabilities } from "@pi-market/core/capabilities/capability";
import { addedCapabilities, allows } from "@pi-market/core/capabilities/compare";
import { type Inference, isInferable } from "@pi-market/core/capabilities/inference";
import type { ExtensionSource } from "@pi-market/core/resources/types";
import { runTrial } from "../load-check/check.ts";
import { type Scan, scanSource } from "./scan.ts";

/** Each load finds one more denial. No real package comes near this. */
export const MAX_LOADS = 10;
/** Of files, programs and hosts. Those beyond it are asked for at first use. */
const MAX_LISTED = 200;

export const lacksTarget = (need: string): boolean => need.endsWith(":");

/** Leaves out each one that another allows. */
export function withoutCovered(capabilities: readonly string[]): string[] {
  const all = normalizeCapabilities(capabilities);
  return all.filter((one) => !all.some((other) => other !== one && allows([other], one)));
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

/** Reads the package in `dir`, from its extensions' `entries`. None of its code runs, so this comes before consent. */
export async function inferCapabilities(dir: string, entries: readonly string[]): Promise<Inference> {
  return inferFromScan(scanSource(dir, entries));
}

/** A look at a file or variable is refused only where that exists, so it would differ from one machine to the next. */
const isRefusedAnywhere = (capability: string): boolean => /^(\w+$|write:)/.test(capability);

/**
 * Loads the extensions in the sandbox, with an empty project and no variable, and adds what the load was refused and
 * may be inferred. This runs the package's code, so it comes after consent. One that does not load is left to the load check.
 */
export async function widenByTrial(source: ExtensionSource, found: Inference, agentDir: string): Promise<Inference> {
  let { capabilities } = found;
  for (let round = 0; round < MAX_LOADS; round++) {
    const denials = await runTrial({ ...source, capabilities }, agentDir);
    const refused = denials.map(({ capability }) => capability).filter(isRefusedAnywhere);
    const more = addedCapabilities(capabilities, refused.filter(isInferable));
    if (more.length === 0) break;
    capabilities = normalizeCapabilities(["read:.", ...withoutCovered([...capabilities, ...more])]);
  }
  return { ...found, capabilities };
}
