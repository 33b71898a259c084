// The second half of an install: consent, build, trial load, store and commit.
import { existsSync } from "node:fs";
import { addedCapabilities } from "@pi-market/core/capabilities/compare";
import { readConsent } from "@pi-market/core/trust/consent";
import { awaitAll, type Fetcher } from "../fetch/fetcher.ts";
import { addToIndex } from "../fetch/name-index.ts";
import { npmConfigDigest } from "../fetch/npm-config-digest.ts";
import { type Change, entryFor, plan, type ScopeState, type Wanted } from "../plan/plan.ts";
import { checkBundled, enforcePolicy } from "../policy/enforce.ts";
import type { Policy } from "../policy/policy.ts";
import { uncheckedNotice } from "../provenance/origin.ts";
import { treeDir } from "../store/layout.ts";
import { holdPaths } from "../store/running.ts";
import { switchBuiltins } from "./builtins.ts";
import { type Candidate, checkCandidates, replacedBy } from "./candidate.ts";
import { itemFor } from "./candidate-item.ts";
import { asOneChange, commit, transact } from "./commit.ts";
import { type InstallContext, type Outcome, type Registrations, requireConsent } from "./context.ts";
import type { Version } from "./diff-update.ts";
import { inferFromTrial } from "./infer.ts";
import { type KnownAdvisories, knownAdvisories, withAdvisories } from "./known-advisories.ts";
import { checkPackageLoads } from "./load-check.ts";
import { mapOnCores } from "./map-on-cores.ts";
import { carryOver } from "./moved-plugin.ts";
import { BRIDGE, hasServer, storeServerPackages } from "./plugin-servers.ts";
import { wantedFor, withLinksKept } from "./wanted.ts";

/** What the steps of one install share. */
export interface InstallState {
  /** The scope as the install found it. */
  current: ScopeState;
  policy: Policy;
  fetcher: Fetcher;
}

async function storeCandidate(
  { locations, scope }: InstallContext,
  fetcher: Fetcher,
  { staged, request, origin }: Candidate,
) {
  if (!staged) return;
  await (await import("../fetch/stage-tree.ts")).storeTree(locations.agentDir, staged);
  if (request.source.kind !== "npm" || staged.locked.entry) return;
  const setUp = npmConfigDigest(locations, scope);
  const provenance = origin?.attestation?.provenance;
  const indexed = { ...staged.locked, ...(provenance && { provenance }) };
  await addToIndex(locations.agentDir, await fetcher.client(), indexed, { setUp });
}

/** What a build or a trial load adds to an inferred list needs consent too. */
async function completeInference(
  context: InstallContext,
  { current, policy }: InstallState,
  candidates: readonly Candidate[],
): Promise<void> {
  const tried = await mapOnCores(
    candidates,
    (each) => inferFromTrial(context, each, entryFor(current, each.id)),
    context.signal,
  );
  for (const [at, each] of candidates.entries()) {
    const [before, agreed] = [{ ...each }, each.locked.inferred ?? []];
    Object.assign(each, tried[at]);
    if (addedCapabilities(agreed, each.locked.inferred ?? []).length === 0) continue;
    enforcePolicy(policy, context.scope, each.source, each.locked);
    const previous = { ...itemFor(context, before), capabilities: agreed };
    await requireConsent(context, [{ item: itemFor(context, each), previous }]);
  }
}

/** Commits, and switches on the bridge for a package that has its first server, as one change. */
function commitWithBridge(context: InstallContext, wanted: Wanted): Promise<Change[]> {
  return asOneChange(async () => {
    const changes = await commit(context, wanted);
    if (!changes.some(({ from, to }) => hasServer(to?.locked) && !hasServer(from?.locked))) return changes;
    const switched = await transact(context, (current) => switchBuiltins(context, current, [BRIDGE], true));
    if (switched.length > 0) context.report({ level: "info", message: `Enabled ${BRIDGE}, which runs MCP servers` });
    return changes;
  });
}

/** By id. No registry is asked about a stored tree that stays, or whose grant alone changes. */
async function advisoriesOf(
  context: InstallContext,
  fetcher: Fetcher,
  candidates: readonly Candidate[],
  toConfirm: readonly Candidate[],
): Promise<Map<string, KnownAdvisories | undefined>> {
  const isRegranted = ({ request }: Candidate) => request.pinned && (context.grant || context.infer);
  const asked = candidates.filter((each) => each.staged || (toConfirm.includes(each) && !isRegranted(each)));
  const trees = asked.map(({ source, locked, dir, staged, request }) => ({
    ...{ source, locked, dir, before: request.previous },
    fetcher: staged && fetcher,
  }));
  const known = await knownAdvisories(context, trees);
  return new Map(asked.map(({ id }, at) => [id, known[at]]));
}

export async function applyInstall(
  context: InstallContext,
  state: InstallState,
  candidates: readonly Candidate[],
): Promise<Outcome[]> {
  const { locations, scope } = context;
  const { current, policy, fetcher } = state;
  checkCandidates(context, candidates);
  for (const { source, locked, grant } of candidates) enforcePolicy(policy, scope, source, locked, grant);
  for (const { locked, dir } of candidates) checkBundled(policy, locked, dir);
  const answers = readConsent(locations, scope);
  let changes = withLinksKept(plan(current, wantedFor(context, current, candidates)));

  const isKept = ({ id }: Candidate): boolean => changes.some((each) => each.id === id && each.action === "keep");
  const toConfirm = candidates.filter((each) => !isKept(each) || answers.answer(itemFor(context, each)) !== "yes");
  const absent = candidates.filter(({ staged, locked }) => staged && !existsSync(treeDir(locations.agentDir, locked)));
  const advisories = await advisoriesOf(context, fetcher, candidates, toConfirm);
  const entries = toConfirm.map((each) => {
    const item = withAdvisories(itemFor(context, each), advisories.get(each.id));
    const old = replacedBy(current, each);
    const diff = async (from: Version) =>
      (await import("./diff-update.ts")).diffUpdate(context, fetcher, from, {
        ...each,
        name: each.locked.name,
        item,
        warnings: item.warnings ?? [],
      });
    return { item, previous: answers.previous(item), diff: old && (() => diff(old)) };
  });
  for (const { diff } of entries) if (diff) context.onDiff?.(await diff());
  await requireConsent(context, entries);

  const registrations = new Map<string, Registrations | undefined>();
  if (!context.dryRun) {
    for (const each of candidates) {
      context.signal?.throwIfAborted();
      if (each.staged && !absent.includes(each)) each.dir = treeDir(locations.agentDir, each.locked);
      else if (each.staged && each.locked.allowScripts) {
        each.staged = await (await import("../build/build-tree.ts")).buildTree(each.staged, context);
      }
    }
    await completeInference(context, state, toConfirm);
    const check = async (each: Candidate) =>
      registrations.set(each.id, await checkPackageLoads(context, each, entryFor(current, each.id)));
    await mapOnCores(toConfirm, check, context.signal);
    for (const { source, locked } of candidates) await storeServerPackages(context, source, locked);
    await awaitAll(candidates.map((each) => storeCandidate(context, fetcher, each)));
    for (const { move, locked } of candidates) if (move?.keepsData) await carryOver(context, move, locked.name);
    context.signal?.throwIfAborted();
    // No lock will keep a prune from these.
    for (const { locked } of context.unrecorded ? candidates : [])
      holdPaths(locations.agentDir, [treeDir(locations.agentDir, locked)]);
    const wanted = wantedFor(context, current, candidates);
    changes = withLinksKept(context.unrecorded ? plan(current, wanted) : await commitWithBridge(context, wanted));
  }
  return changes.map((change) => ({
    ...change,
    action: change.action === "keep" && absent.some(({ id }) => id === change.id) ? "restore" : change.action,
    skippedScripts: candidates.find(({ id }) => id === change.id)?.skippedScripts,
    unchecked: uncheckedNotice(candidates.find(({ id }) => id === change.id)?.origin),
    advisories: advisories.get(change.id),
    ...registrations.get(change.id),
  }));
}
