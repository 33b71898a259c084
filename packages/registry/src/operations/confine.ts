import { PiError } from "@pi-market/core/base/errors";
import { configuredPackages } from "../installed/configured.ts";
import { installTarget } from "../installed/grant.ts";
import { isLink, isOverlay } from "../plan/plan.ts";
import { sourceOf } from "../sources/source.ts";
import { readState } from "./commit.ts";
import type { InstallContext, Outcome } from "./context.ts";
import { findEntry, notInstalled } from "./find-entry.ts";
import { installPackages } from "./install.ts";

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
  return installPackages({ ...context, grant: undefined, infer: true }, [sourceOf(found.entry)]);
}
