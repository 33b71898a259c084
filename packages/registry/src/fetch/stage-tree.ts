import { cpSync, existsSync, lstatSync, mkdirSync, realpathSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { PiError } from "@pi-market/core/base/errors";
import { withLock } from "@pi-market/core/base/file-lock";
import { replaceFile } from "@pi-market/core/base/files";
import { portablePath } from "@pi-market/core/base/paths";
import { pathType } from "@pi-market/core/resources/folder";
import { isSuppliedPackage } from "@pi-market/core/resources/supplied-names";
import type { LockedPackage } from "../lock/schema.ts";
import { isWorkspaceFolder, WORKSPACE } from "../sources/dependency-source.ts";
import { makeBinsExecutable } from "../store/bins.ts";
import { contentDigest, type FileDigests } from "../store/content-digest.ts";
import { describeTree, fetchedManifest, type Pins } from "../store/describe-tree.ts";
import { markStoreFormat, otherPlatformLocations, storeDir, treeDir } from "../store/layout.ts";
import { PREPARE_EVENTS, scriptsIn } from "../store/lifecycle.ts";
import { checkTreeSize, type Size } from "../store/limits.ts";
import { makeLinks } from "../store/links.ts";
import { listDependencies, modulesIn, nameAt } from "../store/modules.ts";
import type { Unpacked } from "../store/unpack.ts";
import { Unpacker } from "../store/unpacker.ts";
import { lockedDependencyFiles } from "./fetch-root.ts";
import { awaitAll, type Fetcher } from "./fetcher.ts";

/** A complete tree that is not in the store yet. */
export interface StagedTree {
  dir: string;
  /** The lock entry that is true of it. */
  locked: LockedPackage;
  /** Of its files, before any extension in it ran. */
  content: string;
  /** Holds the `node_modules` that its `prepare` is to run with. */
  tools?: string;
}

/** The folder of the package in `root` that a lock, which anyone can write, names as a workspace. */
function workspaceIn(root: string | undefined, location: string, source: string): string {
  const folder = source.slice(WORKSPACE.length);
  const isSound = root && isWorkspaceFolder(folder) && location === `node_modules/${nameAt(location)}`;
  if (isSound && pathType(join(root, folder)) === "folder") return portablePath(root, realpathSync(join(root, folder)));
  const cause = `The lock takes ${nameAt(location)} from ${JSON.stringify(folder)}, which is no workspace of its package`;
  throw new PiError("LOCK_MISMATCH", cause, "Find out who changed the lock. `pi update` locks it afresh.");
}

/** Replaces `to` with a copy of a staged folder. */
function copyFiles(from: string, to: string): Size {
  const size = { bytes: 0, entries: 0 };
  const filter = (path: string): boolean => {
    size.bytes += lstatSync(path).size;
    size.entries++;
    return true;
  };
  rmSync(to, { recursive: true, force: true });
  cpSync(from, to, { recursive: true, verbatimSymlinks: true, filter });
  return size;
}

interface Part {
  name: string;
  version: string;
  location: string;
  /** Its tarball, or a staged folder. */
  from: Promise<Buffer | string>;
}

/** Places each part while others download. The first failure of any ends the wait for the rest. */
async function placeParts(dir: string, label: string, parts: readonly Part[], begun?: Unpacked): Promise<FileDigests> {
  const total = { bytes: begun?.bytes ?? 0, entries: begun?.entries ?? 0 };
  const digests: FileDigests = new Map(begun?.digests);
  const unpacker = new Unpacker();
  let fail: (error: unknown) => void = () => {};
  const failure = new Promise<never>((_, reject) => (fail = reject));
  const place = async ({ name, version, location, from: pending }: Part): Promise<void> => {
    const from = await Promise.race([failure, pending]);
    const to = join(dir, location);
    // It takes the place of a bundled copy.
    if (existsSync(to)) digests.clear();
    const added: Size & Partial<Unpacked> =
      typeof from === "string" ? copyFiles(from, to) : await unpacker.unpack(from, to, `${name}@${version}`);
    for (const [path, each] of added.digests ?? []) digests.set(path, each);
    total.bytes += added.bytes;
    total.entries += added.entries;
    checkTreeSize(label, total);
  };
  // What shares a top folder goes in order, on a disk that ignores case too. The package's own files come first.
  const lines = new Map<string, Promise<void>>();
  for (const part of parts) {
    part.from.catch(fail);
    const top = part.location.toLowerCase().split("/node_modules/")[0] ?? "";
    const earlier = lines.get(top) ?? lines.get("") ?? Promise.resolve();
    lines.set(top, earlier.then(() => place(part)).catch(fail));
  }
  await Promise.all(lines.values());
  unpacker.close();
  return Promise.race([failure, digests]);
}

/**
 * Unpacks into `dir` the dependencies that this machine takes, below `own` where that is given. Returns the digests
 * that it took on the way.
 */
async function unpackTree(
  fetcher: Fetcher,
  dir: string,
  label: string,
  locked: Pins["dependencies"] = {},
  { own, root, begun }: { own?: Pins; root?: string; begun?: Unpacked },
): Promise<FileDigests> {
  const otherPlatforms = new Set(otherPlatformLocations({ dependencies: locked }));
  const isWorkspace = (location: string): boolean => locked[location]?.source?.startsWith(WORKSPACE) ?? false;
  const workspaces = Object.keys(locked).filter(isWorkspace);
  const links = new Map(workspaces.map((each) => [each, workspaceIn(root, each, locked[each]?.source ?? "")]));
  for (const [location, folder] of links) {
    // A build's tools lie aside until they are needed, so what is nested there has no folder to go in but a copy.
    const isNestedAside = dir !== root && Object.keys(locked).some((each) => each.startsWith(`${location}/`));
    if (!root || !isNestedAside) continue;
    const filter = (path: string): boolean => !lstatSync(path).isSymbolicLink();
    cpSync(join(root, folder), join(dir, location), { recursive: true, filter });
    links.delete(location);
  }
  makeLinks(dir, links);
  const dependencies = listDependencies(locked)
    .filter(({ location }) => !otherPlatforms.has(location) && !isWorkspace(location))
    // A parent is unpacked before what lies inside it.
    .sort((a, b) => (a.location < b.location ? -1 : 1));
  const wanted = [...(own ? [{ ...own, source: undefined, location: "" }] : []), ...dependencies];
  const staged = await awaitAll(
    wanted.map(async ({ source, ...part }) => source && lockedDependencyFiles(fetcher, { ...part, source })),
  );
  const parts = wanted.map(({ source: _, ...part }, at) => ({
    ...part,
    from: Promise.resolve(staged[at] || fetcher.client().then((client) => client.tarball(part))),
  }));
  return placeParts(dir, label, parts, begun);
}

/**
 * Builds a tree from its pins alone, so a first install and a restore give the same bytes and neither runs a script.
 * `root` has the package's own files, where they are not from a registry, and becomes the tree. So does `begun`, where
 * its tarball from a registry has been unpacked already.
 */
export async function stageTree(fetcher: Fetcher, pins: Pins, root?: string, begun?: Unpacked): Promise<StagedTree> {
  const { staging } = fetcher;
  const dir = root ?? begun?.dir ?? staging.newPath();
  const prepares = pins.commit && pins.allowScripts?.includes(pins.name) && scriptsIn(dir, PREPARE_EVENTS).length > 0;
  const tools = prepares ? staging.newPath() : undefined;
  if (tools) {
    const bundled = join(dir, "node_modules");
    mkdirSync(tools);
    if (existsSync(bundled)) cpSync(bundled, join(tools, "node_modules"), { recursive: true });
    await unpackTree(fetcher, tools, pins.name, pins.buildDependencies, { root });
  }
  const digests = await unpackTree(
    fetcher,
    dir,
    pins.name,
    pins.dependencies,
    root || begun ? { root, begun } : { own: pins },
  );
  if (!root) fetchedManifest(dir, pins);
  if (pins.bin) makeBinsExecutable(dir);
  // A bundled copy would give the extension other classes and state than pi's own. A server is supplied nothing.
  for (const location of modulesIn(dir).filter((each) => !pins.bin && isSuppliedPackage(nameAt(each)))) {
    rmSync(join(dir, location), { recursive: true, force: true });
  }
  return { dir, locked: await describeTree(dir, pins), content: contentDigest(dir, digests), tools };
}

async function moveIntoStore(agentDir: string, { dir, locked, content }: StagedTree): Promise<void> {
  const target = treeDir(agentDir, locked);
  if (existsSync(target)) return;
  await markStoreFormat(agentDir);
  const record = { name: locked.name, version: locked.version, content };
  await replaceFile(`${target}.json`, `${JSON.stringify(record)}\n`);
  try {
    renameSync(dir, target);
  } catch (error) {
    // Another pi may have stored the same tree since the check above.
    if (!existsSync(target)) throw error;
  }
}

/** Moves a tree into the store under the name that its own description gives it. */
export function storeTree(agentDir: string, tree: StagedTree): Promise<void> {
  const move = (): Promise<void> => moveIntoStore(agentDir, tree);
  // Scripts can give other bytes each time, and the record must be that of the build which stays.
  return tree.locked.allowScripts ? withLock(join(storeDir(agentDir), ".built"), move) : move();
}
