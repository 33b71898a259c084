import { existsSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { readJson } from "@pi-market/core/base/json";
import { makerHasEnded } from "@pi-market/core/base/leftovers";
import { isRecord } from "@pi-market/core/base/record";
import { VERSION } from "@pi-market/core/base/version";
import { CONFIG_DIR_NAME, type Locations } from "@pi-market/core/config/locations";
import { SCRATCH_PREFIX } from "@pi-market/core/sandbox/staging";
import { answeredProjects } from "@pi-market/core/trust/consent";
import { projectRootsOf } from "@pi-market/core/trust/repository";
import { allJournals } from "../journal/journal-file.ts";
import { stepsOfKind } from "../journal/steps.ts";
import { readLockFile } from "../lock/lock-file.ts";
import type { LockedPackage } from "../lock/schema.ts";
import { storeDir, treeDir } from "../store/layout.ts";
import { heldTrees } from "../store/running.ts";
import { withExclusiveStore } from "../store/store-use.ts";

const TREE = /^[0-9a-f]{40}$/;
/** A file about a tree. */
const RECORD = /^([0-9a-f]{40})(?:-[0-9a-f]+)?\.json$/;
const SCRATCH = /^\.(?:staging-|pi-.+\.tmp$)/;

interface Tree {
  name?: string;
  version?: string;
  path: string;
}

interface Pruned {
  removed: Tree[];
  kept: number;
  /** What killed commands left. */
  leftovers: number;
  /** Files and folders of compiled code, and stale records of what extensions register. */
  compiled: number;
}

/** A lock that cannot be read stops the prune, since what it uses is unknown. */
function packagesInUse(locations: Locations): LockedPackage[] {
  const { agentDir, user, project } = locations;
  const journals = allJournals(agentDir);
  const answered = answeredProjects(locations).flatMap(projectRootsOf);
  const dirs = new Set([
    user.dir,
    ...(project ? [project.dir] : []),
    ...journals.map(({ dir }) => dir),
    ...answered.map((root) => join(root, CONFIG_DIR_NAME)),
  ]);
  const steps = journals
    .filter(({ dir }) => existsSync(dir))
    .flatMap(({ last, pending }) => [...(last?.steps ?? []), ...(pending?.steps ?? [])]);
  const locks = [...dirs].map((dir) => readLockFile({ kind: "project", dir }));
  const servers = [
    ...locks.flatMap((each) => [...each.servers.values()]),
    ...stepsOfKind(steps, "server").flatMap(({ before, after }) => [before, after]),
  ];
  const packages: LockedPackage[] = [
    ...locks.flatMap(({ lock }) => [...lock.values()]),
    ...servers.flatMap((each) => each?.package ?? []),
    ...stepsOfKind(steps, "package").flatMap(({ before, after }) => [before.locked ?? [], after.locked ?? []].flat()),
  ];
  return packages.flatMap((each) => [each, ...Object.values(each.servers ?? {}).map((server) => server.package)]);
}

const pathsIn = (folder: string): string[] => readdirSync(folder).map((name) => join(folder, name));

function describe(path: string): Tree {
  const record = readJson(`${path}.json`);
  return isRecord(record) ? { name: String(record.name), version: String(record.version), path } : { path };
}

/** Removes the trees that no known lock, no rollback record and no running pi uses. */
async function pruneTrees(locations: Locations, dryRun?: boolean): Promise<Omit<Pruned, "compiled">> {
  const { agentDir } = locations;
  const store = storeDir(agentDir);
  if (!existsSync(store)) return { removed: [], kept: 0, leftovers: 0 };
  const isOrphan = (path: string): boolean => {
    const tree = RECORD.exec(basename(path))?.[1];
    return tree !== undefined && !existsSync(join(store, tree));
  };
  const toDelete: string[] = [];
  const pruned = await withExclusiveStore(agentDir, () => {
    const inUse = packagesInUse(locations);
    const used = new Set(inUse.map((locked) => treeDir(agentDir, locked)));
    // A build for another Node has another name, and is still in use.
    const isBuild = ({ name, version }: Tree): boolean =>
      inUse.some((each) => each.allowScripts && each.name === name && each.version === version);
    const matching = (test: (name: string) => boolean) => pathsIn(store).filter((path) => test(basename(path)));
    const trees = matching((name) => TREE.test(name));
    const held = heldTrees(agentDir, !dryRun);
    const unused = trees
      .filter((path) => !used.has(path) && !held.has(basename(path)))
      .map(describe)
      .filter((tree) => !isBuild(tree));
    toDelete.push(...matching((name) => SCRATCH.test(name)));
    const leftovers = toDelete.length;
    const resultOf = (removed: Tree[]) => ({ removed, kept: trees.length - removed.length, leftovers });
    if (dryRun) return resultOf(unused);

    // A tree loses its name in one step, so a kill cannot leave half of it under that name.
    const moved = unused.map((tree) => ({ tree, aside: join(store, `.staging-${crypto.randomUUID()}`) }));
    for (const { tree, aside } of moved) renameSync(tree.path, aside);
    // A start does not wait for a prune, so one may have taken hold of a tree since the first look.
    const heldSince = heldTrees(agentDir, false);
    const removed: Tree[] = [];
    for (const { tree, aside } of moved) {
      if (heldSince.has(basename(tree.path))) renameSync(aside, tree.path);
      else {
        removed.push(tree);
        toDelete.push(aside);
      }
    }
    for (const path of pathsIn(store).filter(isOrphan)) rmSync(path, { force: true });
    const index = join(store, ".by-name");
    for (const folder of existsSync(index) ? pathsIn(index) : []) {
      // A file here that is no entry is half of one, from a killed command.
      const isLive = (path: string): boolean => RECORD.test(basename(path)) && !isOrphan(path);
      const indexed = statSync(folder).isDirectory() ? pathsIn(folder) : [];
      const stale = indexed.some(isLive) ? indexed.filter((path) => !isLive(path)) : [folder];
      for (const path of stale) rmSync(path, { recursive: true, force: true });
    }
    return resultOf(removed);
  });
  // This is the slow part, and installs need not wait for it.
  if (!dryRun) for (const path of toDelete) rmSync(path, { recursive: true, force: true, maxRetries: 3 });
  return pruned;
}

/** The records of what extensions register that are for another pi, or for a tree that is gone or going. */
function staleRegistrations(agentDir: string, removed: readonly Tree[]): string[] {
  const folder = join(agentDir, "cache", "registrations");
  return (existsSync(folder) ? pathsIn(folder) : []).filter((record) => {
    const [tree = "", version] = basename(record).split("_");
    const path = join(storeDir(agentDir), tree);
    return version !== VERSION || !existsSync(path) || removed.some((each) => each.path === path);
  });
}

/** What a running program has written lies among the compiled code until it ends. */
const mayBeInUse = (name: string): boolean => name.startsWith(SCRATCH_PREFIX) && !makerHasEnded(name, SCRATCH_PREFIX);

/** Prunes the store, and clears the compiled code: nothing says which of that is in use, and it is made again as needed. */
export async function pruneStore(locations: Locations, { dryRun }: { dryRun?: boolean }): Promise<Pruned> {
  const trees = await pruneTrees(locations, dryRun);
  const caches = ["code", "compiled", "confined"].map((name) => join(locations.agentDir, "cache", name));
  const cached = caches.filter((folder) => existsSync(folder)).flatMap(pathsIn);
  const compiled = cached.filter((path) => !mayBeInUse(basename(path)));
  compiled.push(...staleRegistrations(locations.agentDir, trees.removed));
  if (!dryRun) for (const path of compiled) rmSync(path, { recursive: true, force: true, maxRetries: 3 });
  return { ...trees, compiled: compiled.length };
}
