import { type Locations, projectOf, type Scope } from "@pi-market/core/config/locations";
import type { ExtensionSource } from "@pi-market/core/resources/types";
import type { InstallContext } from "@pi-market/registry/operations/context";
import { progress } from "../../io/progress.ts";
import { report } from "../../io/report.ts";
import { inferenceFor } from "../infer/on-demand.ts";
import { askAboutNpmrc, askConsent, canAsk } from "./ask.ts";
import { headingFor } from "./consent-ui.ts";

export interface FetchOptions {
  yes?: boolean;
  dryRun?: boolean;
  check?: boolean;
}

/** How a command that fetches reaches the user. `verb` heads its consent screen. */
export function fetchContext(verb: string, nearest: Locations, scope: Scope, options: FetchOptions): InstallContext {
  const locations = projectOf(nearest, scope);
  const heading = headingFor(verb, locations, scope);
  const checkLoads = async (source: ExtensionSource) =>
    (await import("../load-check/check.ts")).checkLoads(source, locations);
  const expectCheck = async (isConfined: boolean) => (await import("../load-check/check.ts")).expectCheck(isConfined);
  // With nobody to agree, an install ends before its check.
  const willCheck = options.check && !options.dryRun && (options.yes || canAsk());
  return {
    locations,
    scope,
    dryRun: options.dryRun,
    askConsent: (entries) => askConsent(heading, entries, { yes: options.yes || options.dryRun }),
    showsAdvisories: true,
    unattended: options.yes && !options.dryRun,
    ...inferenceFor(locations.agentDir, { check: Boolean(options.check) }),
    checkLoads: options.check ? checkLoads : undefined,
    expectCheck: willCheck ? expectCheck : undefined,
    askAboutNpmrc: askAboutNpmrc(options),
    progress,
    report,
  };
}
