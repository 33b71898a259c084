import { PiError } from "@pi-market/core/base/errors";
import { readConsent } from "@pi-market/core/trust/consent";
import { configuredPackages } from "../installed/configured.ts";
import { installTarget } from "../installed/grant.ts";
import { isLink, isOverlay } from "../plan/plan.ts";
import { sourceOf } from "../sources/source.ts";
import { readState } from "./commit.ts";
import type { InstallContext, Outcome } from "./context.ts";
import { findEntry, notInstalled } from "./find-entry.ts";
import { installPackages } from "./install.ts";
import { restorePackages } from "./restore.ts";
import { hasConsent } from "./update.ts";

/** Holds an installed package, at its locked version, to inferred capabilities in place of full access or a grant. */
export async function confinePackage(context: InstallContext, typed: string): Promise<Outcome[]> {
  const { locations, scope } = context;
  const current = await readState(scope);
  const entry = findEntry(context, current, typed);
  const [found] = entry === undefined || isOverlay(entry) ? [] : configuredPackages(locations, scope, [entry]);
  if (!found) throw await notInstalled(context, current, typed);
  const { name, source, locked } = found;
  if (isLink(source) || (locked && !locked.undeclared)) {
    const cause = isLink(source) ? "is linked, so its code can change at any time" : "declares its capabilities";
    const hint = `\`pi install ${installTarget(scope, source).join(" ")} --grant LIST\` holds it to a list of your own.`;
    throw new PiError("USAGE", `${name} ${cause}, and pi infers none for it`, hint);
  }
  // Without its tree, a git source would be fetched at its newest commit.
  const mayRestore = locked && !context.dryRun && hasConsent(found, readConsent(locations, scope));
  if (mayRestore) await restorePackages(locations, [found], context);
  return installPackages({ ...context, grant: undefined, infer: true }, [sourceOf(found.entry)]);
}
