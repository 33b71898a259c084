import { PiError, toPiError } from "@pi-market/core/base/errors";
import { shellWord } from "@pi-market/core/base/shell-word";
import { addedCapabilities } from "@pi-market/core/capabilities/compare";
import { isInferable } from "@pi-market/core/capabilities/inference";
import { peerFits } from "@pi-market/core/resources/manifest";
import { addedPrograms } from "@pi-market/core/resources/part";
import { type Consent, readConsent } from "@pi-market/core/trust/consent";
import type { TrustItem } from "@pi-market/core/trust/item";
import semver from "semver";
import { chooseVersion } from "../fetch/choose-version.ts";
import { type Fetcher, withFetcher } from "../fetch/fetcher.ts";
import { type ConfiguredPackage, configuredPackages } from "../installed/configured.ts";
import { installTarget } from "../installed/grant.ts";
import { pluginOf } from "../marketplace/plugin-name.ts";
import { entryFor, idOf, isLink, isOverlay, type PackageState } from "../plan/plan.ts";
import { checkSource, readPolicy, whyRefused } from "../policy/policy.ts";
import { formatSource, parseSource, showSource, sourceOf, tryParseSource } from "../sources/source.ts";
import { asOneChange, readState } from "./commit.ts";
import { type Failure, type InstallContext, type Outcome, requireConsent } from "./context.ts";
import { findEntry, notInstalled } from "./find-entry.ts";
import { installPackages } from "./install.ts";
import { uncheckedAdvisories } from "./known-advisories.ts";
import { withMarketplaces } from "./requests.ts";

interface Updates {
  outcomes: Outcome[];
  failures: Failure[];
}

/** Whether the package, as it is locked, may run. The user's own need no answer. */
export function hasConsent({ scope, item }: ConfiguredPackage, answers: Consent): boolean {
  return (answers.answer(item) ?? (scope.kind === "user" ? "yes" : undefined)) === "yes";
}

/** The source that admits the newest release that fits, in the style of the recorded one. */
export async function latestSource(
  context: InstallContext,
  { source: recorded }: Pick<ConfiguredPackage, "source">,
): Promise<string> {
  const source = parseSource(recorded);
  if (source.kind !== "npm" || !source.selector || semver.validRange(source.selector) === null) return recorded;
  checkSource(await readPolicy(context.locations), recorded, context.scope.dir);
  const request = { ...source, selector: undefined, notBelow: context.notBelow };
  const choose = async ({ client, staging }: Fetcher) => chooseVersion(await client(), staging, request);
  const pin = (await withFetcher(context, choose))?.pin;
  if (!pin || semver.satisfies(pin.version, source.selector)) return recorded;
  const operator = semver.valid(source.selector) ? "" : source.selector.startsWith("~") ? "~" : "^";
  return formatSource({ ...source, selector: operator + pin.version });
}

/**
 * Build scripts add `full` to an item. Having agreed to the package's own is not having agreed to a wider manifest.
 * Having agreed only to a dependency's covers no new version, whose author chooses what code bears that name.
 */
function widens({ locked, capabilities: held, item }: ConfiguredPackage, next: TrustItem): boolean {
  const { capabilities = ["full"], inferred } = next;
  if (addedPrograms(item.parts, next.parts).length > 0) return true;
  // Code that needs no capability is still more than none.
  if (inferred && item.undeclared && !item.inferred) return true;
  const isForOwnScripts = locked?.allowScripts?.includes(locked.name) && capabilities.length > 1;
  const asked = isForOwnScripts ? capabilities.filter((each) => each !== "full") : capabilities;
  return addedCapabilities(held, asked).length > 0;
}

/** `--yes` never takes a package out of its inferred list: a hostile release would only have to declare what it wants. */
function refuseUnread({ scope }: InstallContext, old: ConfiguredPackage, next: TrustItem, source: string): void {
  const beyond = addedCapabilities(old.item.capabilities ?? [], next.capabilities ?? []).filter(
    (each) => !isInferable(each),
  );
  if (!old.locked?.inferred || beyond.length === 0) return;
  const cause = `it ran under inferred capabilities, and ${next.version} declares ${beyond.join(", ")}, which --yes does not agree to`;
  const command = `pi install ${installTarget(scope, source, source === old.source).join(" ")}`;
  throw new PiError(
    "CONSENT_NEEDED",
    cause,
    `Update it in a terminal, without --yes. Or take it by name: \`${command}\`.`,
  );
}

/** A tree that has left the store cannot show that it had no code, but the answer to it can. */
function asAgreed(old: ConfiguredPackage, answers: Consent): ConfiguredPackage {
  const { capabilities, inferred } = answers.previous(old.item) ?? {};
  const wasCodeless = old.state === "missing" && old.item.undeclared && capabilities?.length === 0 && !inferred;
  return wasCodeless ? { ...old, capabilities: [], item: { ...old.item, capabilities: [], inferred: undefined } } : old;
}

/** The locked version of an npm package, while it can still be used. An update takes none that is older. */
export async function minimumVersion(
  { locations }: InstallContext,
  { source, locked }: Pick<ConfiguredPackage, "source" | "locked">,
): Promise<string | undefined> {
  if (!locked || parseSource(source).kind !== "npm" || !peerFits(locked.peer)) return undefined;
  return whyRefused(await readPolicy(locations), locked.name, locked.version) ? undefined : locked.version;
}

/** An update installs the source that it found at its start, which would undo a removal or an install since then. */
function requireSameSource(current: PackageState, { id, entry }: ConfiguredPackage, wanted: string): void {
  const now = entryFor(current, id);
  if (now !== undefined && [sourceOf(entry), wanted].includes(sourceOf(now))) return;
  const cause = "another command has removed it or changed its source since this one began";
  throw new PiError("FILE_BUSY", cause, "That change stands. `pi list` shows what you have.");
}

async function updateOne(
  context: InstallContext,
  listed: ConfiguredPackage,
  latest: boolean,
  isConfirmed: boolean,
): Promise<Outcome[]> {
  const answers = readConsent(context.locations, context.scope);
  const old = asAgreed(listed, answers);
  const { id, name, source, locked, grant } = old;
  const isTrusted = locked !== undefined && (isConfirmed || hasConsent(old, answers));
  const isItself = (item: TrustItem): boolean => item.kind === old.item.kind && item.id === old.item.id;
  const isCovered = (item: TrustItem): boolean =>
    isTrusted && answers.answer(item) !== "no" && !widens(old, item) && !item.warnings?.length;
  const notBelow = isTrusted ? await minimumVersion(context, old) : undefined;

  let wasShown = false;
  const askConsent: InstallContext["askConsent"] = async (entries) => {
    const open = entries.filter(({ item }) => !isItself(item) || !isCovered(item));
    if (open.length === 0) return true;
    wasShown = true;
    for (const { item } of open) if (context.unattended && isItself(item)) refuseUnread(context, old, item, wanted);
    // What runs now is the measure, and after a rollback that is not what was last agreed to.
    return context.askConsent(
      open.map((entry) => (isTrusted && isItself(entry.item) ? { ...entry, previous: old.item } : entry)),
    );
  };
  const wanted =
    latest && !pluginOf(old.entry)
      ? await latestSource({ ...context, notBelow: await minimumVersion(context, old) }, old)
      : source;
  const checkBeforeCommit = (current: PackageState): void => requireSameSource(current, old, wanted);
  const own = { ...context, askConsent, notBelow, checkBeforeCommit, afterWidening: "update again" };
  const outcomes = await installPackages(own, [wanted]);
  for (const { action, unchecked, advisories } of wasShown ? [] : outcomes)
    for (const message of [unchecked, uncheckedAdvisories(advisories)])
      if (action === "update" && message) context.report({ level: "info", message });
  if (outcomes.length > 0 || !locked) return outcomes;
  return [{ action: "keep", id, name, from: { source, locked, grant }, to: { source, locked, grant } }];
}

/** Whether an update that names nothing takes the package in. A project's is not fetched for before consent. */
async function isIncluded(context: InstallContext, each: ConfiguredPackage): Promise<boolean> {
  const { name, item, enabled } = each;
  const answers = readConsent(context.locations, context.scope);
  const skip = (reason: string): false => {
    context.report({
      level: "info",
      message: `Skipped ${name}, ${reason}`,
      hint: "Name it to update it all the same.",
    });
    return false;
  };
  if (isLink(each.source) && !each.locked?.servers) return false;
  if (answers.answer(item) === "no") return skip("which you declined");
  if (!enabled) return skip("which is disabled");
  if (hasConsent(each, answers)) return true;
  if (context.dryRun) return skip("which waits for your consent");
  await requireConsent(context, [{ item, previous: answers.previous(item) }]);
  return true;
}

/** Asks each repository once for all its folders. A failure shows at the package's own turn. */
async function prefetchFolders(context: InstallContext, { staging }: Fetcher, packages: readonly ConfiguredPackage[]) {
  const answers = readConsent(context.locations, context.scope);
  const folders = packages.flatMap((each) => {
    const source = tryParseSource(each.source);
    return source?.kind === "git" && source.folder && each.enabled && hasConsent(each, answers) ? source : [];
  });
  if (folders.length < 2 || context.offline) return;
  const [policy, { fetchObjects }] = await Promise.all([
    readPolicy(context.locations),
    import("../fetch/fetch-git.ts"),
  ]);
  await Promise.allSettled(
    folders.map(async (source) => {
      checkSource(policy, source.text, context.scope.dir);
      await fetchObjects(staging, source);
    }),
  );
}

/** An update follows the recorded range, so a version after the name would be passed over unseen. */
function versionRefusal({ scope }: InstallContext, { name, source, entry }: ConfiguredPackage, text: string) {
  const [typed, recorded] = [tryParseSource(text), tryParseSource(source)];
  const selector = typed?.kind === "npm" && recorded?.kind === "npm" && !pluginOf(entry) ? typed.selector : undefined;
  if (!selector || selector === recorded?.selector) return undefined;
  const install = ["pi", "install", ...(scope.kind === "user" ? ["--global"] : []), `${name}@${selector}`];
  const cause = `an update takes the newest version that ${showSource(source)} allows, and cannot be told "${selector}"`;
  const hint = `Leave out the version, add --latest to go past that range, or run \`${install.map(shellWord).join(" ")}\`.`;
  return new PiError("USAGE", cause, hint);
}

/** Updates the packages named, or all of the scope's. Each succeeds or fails by itself. */
export async function updatePackages(
  given: InstallContext,
  typed: readonly string[],
  { latest = false }: { latest?: boolean },
): Promise<Updates> {
  const context = withMarketplaces(given);
  const { locations, scope } = context;
  const current = await readState(scope);
  const all = configuredPackages(locations, scope, current.entries).filter(({ entry }) => !isOverlay(entry));
  const { outcomes, failures }: Updates = { outcomes: [], failures: [] };
  const chosen = new Set(typed.length === 0 ? all : []);
  for (const text of typed) {
    const entry = findEntry(context, current, text);
    const found = entry && all.find(({ id }) => id === idOf(entry));
    const error = found && versionRefusal(context, found, text);
    if (error) failures.push({ name: found.name, error });
    else if (found) chosen.add(found);
    else failures.push({ name: showSource(text), error: await notInstalled(context, current, text) });
  }

  const updateAll = async (fetcher: Fetcher): Promise<void> => {
    await prefetchFolders(context, fetcher, [...chosen]);
    for (const each of chosen) {
      // A plugin that needs it has moved it already.
      if (outcomes.some(({ id }) => id === each.id)) continue;
      try {
        if (typed.length > 0 || (await isIncluded(context, each)))
          outcomes.push(
            ...(await updateOne({ ...context, afresh: typed.length > 0 }, each, latest, typed.length === 0)),
          );
      } catch (error) {
        failures.push({ name: each.name, error: toPiError(error) });
      }
    }
  };
  if (chosen.size > 0) await asOneChange(() => withFetcher(context, updateAll));
  const isLast = (outcome: Outcome): boolean => outcomes.findLast(({ id }) => id === outcome.id) === outcome;
  return { outcomes: outcomes.filter(isLast), failures };
}
