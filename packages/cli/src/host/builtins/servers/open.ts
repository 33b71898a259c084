// A server's start. With its package locked and stored, this reads two files and loads nothing that fetches.
import { existsSync } from "node:fs";
import type { Report } from "@pi-market/core/base/diagnostic";
import { digest } from "@pi-market/core/base/digest";
import { codeOf, messageOf, PiError, toPiError } from "@pi-market/core/base/errors";
import type { Locations, Scope } from "@pi-market/core/config/locations";
import type { PackageLaunch, PackageToOpen } from "@pi-market/core/extensions/types/server-files";
import { readConsent } from "@pi-market/core/trust/consent";
import { declaredItem } from "@pi-market/core/trust/declared-items";
import { describeLocked } from "@pi-market/core/trust/server-package";
import { lockedServerFor, lockPath, readLockFile } from "@pi-market/registry/lock/lock-file";
import type { LockedServer } from "@pi-market/registry/lock/schema";
import type { InstallContext } from "@pi-market/registry/operations/context";
import { enforcePolicy } from "@pi-market/registry/policy/enforce";
import { readPolicy } from "@pi-market/registry/policy/policy";
import { treeDir } from "@pi-market/registry/store/layout";
import { holdPaths } from "@pi-market/registry/store/running";
import { inferenceFor } from "../../infer/on-demand.ts";
import { launchOf } from "./launch.ts";

interface Start extends PackageToOpen {
  locations: Locations;
  scope: Scope;
  builtin: string;
  report: Report;
}

/** A project's server as the gate would see it with that lock entry. */
const itemWith = ({ locations, builtin, item }: Start, locked?: LockedServer) =>
  item && declaredItem(locations, `builtin:${builtin}`, item, describeLocked(locked));

function isRecorded(start: Start, locked?: LockedServer): boolean {
  const item = itemWith(start, locked);
  return !item || readConsent(start.locations, start.scope).answer(item) === "yes";
}

async function contextOf({ locations, scope, item, report }: Start): Promise<InstallContext> {
  // What answers for the project in this run answers for its .npmrc too, short of a recorded no.
  const askAboutNpmrc = item?.isForOneRun ? async () => "yes" as const : undefined;
  const base = {
    locations,
    scope,
    report,
    progress: () => {},
    askConsent: async () => false,
    ...inferenceFor(locations.agentDir),
  };
  if (!askAboutNpmrc) return base;
  const { agreedNpmrc } = await import("@pi-market/registry/npm/project-npmrc");
  return { ...base, npmrc: await agreedNpmrc({ locations, scope, askAboutNpmrc, dryRun: true }) };
}

async function lockNow(start: Start): Promise<LockedServer> {
  const { name, builtin, locations, scope, report } = start;
  const [{ resolveServer, recordServers }, { scriptsNotice, strayServers }] = await Promise.all([
    import("@pi-market/registry/operations/servers"),
    import("./listed.ts"),
  ]);
  const context = await contextOf(start);
  // Until the lock names it, only this keeps a prune from its tree.
  const resolved = await resolveServer(context, start.package, async ({ locked }) =>
    holdPaths(locations.agentDir, [treeDir(locations.agentDir, locked.package)]),
  );
  if (!resolved) throw new Error("Only a lowest version leaves none to take");
  const { locked, skippedScripts } = resolved;
  if (skippedScripts.length > 0) report(scriptsNotice(`${builtin}:${name}`, scope, skippedScripts));
  // An answer for one run changes no file.
  if (!isRecorded(start)) return locked;
  const changes = new Map([...(await strayServers(context)), [name, locked]]);
  await recordServers(context, changes, [itemWith(start, locked) ?? []].flat()).catch((error: unknown) => {
    if (codeOf(error) !== "FILE_ACCESS") throw error;
    report({ level: "warning", message: `${builtin}:${name} is not locked: ${messageOf(error)}` });
  });
  return locked;
}

async function lockedAndStored(start: Start): Promise<LockedServer> {
  const { locations, scope, builtin, name, item } = start;
  const pinned = new Map(start.pinned ? [[name, start.pinned as LockedServer]] : []);
  const locked =
    lockedServerFor(pinned, name, start.package) ?? lockedServerFor(readLockFile(scope).servers, name, start.package);
  const isAsAgreed = !item || (locked ? item.locked === digest(locked) : !item.locked);
  if (!isAsAgreed && !isRecorded(start, locked)) {
    const cause = `what ${lockPath(scope)} pins for it is not what you agreed to`;
    throw new PiError("CONSENT_NEEDED", cause, "Run `pi install`, and then /reload.");
  }
  if (!locked) return lockNow(start);
  enforcePolicy(await readPolicy(locations), scope, locked.source, locked.package);
  if (!existsSync(treeDir(locations.agentDir, locked.package))) {
    const { restoreServer } = await import("@pi-market/registry/operations/servers");
    await restoreServer(await contextOf(start), `${builtin}:${name}`, locked);
  }
  return locked;
}

export async function openPackage(
  builtin: string,
  locations: Locations,
  server: PackageToOpen,
  report: Report = () => {},
): Promise<PackageLaunch> {
  const scope = (server.item && locations.project) || locations.user;
  try {
    const locked = await lockedAndStored({ ...server, locations, scope, builtin, report });
    holdPaths(locations.agentDir, [treeDir(locations.agentDir, locked.package)]);
    return launchOf(locations, scope, server, locked, report);
  } catch (thrown) {
    const { code, message, hint } = toPiError(thrown);
    throw new PiError(code, `The server "${server.name}" cannot start: ${message}`, hint, { cause: thrown });
  }
}
