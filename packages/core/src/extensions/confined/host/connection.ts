import type { ChildProcess } from "node:child_process";
import type { Socket } from "node:net";
import { TypeCompiler } from "@sinclair/typebox/compiler";
import { applyChanges } from "../../../base/data-changes.ts";
import { messageOf, PiError } from "../../../base/errors.ts";
import { printable } from "../../../base/printable.ts";
import { Waiting } from "../../../capabilities/allowance.ts";
import { isView, membersOf } from "../../api-object.ts";
import { ANSWERS, frame, messageReader, TO_CHILD, TO_HOST } from "../ipc/channels.ts";
import { type Answer, type ChildMessage, ChildMessageSchema, type HostMessage } from "../ipc/messages.ts";
import { Peer } from "../ipc/peer.ts";
import { RepeatWriter } from "../ipc/repeats.ts";
import { BusTurn } from "./bus-turn.ts";
import { type CallLimits, HangDetector } from "./hang-detector.ts";

const childMessage = TypeCompiler.Compile(ChildMessageSchema);
/** A child that asks without reading the answers would make the agent hold them. */
const MAX_UNREAD_BYTES = 256 * 1024 * 1024;
const MAX_HELD = 1_000_000;
const DIALOGS = ["select", "confirm", "input", "editor", "custom"];
const SESSION_CHANGES = ["newSession", "fork", "switchSession"];

const toStderr = (text: string): void => void process.stderr.write(text);

export interface CallOptions extends CallLimits {
  /** Whether changes to the first argument come back. */
  track?: boolean;
  /** It is the call of a listener on the bus. */
  isMessage?: boolean;
}

interface Pending {
  resolve(value: unknown): void;
  reject(error: unknown): void;
  tracked: unknown;
}

export interface ConnectionOptions {
  name: string;
  hangMs: number;
  /** `failedCalls` is false where no caller will hear of it. */
  onFault(error: PiError, failedCalls: boolean): void;
  onOutput?(text: string): void;
  /** Sees what the child prints, control sequences and all, and gives what is left to show. */
  filterOutput?(text: string): string;
  /** While the user is being asked, no time counts against the process. */
  isPaused?(): boolean;
  blockingProgram?(): (() => void) | undefined;
}

/** A theme is the one class instance that extensions are handed. Its methods cross as functions. */
const themes = new WeakMap<object, object>();
function simplify(value: object): object {
  if (!("fg" in value) || Object.getPrototypeOf(value) === Object.prototype) return value;
  const names = ["name", "appearance"];
  // An extension's own theme is of a subclass.
  for (let at = Object.getPrototypeOf(value); at && at !== Object.prototype; at = Object.getPrototypeOf(at))
    names.push(...Object.getOwnPropertyNames(at).filter((name) => name !== "constructor"));
  const members = names.map((name): [string, unknown] => [name, Reflect.get(value, name)]);
  const bound = members.map(([name, member]) => [name, typeof member === "function" ? member.bind(value) : member]);
  if (!themes.has(value)) themes.set(value, Object.fromEntries(bound));
  return themes.get(value) ?? value;
}

/** The agent's end of one confined process, from its start to its end. Nothing that the child sends is trusted. */
export class Connection {
  readonly #child: ChildProcess;
  readonly #options: ConnectionOptions;
  readonly #peer: Peer;
  readonly #hangs: HangDetector;
  /** The members of the API that the child is waiting for, each with the id of the latest call to it at that time. */
  readonly #childRequests = new Set<{ member: string; afterCall: number }>();
  readonly #pending = new Map<number, Pending>();
  readonly #refs = new WeakMap<object, number>();
  readonly #writers = { [TO_CHILD]: new RepeatWriter(), [ANSWERS]: new RepeatWriter() };
  readonly #bus = new BusTurn((message) => this.#write(TO_CHILD, message));
  #calls = 0;
  #fatalOutput = "";
  #ended: PiError | undefined;
  #closing = false;

  constructor(child: ChildProcess, options: ConnectionOptions) {
    this.#child = child;
    this.#options = options;
    this.#peer = new Peer({
      send: (message) => this.#write(TO_CHILD, message),
      call: (ref, _key, args = []) => this.#call(ref, args, {}),
      onFunction: (proxy, ref) => this.#refs.set(proxy, ref),
      membersOf,
      simplify,
    });
    this.#hangs = new HangDetector(options.hangMs, {
      ping: () => void this.#bus.ping(),
      isPaused: options.isPaused,
      blockingProgram: options.blockingProgram,
      onStuck: (reason, byAbort) => this.#fail(reason, byAbort),
    });

    const read = messageReader("child");
    this.#pipe(TO_HOST).on("data", (bytes: Buffer) => {
      try {
        for (const message of read(bytes)) this.#receive(message);
      } catch (error) {
        this.#fail(`sent pi something that it cannot read (${messageOf(error)})`);
      }
    });
    // Only Node itself writes here, when it cannot go on.
    for (const fd of [1, 2]) {
      this.#pipe(fd).on("data", (bytes: Buffer) => {
        this.#fatalOutput = (this.#fatalOutput + bytes.toString()).slice(0, 8192);
      });
    }
    // An idle extension must not keep an embedding program alive. The hang detector's timer does that during a call.
    for (const fd of [1, 2, TO_HOST, TO_CHILD, ANSWERS])
      this.#pipe(fd)
        .on("error", () => {})
        .unref();
    child.unref();
    child.on("error", (error) => this.#fail(`could not be started: ${error.message}`));
    child.on("close", (code, signal) => this.#fail(this.#describeExit(code, signal)));
  }

  /** Calls the child's entry. */
  open(args: unknown[]): Promise<unknown> {
    return this.#call(0, args, { mustReturn: true, buildsState: true });
  }

  /** Calls a function that the child handed over. */
  invoke(proxy: object, args: unknown[], options: CallOptions): Promise<unknown> {
    return this.#call(this.#refs.get(proxy) ?? -1, args, options);
  }

  /** Calls one and waits for nothing, so it neither keeps the agent alive nor counts as a call. */
  tell(proxy: object, args: unknown[]): void {
    const encoded = args.map((arg) => this.#peer.encode(arg));
    this.#write(TO_CHILD, { kind: "call", id: 0, ref: this.#refs.get(proxy) ?? -1, args: encoded, track: false });
  }

  interrupt(): void {
    this.#hangs.interrupt();
  }

  /** Ends the process once its calls have returned and its change of session is over: both outlive the old session. */
  close(): void {
    this.#closing = true;
    const changesSession = [...this.#childRequests].some(({ member }) => SESSION_CHANGES.includes(member));
    if (this.#pending.size === 0 && !changesSession) this.#fail("was closed");
  }

  #pipe(fd: number): Socket {
    return this.#child.stdio[fd] as Socket;
  }

  #write(fd: typeof TO_CHILD | typeof ANSWERS, message: HostMessage | Answer): void {
    if (this.#ended) return;
    const pipe = this.#pipe(fd);
    if (pipe.writableLength > MAX_UNREAD_BYTES) this.#fail("does not read what pi sends it");
    else pipe.write(frame(message, this.#writers[fd]));
  }

  #call(ref: number, args: unknown[], { track = false, isMessage, ...limits }: CallOptions): Promise<unknown> {
    const id = ++this.#calls;
    let unwatch = (): void => {};
    const result = new Promise((resolve, reject) => {
      if (this.#ended) throw this.#ended;
      const encoded = args.map((arg) => this.#peer.encode(arg));
      this.#pending.set(id, { resolve, reject, tracked: track ? args[0] : undefined });
      unwatch = this.#hangs.add(limits, {
        giveUp: (reason, byAbort) => reject(this.#error(reason, byAbort)),
        // What the child asked before this call began is background work, unless it is a dialog.
        isWaitingForHost: () =>
          [...this.#childRequests].some(({ member, afterCall }) => afterCall >= id || DIALOGS.includes(member)),
      });
      const call = { kind: "call" as const, id, ref, args: encoded, track };
      if (isMessage) this.#bus.deliver(call);
      else this.#write(TO_CHILD, call);
    }).finally(() => {
      unwatch();
      this.#pending.delete(id);
      if (this.#closing) this.close();
    });
    // The agent calls some callbacks without waiting for them.
    result.catch(() => {});
    return result;
  }

  #receive(data: unknown): void {
    if (this.#ended) return;
    if (!childMessage.Check(data)) throw new Error("it is no known message");
    const message: ChildMessage = data;
    const peer = this.#peer;
    if (message.kind === "call") {
      if (peer.exports.size > MAX_HELD) throw new Error("it never lets go of what pi hands it");
      const args = peer.decode(message.args) as unknown[] | undefined;
      this.#serve(message.ref, message.key, args);
    } else if (message.kind === "return") {
      const pending = this.#pending.get(message.id);
      const changes = message.changes.map(({ path, value }) => ({ path, value: peer.decode(value) }));
      const value = peer.decodeOutcome(message.ok, message.value);
      applyChanges(pending?.tracked, changes);
      // At once: a fault in the same read would count as told to this caller, and reach nobody.
      this.#pending.delete(message.id);
      pending?.[message.ok ? "resolve" : "reject"](value);
    } else if (message.kind === "output") this.#print(message.text);
    else if (message.kind === "crash") this.#fail(`threw outside any call: ${message.reason}`);
    else if (message.kind === "pong") {
      this.#hangs.pong();
      this.#bus.pong();
    } else peer.applyUpdate(message);
  }

  #print(printed: string): void {
    const { filterOutput, onOutput = toStderr } = this.#options;
    const text = printable(filterOutput?.(printed) ?? printed);
    if (text) onOutput(text);
  }

  #serve(ref: number, key: string | undefined, args: unknown[] | undefined): void {
    const target = this.#peer.exports.get(ref);
    if (key !== undefined && !(isView(target) && Object.hasOwn(target, key))) throw new Error("it names no member");
    const request = { member: key ?? "", afterCall: this.#calls };
    const refuse = (error: unknown): void => this.#write(ANSWERS, { ok: false, value: this.#peer.encode(error) });
    const answer = ({ value }: { value: unknown }): void => {
      if (value instanceof Waiting) return void value.outcome.then(answer).catch(refuse);
      if (value instanceof Promise) void this.#trackRequest(value, request);
      this.#write(ANSWERS, { ok: true, value: this.#peer.encode(value) });
    };
    try {
      const member: unknown = key === undefined ? target : Reflect.get(target, key);
      const use = (): unknown => (args ? Reflect.apply(member as () => unknown, undefined, args) : member);
      if (key !== "emit" || !args) answer({ value: use() });
      else
        void this.#bus
          .emit(use)
          .then((calls) => this.#write(ANSWERS, { ok: true, value: this.#peer.encode(undefined), calls }));
    } catch (error) {
      refuse(error);
    }
  }

  async #trackRequest(work: Promise<unknown>, request: { member: string; afterCall: number }): Promise<void> {
    this.#childRequests.add(request);
    await work.catch(() => {});
    this.#childRequests.delete(request);
    if (this.#closing) this.close();
  }

  #describeExit(code: number | null, signal: string | null): string {
    if (/out of memory|allocation failed|bad_alloc/i.test(this.#fatalOutput)) return "ran out of memory";
    const said = this.#fatalOutput.split("\n").find((line) => /error|bwrap/i.test(line));
    return `ended its process (${signal ?? `exit code ${code}`})${said ? `: ${said}` : ""}`;
  }

  #error(reason: string, byAbort?: boolean): PiError {
    const message = `${this.#options.name} ${reason}`;
    return new PiError(byAbort ? "EXTENSION_STOPPED" : "EXTENSION_FAILED", message, "Tell its author, or remove it.");
  }

  #fail(reason: string, byAbort?: boolean): void {
    if (this.#ended) return;
    const error = this.#error(reason, byAbort);
    this.#ended = error;
    this.#child.kill("SIGKILL");
    const pending = [...this.#pending.values()];
    for (const { reject } of pending) reject(error);
    this.#peer.close(error);
    if (!this.#closing) this.#options.onFault(error, pending.length > 0);
  }
}
