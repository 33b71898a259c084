import { PiError } from "@pi-market/core/base/errors";
import type { Locations } from "@pi-market/core/config/locations";
import { readSettings } from "@pi-market/core/config/settings";
import type { PolicySettings } from "@pi-market/core/config/settings-schema";
import { parseDependencySource } from "../sources/dependency-source.ts";
import { nameAt } from "../store/modules.ts";
import { breaksRule, parseRule } from "./denied-capability.ts";
import { matches, remoteSubject, type Subject, subjectOf } from "./subject.ts";

export interface Policy extends PolicySettings {
  /** The settings file that holds it. */
  path: string;
  agentDir: string;
  projectRoot: string;
}

export interface PolicedPackage {
  name: string;
  /** As settings spell it. */
  source: string;
  capabilities: readonly string[];
  /** Whether it is the user who chooses those, with `--grant`. */
  confinable?: boolean;
  /** As the lock has them: by location, with `name` where the folder's name is an alias. */
  dependencies?: Readonly<Record<string, { name?: string; source?: string }>>;
}

/** From the user's settings alone, so that no project can loosen it. */
export async function readPolicy(locations: Pick<Locations, "agentDir" | "projectRoot">): Promise<Policy> {
  const { agentDir, projectRoot } = locations;
  const { path, settings } = await readSettings(agentDir);
  try {
    for (const rule of settings.policy?.denyCapabilities ?? []) parseRule(rule);
  } catch (error) {
    if (!(error instanceof PiError)) throw error;
    throw new PiError(error.code, `${path}: ${error.message} in policy.denyCapabilities`, error.hint);
  }
  return { ...settings.policy, path, agentDir, projectRoot };
}

function refusal({ path }: Policy, cause: string, remedy = "Use another package"): PiError {
  return new PiError("POLICY_DENIED", cause, `${remedy}, or change "policy" in ${path}.`);
}

function checkDenied(policy: Policy, subject: Subject, label = subject.text): void {
  const rule = policy.deny?.find((pattern) => matches(pattern, subject, policy.agentDir));
  if (rule !== undefined) throw refusal(policy, `${label} is denied by the rule "${rule}" in your policy.deny`);
}

function checkSubject(policy: Policy, subject: Subject): void {
  checkDenied(policy, subject);
  const { allow, agentDir } = policy;
  if (!allow || allow.some((pattern) => matches(pattern, subject, agentDir))) return;
  throw refusal(policy, `${subject.text} matches no rule in your policy.allow (${allow.join(", ") || "empty"})`);
}

const named = (name: string): Subject => ({ kind: "npm", text: name.toLowerCase() });

/**
 * Throws unless a source, as typed or as settings spell it, may be fetched. `base` is the folder that a relative path
 * starts from: the scope's folder for an entry in settings.
 */
export function checkSource(policy: Policy, source: string, base: string = process.cwd()): void {
  if (policy.allow || policy.deny) checkSubject(policy, subjectOf(source, base));
}

/** A git or URL dependency goes round the user's registries, so `allow` must cover its address too. */
export function checkDependencySource(policy: Policy, spec: string): void {
  const source = parseDependencySource(spec);
  if (source) checkSubject(policy, remoteSubject(source));
}

/** Throws unless a package, as fetched or as a lock describes it, may be installed and run. */
export function checkPackage(policy: Policy, found: PolicedPackage, base: string = process.cwd()): void {
  const { name, source, capabilities, dependencies = {} } = found;
  if (policy.allow || policy.deny) {
    const subject = subjectOf(source, base);
    checkSubject(policy, subject);
    // Outside a registry a package names itself, so its name can deny it but not allow it.
    (subject.kind === "npm" ? checkSubject : checkDenied)(policy, named(name));
    for (const [location, each] of Object.entries(dependencies)) {
      const real = each.name ?? nameAt(location);
      checkDenied(policy, named(real), `${real}, which ${name} depends on,`);
      if (each.source) checkDependencySource(policy, each.source);
    }
  }
  for (const rule of policy.denyCapabilities ?? []) {
    const held = capabilities.find((capability) => breaksRule(capability, rule, policy.projectRoot));
    if (!held) continue;
    const cause = `${name} needs "${held}", which the rule "${rule}" in your policy.denyCapabilities denies`;
    throw refusal(policy, cause, found.confinable ? "Confine it to less with `pi install --grant`" : undefined);
  }
}
