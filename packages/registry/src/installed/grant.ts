import { PiError } from "@pi-market/core/base/errors";
import { normalizeCapabilities } from "@pi-market/core/capabilities/capability";
import type { Scope } from "@pi-market/core/config/locations";
import type { PackageEntry } from "@pi-market/core/config/settings-schema";
import { identify, showSource, sourceOf } from "../sources/source.ts";
import { localPathOf } from "./typed-source.ts";

/** A normalised list as a grant. `full` limits nothing, so it is none. */
export const asGrant = (capabilities: string[]): string[] | undefined =>
  capabilities.includes("full") ? undefined : capabilities;

/** Whether the user has said what a package may do, be that `full`. Then nothing is inferred. */
export const hasGrant = (entry: PackageEntry | undefined): boolean => typeof entry === "object" && Boolean(entry.grant);

/** The grant in a settings entry. Throws where it holds something that is no capability. */
export function grantOf(entry: PackageEntry | undefined): string[] | undefined {
  if (typeof entry !== "object" || !entry.grant) return undefined;
  try {
    return asGrant(normalizeCapabilities(entry.grant));
  } catch (error) {
    if (!(error instanceof PiError)) throw error;
    const { name } = identify(sourceOf(entry));
    throw new PiError(error.code, `${error.message} in the "grant" that settings give ${name}`, error.hint);
  }
}

/** The same, for describing a state. A package whose grant cannot be read does not load, so it has nothing. */
export function grantOrNothing(entry: PackageEntry | undefined): string[] | undefined {
  try {
    return grantOf(entry);
  } catch {
    return [];
  }
}

/** The words after `pi install` that mean this source from any folder of the project. */
export function installTarget(scope: Scope, source: string, isListed = true): string[] {
  const { id, name } = identify(source);
  const typed = localPathOf(scope, source) ?? (isListed && id.startsWith("npm:") ? name : showSource(source));
  // By itself, a name such as `x.tgz` would be read as a file.
  const word = typed === name && identify(typed).id !== id ? id : typed;
  return scope.kind === "user" ? ["--global", word] : [word];
}
