import { normalizeCapabilities } from "@pi-market/core/capabilities/capability";
import { addedCapabilities } from "@pi-market/core/capabilities/compare";
import { type Inference, isInferable } from "@pi-market/core/capabilities/inference";
import type { ExtensionSource } from "@pi-market/core/resources/types";
import { runTrial } from "../load-check/check.ts";
import { inferFromScan, withoutCovered } from "./from-scan.ts";
import { scanSource } from "./scan.ts";

/** Each load finds one more denial. No real package comes near this. */
export const MAX_LOADS = 10;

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
