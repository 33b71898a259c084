// What the user has allowed and refused each package, beyond what pi inferred for it.
import { join } from "node:path";
import { type Static, Type } from "@sinclair/typebox";
import { PiError } from "../base/errors.ts";
import { withLock } from "../base/file-lock.ts";
import { replaceFile } from "../base/files.ts";
import { readJson, refuseNewer } from "../base/json.ts";
import { checkShape } from "../base/shape.ts";
import { parseCapability } from "../capabilities/capability.ts";
import type { Locations, Scope } from "../config/locations.ts";
import { projectKey } from "./repository.ts";

const FORMAT = 1;

/**
 * - `ignored`: refused, and a guard goes on as if it were absent.
 * - `revoked`: taken out of the inferred list, so a use is asked about.
 */
const Verdict = Type.Union((["allowed", "refused", "ignored", "revoked"] as const).map((word) => Type.Literal(word)));
const Entry = Type.Object({
  origin: Type.String(),
  /** Where it is installed: `user`, or a project's key. Another project's lock can put other code under the same name. */
  scope: Type.String(),
  /** Set where the capability counts from a project's root. */
  project: Type.Optional(Type.String()),
  capability: Type.String(),
  answer: Verdict,
});
const AnswersFile = Type.Object({ version: Type.Literal(FORMAT), answers: Type.Array(Entry) });

type Entry = Static<typeof Entry>;
export type CapabilityAnswer = Static<typeof Verdict>;
/** By capability. */
export type CapabilityAnswers = ReadonlyMap<string, CapabilityAnswer>;

/** Whose answers, and in which project. */
export interface Holder {
  origin: string;
  scope: Scope["kind"];
  locations: Locations;
}

const pathOf = ({ agentDir }: Locations): string => join(agentDir, "capability-answers.json");

function readEntries(locations: Locations): Entry[] {
  const path = pathOf(locations);
  const data = readJson(path) ?? { version: FORMAT, answers: [] };
  refuseNewer(path, data, FORMAT);
  return checkShape(AnswersFile, data, path).answers;
}

const countsFromProject = (capability: string): boolean =>
  /^(read|write):(?![/~])|^exec:(?![/~]).*[/\\]/.test(capability);

function placeOf({ origin, scope, locations }: Holder) {
  const project = projectKey(locations);
  // Answers given before `git init` are filed under the folder.
  const isHere = (key: string): boolean => key === project || key === locations.projectRoot;
  const isOwn = (entry: Entry): boolean =>
    entry.origin === origin && (scope === "user" ? entry.scope === "user" : isHere(entry.scope));
  const holds = (entry: Entry): boolean =>
    isOwn(entry) && (!countsFromProject(entry.capability) || isHere(entry.project ?? ""));
  return { project, isOwn, holds };
}

/** Those that hold in this project. */
export function readCapabilityAnswers(holder: Holder): CapabilityAnswers {
  const entries = readEntries(holder.locations).filter(({ origin }) => origin === holder.origin);
  const held = entries.length > 0 ? entries.filter(placeOf(holder).holds) : [];
  try {
    for (const { capability } of held) parseCapability(capability);
  } catch (error) {
    if (!(error instanceof PiError)) throw error;
    throw new PiError(error.code, `${pathOf(holder.locations)}: ${error.message}`, error.hint);
  }
  return new Map(held.map(({ capability, answer }) => [capability, answer]));
}

function update(locations: Locations, change: (entries: Entry[]) => Entry[]): Promise<void> {
  const path = pathOf(locations);
  return withLock(path, () => {
    const answers = change(readEntries(locations));
    return replaceFile(path, `${JSON.stringify({ version: FORMAT, answers }, null, 2)}\n`, 0o600);
  });
}

/** `undefined` forgets an answer. */
export function recordCapabilityAnswers(
  holder: Holder,
  answers: ReadonlyMap<string, CapabilityAnswer | undefined>,
): Promise<void> {
  const { project, holds } = placeOf(holder);
  const owner = { origin: holder.origin, scope: holder.scope === "user" ? "user" : project };
  const added = [...answers].flatMap(([capability, answer]) =>
    answer ? { ...owner, project: countsFromProject(capability) ? project : undefined, capability, answer } : [],
  );
  return update(holder.locations, (entries) => [
    ...entries.filter((entry) => !(holds(entry) && answers.has(entry.capability))),
    ...added,
  ]);
}

/** Those of every project, so that what is next installed from the same place starts with none. */
export async function forgetCapabilityAnswers(holder: Holder): Promise<void> {
  const { isOwn } = placeOf(holder);
  if (readEntries(holder.locations).some(isOwn))
    await update(holder.locations, (entries) => entries.filter((entry) => !isOwn(entry)));
}
