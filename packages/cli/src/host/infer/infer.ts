import { PiError } from "@pi-market/core/base/errors";
import { normalizeCapabilities } from "@pi-market/core/capabilities/capability";
import { addedCapabilities, allows } from "@pi-market/core/capabilities/compare";
import { type Inference, isInferable } from "@pi-market/core/capabilities/inference";
import type { ExtensionSource } from "@pi-market/core/resources/types";
import { runLoadCheckInTempFolder } from "../load-check/check.ts";
import { scanSource } from "./scan.ts";

/** Each load finds one more denial. No real package comes near this. */
const MAX_LOADS = 10;

/** A file whose path is worked out at run time is taken to be the project's. */
const inProject = (need: string): string => need.replace(/^(read|write):(?![/~.]).*/, "$1:.");

/** Reads the package in `dir`, from its extensions' `entries`. None of its code runs, so this comes before consent. */
export async function inferCapabilities(dir: string, entries: readonly string[]): Promise<Inference> {
  const uses = scanSource(dir, entries).uses.filter(({ certainty }) => certainty !== "possible");
  const [capabilities, asks, needsFull] = [["read:."], new Set<string>(), new Map<string, string>()];
  // Uses with no choice come first, since what they need may serve the others.
  for (const { needs, what, where } of uses.toSorted((a, b) => a.needs.length - b.needs.length)) {
    const choices = needs.map(inProject);
    const [need = ""] = choices;
    if (need === "full") needsFull.set(what, needsFull.get(what) ?? where);
    else if (!isInferable(need)) asks.add(need);
    else if (!choices.some((each) => isInferable(each) && allows(capabilities, each))) capabilities.push(need);
  }
  return {
    capabilities: normalizeCapabilities(capabilities),
    asks: [...asks].filter((each) => !each.endsWith(":")).sort(),
    needsFull: [...needsFull].map(([what, where]) => ({ what, where })),
  };
}

/**
 * Loads the extensions in the sandbox, with no grant but an empty project, and adds what the load was refused and may
 * be inferred. This runs the package's code, so it comes after consent. One that does not load is left to the load check.
 */
export async function widenByTrial(source: ExtensionSource, found: Inference, agentDir: string): Promise<Inference> {
  let { capabilities } = found;
  for (let round = 0; round < MAX_LOADS; round++) {
    const processCapabilities = capabilities.filter((each) => !each.includes(":") || each.endsWith(":."));
    const request = { sources: [{ ...source, capabilities }], agentDir, processCapabilities };
    const result = await runLoadCheckInTempFolder(request).catch((error: unknown) => {
      if (!(error instanceof PiError)) throw error;
    });
    const refused = (result?.denials ?? []).map(({ capability }) => capability).filter(isInferable);
    const more = addedCapabilities(capabilities, refused);
    if (more.length === 0) break;
    capabilities = normalizeCapabilities([...capabilities, ...more]);
  }
  return { ...found, capabilities };
}
