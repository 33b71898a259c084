import { digest } from "@pi-market/core/base/digest";
import { printableLine } from "@pi-market/core/base/printable";
import { addedCapabilities } from "@pi-market/core/capabilities/compare";
import type { Scope } from "@pi-market/core/config/locations";
import { shownName } from "@pi-market/registry/installed/typed-source";
import { heldCapabilities } from "@pi-market/registry/lock/inferred";
import type { LockedServer } from "@pi-market/registry/lock/schema";
import type { Failure, Outcome } from "@pi-market/registry/operations/context";
import { advisoryLines } from "@pi-market/registry/operations/known-advisories";
import type { RecordedPackage } from "@pi-market/registry/plan/plan";
import { printJson } from "../../io/print-json.ts";
import { report } from "../../io/report.ts";
import { printWrapped } from "../../io/wrap.ts";

export interface OutputOptions {
  dryRun?: boolean;
  json?: boolean;
}

const VERBS = {
  add: ["Installed", "Would install"],
  update: ["Updated", "Would update"],
  restore: ["Restored", "Would restore"],
  remove: ["Removed", "Would remove"],
  enable: ["Enabled", "Would enable"],
  disable: ["Disabled", "Would disable"],
  keep: ["Already installed:", "Already installed:"],
  absent: ["Already removed:", "Already removed:"],
};
type Action = keyof typeof VERBS;
export type PrintedOutcome = Omit<Outcome, "action" | "to"> & { action: Action; to?: RecordedPackage };

/** A command's own words for some actions: when done, and when planned. */
type Verbs = Partial<Record<Action, string[]>>;

/** What a change of a server's lock entry comes to. */
export function serverOutcome(server: string, from?: LockedServer, to?: LockedServer): PrintedOutcome {
  const [before, after] = [from, to].map((each) => each && { source: each.source, locked: each.package });
  const action = !to ? "remove" : !from ? "add" : digest(from) === digest(to) ? "keep" : "update";
  return { action, id: `mcp:${server}`, name: `mcp:${server}`, from: before, to: after };
}

export function summarizeOutcome({
  action,
  name,
  from,
  to,
  tools,
  commands,
  skippedScripts,
  advisories,
}: PrintedOutcome) {
  const { source, locked, grant } = to ?? from ?? {};
  const previous = action === "update" ? from?.locked : undefined;
  // A server's are a matter of its entry, and not of its package.
  const capabilities = locked && !locked.bin ? heldCapabilities(locked, grant) : undefined;
  const isRegranted = action === "update" && String(from?.grant) !== String(grant);
  // A link has no lock entry to say what it declared before.
  const before = previous ?? (isRegranted ? locked : undefined);
  return {
    // Locking an entry that only settings named is its first install.
    action: action === "update" && !previous && !isRegranted ? "add" : action,
    name,
    source,
    version: locked?.version,
    previousVersion: previous?.version,
    commit: locked?.commit,
    previousCommit: previous?.commit,
    capabilities,
    inferred: (locked?.inferred && !grant) || undefined,
    grant,
    addedCapabilities: before && addedCapabilities(heldCapabilities(before, from?.grant), capabilities ?? []),
    tools,
    commands,
    skippedScripts,
    advisories,
  };
}

export function outcomeLines(
  change: ReturnType<typeof summarizeOutcome>,
  dryRun: boolean | undefined,
  verbs?: Verbs,
): string[] {
  const { action, name, version, previousVersion, tools = [], commands = [], skippedScripts = [] } = change;
  const was = previousVersion && previousVersion !== version ? ` (was ${previousVersion})` : "";
  const commits = new Set([change.previousCommit, change.commit].flatMap((commit) => commit?.slice(0, 12) ?? []));
  const details = {
    Commit: commits.size > 1 ? [[...commits].join(" → ")] : [],
    "Confined to":
      change.grant && change.capabilities && action !== "remove"
        ? [change.capabilities.join(", ") || "no capabilities"]
        : [],
    "Confined, as inferred, to": change.inferred && action !== "remove" ? (change.capabilities ?? []) : [],
    "Added capabilities": change.addedCapabilities ?? [],
    Tools: tools,
    Commands: commands.map((command) => `/${command}`),
    "Scripts not run": skippedScripts,
  };
  return [
    printableLine(`${(verbs?.[action] ?? VERBS[action])[dryRun ? 1 : 0]} ${name}${version ? `@${version}` : ""}${was}`),
    ...Object.entries(details)
      .filter(([, values]) => values.length > 0)
      .map(([label, values]) => `  ${label}: ${printableLine(values.join(", "))}`),
    ...advisoryLines(change.advisories?.found).map((line) => `  ⚠ ${printableLine(line, 500)}`),
  ];
}

/** Prints what a command did to each package, or would do. */
export function printOutcomes(
  scope: Scope,
  outcomes: readonly PrintedOutcome[],
  { dryRun, json }: OutputOptions,
  verbs?: Verbs,
  nothing = "Nothing to install. `pi install NAME` adds a package.",
): void {
  const changes = outcomes.map(summarizeOutcome);
  if (json) printJson({ scope: scope.kind, dryRun: Boolean(dryRun), changes });
  else {
    const shown = changes.map((change) => ({ ...change, name: shownName({ cwd: process.cwd() }, scope, change.name) }));
    printWrapped(`${shown.flatMap((change) => outcomeLines(change, dryRun, verbs)).join("\n") || nothing}\n`);
  }
}

/** Reports the packages that a command went on without, and returns its exit code. */
export function reportFailures(failures: readonly Failure[], what: string): number {
  for (const { name, error } of failures) {
    report({ level: "error", message: `${name} ${what}: ${error.message}`, hint: error.hint }, error.code);
  }
  return failures.length > 0 ? 1 : 0;
}
