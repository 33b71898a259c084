import type { Report } from "@pi-market/core/base/diagnostic";
import type { Locations, Scope } from "@pi-market/core/config/locations";
import { readSettings } from "@pi-market/core/config/settings";
import type { Place } from "@pi-market/registry/operations/commit";
import { switchOf } from "../../builtins/set-switch.ts";
import { builtinCalled } from "../../builtins/table.ts";
import { report } from "../../terminal-io/report.ts";
import { packageStatuses } from "../../workspace/package-status.ts";
import { fallbackOf } from "../../workspace/settle.ts";

/** Whether the project, as far as it has consent, makes it so whatever the user's own settings say. */
async function projectKeeps(locations: Locations, project: Scope, id: string, on: boolean): Promise<boolean> {
  const builtin = builtinCalled(id);
  if (builtin) {
    const theirs = await switchOf(locations, project, builtin);
    const fallback = fallbackOf((await readSettings(locations.user.dir)).settings);
    return theirs?.on === on && (theirs.answer ?? fallback) === "yes";
  }
  const all = await packageStatuses(locations, () => {});
  const own = all.find((each) => each.package.scope.kind === "user" && each.package.id === id);
  if (!on) return own?.status === "disabled" && own.package.enabled;
  const theirs = all.find(
    (each) => each.package.scope.kind === "project" && each.package.identity === own?.package.identity,
  );
  return theirs?.status === "ready" || theirs?.status === "missing";
}

/** After a switch in the user's own settings, says where this project's beat it. A broken project stops nothing. */
export async function sayOverruled(
  { locations, scope }: Place,
  { id, name }: { id: string; name: string },
  on: boolean,
  say: Report = report,
) {
  const { project } = locations;
  if (scope.kind !== "user" || !project || !(await projectKeeps(locations, project, id, !on).catch(() => false)))
    return;
  const [wanted, kept] = on ? ["on", "off"] : ["off", "on"];
  say({
    level: "info",
    message: `${name} stays ${kept} here, since ${(await readSettings(project.dir)).path} switches it ${kept}`,
    hint: `\`pi ${on ? "enable" : "disable"} ${name}\` switches it ${wanted} in this project too.`,
  });
}
