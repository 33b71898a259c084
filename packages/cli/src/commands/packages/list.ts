import { basename } from "node:path";
import { tryOrUndefined } from "@pi-market/core/base/errors";
import { printableLine } from "@pi-market/core/base/printable";
import { findLocations, type Locations, projectsOf, type Scope } from "@pi-market/core/config/locations";
import { describeStatus, missingWarning, type OptionStatus } from "@pi-market/core/extensions/config-status";
import type { Run } from "@pi-market/core/extensions/types/command-row";
import type { Part } from "@pi-market/core/resources/part";
import { type ConfinementLevel, confinementLevel } from "@pi-market/core/sandbox/level";
import type { ConfiguredPackage } from "@pi-market/registry/installed/configured";
import { shownName } from "@pi-market/registry/installed/typed-source";
import { pluginOf } from "@pi-market/registry/marketplace/plugin-name";
import { ownerOf } from "../../host/builtins/switches.ts";
import { findBuiltin } from "../../host/builtins/table.ts";
import { packageTarget, statusesOf } from "../../host/configure/target.ts";
import { partLines } from "../../host/consent/part-rows.ts";
import { serverRows } from "../../host/locked-servers/rows.ts";
import { type Grants, readGrants } from "../../host/package-grants.ts";
import type { ScopeOptions } from "../../host/packages/scope.ts";
import { ofType, type Verdict } from "../../host/trust/items.ts";
import { type ListedStatus, listedPackages, listedStatus, readListing } from "../../host/trust/listing.ts";
import { readPackage } from "../../host/trust/packages.ts";
import { printJson } from "../../io/print-json.ts";
import { report } from "../../io/report.ts";
import { style } from "../../io/style.ts";
import { printWrapped } from "../../io/wrap.ts";

/** Why a package will not load, and what to do. */
const NOTES: Record<ListedStatus, string | undefined> = {
  ready: undefined,
  missing: "not fetched yet: run `pi install`",
  unlocked: "not in the lock: run `pi install`",
  undecided: "waiting for your consent: run `pi trust`",
  disabled: "disabled: `pi enable` switches it on",
  declined: "you declined it",
  unfit: "needs another version of pi",
  denied: "your policy denies it",
  overridden: "the project's entry is used instead",
};

interface Row {
  name: string;
  version?: string;
  source: string;
  /** `PLUGIN@MARKETPLACE`, where it came from one. */
  plugin?: string;
  scope: string;
  /** Set for an entry of a project above the nearest. */
  project?: string;
  status: ListedStatus;
  reason?: string;
  peer?: string;
  /** A server has none here: `pi grant` shows its own. */
  capabilities?: string[];
  inferred?: boolean;
  /** Those of them that the user has allowed beyond the inferred list. */
  allowed?: string[];
  grant?: string[];
  confinement?: ConfinementLevel;
  path?: string;
  /** For a plugin. */
  parts?: Omit<Part, "digest">[];
  leftOut?: string[];
  config?: OptionStatus[];
  /** Says which required values are not set, and how to set them. */
  unconfigured?: string;
}

/** For the packages whose capabilities are inferred. */
type Held = Map<ConfiguredPackage, Grants>;

type Parts = Map<ConfiguredPackage, Row["parts"]>;

/** A folder of skills alone is a pi package and also a plugin with no manifest, so it is listed as one. */
async function partsIn(found: ConfiguredPackage): Promise<Row["parts"]> {
  const { dir, locked, item } = found;
  if (item.parts) return item.parts.map(({ digest: _digest, ...part }) => part);
  if (!dir || !locked?.undeclared) return undefined;
  // One that cannot be read says why when it is opened.
  const { skills = [], ...others } = (await readPackage(found, dir).catch(() => undefined))?.files ?? {};
  if (skills.length === 0 || Object.values(others).flat().length > 0) return undefined;
  return skills.map((path) => ({ kind: "skill", name: basename(path.replace(/[/\\]SKILL\.md$|\.md$/, "")) }));
}

function configOf(found: ConfiguredPackage, locations: Locations): Pick<Row, "config" | "unconfigured"> {
  const target = packageTarget(found, locations);
  // A store that cannot be read is for `pi doctor` to report.
  const config = target && tryOrUndefined(() => statusesOf(target));
  if (!target || !config?.length) return {};
  const warning = missingWarning("It", target.words, config);
  return { config, unconfigured: warning && `${warning.message}. ${warning.hint}` };
}

function allowedOf(grants: Grants | undefined): string[] | undefined {
  const allowed = grants?.capabilities.flatMap(({ capability, from }) => (from === "user" ? capability : []));
  return allowed?.length ? allowed : undefined;
}

/** One scope's packages, and the built-in extensions that its settings name. */
function rowsOf(
  verdicts: readonly Verdict[],
  level: ConfinementLevel,
  { held, parts, locations }: { held: Held; parts: Parts; locations: Locations },
  project?: string,
): Row[] {
  const packages = listedPackages(verdicts).map(
    ({ package: each, status, reason }): Row => ({
      name: each.name,
      version: each.locked?.version,
      source: each.source,
      plugin: pluginOf(each.entry),
      scope: each.scope.kind,
      project,
      status,
      reason,
      peer: each.peer,
      capabilities: held.get(each)?.capabilities.map(({ capability }) => capability) ?? each.capabilities,
      allowed: allowedOf(held.get(each)),
      inferred: each.inferred,
      grant: each.grant,
      confinement: each.locked && (each.capabilities.includes("full") ? "none" : level),
      path: each.dir,
      parts: parts.get(each),
      leftOut: each.locked?.leftOut,
      ...configOf(each, locations),
    }),
  );
  const switches = ofType(verdicts, "switch")
    .filter(({ name }) => findBuiltin(name) && !findBuiltin(name)?.hidden)
    .map(
      (each): Row => ({
        name: each.name,
        source: ownerOf(each),
        scope: each.scope.kind,
        project,
        status: listedStatus(each),
        capabilities: ["full"],
        confinement: "none",
      }),
    );
  return [...packages, ...switches];
}

function linesFor(row: Row): string[] {
  const { name, version, source, scope, status, reason, capabilities = [], inferred, grant, confinement } = row;
  const origin = grant ? ", by --grant" : inferred ? `, inferred${row.allowed ? " or allowed by you" : ""}` : "";
  const words = row.plugin ? [row.plugin, version].join(" ").trim() : version ? `${name}@${version}` : name;
  const title = style("bold", printableLine(words), process.stdout);
  const access = capabilities.includes("full") ? "full access" : capabilities.join(", ") || "no capabilities";
  const advice = scope === "user" ? NOTES[status]?.replace("pi install", "pi install --global") : NOTES[status];
  const note = reason ? printableLine(reason) : (advice ?? row.unconfigured);
  return [
    `  ${title}  ${style("dim", printableLine(source), process.stdout)}`,
    ...(confinement ? [`    ${printableLine(access)}${origin} (confinement: ${confinement})`] : []),
    ...partLines(row).map((line) => `    ${printableLine(line)}`),
    ...(row.config ?? []).map((option) => `    ${option.name}: ${describeStatus(option)}`),
    ...(note ? [`    ${style("yellow", note, process.stdout)}`] : []),
  ];
}

export const run: Run<ScopeOptions & { json?: boolean }> = async (_args, { global, local, json }) => {
  const locations = findLocations();
  // With --global the project is not even read, so that a broken one cannot stop the listing.
  const verdicts = await readListing({ locations, approve: global ? false : undefined, report });
  const level = await confinementLevel();
  const held: Held = new Map();
  const parts: Parts = new Map();
  for (const { package: each } of listedPackages(verdicts)) {
    if (each.inferred) held.set(each, await readGrants(each, locations));
    parts.set(each, await partsIn(each));
  }
  const within = (dir: string): Verdict[] => verdicts.filter(({ scope }) => scope.dir === dir);
  const rowsIn = async (place: Locations, scope: Scope, project?: string): Promise<Row[]> => [
    ...rowsOf(within(scope.dir), level, { held, parts, locations }, project),
    ...(await serverRows({ locations: place, scope }, verdicts)).map((row) => ({ ...row, project })),
  ];
  const asShown = (row: Row, scope: Scope): Row =>
    json
      ? row
      : { ...row, name: shownName(locations, scope, row.name), source: shownName(locations, scope, row.source) };
  const sections: [string, Row[]][] = [];
  for (const [at, each] of (global ? [] : projectsOf(locations).reverse()).entries()) {
    const { project, projectRoot } = each;
    sections.push([
      `Project (${printableLine(projectRoot)})`,
      (await rowsIn(each, project, at > 0 ? projectRoot : undefined)).map((row) => asShown(row, project)),
    ]);
  }
  if (!local) sections.push(["Global", await rowsIn(locations, locations.user)]);
  if (json) {
    printJson(sections.flatMap(([, rows]) => rows));
    return 0;
  }
  const text = sections
    .filter(([, rows]) => rows.length > 0)
    .map(([heading, rows]) => [heading, ...rows.flatMap(linesFor)].join("\n"));
  const listing = text.join("\n\n") || "No packages are installed. `pi install NAME` adds one.";
  printWrapped(`${listing}\n`);
  return 0;
};
