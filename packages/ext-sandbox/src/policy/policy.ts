import { lstatSync } from "node:fs";
import { dirname } from "node:path";
import {
  ancestors,
  isInOtherWorktree,
  type Locations,
  type ModelKeys,
  policyPlaces,
  readSystemPolicy,
  realTarget,
  resolveUserPath,
  type SandboxSettings,
  type SystemLayer,
  tryOrUndefined,
} from "@pi-market/core";
import { withinBounds } from "./bounds.ts";
import { type PathRule, ruleAt, ruleFor } from "./rule.ts";
import { keyFileRules, secretRules } from "./secrets.ts";
import { temporaryRules } from "./temporary.ts";
import { withCodeKept, workplaceRules } from "./workplaces.ts";

/** The one list that holds `bash` and the file tools. It is made afresh for each call. */
export interface Policy {
  /** Read with `ruleAt`. A path under no rule may be read. */
  rules: PathRule[];
  network: "open" | "ask";
}

export interface SessionFacts {
  /** Those of a child agent. The model may have chosen its folder, so that counts only as a worktree of the repository. */
  child?: Locations;
  keys?: ModelKeys;
  skillFiles?: string[];
  /** Real paths of code that runs in every session, with no question. */
  globalCode?: string[];
  /** Where tools have said that they saved something. */
  savedPaths?: readonly string[];
}

/** Such a link may be the model's own, made to have a setting open wherever it leads. */
function crossesWritableLink(path: string, rules: PathRule[]): boolean {
  return [...ancestors(path)].some((each) =>
    tryOrUndefined(
      () => lstatSync(each).isSymbolicLink() && ruleAt(rules, realTarget(dirname(each))).access === "write",
    ),
  );
}

function namedRules({ projectRoot }: Locations, settings: SandboxSettings, defaults: PathRule[]): PathRule[] {
  const { read = [], write = [] } = settings;
  const rulesOf = (paths: string[], access: PathRule["access"], before: PathRule[]): PathRule[] =>
    paths
      .map((path) => resolveUserPath(projectRoot, path))
      .filter((path) => !crossesWritableLink(path, before))
      .flatMap((path) => ruleFor(path, access, { isNamed: true }));
  const widest = [...defaults, ...rulesOf(write, "write", defaults)];
  const isShut = ({ path }: PathRule): boolean =>
    ruleAt(widest, path).access === "none" || !!ruleAt(widest, path).redact;
  return [...rulesOf(read, "read", widest).filter(isShut), ...rulesOf(write, "write", widest)];
}

const bounded = (locations: Locations, own: SandboxSettings, layers: readonly SystemLayer[], facts?: SessionFacts) =>
  withinBounds(own, layers, locations, (bounds) => createPolicy(locations, bounds, facts).rules);

/** The user's and the project's settings, as far as the system policy lets them count. */
export const settingsInForce = (...args: Parameters<typeof bounded>): SandboxSettings => bounded(...args).settings;

/** A warning for each entry that does not. */
export const ignoredSettings = (locations: Locations, own: SandboxSettings = {}): string[] =>
  bounded(locations, own, readSystemPolicy()).ignored.map(
    ({ entry, path }) => `${entry} does not count: it goes beyond "sandbox" in ${path}`,
  );

export function createPolicy(locations: Locations, settings: SandboxSettings = {}, facts: SessionFacts = {}): Policy {
  const { child = locations, keys = { variables: [], values: [] }, skillFiles = [], savedPaths = [] } = facts;
  const agentDirs = [...new Set([locations.agentDir, child.agentDir])];
  const secrets = [...secretRules(agentDirs, keys, skillFiles), ...temporaryRules(locations.agentDir, savedPaths)];
  const isInWorktree =
    child.projectRoot !== locations.projectRoot && isInOtherWorktree(child.projectRoot, locations.cwd);
  // A rule that protects a path such as `.pi` must not open a secret to which that is a link.
  const workplaces = [...(isInWorktree ? [child] : []), locations]
    .flatMap((each) => workplaceRules(each))
    .filter(
      (rule, _, all) =>
        rule.access === "write" || ruleAt([...all.filter(isWritable), ...secrets], rule.path).access !== "none",
    );
  const defaults = withCodeKept([...workplaces, ...secrets], facts.globalCode ?? []);
  const open = [...defaults, ...namedRules(locations, settings, defaults)];
  const kept = policyPlaces().flatMap((path) => ruleFor(path, "read", { why: "is the system policy" }));
  const rules = [...open, ...kept.filter(({ path }) => isWritable(ruleAt(open, path)))];
  const isExposed = ({ path }: PathRule): boolean => {
    const rule = ruleAt(rules, path);
    return rule.access !== "none" && !(rule.isNamed && rule.path === path);
  };
  return { rules: [...rules, ...keyFileRules(agentDirs).filter(isExposed)], network: settings.network ?? "open" };
}

const isWritable = ({ access }: PathRule): boolean => access === "write";
