import { PiError } from "@pi-market/core/base/errors";
import { printableLine } from "@pi-market/core/base/printable";
import { type Locations, locate } from "@pi-market/core/config/locations";
import { forgetAnswers, readGrants } from "@pi-market/core/trust/grants";
import { setOwnEdits, trustsOwnEdits } from "@pi-market/core/trust/own-edits-file";
import { canAsk } from "../consent/ask.ts";
import { countOf } from "../consent/ask-items.ts";
import { review, sayAnswers } from "../consent/review.ts";
import { report } from "../terminal-io/report.ts";
import { everyItem, laterItems } from "../workspace/every-item.ts";
import { isNamed, namedItems } from "../workspace/item-names.ts";
import { applyOwnEdits } from "../workspace/own-edits.ts";
import { answerWith, isUnlocked, namesOf, type Standing } from "../workspace/settle.ts";
import { NotAdopted, unreadable } from "../workspace/waiting.ts";
import type { Run } from "./command.ts";
import { printJson } from "./print-json.ts";

interface Options {
  yes?: boolean;
  decline?: boolean;
  ownEdits?: boolean;
  revoke?: boolean;
  json?: boolean;
}

const say = (line: string): void => void process.stderr.write(`${printableLine(line)}\n`);

function rowOf({ item: { content: _content, ...item }, scope, previous, answer }: Standing): object {
  const status = answer ? { yes: "trusted", no: "declined" }[answer] : "waiting";
  const facts = Object.fromEntries(item.facts ?? []);
  return { ...item, scope: scope.kind, facts, status, previous: answer ? undefined : previous };
}

async function switchOwnEdits(locations: Locations, on: boolean): Promise<void> {
  if (on && !(locations.project && locations.gitRoot)) {
    const cause = "This is no project in a git repository, so pi cannot tell your own edits from others'";
    throw new PiError("USAGE", cause, "Run `git init` in the project first.");
  }
  await setOwnEdits(locations, on);
  say(on ? "Your own uncommitted edits are trusted here." : "pi will ask about your own edits here.");
}

/** An earlier no is put again only where it is named, or to a person with nothing else to decide. */
async function decide(
  locations: Locations,
  all: readonly Standing[],
  named: readonly Standing[] | undefined,
  { yes = false, decline, ownEdits }: Options,
): Promise<void> {
  const open = named?.filter(({ answer }) => decline || answer !== "yes") ?? all.filter(({ answer }) => !answer);
  const declined = named ? [] : all.filter(({ answer, fault }) => answer === "no" && !fault);
  if (open.length > 0 && decline) {
    await answerWith(locations, open, "no");
    return sayAnswers(open);
  }
  if (open.length > 0) await review(locations, "Waiting for your consent", open, yes);
  else if (declined.length > 0 && !yes && !decline && !ownEdits && canAsk())
    return review(locations, "Declined earlier", declined, false);
  else {
    const trusted = all.filter(({ answer }) => answer === "yes").length;
    say(`Nothing is waiting${trusted > 0 ? `: you have agreed to ${countOf(trusted)} here` : " here"}.`);
  }
  if (declined.length > 0) say(`Still declined: ${namesOf(declined)}. \`pi trust NAME\` asks again.`);
}

export const run: Run<Options> = async (names, options) => {
  const { yes, decline, ownEdits, revoke, json } = options;
  const locations = locate();
  const project = locations.project ? locations.projectRoot : null;
  if (revoke) {
    if (names.length > 0)
      throw new PiError("USAGE", "--revoke takes no names", "`pi trust --decline NAME` withdraws one yes.");
    // Answers that cannot be read stop this before anything has changed.
    if (locations.project) readGrants(locations, locations.project);
    await setOwnEdits(locations, false);
    const revoked = locations.project ? await forgetAnswers(locations, locations.project) : 0;
    if (json) printJson({ project, revoked });
    else say(revoked > 0 ? `Forgot your answers to ${countOf(revoked)}.` : "You have given no answers here.");
    return 0;
  }
  if (ownEdits !== undefined) await switchOwnEdits(locations, ownEdits);
  if (ownEdits === false && names.length === 0 && !yes && !decline && !json) return 0;

  const pick = (from: Standing[]) => (names.length > 0 ? namedItems(locations, from, names) : undefined);
  const faults: PiError[] = [];
  let all = await everyItem(locations, report, faults, names.length > 0);
  // What is about to be declined must not run first, so these are listed early only where the request needs them.
  const isEarly =
    names.length > 0 ? !names.every((name) => isNamed(locations, all, name)) : all.every(({ answer }) => answer);
  if (isEarly) all.push(...(await laterItems(locations, report, faults)));
  const named = pick(all);
  if (yes || decline || !json) {
    await decide(locations, all, named, options);
    if (all.some(isUnlocked)) all = await everyItem(locations, () => {}, [], names.length > 0);
    else await applyOwnEdits(locations, all, report);
  }
  if (!isEarly && !named) {
    const later = await laterItems(locations, report, faults);
    if ((yes || decline || !json) && later.some(({ answer }) => !answer))
      await decide(locations, later, undefined, options);
    all.push(...later);
  }
  const shown = all.filter(
    ({ item }) => !named || named.some((each) => each.item.id === item.id && each.item.kind === item.kind),
  );
  const stuck = shown.filter(({ answer }) => !answer || (named && yes));
  const problems = [...faults, ...stuck.flatMap((each) => (each.fault ? unreadable(each, each.fault) : []))];
  if (stuck.some(isUnlocked)) problems.push(new NotAdopted(stuck.filter(isUnlocked)));
  for (const { code, message, hint } of problems) report({ level: "error", message, hint }, code);
  if (json) printJson({ project, ownEdits: trustsOwnEdits(locations), items: shown.map(rowOf) });
  return problems.length > 0 ? 1 : 0;
};
