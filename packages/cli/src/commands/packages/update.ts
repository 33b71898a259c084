import { PiError } from "@pi-market/core/base/errors";
import { findLocations } from "@pi-market/core/config/locations";
import type { Run } from "@pi-market/core/extensions/types/command-row";
import { configureInstalled } from "../../host/configure/on-lines.ts";
import { type FetchOptions, fetchContext } from "../../host/consent/fetch-context.ts";
import { updateNamed } from "../../host/locked-servers/update.ts";
import { type OutputOptions, outcomeLines, reportFailures, summarizeOutcome } from "../../host/packages/outcomes.ts";
import { chosenScope, chosenScopes, type ScopeOptions } from "../../host/packages/scope.ts";
import { printJson } from "../../io/print-json.ts";
import { printWrapped } from "../../io/wrap.ts";

interface Options extends ScopeOptions, OutputOptions, FetchOptions {
  all?: boolean;
  extensions?: boolean;
  extension?: string[];
  latest?: boolean;
}

const VERBS = { keep: ["Up to date:", "Up to date:"] };

export const run: Run<Options> = async (args, options) => {
  const names = [...args, ...(options.extension ?? [])];
  const all = options.all || options.extensions;
  if (all && names.length > 0) throw new PiError("USAGE", "--all takes no names", "Leave out the one or the other.");
  const locations = findLocations();
  const scopes = all ? chosenScopes(locations, options) : [chosenScope(locations, options)];
  const changes = [];
  const failures = [];
  for (const scope of scopes) {
    const updates = await updateNamed(fetchContext("Update", locations, scope, options), names, options);
    changes.push(...updates.outcomes.map((outcome) => ({ ...summarizeOutcome(outcome), scope: scope.kind })));
    failures.push(...updates.failures);
    const updated = updates.outcomes.filter(({ action }) => action === "update");
    await configureInstalled(locations, scope, updated, options);
  }

  const lines = changes.flatMap((change) => outcomeLines(change, options.dryRun, VERBS));
  if (options.json) {
    const failed = failures.map(({ name, error: { code, message, hint } }) => ({ name, code, message, hint }));
    printJson({
      scope: scopes.length > 1 ? "all" : scopes[0]?.kind,
      dryRun: Boolean(options.dryRun),
      changes,
      failures: failed,
    });
  } else if (lines.length > 0) printWrapped(`${lines.join("\n")}\n`);
  else if (failures.length === 0) {
    printWrapped(`Nothing to update${all || options.global ? "" : " here. --global updates your own packages"}.\n`);
  }
  return reportFailures(failures, "was not updated");
};
