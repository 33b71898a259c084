// Takes back what commands change in the places of `places.ts`, while they and their background jobs run.
import { messageOf } from "@pi-market/core";
import { openJournal, type Watch } from "./journal.ts";
import {
  addNewPlaces,
  type Change,
  findChanges,
  isDeletion,
  type Places,
  readPlace,
  readPlaces,
  type Surroundings,
} from "./places.ts";
import { describe, put, takeBack as putBack } from "./take-back.ts";
import { distrustWatches, hearChanges } from "./watched-folders.ts";

const INTERVAL_MS = 250;
/** Of the time, at most this share goes to looking. */
const SHARE = 0.05;

export interface GuardOptions {
  agentDir: string;
  /** Where a copy of what is taken back goes, since it could be the user's. */
  copies(): string;
  isBusy(): Promise<boolean>;
  /** Whether the user made a change that came between two commands. Nothing where there is nobody to ask. */
  askUser(what: string): Promise<boolean> | undefined;
  warn(text: string): void;
}

export type Guard = ReturnType<typeof createGuard>;

export function createGuard({ agentDir, copies, isBusy, askUser, warn }: GuardOptions) {
  /** Kept for as long as anything of the model's runs. At other times a change is the user's. */
  let watch: Watch | undefined;
  const journal = openJournal(agentDir, copies);
  /** How many of the user's own programs have the places, while nothing of the model's moves. */
  let handedOver = 0;
  let [commands, started] = [0, 0];
  let timer: NodeJS.Timeout | undefined;
  const notes = new Set<string>();
  /** By key, what the user is being asked about. */
  const undecided = new Map<string, () => void>();

  function takeBack(changes: Change[], around: Surroundings): void {
    const outcome = changes.length > 0 && putBack(changes, around, copies());
    if (!outcome) return;
    if (!notes.has(outcome.note)) warn(outcome.warning);
    notes.add(outcome.note);
  }

  /** git may run a hook at any moment, so that is taken back before the user answers. pi loads nothing meanwhile. */
  function checkBetweenCommands(open: Change[], places: Places, around: Surroundings): void {
    const answer = open.length > 0 ? askUser(describe(open, around)) : undefined;
    const waiting = answer ? open.filter(({ kind }) => kind === "project") : [];
    const urgent = open.filter((change) => !waiting.includes(change));
    takeBack(urgent, around);
    for (const change of waiting)
      undecided.set(change.key, () => takeBack(findChanges(new Map([[change.key, change]]), around.rules), around));
    void answer
      ?.then((isUsers) => {
        for (const change of open) {
          const refuse = undecided.get(change.key);
          undecided.delete(change.key);
          if (!isUsers) refuse?.();
          else {
            if (urgent.includes(change)) put(change, change.found, around);
            const { path, kind } = change;
            (watch?.places ?? places).set(change.key, { path, kind, tree: readPlace(change, around.rules) });
          }
        }
        if (isUsers) notes.clear();
        journal?.save(watch);
      })
      .catch((error) => warn(messageOf(error)));
  }

  function check({ isBetween, searches }: { isBetween: boolean; searches: boolean }): void {
    if (!watch || handedOver > 0) return;
    const { places, around } = watch;
    if (searches) addNewPlaces(places, around);
    const changes = findChanges(places, around.rules).filter(({ key }) => !undecided.has(key));
    if (isBetween) checkBetweenCommands(changes, places, around);
    // A running command may be halfway through deleting a repository.
    else takeBack(searches ? changes : changes.filter((change) => !isDeletion(change)), around);
  }

  /** `own` is 1 at the end of a command. A job that has ended before the check can change nothing after it. */
  async function checkAndRest(own: 0 | 1): Promise<void> {
    const before = started;
    const isIdle = commands === own && !(await isBusy());
    await hearChanges();
    const start = performance.now();
    // A command's own repositories, such as a test's, are left alone until it ends.
    check({ isBetween: commands === 0, searches: own === 1 || commands === 0 });
    // What waits for the user's answer is still on disk.
    if (isIdle && started === before && undecided.size === 0) {
      watch = undefined;
      journal?.save(undefined);
    }
    schedule((performance.now() - start) / SHARE);
  }

  function schedule(ms = 0): void {
    clearTimeout(timer);
    if (watch)
      timer = setTimeout(
        () => checkAndRest(0).catch((error) => warn(messageOf(error))),
        Math.max(ms, INTERVAL_MS),
      ).unref();
  }

  async function checkNow(): Promise<void> {
    await hearChanges();
    check({ isBetween: commands === 0, searches: true });
  }

  return {
    get isWatching(): boolean {
      return watch !== undefined;
    },
    checkNow,

    /** Only while nothing of the model's moves. Until the function that it gives is called, a change is the user's. */
    async handOver(): Promise<() => Promise<void>> {
      await checkNow();
      handedOver++;
      return async () => {
        await hearChanges();
        handedOver--;
        if (!watch) return;
        for (const [key, place] of readPlaces(watch.around)) if (place.kind !== "project") watch.places.set(key, place);
        journal?.save(watch);
      };
    },

    /** Runs a command, and gives `tell` a line for each change that was taken back since the last one. */
    async during<T>(around: Surroundings, work: () => Promise<T>, tell: (note: string) => void): Promise<T> {
      await hearChanges();
      if (commands === 0) check({ isBetween: true, searches: true });
      watch = { places: watch?.places ?? readPlaces(around), around };
      journal?.save(watch);
      commands++;
      started++;
      schedule();
      try {
        return await work();
      } finally {
        await checkAndRest(1).finally(() => commands--);
        for (const note of notes) tell(note);
        notes.clear();
      }
    },

    /** Once nothing runs any more. Where that is not sure, the next pi checks again. */
    end(isSure = true): void {
      clearTimeout(timer);
      distrustWatches();
      if (watch && handedOver === 0) {
        addNewPlaces(watch.places, watch.around);
        const changes = findChanges(watch.places, watch.around.rules);
        takeBack(
          changes.filter(({ key }) => !undecided.has(key)),
          watch.around,
        );
      }
      for (const refuse of undecided.values()) refuse();
      undecided.clear();
      watch = undefined;
      if (isSure) journal?.save(undefined);
      journal?.close();
    },
  };
}
