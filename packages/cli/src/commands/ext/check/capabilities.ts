import { allows } from "@pi-market/core/capabilities/compare";
import type { CapabilityUse } from "../../../host/infer/capability-use.ts";
import { inferFromScan, lacksTarget, withoutCovered } from "../../../host/infer/from-scan.ts";
import { MAX_LOADS } from "../../../host/infer/infer.ts";
import type { Scan } from "../../../host/infer/scan.ts";
import { error, type Finding, warning } from "./finding.ts";
import { isLibrary } from "./imports.ts";
import type { Loader, LoadOutcome } from "./load.ts";

const PLACEHOLDERS: Record<string, string> = {
  "net:": "HOST",
  "env:": "NAME",
  "exec:": "PROGRAM",
  "read:": "PATH",
  "write:": "PATH",
  "config:": "NAME",
};

const formatNeed = (need: string): string => need + (PLACEHOLDERS[need] ?? "");

function covers(declared: readonly string[], need: string): boolean {
  if (!lacksTarget(need)) return allows(declared, need);
  return declared.some(
    (each) => each === "full" || each.startsWith(need) || (need === "read:" && each.startsWith("write:")),
  );
}

const choicesOf = ({ needs, ownTools }: CapabilityUse): readonly string[] => (ownTools ? [...needs, "tools"] : needs);

function howToDeclare(need: string): string {
  if (need === "full") return 'Do without it. Or declare "full", and run unconfined.';
  return `Add "${formatNeed(need)}" to "pi.capabilities" in package.json.`;
}

/** A denial in the real load is an error. What is only read from the source may never run, and is a warning. */
export function undeclaredFindings(
  declared: readonly string[],
  { uses }: Scan,
  { denials, failure }: LoadOutcome,
): Finding[] {
  const found = new Map<string, Finding>();
  for (const { capability, use } of denials) {
    const message = `Loading it needs "${capability}" for ${use}, and that is not declared`;
    if (!found.has(capability))
      found.set(capability, (failure ? error : warning)("capabilities", message, howToDeclare(capability)));
  }
  for (const use of uses.filter(({ certainty }) => certainty === "sure")) {
    const [need = ""] = use.needs;
    if (found.has(need) || choicesOf(use).some((each) => covers(declared, each))) continue;
    const message = `${use.where} needs "${formatNeed(need)}" for ${use.what}, and that is not declared`;
    found.set(need, warning("capabilities", message, howToDeclare(need)));
  }
  return [...found.values()];
}

/** Those of the findings above that can be spelled out, other than `full`. */
export function missingCapabilities(declared: readonly string[], { uses }: Scan, { denials }: LoadOutcome): string[] {
  const unserved = uses.filter(
    (use) => use.certainty === "sure" && !choicesOf(use).some((each) => covers(declared, each)),
  );
  const needs = [...denials.map(({ capability }) => capability), ...unserved.map(({ needs }) => needs[0] ?? "")];
  return withoutCovered(needs.filter((need) => need !== "full" && !lacksTarget(need)));
}

/** A use accounts for the mildest declared capability that serves it, so `steer` is not excused by what `observe` allows. */
function isUsed(capability: string, declared: readonly string[], { uses, imports }: Scan): boolean {
  // A library may dial, or read variables and files, by itself.
  if (/^(net|env|read|write|config):/.test(capability) && imports.some(isLibrary)) return true;
  return uses.some((use) => {
    const served = choicesOf(use).find((need) => covers(declared, need));
    return served !== undefined && covers([capability], served);
  });
}

/** Those that the source shows no use of, and that a second load does not miss. */
export async function unusedFindings(declared: string[], scan: Scan, load: Loader): Promise<Finding[]> {
  let unused = declared.filter((each) => !isUsed(each, declared, scan));
  while (unused.length > 0) {
    const { denials, failure } = await load(declared.filter((each) => !unused.includes(each)));
    const rest = unused.filter((each) => !denials.some(({ capability }) => allows([each], capability)));
    if (rest.length < unused.length) unused = rest;
    else if (failure) return [];
    else break;
  }
  return unused.map((capability) =>
    warning(
      "capabilities",
      `"${capability}" is declared, and as far as pi can tell never used`,
      'Take it out of "pi.capabilities", so that users are asked for less.',
    ),
  );
}

interface Proposal {
  capabilities: string[];
  /** Why it is `full`, or what the author has still to look into. */
  notes: string[];
}

const unconfined = (reason: string): Proposal => ({ capabilities: ["full"], notes: [reason] });

/** What the source cannot tell, and a manifest has to list all the same. */
function openQuestions({ uses, imports }: Scan, chosen: readonly string[]): string[] {
  const open = new Map<string, string>();
  for (const { needs, certainty, where, what } of uses) {
    const [need = ""] = needs;
    if (certainty === "possible" || open.has(need)) continue;
    if (need === "full") open.set(need, `${where} needs "full" for ${what}, so that part will not work.`);
    // A path that cannot be followed is mostly the project's.
    else if (lacksTarget(need) && !(/^(read|write):/.test(need) && allows(chosen, `${need}.`)))
      open.set(need, `${where} may need "${formatNeed(need)}" for ${what}: the source does not say which.`);
  }
  const libraries = [...new Set(imports.filter(isLibrary).map(({ specifier }) => specifier))];
  return [...open.values(), ...(libraries.length > 0 ? [`What ${libraries.join(", ")} may need is not known.`] : [])];
}

/**
 * For a package that has `full` or declares nothing: what an install would infer, and what it would then ask for, since
 * a manifest asks nothing. That is widened until the package loads under it.
 */
export async function propose(scan: Scan, load: Loader): Promise<Proposal> {
  const { capabilities, asks, needsFull } = inferFromScan(scan);
  const [full] = needsFull;
  if (full) return unconfined(`${full.where} needs "full" for ${full.what}.`);
  // An install gives every package the project to read. A manifest need not.
  const reads = scan.uses.some(
    ({ needs, certainty }) => certainty !== "possible" && /^(read:(?![/~])|exec:)/.test(needs[0] ?? ""),
  );
  const needed =
    reads || scan.imports.some(isLibrary) ? capabilities : capabilities.filter((each) => each !== "read:.");
  let chosen = withoutCovered([...needed, ...asks]);
  for (let round = 0; round < MAX_LOADS; round++) {
    const { denials, failure, withheld } = await load(chosen);
    const refused = denials.find(({ capability }) => capability === "full");
    if (refused && failure) return unconfined(`Loading it needs "full" for ${refused.use}.`);
    const more = denials.map(({ capability }) => capability).filter((each) => each !== "full");
    const notes = openQuestions(scan, chosen);
    if (more.length > 0) chosen = withoutCovered([...chosen, ...more]);
    else if (withheld) {
      const note = `The load stopped at "${withheld.capability}", which a check withholds. It may need more after that.`;
      return { capabilities: chosen, notes: [...notes, note] };
    } else if (failure) return unconfined(`Confined, ${failure.message}`);
    else return { capabilities: chosen, notes };
  }
  return unconfined("Each confined load asked for more.");
}
