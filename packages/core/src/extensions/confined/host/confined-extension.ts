import { isDeepStrictEqual } from "node:util";
import { messageOf, PiError } from "../../../base/errors.ts";
import type { Answer, Ask, OpenQuestion } from "../../../capabilities/allowance.ts";
import { configurationOf } from "../../configuration.ts";
import type { HostLink } from "../../host.ts";
import type { Owner } from "../../owner.ts";
import type { ExtensionAPI } from "../../types/api.ts";
import type { Confinement } from "../setup.ts";
import { childApi, type FactoryRun } from "./child-api.ts";
import type { CallOptions } from "./connection.ts";
import { FailClosedGuard } from "./fail-closed-guard.ts";
import { passedSwitches } from "./passed-switches.ts";
import { type RegistrationCache, registrationCache } from "./registration-cache.ts";
import { eventOf, type Registration, type RegistrationEntry, RegistrationTable } from "./registration-table.ts";
import type { StartedProcess, startProcess } from "./start-process.ts";
import { Turn } from "./turn.ts";

const MAX_RESTARTS = 3;
/** A file that was to be hidden can go before bubblewrap covers it. A new launch looks afresh. */
const MOUNT_FAILED = /\): bwrap: Can't /;
const MAX_LAUNCHES = 3;
/** Where `pi.on` takes its handler. */
const HANDLER = "/1";

type Connection = StartedProcess["connection"];

// Loaded only now, so that a run which uses no confined extension pays nothing for it.
const startOwnProcess: typeof startProcess = async (...args) =>
  (await import("./start-process.ts")).startProcess(...args);

/** One of an extension's processes. */
interface ProcessState {
  /** There from the launch on. */
  connection?: Connection;
  /** Settles once its factories and its `session_start` handlers have run. */
  started: Promise<Connection>;
  isReady: boolean;
  hasEnded?: boolean;
  turn: Turn;
}

interface RunningCall {
  entry: RegistrationEntry;
  signal?: AbortSignal;
  /** Absent for one that began after its abort, and so may take its time. */
  result?: Promise<unknown>;
}

/** Resolves to nothing as soon as `signal` aborts. */
function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => resolve(undefined);
    signal?.addEventListener("abort", giveUp);
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", giveUp));
  });
}

/** The user starts these, so they are no part of a run that happens to be under way, and outlast its abort. */
const OUTSIDE_RUNS = ["registerCommand", "registerSubcommand", "registerShortcut"];

/** A tool is handed its signal, and a handler finds it in its event or its context. */
function signalAmong(args: unknown[]): AbortSignal | undefined {
  const inside = (arg: unknown): unknown =>
    typeof arg === "object" && arg !== null ? Reflect.get(arg, "signal") : undefined;
  const isSignal = (each: unknown): each is AbortSignal => each instanceof AbortSignal;
  return args.find(isSignal) ?? args.map(inside).find(isSignal);
}

/** How long a call of the function at `path` may take, what ends it, and whether its changes come back. */
function callOptionsFor(owner: Owner, entry: RegistrationEntry, path: string, args: unknown[]): CallOptions {
  if (OUTSIDE_RUNS.includes(entry.method)) return {};
  const { event } = entry;
  if (!event) {
    // A turn waits for it, and it may edit the arguments in place.
    const prepares = entry.method === "registerTool" && path === "/0/prepareArguments";
    return {
      mustReturn: prepares,
      track: prepares,
      signal: signalAmong(args),
      isMessage: entry.method === "events.on",
    };
  }
  const { mutate, onStopped, ownTools } = event;
  const mayRedact = !!onStopped && owner.has(ownTools ? ["steer", "tools"] : ["steer"]);
  const signal = mayRedact ? undefined : signalAmong(args);
  return { mustReturn: true, track: Boolean(mutate), buildsState: event.lifecycle === "start", mayRedact, signal };
}

function describeCall({ method, name, event }: RegistrationEntry): string {
  if (method === "registerCommand") return `its command /${name}`;
  return event ? `its ${name} handler` : `its ${method.replace("register", "").toLowerCase()} ${name}`;
}

/** One confined extension through all of its processes: none until it is used, and another after a fault. */
export class ConfinedExtension {
  readonly #confinement: Confinement;
  readonly #api: ExtensionAPI;
  readonly #link: HostLink;
  readonly #startProcess: typeof startProcess;
  readonly #table: RegistrationTable;
  #cache: RegistrationCache | undefined;
  readonly #guard: FailClosedGuard;
  readonly #running: RunningCall[] = [];
  #record: Registration[] | undefined;
  #state: ProcessState | undefined;
  /** One that was started ahead of its use. It does not count as running, since no factory has run in it. */
  #early: ProcessState | undefined;
  /** Less those that an abort ended. */
  #starts = 0;
  /** The `session_start` calls that have returned. A new process gets them again, to rebuild its state. */
  readonly #sessionStarts = new Map<RegistrationEntry, unknown[]>();

  constructor(confinement: Confinement, api: ExtensionAPI, link: HostLink, start = startOwnProcess) {
    this.#startProcess = start;
    this.#confinement = confinement;
    this.#api = api;
    this.#link = link;
    this.#table = new RegistrationTable(api, (entry, path, args) => this.#call(entry, path, args));
    this.#guard = new FailClosedGuard(api, link);
    this.#configure();
    const { ask } = confinement;
    if (ask) link.owner.allowance.askWith((question) => this.#ask(ask, question));
  }

  #configure(configuration = configurationOf(this.#confinement.source, this.#confinement.locations)): void {
    this.#link.owner.configuration = configuration;
    this.#cache = registrationCache(this.#confinement, configuration);
  }

  /** In the middle of a run there is no reload, so a tool gets changed values by a new process. */
  #followConfiguration(): void {
    const state = this.#state;
    if (!this.#confinement.source.config || this.#running.length > 0 || (state && !state.isReady)) return;
    const configuration = configurationOf(this.#confinement.source, this.#confinement.locations);
    if (isDeepStrictEqual(configuration, this.#link.owner.configuration)) return;
    this.#configure(configuration);
    this.#dropEarly();
    if (!state) return;
    state.connection?.close();
    this.#state = undefined;
    this.#starts--;
  }

  /** Adds what the process is doing. */
  #ask(ask: Ask, question: OpenQuestion): Promise<Answer> {
    const { entry, signal } = this.#running.at(-1) ?? {};
    const isOver = this.#link.owner.stale;
    return ask({
      ...question,
      during: entry ? describeCall(entry) : this.#state?.isReady ? undefined : "its start",
      isCommand: entry && OUTSIDE_RUNS.includes(entry.method),
      isGuard: this.#guard.dependsOn(question),
      signal: isOver ? AbortSignal.abort() : AbortSignal.any([question.signal, ...(signal ? [signal] : [])]),
    });
  }

  #endRound(): void {
    if (this.#running.length === 0) this.#link.owner.allowance.endOnce();
  }

  /** Starts its process ahead, where its factory has to run or it handles one of the `expected` events. */
  prepare(expected: readonly string[]): void {
    this.#record = this.#link.eager ? undefined : this.#cache?.read();
    const isExpected = ({ method, args: [name] }: Registration): boolean =>
      method === "on" && expected.includes(String(name));
    if (this.#record?.some(isExpected) ?? true) this.#early = this.#newProcess();
  }

  async load(): Promise<void> {
    const cached = this.#record;
    if (!cached) await this.#ensureProcess().started;
    // Only a running process hears of a shutdown, and it subscribes as it starts.
    const needed = cached?.filter((registration) => eventOf(registration)?.lifecycle !== "end");
    for (const registration of needed ?? []) this.#table.replay(registration);
  }

  #dropEarly(): void {
    this.#early?.turn.decide("dropped");
    this.#early?.connection?.close();
    this.#early = undefined;
  }

  stop(): void {
    this.#dropEarly();
    this.#link.owner.allowance.dismiss();
    this.#state?.started.then(
      (connection) => connection.close(),
      () => {},
    );
  }

  #error(code: "EXTENSION_FAILED" | "EXTENSION_STOPPED", what: string, hint: string): PiError {
    return new PiError(code, `${this.#confinement.source.name} ${what}`, hint);
  }

  #ensureProcess(): ProcessState {
    if (this.#state) return this.#state;
    this.#link.owner.assertActive();
    if (this.#starts > MAX_RESTARTS) {
      const what = `has stopped ${this.#starts} times, and is not started again in this session`;
      throw this.#error("EXTENSION_FAILED", what, "Mend it, then reload.");
    }
    this.#starts++;
    const state = this.#early ?? this.#newProcess();
    this.#early = undefined;
    this.#table.unbind();
    state.turn.decide("taken");
    if (!state.hasEnded) this.#state = state;
    return state;
  }

  #newProcess(): ProcessState {
    const turn = new Turn();
    const state: ProcessState = { isReady: false, turn, started: turn.mayLaunch.then(() => this.#start(state)) };
    // Its first use hears of a failure.
    void state.started.catch(() => {}).then(() => turn.leaveQueue());
    return state;
  }

  async #start(state: ProcessState, launches = 1): Promise<Connection> {
    const factory: FactoryRun = { running: true, registrations: [], onlyRegisters: true };
    const launchesAgain = (error: unknown): boolean =>
      launches < MAX_LAUNCHES &&
      factory.running &&
      !factory.registrations.length &&
      MOUNT_FAILED.test(messageOf(error));
    const onEnd = (): void => {
      state.hasEnded = true;
      if (this.#state === state) this.#state = undefined;
    };
    try {
      const onWithheld = this.#guard.onWithheld.bind(this.#guard, this.#confinement.locations.cwd);
      const { connection, exec, open } = await this.#startProcess(
        this.#confinement,
        this.#link,
        onWithheld,
        (error, failedCalls) => {
          if (launchesAgain(error)) return;
          onEnd();
          if (error.code === "EXTENSION_STOPPED") this.#starts--;
          if (!failedCalls) this.#link.onFault(error);
        },
      );
      const [table, { owner }] = [this.#table, this.#link];
      state.connection = connection;
      const { cacheScope, absent } = await open(
        childApi({ api: this.#api, exec, owner, table, factory }),
        () => passedSwitches(factory.registrations),
        state.turn,
      );
      factory.running = false;
      table.dropUnregistered();
      await this.#cache?.write(factory.registrations, factory.onlyRegisters ? cacheScope : "nowhere", absent);
      await this.#repeatSessionStarts(state, connection);
      state.isReady = true;
      this.#endRound();
      return connection;
    } catch (error) {
      state.connection?.close();
      if (launchesAgain(error)) return this.#start(state, launches + 1);
      onEnd();
      throw error;
    }
  }

  async #repeatSessionStarts(state: ProcessState, connection: Connection): Promise<void> {
    for (const [entry, args] of this.#sessionStarts) {
      const handler = entry.functions?.get(HANDLER);
      try {
        if (handler) await connection.invoke(handler, args, { mustReturn: true, buildsState: true });
      } catch (error) {
        // As at the first start, a handler that throws costs no more than itself.
        if (this.#state !== state) throw error;
        this.#link.onFault(error);
      }
    }
  }

  async #call(entry: RegistrationEntry, path: string, args: unknown[]): Promise<unknown> {
    const { kind, lifecycle } = entry.event ?? {};
    // A process that is not running has nothing to clean up.
    if (lifecycle === "end" && !this.#state) return undefined;
    const rules = callOptionsFor(this.#link.owner, entry, path, args);
    // Nor is one started only to hear how an aborted run ends.
    if (kind === "notify" && rules.signal?.aborted && !this.#state?.isReady) return undefined;

    // A start may itself bring these about and wait for them, as `await pi.setModel()` does.
    const cannotWait = kind ? kind === "notify" && !lifecycle : entry.method === "registerProvider";
    // A turn can end before its aborted calls do. They end within moments, and may take the process with them.
    const aborted = this.#running.filter(({ signal, result }) => result && signal?.aborted);
    if (aborted.length > 0 && !(cannotWait || lifecycle || rules.isMessage || rules.signal?.aborted)) {
      await Promise.allSettled(aborted.map(({ result }) => result));
      if (rules.signal?.aborted) throw this.#error("EXTENSION_STOPPED", "was still busy at the abort", "Try again.");
    }

    if (entry.method === "registerTool" && path === "/0/execute") this.#followConfiguration();
    const state = this.#ensureProcess();
    const isOpen = state.isReady || (cannotWait && entry.functions);
    const connection = (isOpen && state.connection) || (await unlessAborted(state.started, rules.signal));
    if (!connection) {
      if (kind === "notify") return undefined;
      throw this.#error("EXTENSION_STOPPED", "was still starting at the abort", "Try again.");
    }
    const target = entry.functions?.get(path);
    if (!target) {
      // A gate that was set up late and lost in a crash goes on blocking.
      if (kind === "gate" && !entry.byFactory) {
        const what = `lost a ${entry.name} handler when it stopped, and so blocks until pi is reloaded`;
        throw this.#error("EXTENSION_FAILED", what, "Run /reload, or the command that set that handler up.");
      }
      if (entry.undo) return entry.undo();
      throw this.#error("EXTENSION_FAILED", `no longer registers ${entry.name}`, "Reload to see what it offers now.");
    }
    const call: RunningCall = { entry, signal: rules.signal };
    this.#running.push(call);
    const result = this.#guard
      .guardCall(entry, args, () => connection.invoke(target, args, rules))
      .finally(() => {
        this.#running.splice(this.#running.indexOf(call), 1);
        this.#endRound();
      });
    if (!rules.signal?.aborted) call.result = result;
    const value = await result;
    if (lifecycle === "start") this.#sessionStarts.set(entry, args);
    return value;
  }
}
