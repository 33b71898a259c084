// ripgrep rules out the files that hold no match. It is given the folders of a walk, and enters no other.
import { lstatSync } from "node:fs";
import { createRequire } from "node:module";
import { tryOrUndefined } from "../base/errors.ts";
import { WINDOWS } from "../base/helper-programs.ts";
import { pin, usePinned } from "../base/pinned-path.ts";
import { toolEnvironment } from "./environment.ts";
import { exec } from "./exec.ts";
import { ripgrepPattern } from "./ripgrep-pattern.ts";
import { type Run, runsOf } from "./ripgrep-runs.ts";
import type { Listing } from "./walk.ts";

const FLAGS = `--no-config --no-ignore --hidden --binary --max-depth=1 --no-mmap --files-with-matches --null
  --path-separator=/`.split(/\s+/);
/** Far above a usual run. ripgrep would read a disk image of zeros for minutes, which our own search skips at once. */
const timeoutFor = (files: number): number => Math.max(2000, files / 4);
/** Errors that each name what ripgrep could not read. */
const ABOUT_PATHS = /^(rg: \.\/.*\n)+$/;
/** A file system's clock lags by up to a tick, which on some is a whole second. */
const clockSlackMs = (time: number): number => (time % 1000 === 0 ? 1020 : 20);

/** A confined process may start no program of its own, and `npm install --omit=optional` leaves the binary out. */
function findRipgrep(): string | undefined {
  if (process.permission) return undefined;
  const binary = `@vscode/ripgrep-${process.platform}-${process.arch}/bin/rg${WINDOWS ? ".exe" : ""}`;
  // Importing the package for its `rgPath` would start Node's loader of ES modules.
  return tryOrUndefined(() => createRequire(createRequire(import.meta.url).resolve("@vscode/ripgrep")).resolve(binary));
}

/** The prefix of the folder that holds a file or folder. */
const parentOf = (path: string): string => path.slice(0, path.lastIndexOf("/", path.length - 2) + 1);

/**
 * Those of the listed folders, and of the ones above, whose entries have changed `since`. ripgrep follows a link that is
 * put in a file's place, and its silence would then tell of a hidden file's text. A swap dates the folder that it is in.
 */
function changedFolders(root: string, listings: Listing[], since: number): string[] {
  const folders = new Set<string>();
  for (const { prefix } of listings) for (let at = prefix; !folders.has(at); at = parentOf(at)) folders.add(at);
  // The deepest first, so that a swap during this check dates a folder that is still to come.
  return [...folders]
    .sort((a, b) => b.length - a.length)
    .filter((prefix) => {
      const changed = tryOrUndefined(() => lstatSync(`${root}/${prefix.slice(0, -1)}`).ctimeMs);
      return changed === undefined || changed >= since - clockSlackMs(changed);
    });
}

/** A run's listings with only the files that ripgrep names, where its answer can be trusted. */
async function narrow({ listings, paths, files }: Run, regex: RegExp, since: number, signal: AbortSignal) {
  const program = findRipgrep();
  if (!program || paths.length === 0) return listings;
  const args = [...FLAGS, ...ripgrepPattern(regex), "--", ...paths];
  return usePinned(pin((listings[0] as Listing).root), async (cwd) => {
    const options = { cwd, env: {}, signal, timeout: timeoutFor(files) };
    const { code, killed, stdout, stderr } = await exec(program, args, options);
    if (killed || (code > 1 && !(code === 2 && ABOUT_PATHS.test(stderr)))) return listings;
    const changed = toolEnvironment() ? changedFolders(cwd, listings, since) : [];
    const named = new Set(stdout.split("\0").map((path) => path.slice("./".length)));
    const holding = new Set([...named].map(parentOf));
    return listings.flatMap((listing) => {
      const { prefix, files, isOpen } = listing;
      const isDoubtful = stderr.includes(`./${prefix}`) || changed.some((folder) => prefix.startsWith(folder));
      if (!isOpen || isDoubtful) return listing;
      return holding.has(prefix) ? { ...listing, files: files.filter((name) => named.has(prefix + name)) } : [];
    });
  });
}

/**
 * The listings of a walk that has not begun, less files that hold no match. All of them stay where ripgrep is missing,
 * refuses the pattern, cannot read them or takes too long.
 */
export async function* narrowWithRipgrep(
  batches: AsyncIterable<Listing[]>,
  regex: RegExp,
  signal?: AbortSignal,
): AsyncGenerator<Listing[]> {
  const since = Date.now();
  const ended = new AbortController();
  const stop = signal ? AbortSignal.any([signal, ended.signal]) : ended.signal;
  try {
    const runs = runsOf(batches);
    // A small folder, or a common word, is done with before ripgrep would have started.
    yield (await runs.next()).value.listings;
    let running: Promise<Listing[]> | Listing[] = [];
    for await (const run of runs) {
      // The next run starts before this one ends, which keeps every core busy.
      const next = narrow(run, regex, since, stop).catch(() => run.listings);
      yield await running;
      running = next;
    }
    yield await running;
  } finally {
    ended.abort();
  }
}
