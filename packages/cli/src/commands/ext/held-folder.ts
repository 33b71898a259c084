import { realpathSync } from "node:fs";
import { parseGrant, withinGrant } from "@pi-market/core/capabilities/grant";
import { packageFiles, readManifest } from "@pi-market/core/resources/package-files";
import type { HeldFolder } from "../../host/builtins/switches.ts";
import { inferCapabilities } from "../../host/infer/on-demand.ts";

export interface GrantOption {
  grant?: string[];
}

/** What the folder's extensions would run under, had it been installed with this `--grant`. Nothing for its manifest. */
export async function holdFolder(folder: string, { grant }: GrantOption): Promise<HeldFolder | undefined> {
  const dir = realpathSync(folder);
  const manifest = readManifest(dir);
  if (grant?.length) {
    const capabilities = withinGrant(manifest.capabilities, parseGrant(grant));
    return capabilities.includes("full") ? undefined : { dir, capabilities, inferred: false };
  }
  if (!manifest.undeclared) return undefined;
  const { extensions } = await packageFiles(dir, manifest);
  return { dir, capabilities: (await inferCapabilities(dir, extensions)).capabilities, inferred: true };
}
