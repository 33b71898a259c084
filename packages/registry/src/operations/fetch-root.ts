import { PiError } from "@pi-market/core/base/errors";
import { readManifest } from "@pi-market/core/resources/package-files";
import type { Pins } from "../lock/describe-tree.ts";
import { digestAsIntegrity } from "../lock/integrity.ts";
import { fetchGit } from "../sources/fetch-git.ts";
import { fetchTarball } from "../sources/fetch-tarball.ts";
import type { GitSource } from "../sources/git-source.ts";
import { nameAndVersion } from "../sources/package-name.ts";
import type { TarballSource } from "../sources/path-source.ts";
import { contentDigest } from "../store/content-digest.ts";
import { unpack } from "../store/unpack.ts";
import type { Fetching } from "./fetching.ts";

/**
 * Stages the own files of a git or tarball source: those that `locked` pins, or else today's. `base` is the folder of
 * the settings file.
 */
export async function fetchRoot(
  { client, staging, offline }: Fetching,
  source: GitSource | TarballSource,
  base: string,
  locked?: Pins,
): Promise<{ pin: Pins; dir: string }> {
  if (offline && source.url && !source.url.startsWith("file:")) {
    throw new PiError("DOWNLOAD_FAILED", `${source.name} is not in the store, and pi is offline`, "Install it online.");
  }
  const named = (dir: string) => nameAndVersion(readManifest(dir), source.name);
  if (source.kind === "git") {
    const { dir, commit } = await fetchGit(staging, source, locked?.commit);
    const integrity = digestAsIntegrity(contentDigest(dir));
    return { dir, pin: { ...named(dir), integrity, commit } };
  }
  const { bytes, integrity } = await fetchTarball(
    source,
    base,
    async () => (await client()).options,
    locked?.integrity,
  );
  const dir = staging.newPath();
  unpack(bytes, dir, source.name);
  return { dir, pin: { ...named(dir), integrity } };
}
