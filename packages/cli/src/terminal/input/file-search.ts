import { readdir } from "node:fs/promises";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type AutocompleteItem, fuzzyFilter } from "@earendil-works/pi-tui";
import type { Report } from "@pi-market/core/base/diagnostic";
import { resolveUserPath } from "@pi-market/core/base/paths";
import { pathsOf, walk } from "@pi-market/core/tools/walk";

const MAX_PATHS = 100_000;
const MAX_OFFERED = 50;
const FRESH_MS = 5000;
/** In a huge tree, what has been found by then is offered first. */
const MAX_WAIT_MS = 400;

interface Listing {
  root: string;
  /** A folder's ends in a slash. */
  paths: string[];
  finishedAt?: number;
  done?: Promise<void>;
  onEnd?(): void;
  limitReported?: boolean;
}

interface SearchOptions {
  signal: AbortSignal;
  /** Called when a walk ends that was still under way at the answer. */
  onMore(): void;
  report: Report;
}

let latest: Listing | undefined;

async function fill(listing: Listing): Promise<void> {
  try {
    for await (const batch of walk(listing.root, { onSkipped() {} })) {
      for (const path of batch.flatMap(pathsOf)) if (listing.paths.push(path) === MAX_PATHS) return;
    }
  } finally {
    listing.finishedAt = performance.now();
    listing.onEnd?.();
  }
}

function listingOf(root: string): Listing {
  if (latest?.root !== root || performance.now() - (latest.finishedAt ?? Number.POSITIVE_INFINITY) > FRESH_MS) {
    latest = { root, paths: [] };
    latest.done = fill(latest);
  }
  return latest;
}

/** Waits for the end of the walk, unless it takes long and has something to offer already. */
async function pathsBelow(root: string, query: string, { signal, onMore, report }: SearchOptions): Promise<string[]> {
  const listing = listingOf(root);
  const wanted = query.toLowerCase();
  const hasMatch = (): boolean => listing.paths.some((path) => path.toLowerCase().includes(wanted));
  do await Promise.race([listing.done, sleep(MAX_WAIT_MS, undefined, { ref: false, signal }).catch(() => {})]);
  while (!listing.finishedAt && !signal.aborted && !hasMatch());
  if (!listing.finishedAt) listing.onEnd = onMore;
  if (listing.paths.length === MAX_PATHS && !listing.limitReported && !hasMatch()) {
    listing.limitReported = true;
    const message = `@ searches the first ${MAX_PATHS.toLocaleString("en")} paths only, and none of them holds that`;
    report({ level: "info", message, hint: "Start with @./ to go there folder by folder." });
  }
  return listing.paths;
}

/** For a folder that the walk does not reach: one outside the project, an ignored one or a link. */
async function pathsIn(cwd: string, folder: string): Promise<string[]> {
  const children = await readdir(resolveUserPath(cwd, folder), { withFileTypes: true }).catch(() => []);
  return children.map((child) => `${folder}${child.name}${child.isDirectory() ? "/" : ""}`);
}

/** Names that start with the query, names that hold it, paths that hold it, then whatever its letters fit. */
function ranked(paths: string[], query: string): string[] {
  const wanted = query.toLowerCase();
  const depth = (path: string): number => path.slice(0, -1).split("/").length;
  const rank = (path: string): number => {
    const at = basename(path).toLowerCase().indexOf(wanted);
    return (at === 0 ? 0 : at > 0 ? 100 : 200) + depth(path);
  };
  const holding = paths.filter((path) => path.toLowerCase().includes(wanted));
  if (holding.length === 0) return fuzzyFilter(paths, query, (path) => path);
  return holding
    .map((path) => ({ path, rank: rank(path) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ path }) => path);
}

/** What `@query` may mean. */
export async function searchFiles(cwd: string, query: string, options: SearchOptions): Promise<AutocompleteItem[]> {
  const folder = query.slice(0, query.lastIndexOf("/") + 1);
  const walked = /^(~|\.\.?)?\//.test(query) ? [] : await pathsBelow(cwd, query, options);
  const listed = folder && !walked.includes(folder) ? await pathsIn(cwd, folder) : [];
  const paths = (listed.length > 0 ? listed : walked).filter((path) => path !== folder);
  return ranked(paths, query)
    .slice(0, MAX_OFFERED)
    .map((path) => ({ value: /\s/.test(path) ? `@"${path}"` : `@${path}`, label: path, trigger: "@" }));
}
