// The first half of an install: from what was typed to candidates. None of their code runs here.
import lt from "semver/functions/lt.js";
import { awaitAll, withFetcher } from "../fetch/fetcher.ts";
import { parsePluginName } from "../marketplace/plugin-name.ts";
import { checkSource, type Policy, policyWarnings, readPolicy } from "../policy/policy.ts";
import { formatSource } from "../sources/source.ts";
import { applyInstall, type InstallState } from "./apply-install.ts";
import { type Candidate, candidateOf } from "./candidate.ts";
import { readState } from "./commit.ts";
import type { InstallContext, Outcome } from "./context.ts";
import { findLocalPackage, type UnpackedPackage } from "./find-local.ts";
import { type Request, requestsFor, withMarketplaces } from "./requests.ts";
import { withoutTreeUrls } from "./tree-urls.ts";

function checkRequests({ scope, report }: InstallContext, policy: Policy, requests: readonly Request[]): void {
  for (const { source } of requests) {
    checkSource(policy, formatSource(source), scope.dir);
    if (!("secretUrl" in source && source.secretUrl)) continue;
    const message = `The credential in the URL of ${source.name} is used now, and is not recorded`;
    const hint = `For later fetches, keep it in ${source.kind === "git" ? "git's credential helper" : "~/.npmrc"}.`;
    report({ level: "warning", message, hint });
  }
}

async function fetchCandidates(
  context: InstallContext,
  { current, policy, fetcher }: InstallState,
  requests: readonly Request[],
): Promise<Candidate[]> {
  // One at a time, since a look in the store may ask about the repository's .npmrc.
  const found: (UnpackedPackage | undefined)[] = [];
  for (const request of requests) found.push(await findLocalPackage(context, request, policy));
  const fetch = async (each: Request) => (await import("./prepare.ts")).preparePackage(fetcher, each, context);
  const unpacked = await awaitAll(requests.map(async (each, at) => found[at] ?? fetch(each)));
  const pending = requests.flatMap((request, at) => {
    const each = unpacked[at];
    // Offline, the best version in the store can be an older one.
    if (!each || (context.notBelow && lt(each.locked.version, context.notBelow))) return [];
    return candidateOf(context, current, request, each);
  });
  return awaitAll(pending);
}

/** A change of grant is no request for other code. */
function bringsPlugins({ unrecorded, withoutNeeded, grant, infer }: InstallContext, candidates: readonly Candidate[]) {
  if (unrecorded || withoutNeeded) return false;
  return candidates.some(
    ({ locked, request }) => (locked.parts || request.plugin) && !((grant || infer) && request.isListed),
  );
}

async function installSources(context: ReturnType<typeof withMarketplaces>, sources: readonly string[]) {
  const current = await readState(context.scope);
  const policy = await readPolicy(context.locations);
  for (const warning of policyWarnings(policy)) context.report(warning);
  const requests = await requestsFor(context, current, await withoutTreeUrls(context, { current, policy }, sources));
  checkRequests(context, policy, requests);
  return withFetcher(context, async (fetcher) => {
    const install = { current, policy, fetcher };
    let candidates = await fetchCandidates(context, install, requests);
    if (bringsPlugins(context, candidates)) {
      const fetch = (own: InstallContext, needed: Request[]): Promise<Candidate[]> => {
        checkRequests(own, policy, needed);
        return fetchCandidates(own, install, needed);
      };
      const { withNeededPlugins } = await import("./needed-plugins.ts");
      candidates = await withNeededPlugins({ ...install, context, fetch }, candidates);
    }
    return candidates.length === 0 ? [] : applyInstall(context, install, candidates);
  });
}

/**
 * Installs all of `sources` and the plugins that they need, or none: fetch and verify, infer, plan, consent, build,
 * check that each loads, store, commit. A path among them starts from the settings file.
 */
export function installPackages(context: InstallContext, sources: readonly string[]): Promise<Outcome[]> {
  const install = () => installSources(withMarketplaces(context), sources);
  // The fetch that brings a catalogue then serves its plugins too.
  return sources.some(parsePluginName) ? withFetcher(context, install) : install();
}
