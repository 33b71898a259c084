import type { Manifest } from "@pi-market/core/resources/manifest";
import { packageFiles } from "@pi-market/core/resources/package-files";
import type { Fetcher } from "../fetch/fetcher.ts";
import { readIndex } from "../fetch/name-index.ts";
import { dependencyTables, runtimeNeeds } from "../npm/runtime-needs.ts";
import type { FetchedPackage } from "../store/describe-tree.ts";
import { packageJsonIn } from "../store/modules.ts";
import type { Infer, InstallContext } from "./context.ts";
import type { Request } from "./requests.ts";

/** A smaller package is read in about the time that a thread takes to start. */
const MIN_BYTES_TO_READ_AHEAD = 300_000;

/**
 * Starts what a package's extensions will probably need, so that it goes on while its dependencies are fetched: the
 * load check's process, and the reading of its code. None of that code runs, and a wrong guess costs only time.
 */
export async function workAhead(
  { ended }: Fetcher,
  { isServer, grant, isFull, previous }: Request,
  { expectCheck, inferAhead, locations, pinsOnly }: InstallContext,
  { dir, pin, unpacked }: FetchedPackage,
  manifest: Manifest,
): Promise<Infer | undefined> {
  if (isServer || manifest.plugin || pinsOnly || pin.integrity === previous?.integrity) return undefined;
  // The manifest may name files that its dependencies or its scripts bring.
  const files = await packageFiles(dir, manifest).catch(() => undefined);
  if (!files?.extensions.length) return undefined;
  const isInferred = manifest.undeclared && !grant && !isFull;
  await expectCheck?.(isInferred || !(grant ?? manifest.capabilities).includes("full"));
  if (!isInferred || (unpacked?.bytes ?? 0) < MIN_BYTES_TO_READ_AHEAD) return undefined;
  const tables = dependencyTables(runtimeNeeds(packageJsonIn(dir)));
  const wasRead = readIndex(locations.agentDir, pin.name).some(({ locked }) => locked.integrity === pin.integrity);
  if (wasRead || tables.every((table) => Object.keys(table).length === 0)) return undefined;
  return inferAhead?.(dir, files.extensions, ended);
}
