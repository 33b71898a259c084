import { printableLine } from "@pi-market/core/base/printable";
import { type Locations, locate } from "@pi-market/core/config/locations";
import { readSettings } from "@pi-market/core/config/settings";
import { type ConfinementLevel, confinementLevel } from "@pi-market/core/confine/level";
import { switchOf } from "../../builtins/set-switch.ts";
import { ownerOf } from "../../builtins/switches.ts";
import { builtins } from "../../builtins/table.ts";
import { report } from "../../terminal-io/report.ts";
import { style } from "../../terminal-io/style.ts";
import { type PackageStatus, packageStatuses, type Status } from "../../workspace/package-status.ts";
import { fallbackOf } from "../../workspace/settle.ts";
import type { Run } from "../command.ts";
import { printJson } from "../print-json.ts";
import type { ScopeOptions } from "./scope.ts";

/** Why a package will not load, and what to do. */
const NOTES: Record<Status, string | undefined> = {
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

function rowOf({ package: each, status, reason }: PackageStatus, level: ConfinementLevel) {
  return {
    name: each.name,
    version: each.locked?.version,
    source: each.source,
    scope: each.scope.kind,
    status,
    reason,
    peer: each.peer,
    capabilities: each.capabilities,
    grant: each.grant,
    confinement: each.locked && (each.capabilities.includes("full") ? "none" : level),
    path: each.dir,
  };
}

type Full = ReturnType<typeof rowOf>;
type Row = Pick<Full, "name" | "source" | "scope" | "status" | "capabilities"> & Partial<Full>;

/** The built-in extensions that settings name. */
async function builtinRows(locations: Locations): Promise<Row[]> {
  const rows: Row[] = [];
  const fallback = fallbackOf((await readSettings(locations.user.dir)).settings);
  for (const builtin of builtins.filter(({ hidden }) => !hidden)) {
    let isDecided = false;
    for (const scope of [locations.project ?? [], locations.user].flat()) {
      const { on, answer = fallback } = (await switchOf(locations, scope, builtin)) ?? {};
      if (on === undefined) continue;
      let status: Status = on ? "ready" : "disabled";
      if (answer !== "yes") status = answer ? "declined" : "undecided";
      else if (isDecided) status = "overridden";
      isDecided ||= answer === "yes";
      rows.push({
        name: builtin.name,
        source: ownerOf(builtin),
        scope: scope.kind,
        status,
        capabilities: ["full"],
        confinement: "none",
      });
    }
  }
  return rows;
}

function linesFor({ name, version, source, scope, status, reason, capabilities, grant, confinement }: Row): string[] {
  const title = style("bold", printableLine(version ? `${name}@${version}` : name), process.stdout);
  const access = capabilities.includes("full") ? "full access" : capabilities.join(", ") || "no capabilities";
  const advice = scope === "user" ? NOTES[status]?.replace("pi install", "pi install --global") : NOTES[status];
  const note = reason ? printableLine(reason) : advice;
  return [
    `  ${title}  ${style("dim", printableLine(source), process.stdout)}`,
    ...(confinement
      ? [`    ${printableLine(access)}${grant ? ", by --grant" : ""} (confinement: ${confinement})`]
      : []),
    ...(note ? [`    ${style("yellow", note, process.stdout)}`] : []),
  ];
}

export const run: Run<ScopeOptions & { json?: boolean }> = async (_args, { global, local, json }) => {
  const locations = locate();
  // With --global the project is not even read, so that a broken one cannot stop the listing.
  const read = global ? { ...locations, project: undefined } : locations;
  const statuses = await packageStatuses(read, report);
  const level = await confinementLevel();
  const all = [...statuses.map((each) => rowOf(each, level)), ...(await builtinRows(read))];
  const project = all.filter(({ scope }) => scope === "project");
  const user = all.filter(({ scope }) => scope === "user" && !local);
  if (json) {
    printJson([...project, ...user]);
    return 0;
  }
  const sections: [string, Row[]][] = [
    [`Project (${printableLine(locations.projectRoot)})`, project],
    ["Global", user],
  ];
  const text = sections
    .filter(([, rows]) => rows.length > 0)
    .map(([heading, rows]) => [heading, ...rows.flatMap(linesFor)].join("\n"));
  process.stdout.write(`${text.join("\n\n") || "No packages are installed. `pi install NAME` adds one."}\n`);
  return 0;
};
