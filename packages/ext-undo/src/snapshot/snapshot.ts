import { rmSync } from "node:fs";
import { join } from "node:path";
import { codeOf, tryOrUndefined } from "@pi-market/core";
import { hasContent, isFolder, readContent } from "../disk/entry.ts";
import type { BytePath } from "../disk/paths.ts";
import { ProjectFolder } from "../disk/project-folder.ts";
import { gitPath } from "../store/git.ts";
import type { Store } from "../store/store.ts";
import { type TreeEdit, writeTree } from "../store/trees.ts";
import { type Found, Scan, type ScanOptions } from "./scan.ts";
import { indexFilesAtRest, removeOtherIndexes, touchedFiles } from "./stat-index.ts";
import { readState, type State, writeState } from "./state.ts";

export interface Snapshot {
  tree: string;
  heads: [BytePath, string][];
  /** How much was read into the store. */
  bytes: number;
  /** How long it took to find what had changed. */
  scanMs: number;
  /** How many entries the folders that it covers hold. */
  entries: number;
}

function* editsFor(found: Found[], project: ProjectFolder): Generator<TreeEdit> {
  for (const { path, was, entry, stats } of found) {
    if (was) yield { path, remove: was };
    if (isFolder(was) && !isFolder(entry?.[1])) yield { path, remove: "-" };
    if (!entry) continue;
    const kind = entry[1];
    if (!hasContent(kind)) {
      // Of what is not covered, enough is kept to say that it changed.
      yield { path, kind, content: Buffer.from(stats && !isFolder(kind) ? `${stats.size} ${stats.mtimeMs}` : "") };
      continue;
    }
    const content = tryOrUndefined(() => readContent(project.entry(path), kind));
    if (!content) [entry[1], entry[2]] = ["unreadable", ""];
    yield { path, kind: entry[1], content: content ?? Buffer.alloc(0) };
  }
}

async function snapshotFrom(store: Store, previous: State, options: ScanOptions): Promise<Snapshot> {
  const started = performance.now();
  const touched = await touchedFiles(store, previous);
  const { found, folders, heads, bytes } = await new Scan(store, previous, touched, options).run();
  const scanMs = performance.now() - started;
  const project = new ProjectFolder(store.root);
  const unchanged = found.length === 0 ? previous.tree : undefined;
  const tree =
    unchanged ?? (await writeTree(store, previous.tree, editsFor(found, project)).finally(() => project.close()));
  const state = { tree, folders, index: touched && previous.index };
  const hasNewIndex = await indexFilesAtRest(store, state, touched);
  const isRelisted = [...folders].some(([path, { stamp, rules, tracked }]) => {
    const old = previous.folders.get(path);
    return old?.stamp !== stamp || old.rules !== rules || old.tracked !== tracked;
  });
  if (!unchanged || hasNewIndex || isRelisted) writeState(store, state);
  if (hasNewIndex) removeOtherIndexes(store, state);
  const entries = [...folders.values()].reduce((sum, { count }) => sum + count, 0);
  return { tree, heads, bytes, scanMs, entries };
}

/** Stores the project's files as they are now. The caller holds the store. */
export async function takeSnapshot(store: Store, options: ScanOptions): Promise<Snapshot> {
  gitPath();
  const previous = readState(store);
  try {
    return await snapshotFrom(store, previous, options);
  } catch (error) {
    if (!previous.tree || codeOf(error) === "LIMIT_EXCEEDED") throw error;
    // A power cut can lose objects of the last snapshot, and then none could ever be built on it.
    rmSync(join(store.dir, "state.json"), { force: true });
    return snapshotFrom(store, { folders: new Map() }, options);
  }
}

/** What may have changed since the last snapshot. It stores nothing. */
export async function findChanges(store: Store, options: ScanOptions): Promise<Found[]> {
  const state = readState(store);
  return (await new Scan(store, state, await touchedFiles(store, state), options).run()).found;
}
