import { PiError } from "@pi-market/core/base/errors";

export const MAX_TARBALL_MEGABYTES = 512;
/** Of one package's files, and of a whole tree's. */
export const MAX_BYTES = 1024 ** 3;
export const MAX_ENTRIES = 100_000;
const MAX_TREE_BYTES = 4 * MAX_BYTES;
const MAX_TREE_ENTRIES = 5 * MAX_ENTRIES;

export interface Size {
  bytes: number;
  entries: number;
}

export function tooLarge(label: string): PiError {
  const cause = `${label} unpacks to over 1 GB or ${MAX_ENTRIES} files`;
  return new PiError("LIMIT_EXCEEDED", cause, "Check that it is the package you meant.");
}

export function checkTreeSize(label: string, { bytes, entries }: Size): void {
  if (bytes <= MAX_TREE_BYTES && entries <= MAX_TREE_ENTRIES) return;
  const cause = `${label} and its dependencies unpack to over 4 GB or ${MAX_TREE_ENTRIES} files`;
  throw new PiError("LIMIT_EXCEEDED", cause, "Check that it is the package you meant.");
}
