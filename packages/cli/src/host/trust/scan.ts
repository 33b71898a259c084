// Reads what the user and each project bring, as data: nothing of it is run, fetched or applied.

import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Report } from "@pi-market/core/base/diagnostic";
import { digest } from "@pi-market/core/base/digest";
import { toPiError } from "@pi-market/core/base/errors";
import { isInside } from "@pi-market/core/base/paths";
import { type Locations, projectsOf, type Scope } from "@pi-market/core/config/locations";
import { readSettings } from "@pi-market/core/config/settings";
import type { PackageEntry, Settings } from "@pi-market/core/config/settings-schema";
import { configFacts } from "@pi-market/core/extensions/config-status";
import { builtinNamed, switchIn } from "@pi-market/core/resources/builtin-entry";
import { type LooseResource, looseResourcesIn, promptFilesIn, shortPath } from "@pi-market/core/resources/loose";
import { RESOURCE_KINDS, type ResourceKind } from "@pi-market/core/resources/types";
import { documentItem, looseItem, unreadableItem } from "@pi-market/core/trust/file-items";
import type { TrustItem } from "@pi-market/core/trust/item";
import {
  marketplaceItem,
  SHELL_SETTINGS,
  settingItem,
  switchItem,
  USER_ONLY_SETTINGS,
} from "@pi-market/core/trust/setting-items";
import { packageStatuses } from "@pi-market/registry/installed/config";
import type { ConfiguredPackage } from "@pi-market/registry/installed/configured";
import type { HeldFolder, RunSwitches } from "../builtins/switches.ts";
import { isFiltered } from "./decide.ts";
import { explicitResources } from "./explicit.ts";
import { type Item, isUnlocked, ofType } from "./items.ts";
import { knownPackages } from "./known-packages.ts";
import { misspeltKeys } from "./misspelt-keys.ts";
import type { KnownPackage } from "./packages.ts";

export interface ScanOptions extends RunSwitches {
  locations: Locations;
  /** With `false` no project counts, so that a broken one cannot stop the run. */
  approve?: boolean;
  report: Report;
}

type Place = Pick<Item, "locations" | "scope">;

export const kindsOf = ({ disabled }: RunSwitches): ResourceKind[] =>
  RESOURCE_KINDS.filter((kind) => !disabled?.includes(kind));

export const isRequired = (entry: PackageEntry): boolean => typeof entry === "object" && entry.required === true;

const nameOf = ({ project, projectRoot, agentDir }: Locations, { path }: LooseResource): string =>
  shortPath(project ? projectRoot : agentDir, path);

/** A project's settings are items key by key. The agent folder is the user's own, so nothing in it waits for consent. */
export function scanSettings(place: Place, settings: Settings): Item[] {
  const isOwn = place.scope.kind === "user";
  const { extensions = [] } = settings;
  const switches = [...new Set(extensions.flatMap((entry) => builtinNamed(entry) ?? []))].map((name): Item => {
    const on = switchIn(extensions, name) === true;
    const entries = extensions.filter((entry) => builtinNamed(entry) === name);
    return { ...place, type: "switch", name, on, entries, consent: isOwn ? undefined : switchItem(name, on) };
  });
  if (isOwn) {
    // Policy may refuse one that names a program, and the others then still count.
    const programs = SHELL_SETTINGS.filter((key) => settings[key]);
    const rest = { ...settings };
    for (const key of programs) delete rest[key];
    const parts = [rest, ...programs.map((key) => ({ [key]: settings[key] }))];
    return [...parts.map((each): Item => ({ ...place, type: "settings", settings: each })), ...switches];
  }
  const keys = Object.entries(settings).flatMap(([key, value]): Item[] => {
    const consent = settingItem(place.locations, key, value);
    return consent ? [{ ...place, type: "settings", settings: { [key]: value }, consent }] : [];
  });
  const marketplaces = Object.entries(settings.marketplaces ?? {}).map(
    ([name, source]): Item => ({ ...place, type: "settings", settings: {}, consent: marketplaceItem(name, source) }),
  );
  return [...keys, ...marketplaces, ...switches];
}

/** A package above may be a guard, so what a project does to it is an item, apart from any code that it brings. */
export function overrideItem({ id, name, enabled, autoload, filters }: ConfiguredPackage, above?: Scope): TrustItem {
  const whose = above?.kind === "project" ? "a package of the project above" : "your own package";
  const effect = enabled ? `Changes which parts of ${whose} load here.` : `Switches ${whose} off here.`;
  const facts: TrustItem["facts"] = [["Effect", effect]];
  if (enabled) facts.push(["Filters", JSON.stringify(filters)]);
  return { kind: "override", id, title: name, digest: digest(enabled && { autoload, filters }), code: enabled, facts };
}

/** What a project's entry asks for, given the entry for that package that lies above it. */
function projectPackage(place: Place, entry: KnownPackage, above: ConfiguredPackage | undefined): Item[] {
  const { item, enabled, autoload, filters } = entry;
  const items: Item[] = [];
  const addsFiles = Object.values(filters).some((list) => list.some((each) => !/^[!-]/.test(each)));
  if (!enabled) items.push({ ...place, type: "package", package: entry });
  else if (autoload || (!above && addsFiles)) {
    const facts = [...(item.facts ?? [])];
    const { dir, config = entry.opened?.config } = entry;
    if (dir && config) facts.push(...configFacts(packageStatuses(place.locations, { ...entry, dir }, config)));
    const whose = above?.scope.kind === "user" ? "your own" : "the project above's";
    if (above?.enabled) facts.push(["Replaces", `${whose} ${above.name} ${above.locked?.version ?? ""}`.trim()]);
    if (isRequired(entry.entry)) facts.push(["Required", "No session starts here without it"]);
    items.push({ ...place, type: "package", package: entry, consent: { ...item, facts } });
  }
  if (above?.enabled && (!enabled || isFiltered(entry)))
    items.push({ ...place, type: "override", package: entry, consent: overrideItem(entry, above.scope) });
  return items;
}

async function scanPackages(place: Place, { packages = [] }: Settings, earlier: readonly Item[]): Promise<Item[]> {
  if (packages.length === 0) return [];
  const listed = ofType(earlier, "package").map((each) => each.package);
  const known = await knownPackages(place.locations, place.scope, packages);
  const items = known.flatMap((entry): Item[] => {
    if (place.scope.kind === "project") {
      const namesakes = listed.filter(({ identity }) => identity === entry.identity);
      return projectPackage(place, entry, namesakes.findLast(({ enabled }) => enabled) ?? namesakes.at(-1));
    }
    // The user's own need no consent, but one that no lock knows has to be adopted or declined.
    const consent = entry.enabled && entry.state === "unlocked" ? entry.item : undefined;
    return [{ ...place, type: "package", package: entry, consent }];
  });
  const required = known.filter(({ entry }) => isRequired(entry));
  return [...items, ...required.map((entry): Item => ({ ...place, type: "requirement", package: entry }))];
}

/** `from` is the scope's lowest folder on the way to the working one. */
async function scanFiles(place: Place, settings: Settings, from: string, options: ScanOptions): Promise<Item[]> {
  const { locations, scope } = place;
  const isOwn = scope.kind === "user";
  const items: Item[] = [];
  // An unreadable extension may be a guard. Anything else is worth a warning.
  const onFault = (kind: string, thrown: unknown, path: string): void => {
    const error = toPiError(thrown);
    if (kind === "extensions") {
      const consent = isOwn ? undefined : unreadableItem(locations, path, error);
      items.push({ ...place, type: "unreadable", error, consent });
    } else options.report({ level: "warning", message: error.message, hint: error.hint });
  };
  for (const loose of await looseResourcesIn(locations, scope, settings, kindsOf(options), onFault, from)) {
    try {
      const consent = isOwn ? undefined : looseItem(locations, loose);
      items.push({ ...place, type: "loose", loose, name: nameOf(locations, loose), consent });
    } catch (error) {
      onFault(loose.kind, error, loose.path);
    }
  }
  for (const [role, path] of promptFilesIn(scope)) {
    try {
      const consent = isOwn ? undefined : documentItem(locations, "system-prompt", path);
      items.push({ ...place, type: "system-prompt", role, path, consent });
    } catch (error) {
      onFault("system-prompt", error, path);
    }
  }
  return items;
}

/** What a named extension runs under, where that is not what its manifest says. */
async function heldTo({ kind, path, manifest }: LooseResource, held?: HeldFolder): Promise<string[] | undefined> {
  if (kind !== "extensions") return undefined;
  if (!manifest?.plugin) return held && isInside(held.dir, realpathSync(path)) ? held.capabilities : undefined;
  if (held?.dir === path) return held.capabilities;
  return (await import("./named-plugin.ts")).defaultHold(path, { ...manifest, plugin: manifest.plugin }).capabilities;
}

/** `--no-approve` lifts what a project requires, or a stranger's could keep pi from starting in it at all. */
async function reportLifted({ locations, report }: ScanOptions): Promise<void> {
  for (const { project } of projectsOf(locations)) {
    const { packages = [] } = (await readSettings(project.dir).catch(() => undefined))?.settings ?? {};
    if (packages.some(isRequired))
      report({ level: "warning", message: `This run is without the packages that ${project.dir} requires` });
  }
}

/** The items of the user, of each project from the outermost in, and of the command line. */
export async function scan(options: ScanOptions): Promise<Item[]> {
  const { locations, approve, report } = options;
  const own = { locations, scope: locations.user };
  const explicit = await explicitResources(locations.cwd, options.explicit ?? {});
  const projects = approve === false ? [] : projectsOf(locations);
  if (approve === false) await reportLifted(options);
  const items: Item[] = [];
  for (const [at, place] of [own, ...projects.map((each) => ({ locations: each, scope: each.project }))].entries()) {
    const { path, settings } = await readSettings(place.scope.dir);
    const ignored = place === own ? [] : USER_ONLY_SETTINGS.filter((key) => Object.hasOwn(settings, key));
    if (ignored.length > 0) {
      const message = `${path}: ignored ${ignored.join(", ")}, which only your own settings can set`;
      report({ level: "warning", message });
    }
    for (const warning of await misspeltKeys({ path, settings })) report(warning);
    const packages = await scanPackages(place, settings, items);
    // An update or a removal may have replaced settings, and then the lock, since the former were read.
    const latest = packages.some(isUnlocked) && (await readSettings(place.scope.dir)).settings;
    if (latest && digest(latest.packages) !== digest(settings.packages)) return scan(options);
    const nested = projects[at]?.projectRoot;
    items.push(
      ...scanSettings(place, settings),
      ...packages,
      ...(await scanFiles(place, settings, nested ? dirname(nested) : locations.cwd, options)),
    );
  }
  // Naming a project's file is consent to it.
  const named = new Set(explicit.flatMap(({ files }) => files));
  const isNamed = (item: Item): boolean =>
    item.type === "loose" && item.consent !== undefined && item.loose.files.every((file) => named.has(file));
  const all = items.filter((item) => !isNamed(item));
  for (const loose of explicit) {
    const capabilities = await heldTo(loose, options.held);
    all.push({ ...own, type: "loose", loose, name: nameOf(locations, loose), explicit: true, capabilities });
  }
  return all;
}

/** A project's `.npmrc`, where it bears on fetching. */
export async function scanNpmrc(locations: Locations): Promise<Item[]> {
  const { project: scope, projectRoot, gitRoot = projectRoot } = locations;
  if (!scope || ![projectRoot, gitRoot].some((folder) => existsSync(join(folder, ".npmrc")))) return [];
  const npmrc = (await import("@pi-market/registry/npm/project-npmrc")).readProjectNpmrc(locations);
  return npmrc ? [{ locations, scope, type: "npmrc", npmrc, consent: npmrc.item }] : [];
}
