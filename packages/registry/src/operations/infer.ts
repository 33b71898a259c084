// Gives a package that declares nothing its inferred capabilities: from its source before consent, and a trial load after.

import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { digest } from "@pi-market/core/base/digest";
import { tryOrUndefined } from "@pi-market/core/base/errors";
import { readText, replaceFile } from "@pi-market/core/base/files";
import { VERSION } from "@pi-market/core/base/version";
import { type Inference, isInferable } from "@pi-market/core/capabilities/inference";
import type { PackageEntry } from "@pi-market/core/config/settings-schema";
import { inferPlugin } from "@pi-market/core/plugins/capabilities";
import { MissingExtensionError, packageFiles } from "@pi-market/core/resources/package-files";
import { readConsent } from "@pi-market/core/trust/consent";
import { Type } from "@sinclair/typebox";
import { Errors } from "@sinclair/typebox/errors";
import { isCodeless } from "../installed/codeless.ts";
import { filtersOf } from "../installed/configured.ts";
import { hasGrant } from "../installed/grant.ts";
import { packageItem } from "../installed/trust-item.ts";
import { neverInferred, withoutInferred } from "../lock/inferred.ts";
import type { LockedPackage } from "../lock/schema.ts";
import { idOf, isLink, type PackageState } from "../plan/plan.ts";
import { identify, sourceOf } from "../sources/source.ts";
import { treeDir } from "../store/layout.ts";
import type { InstallContext } from "./context.ts";
import type { UnpackedPackage } from "./find-local.ts";

export interface InferredPackage extends UnpackedPackage {
  source: string;
  /** Absent where the list is the lock's own. */
  inference?: Inference;
  /** Set until a build and a trial load have had their say. */
  isProvisional?: boolean;
}

const NOTHING: Inference = { capabilities: [], asks: [], needsFull: [] };

const Strings = Type.Array(Type.String());
const Memo = Type.Object({
  capabilities: Strings,
  asks: Strings,
  needsFull: Type.Array(Type.Object({ what: Type.String(), where: Type.String() })),
});

const memoFolder = (agentDir: string, tree: string): string => join(agentDir, "cache/inferred", tree);

function memoPath({ locations }: InstallContext, locked: LockedPackage, entry: PackageEntry | undefined): string {
  const key = digest([VERSION, withoutInferred(locked), filtersOf(entry ?? "")]);
  return join(memoFolder(locations.agentDir, basename(treeDir(locations.agentDir, withoutInferred(locked)))), key);
}

/** What an install here has inferred for a tree in the store, if any has. */
export function rememberedInference(agentDir: string, tree: string): Inference | undefined {
  const folder = memoFolder(agentDir, tree);
  return tryOrUndefined(() => readdirSync(folder))
    ?.map((name) => readMemo(join(folder, name)))
    .find(Boolean);
}

function readMemo(path: string): Inference | undefined {
  const data: unknown = tryOrUndefined(() => JSON.parse(readText(path) ?? ""));
  if (Errors(Memo, data).First()) return undefined;
  return (data as Inference).capabilities.every(isInferable) ? (data as Inference) : undefined;
}

/** What the lock has for an entry, under any range: one edited by hand is still the same package. */
function lockedBefore({ lock }: PackageState, entry: PackageEntry): LockedPackage | undefined {
  return lock.get(sourceOf(entry)) ?? [...lock].find(([source]) => identify(source).id === idOf(entry))?.[1];
}

/** Whether it was locked with full access and no inferred list, as the first release did, and had code to use that with. */
function hadFullAccess({ locations, scope }: InstallContext, source: string, old: LockedPackage): boolean {
  if (!old.undeclared || old.inferred || isCodeless(treeDir(locations.agentDir, old), old)) return false;
  // A tree that has left the store cannot show that it had no code, but the answer to it can.
  return readConsent(locations, scope).previous(packageItem(source, old))?.capabilities?.length !== 0;
}

/** Filters do not count, since a pull can lift them. */
export async function readSource(
  context: InstallContext,
  { dir, locked, manifest }: UnpackedPackage,
  infer = context.inferCapabilities,
): Promise<Inference> {
  if (manifest.plugin) return inferPlugin(manifest.plugin, dir);
  const files = await packageFiles(dir, manifest).catch((error: unknown) => {
    // Its own scripts have yet to make them.
    if (!(error instanceof MissingExtensionError && locked.allowScripts)) throw error;
  });
  const entries = files?.extensions ?? [];
  if (entries.length > 0) context.progress(`Reading the code of ${locked.name}`);
  const found = entries.length > 0 ? await infer(dir, entries) : NOTHING;
  if (!manifest.trustItems) return found;
  return { ...found, needsFull: [...found.needsFull, { what: '"pi.trustItems"', where: "package.json" }] };
}

function withInference<T extends InferredPackage>(found: T, inference: Inference, isProvisional: boolean): T {
  return { ...found, locked: { ...found.locked, inferred: inference.capabilities }, inference, isProvisional };
}

/** The package with its inferred list, where it is to have one. `entry` is the one it replaces. None of its code runs. */
export async function inferFromSource<T extends InferredPackage>(
  context: InstallContext,
  current: PackageState,
  unpacked: T,
  entry: PackageEntry | undefined,
): Promise<T> {
  if (isLink(unpacked.source)) return unpacked;
  const found = { ...unpacked, locked: withoutInferred(unpacked.locked) };
  const { locked } = found;
  if (!locked.undeclared || context.grant) return found;
  if (!context.infer && entry !== undefined) {
    const old = lockedBefore(current, entry);
    if (hasGrant(entry) || (old && hadFullAccess(context, sourceOf(entry), old))) return found;
    // The same code keeps its list, whichever pi inferred it.
    const isSame = old && digest(withoutInferred(old)) === digest(locked) && neverInferred(old) === undefined;
    if (isSame) return { ...found, locked: old };
  }
  const known = readMemo(memoPath(context, locked, entry));
  return withInference(found, known ?? (await readSource(context, found, found.inferBegun)), !known);
}

/** Completes a provisional list, once the package has consent and is built. This runs its code, in the sandbox. */
export async function inferFromTrial<T extends InferredPackage>(
  context: InstallContext,
  found: T,
  entry: PackageEntry | undefined,
): Promise<T> {
  const { source, dir, locked, manifest, inference, isProvisional } = found;
  if (!inference || !isProvisional) return found;
  const read = locked.allowScripts ? await readSource(context, found) : inference;
  const { extensions: entries } = await packageFiles(dir, manifest, filtersOf(entry ?? source));
  if (!context.widenByTrial || entries.length === 0) return withInference(found, read, false);
  context.progress(`Trying ${locked.name} in the sandbox`);
  const sourceInfo = { path: dir, source, scope: context.scope.kind, origin: "package", baseDir: dir } as const;
  // So that what it compiles serves the first start.
  const tree = basename(treeDir(context.locations.agentDir, locked));
  const tried = await context.widenByTrial(
    { name: locked.name, entries, capabilities: read.capabilities, sourceInfo, tree },
    read,
  );
  await replaceFile(memoPath(context, locked, entry), JSON.stringify(tried));
  return withInference(found, tried, false);
}
