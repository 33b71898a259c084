import { statSync } from "node:fs";
import { tryOrUndefined } from "@pi-market/core/base/errors";
import { INSTALLATION } from "@pi-market/core/base/installation";
import { isInside } from "@pi-market/core/base/paths";
import { containsHome, tryRealTarget } from "@pi-market/core/base/real-target";
import type { Locations } from "@pi-market/core/config/locations";
import type { Item } from "./items.ts";
import { readPackage } from "./packages.ts";
import { scan } from "./scan.ts";

/** An extension's or a package's own file or folder. */
function placeOf(item: Item): string | undefined {
  if (item.type === "package") return item.package.enabled ? item.package.dir : undefined;
  return item.type === "loose" && item.loose.kind === "extensions" ? item.loose.path : undefined;
}

async function entriesOf(item: Item, place: string): Promise<string[]> {
  if (item.type === "loose") return item.loose.files;
  if (item.type !== "package" || statSync(place).isFile()) return [place];
  return (await readPackage(item.package, place)).files.extensions;
}

/** `npx` keeps pi in npm's cache, which commands may write. A project's own copy is for its installs and builds to change. */
function installation({ projectRoot, gitRoot = projectRoot }: Locations): string[] {
  return [gitRoot, projectRoot].some((root) => isInside(root, INSTALLATION) && !containsHome(root))
    ? []
    : [INSTALLATION];
}

/**
 * pi itself, and the user's own extensions and linked packages that lie outside the agent folder, with the modules that
 * they import. Nobody is asked before they run, whatever has changed in them. Those that this run leaves out count too.
 */
export async function globalCode(locations: Locations): Promise<string[]> {
  const agentDir = tryRealTarget(locations.agentDir) ?? locations.agentDir;
  const paths = installation(locations);
  for (const item of await scan({
    locations,
    approve: false,
    disabled: ["skills", "prompts", "themes"],
    report() {},
  })) {
    const place = placeOf(item);
    const real = place && tryRealTarget(place);
    if (!place || !real || isInside(agentDir, real)) continue;
    const { importedCode } = await import("@pi-market/core/extensions/own-code");
    // One that cannot be read does not run either.
    const entries = await entriesOf(item, place).catch(() => []);
    paths.push(real, ...(tryOrUndefined(() => importedCode(real, entries)) ?? []));
  }
  return paths;
}
