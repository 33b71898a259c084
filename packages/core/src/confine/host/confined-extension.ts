import { isDeepStrictEqual } from "node:util";
import { PiError } from "../../base/errors.ts";
import { isRecord } from "../../base/record.ts";
import { events, isEventName } from "../../events/table.ts";
import { isView, markView } from "../../extensions/api-object.ts";
import type { HostLink } from "../../extensions/host.ts";
import type { ExtensionAPI } from "../../extensions/types/api.ts";
import type { Confinement } from "../setup.ts";
import type { CallOptions, Connection } from "./connection.ts";
import { type Recording, recordingOf } from "./records.ts";
import { isRegistration, type Registration, type Slot, StandIns } from "./stand-ins.ts";

const MAX_RESTARTS = 3;

type Member = (...args: unknown[]) => unknown;

/** The user starts these, so they are no part of a run that happens to be under way, and outlast its abort. */
const OUTSIDE_RUNS = ["registerCommand", "registerSubcommand", "registerShortcut"];

/** A tool is handed its signal, and a handler finds it in its event or its context. */
function signalAmong(args: unknown[]): AbortSignal | undefined {
  const inside = (arg: unknown): unknown =>
    typeof arg === "object" && arg !== null ? Reflect.get(arg, "signal") : undefined;
  const isSignal = (each: unknown): each is AbortSignal => each instanceof AbortSignal;
  return args.find(isSignal) ?? args.map(inside).find(isSignal);
}

/** A turn waits for a tool's `prepareArguments`, which may also edit the arguments in place. */
function limitsOf({ method, args: [tool] }: Slot, index: number): CallOptions {
  const prepares =
    method === "registerTool" && isRecord(tool) && isDeepStrictEqual(tool.prepareArguments, { $function: index });
  return { mustReturn: prepares, track: prepares };
}

/** One confined extension through all of its processes: none until it is used, and another after a fault. */
export class ConfinedExtension {
  readonly #confinement: Confinement;
  readonly #api: ExtensionAPI;
  readonly #link: HostLink;
  readonly #standIns: StandIns;
  readonly #recording: Recording | undefined;
  #running: Promise<Connection> | undefined;
  /** The latest process that has finished starting. */
  #connected: Connection | undefined;
  #starts = 0;
  #stopped = false;
  /** The `session_start` calls that have returned. A new process gets them again, to rebuild its state. */
  readonly #sessionStarts = new Map<Slot, unknown[]>();

  constructor(confinement: Confinement, api: ExtensionAPI, link: HostLink) {
    this.#confinement = confinement;
    this.#api = api;
    this.#link = link;
    this.#standIns = new StandIns(api, (slot, index, args) => this.#call(slot, index, args));
    this.#recording = recordingOf(confinement);
  }

  async load(): Promise<void> {
    const recorded = this.#link.eager ? undefined : this.#recording?.read();
    if (!recorded) await this.#connection();
    // Only a running process hears of a shutdown, and it subscribes as it starts.
    const needed = recorded?.filter(({ method, args }) => method !== "on" || args[0] !== "session_shutdown");
    for (const registration of needed ?? []) this.#standIns.replay(registration);
  }

  stop(): void {
    this.#stopped = true;
    this.#running?.then(
      (connection) => connection.close(),
      () => {},
    );
  }

  interrupt(): void {
    this.#connected?.interrupt();
  }

  #connection(): Promise<Connection> {
    const { name } = this.#confinement.source;
    if (this.#running) return this.#running;
    this.#link.owner.assertActive();
    if (this.#starts > MAX_RESTARTS) {
      const message = `${name} has stopped ${this.#starts} times, and is not started again in this session`;
      throw new PiError("EXTENSION_FAILED", message, "Mend it, then reload.");
    }
    const running = this.#start(() => {
      if (this.#running === running) this.#running = undefined;
    });
    this.#running = running;
    return running;
  }

  async #start(onEnd: () => void): Promise<Connection> {
    this.#starts++;
    let connection: Connection | undefined;
    try {
      // Loaded only now, so that a run which uses no confined extension pays nothing for them.
      const { startProcess } = await import("./start-process.ts");
      const factory = { running: true, registrations: [] as Registration[] | undefined };
      const started = await startProcess(this.#confinement, this.#link, (error, failedCalls) => {
        onEnd();
        if (!failedCalls) this.#link.onFault(error);
      });
      connection = started.connection;
      this.#standIns.unbind();
      await started.open(this.#childApi(factory, started.members));
      factory.running = false;
      this.#standIns.dropLeftovers();
      // What a server or a file said while loading may differ next time.
      await this.#recording?.write(started.lookedOutside() ? undefined : factory.registrations);
      for (const [slot, args] of this.#sessionStarts) {
        if (slot.functions?.[0]) await connection.invoke(slot.functions[0], args, { mustReturn: true });
      }
      if (this.#stopped) connection.close();
      this.#connected = connection;
      return connection;
    } catch (error) {
      connection?.close();
      onEnd();
      throw error;
    }
  }

  /** The `pi` that the child calls: the checked one, with registrations going through the stand-ins. */
  #childApi(factory: { running: boolean; registrations?: Registration[] }, replaced: Partial<ExtensionAPI>): object {
    const wrap = (holder: object, prefix: string): object => {
      const members = Object.entries(Object.getOwnPropertyDescriptors(holder)).map(([key, { value }]) => {
        const method = prefix + key;
        if (typeof value !== "function") {
          const inner: unknown = Reflect.get(holder, key);
          const shown = isView(inner) ? wrap(inner, `${key}.`) : inner;
          return [key, { get: () => shown }];
        }
        const member: Member = (...args) => {
          if (isRegistration(method)) {
            this.#link.owner.assertActive();
            const { registration, undo } = this.#standIns.register(method, args, factory.running);
            if (factory.running) factory.registrations?.push(registration);
            return (
              undo &&
              (() => {
                if (factory.running) factory.registrations = undefined;
                undo();
              })
            );
          }
          if (factory.running && !method.startsWith("get")) factory.registrations = undefined;
          if (method.startsWith("unregister")) this.#standIns.forget(method, args[0]);
          return ((Reflect.get(replaced, method) ?? value) as Member)(...args);
        };
        return [key, { value: member }];
      });
      return markView(Object.defineProperties({}, Object.fromEntries(members)));
    };
    return wrap(this.#api, "");
  }

  async #call(slot: Slot, index: number, args: unknown[]): Promise<unknown> {
    const event = slot.method === "on" && isEventName(slot.name) ? slot.name : undefined;
    // A process that is not running has nothing to clean up.
    if (event === "session_shutdown" && !this.#running) return undefined;
    const signal = OUTSIDE_RUNS.includes(slot.method) ? undefined : signalAmong(args);
    // Nor is one started only to hear how an aborted run ends.
    if (event && events[event].kind === "notify" && signal?.aborted && !this.#running) return undefined;

    const connection = await this.#connection();
    const target = slot.functions?.[index];
    if (!target) {
      // A gate that was set up late and lost in a crash goes on blocking.
      const lostGate = event && events[event].kind === "gate" && !slot.byFactory;
      if (slot.undo && !lostGate) return slot.undo();
      const message = `${this.#confinement.source.name} no longer registers ${slot.name}`;
      throw new PiError("EXTENSION_FAILED", message, "Reload to see what it offers now.");
    }
    const limits = event ? { mustReturn: true, track: Boolean(events[event].mutate) } : limitsOf(slot, index);
    // A process that a stray Escape ended in its `session_start` would come back without its state.
    const interruptible = !signal && event !== "session_start";
    const result = await connection.invoke(target, args, { ...limits, signal, interruptible });
    if (event === "session_start") this.#sessionStarts.set(slot, args);
    return result;
  }
}
