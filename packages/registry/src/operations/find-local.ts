import { existsSync } from "node:fs";
import { digest } from "@pi-market/core/base/digest";
import { type Manifest, peerFits } from "@pi-market/core/resources/manifest";
import { isPluginFolder } from "@pi-market/core/resources/plugin-marks";
import rcompare from "semver/functions/rcompare.js";
import satisfies from "semver/functions/satisfies.js";
import valid from "semver/functions/valid.js";
import validRange from "semver/ranges/valid.js";
import { isCurrent, readIndex } from "../fetch/name-index.ts";
import { npmConfigDigest } from "../fetch/npm-config-digest.ts";
import type { StagedTree } from "../fetch/stage-tree.ts";
import { readLinked } from "../installed/linked.ts";
import { provenPart } from "../lock/inferred.ts";
import { allowsScripts } from "../lock/lock-file.ts";
import type { LockedPackage } from "../lock/schema.ts";
import type { NpmOptions } from "../npm/config.ts";
import { type Policy, releaseAgeLayer, whyRefused } from "../policy/policy.ts";
import type { Origin } from "../provenance/origin.ts";
import type { NpmSource } from "../sources/source.ts";
import { instructionsIn, requireResources } from "../store/describe-tree.ts";
import { treeDir } from "../store/layout.ts";
import { lockedManifest } from "../store/locked-manifest.ts";
import { listDependencies } from "../store/modules.ts";
import type { Infer, InstallContext } from "./context.ts";
import { hasServer } from "./plugin-servers.ts";
import { type Request, scriptsAllowedIn } from "./requests.ts";

/** A package whose files can be read. None of its code has run. */
export interface UnpackedPackage {
  dir: string;
  locked: LockedPackage;
  manifest: Manifest;
  /** Set where it was fetched just now. */
  staged?: StagedTree;
  /** What its registry vouches for, where it was fetched just now. */
  origin?: Origin;
  /** Set where the reading of its code has begun. */
  inferBegun?: Infer;
  /** Known already of a link. */
  codeless?: boolean;
}

/** npm's configuration alone, without the libraries that fetch. */
async function npmOptions(context: InstallContext): Promise<NpmOptions> {
  const [{ loadNpmOptions }, { agreedNpmrc, projectReleaseAge }] = await Promise.all([
    import("../npm/config.ts"),
    import("../npm/project-npmrc.ts"),
  ]);
  return loadNpmOptions(context.locations.agentDir, await agreedNpmrc(context), projectReleaseAge(context));
}

function hasRefusedVersion(policy: Policy, { name, version, dependencies = {} }: LockedPackage): boolean {
  const refused = listDependencies(dependencies).some((each) => whyRefused(policy, each.name, each.version, true));
  return refused || whyRefused(policy, name, version) !== undefined;
}

async function storedVersion(
  context: InstallContext,
  request: Request,
  { name, selector = "*" }: NpmSource,
  policy: Policy,
): Promise<LockedPackage | undefined> {
  const { locations, offline } = context;
  // Online, only the registry knows the newest version in a range.
  const range = selector === "latest" ? "*" : selector;
  if ((!valid(selector) || context.afresh) && !(offline && validRange(range))) return undefined;
  const isPinned = (locked: LockedPackage): boolean =>
    digest(provenPart(locked)) === digest(request.pinned && provenPart(request.pinned));
  const fitting = readIndex(locations.agentDir, name).filter(({ locked, restored }) => {
    // An earlier release stored a plugin as a pi package.
    if (!locked.parts && isPluginFolder(treeDir(locations.agentDir, locked))) return false;
    // Whether a name is among the packages of its servers is known only once they are resolved.
    if (request.addedScripts.length > 0 && hasServer(locked)) return false;
    const allowed = scriptsAllowedIn(request, locked, treeDir(locations.agentDir, locked));
    if (digest(allowed) !== digest(locked.allowScripts) || (restored && !offline && !isPinned(locked))) return false;
    return satisfies(locked.version, range) && peerFits(locked.peer) && !hasRefusedVersion(policy, locked);
  });
  fitting.sort(
    (a, b) =>
      rcompare(a.locked.version, b.locked.version) ||
      Number(isPinned(b.locked)) - Number(isPinned(a.locked)) ||
      Number(a.restored ?? false) - Number(b.restored ?? false) ||
      b.notAfter - a.notAfter,
  );
  const now = {
    setUp: npmConfigDigest(locations, context.scope),
    minimumReleaseAge: releaseAgeLayer(policy)?.minimumReleaseAge,
  };
  for (const entry of fitting) if (await isCurrent(entry, now, () => npmOptions(context))) return entry.locked;
  return undefined;
}

/** A package that needs no fetching: a link, or a tree in the store. */
export async function findLocalPackage(
  context: InstallContext,
  request: Request,
  policy: Policy,
): Promise<UnpackedPackage | undefined> {
  const { locations, scope, offline } = context;
  const { source, pinned } = request;
  if (source.kind === "link") {
    const linked = readLinked(
      locations,
      scope,
      { ...source, entry: request.entry },
      request.isFull ? ["full"] : request.grant,
    );
    const files = await requireResources(linked.dir, linked.manifest, source.name);
    return linked.manifest.plugin
      ? linked
      : { ...linked, locked: { ...linked.locked, ...instructionsIn(linked.dir, files) } };
  }
  const isStored = pinned && existsSync(treeDir(locations.agentDir, pinned));
  const hasSameScripts = pinned && request.addedScripts.length === 0 && allowsScripts(pinned, request.listedScripts);
  // A change of grant is no request for other code.
  const keeps =
    isStored &&
    hasSameScripts &&
    (context.grant || context.infer ? peerFits(pinned.peer) : offline && source.kind !== "npm" && source.url);
  // The index knows a tree by its name on npm, which says nothing of a catalogue's entry.
  if (!keeps && request.entry) return undefined;
  const locked = keeps ? pinned : source.kind === "npm" && (await storedVersion(context, request, source, policy));
  if (!locked) return undefined;
  const dir = treeDir(locations.agentDir, locked);
  return { dir, locked, manifest: lockedManifest(dir, locked) };
}
