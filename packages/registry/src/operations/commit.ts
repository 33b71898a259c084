import { AsyncLocalStorage } from "node:async_hooks";
import { rmSync } from "node:fs";
import { digest } from "@pi-market/core/base/digest";
import { readBytes, replaceFile } from "@pi-market/core/base/files";
import { removeTemporaries } from "@pi-market/core/base/leftovers";
import type { Locations, Scope } from "@pi-market/core/config/locations";
import { readSettings } from "@pi-market/core/config/settings";
import type { Settings } from "@pi-market/core/config/settings-schema";
import { packageOrigin } from "@pi-market/core/extensions/data-dir";
import { editSettings, writeScopeFile } from "@pi-market/core/files/write-settings";
import { forgetCapabilityAnswers } from "@pi-market/core/trust/capability-answers";
import { recordAnswers } from "@pi-market/core/trust/consent";
import type { TrustItem } from "@pi-market/core/trust/item";
import { packageItem } from "../installed/trust-item.ts";
import { entrySteps, type FileChange } from "../journal/entry-steps.ts";
import { lastChange, type RecordedChange, saveJournal } from "../journal/journal-file.ts";
import { packageSteps } from "../journal/package-steps.ts";
import { serverSteps } from "../journal/server-steps.ts";
import { type Step, stepsOfKind, switchSteps } from "../journal/steps.ts";
import { withLinkServers } from "../lock/link-servers.ts";
import { formatLock, lockPath, readLockFile } from "../lock/lock-file.ts";
import { applyChanges, type Change, isLink, plan, type ScopeState, type Wanted } from "../plan/plan.ts";
import { showSource, sourceOf } from "../sources/source.ts";

/** Where a command works. */
export interface ScopeContext {
  locations: Locations;
  scope: Scope;
  /** Stops once the plan is shown. No package's code runs, and nothing is recorded. */
  dryRun?: boolean;
  /** Throws where what other commands have recorded meanwhile rules this one's packages out. */
  checkBeforeCommit?(current: ScopeState): void;
}

/** What a command makes of the state that it finds. */
export interface Edit<T> {
  next: ScopeState;
  files?: FileChange[];
  /** What the user agreed to by it. */
  agreed: TrustItem[];
  result: T;
}

type SaveSettings = (change: Settings) => Promise<void>;

const batches = new AsyncLocalStorage<string>();

/** Makes the commits within `work` one change for `rollback`. */
export const asOneChange = <T>(work: () => Promise<T>): Promise<T> =>
  batches.run(batches.getStore() ?? crypto.randomUUID(), work);

function stateOf(scope: Scope, { packages = [], extensions = [] }: Settings): ScopeState {
  return { entries: packages, extensions, ...readLockFile(scope) };
}

export const readState = async (scope: Scope): Promise<ScopeState> =>
  stateOf(scope, (await readSettings(scope.dir)).settings);

type Locks = Pick<ScopeState, "lock" | "servers">;

async function writeLock(scope: Scope, from: Locks, to: Locks): Promise<void> {
  const text = formatLock(to.lock, to.servers);
  if (formatLock(from.lock, from.servers) !== text) await replaceFile(lockPath(scope), text);
}

/**
 * Settings choose among the lock's entries, so writing them is the one step that switches from the old state to the
 * new. The lock holds both states across that step, and a kill at any point leaves one of them working.
 */
async function writeState(scope: Scope, save: SaveSettings, current: ScopeState, next: ScopeState): Promise<void> {
  const change: Settings = {};
  if (digest(current.entries) !== digest(next.entries)) change.packages = [...next.entries];
  if (digest(current.extensions) !== digest(next.extensions))
    change.extensions = next.extensions.length > 0 ? [...next.extensions] : undefined;
  const both = { lock: new Map([...current.lock, ...next.lock]), servers: next.servers };
  const oldLock = readBytes(lockPath(scope));
  await writeLock(scope, current, both);
  try {
    if (Object.keys(change).length > 0) await save(change);
  } catch (error) {
    if (oldLock) await replaceFile(lockPath(scope), oldLock);
    else rmSync(lockPath(scope), { force: true });
    throw error;
  }
  await writeLock(scope, both, next);
}

const originsIn = ({ entries }: ScopeState): string[] =>
  entries.map((entry) => packageOrigin(showSource(sourceOf(entry))));

/** Gives `work` the scope's state and the means to replace it once, while no other command can. */
export function withScope<T>(
  { locations, scope }: ScopeContext,
  work: (current: ScopeState, write: (next: ScopeState) => Promise<void>) => Promise<T>,
): Promise<T> {
  return editSettings(locations, scope, (settings, save) => {
    const current = stateOf(scope, settings);
    removeTemporaries(scope.dir);
    return work(current, async (next) => {
      const kept = originsIn(next);
      for (const origin of originsIn(current).filter((each) => !kept.includes(each)))
        await forgetCapabilityAnswers({ origin, scope: scope.kind, locations });
      await writeState(scope, save, current, next);
    });
  });
}

/** An update can move a plugin twice: at its own turn, and at that of one which needs it. */
function joinSteps(earlier: readonly Step[], later: readonly Step[]): Step[] {
  const inSteps = (steps: readonly Step[], step: Step) =>
    step.kind === "package" ? stepsOfKind(steps, "package").find(({ id }) => id === step.id) : undefined;
  const joined = earlier.map((step) => {
    const next = inSteps(later, step);
    return next && step.kind === "package" ? { ...step, after: next.after } : step;
  });
  return [...joined, ...later.filter((step) => !inSteps(earlier, step))];
}

/** The change that `steps` are a part of. A command that finishes what a killed one began is one change with it. */
function changeWith(last: RecordedChange | undefined, steps: readonly Step[]): RecordedChange {
  const begun = new Set(last?.isInterrupted ? last.steps.map(digest) : []);
  if (last && steps.every((step) => begun.has(digest(step)))) return { batch: last.batch, steps: last.steps };
  const batch = batches.getStore() ?? crypto.randomUUID();
  return { batch, steps: joinSteps(last?.batch === batch ? last.steps : [], steps) };
}

/** Applies `edit` on top of whatever other commands recorded meanwhile, and records how to undo it. */
export function transact<T>(context: ScopeContext, edit: (current: ScopeState) => Edit<T>): Promise<T> {
  const { locations, scope } = context;
  return withScope(context, async (current, write) => {
    const { next, files = [], agreed, result } = edit(current);
    const steps = [
      ...packageSteps(current, next),
      ...files.flatMap((file) => entrySteps(scope, file)),
      ...serverSteps(current.servers, next.servers),
      ...switchSteps(current.extensions, next.extensions),
    ];
    const last = lastChange(locations.agentDir, scope, current);
    const change = steps.length > 0 ? changeWith(last, steps) : undefined;

    // The answers and the record come first, so that a home that cannot take them leaves the project as it was.
    await recordAnswers(locations, scope, agreed, "yes");
    if (change) await saveJournal(locations.agentDir, scope, { last, pending: change });
    for (const { path, from, to } of files) await writeScopeFile(scope, path, from, to);
    await write(next);
    await saveJournal(locations.agentDir, scope, { last: change ?? last });
    return result;
  });
}

/** Records `wanted`, whose trees are stored and have consent. */
export function commit(context: ScopeContext, wanted: Wanted): Promise<Change[]> {
  return transact(context, (current) => {
    context.checkBeforeCommit?.(current);
    const changes = plan(current, wanted);
    const agreed = changes.flatMap(({ to }) => (to ? packageItem(to.source, to.locked, to.grant, to.codeless) : []));
    const servers = changes
      .filter(({ id }) => isLink(id))
      .reduce((all, { id, to }) => withLinkServers(all, id, to?.locked.servers), current.servers);
    return { next: { ...current, ...applyChanges(current, changes), servers }, agreed, result: changes };
  });
}
