// Cuts a walk into command lines for ripgrep.
import { WINDOWS } from "../base/helper-programs.ts";
import type { Listing } from "./walk.ts";

/** Starting a run costs as much as searching a thousand files. The first are short, since a search may soon be full. */
const FILES_PER_RUN = 18_000;
const FIRST_RUNS = [200, 2000, 6000];
/** How many characters of paths fit a command line. */
const MAX_ARGUMENTS_LENGTH = WINDOWS ? 24_000 : 200_000;

const lengthOf = (paths: string[]): number => paths.reduce((sum, path) => sum + path.length + 1, 0);

/** The folder, since a file that is given by name costs ripgrep more. But one that was left out may be a huge log. */
function argumentsFor({ prefix, files, hasAllFiles, isOpen }: Listing): string[] {
  if (!isOpen) return [];
  const paths = hasAllFiles ? undefined : files.map((name) => `./${prefix}${name}`);
  return paths && lengthOf(paths) < MAX_ARGUMENTS_LENGTH ? paths : [`./${prefix}`];
}

export interface Run {
  listings: Listing[];
  /** For the command line, and their `length` in characters. */
  paths: string[];
  length: number;
  files: number;
}

/** A walk, cut into runs of growing size. The first may be empty. */
export async function* runsOf(batches: AsyncIterable<Listing[]>): AsyncGenerator<Run> {
  const empty = (): Run => ({ listings: [], paths: [], length: 0, files: 0 });
  let [run, count] = [empty(), 0];
  for await (const batch of batches) {
    for (const listing of batch) {
      if (listing.files.length === 0) continue;
      const paths = argumentsFor(listing);
      const length = lengthOf(paths);
      const room = (FIRST_RUNS[count] ?? FILES_PER_RUN) - run.files;
      if (listing.files.length > room || run.length + length > MAX_ARGUMENTS_LENGTH) {
        yield run;
        [run, count] = [empty(), count + 1];
      }
      run.listings.push(listing);
      run.paths.push(...paths);
      run.length += length;
      run.files += listing.files.length;
    }
  }
  yield run;
}
