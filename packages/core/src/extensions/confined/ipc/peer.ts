import type { AssistantStream } from "../../../ai/types.ts";
import { codeOf, type ErrorCode, PiError } from "../../../base/errors.ts";
import { type FlatNode, flattenForest, isForest, unflattenForest } from "../../../base/forest.ts";
import { isRecord } from "../../../base/record.ts";
import { fetcherOf, type Members } from "../../api-object.ts";
import { ComponentCall } from "./component-call.ts";
import type { ReferenceUpdate } from "./messages.ts";
import { Exports, Imports, viewOf } from "./references.ts";

interface PeerOptions {
  send(message: ReferenceUpdate): void;
  /** Calls what the other end exported. The child's calls return at once; the host's return a promise. */
  call(ref: number, key: string | undefined, args: unknown[] | undefined): unknown;
  onFunction?(proxy: object, ref: number): void;
  /** Given at the host's end only. An object that has them goes by reference, so that its getters stay live. */
  membersOf?(value: object): Members | undefined;
  /** Turns an object that this end knows into one that can cross. */
  simplify?(value: object): object;
}

type Tagged = { $: string } & Record<string, unknown>;
type Remote = (...args: unknown[]) => unknown;

/** More than any real extension has in flight. Each is memory that the other end makes this one hold. */
const MAX_PENDING = 100_000;

const isStream = (value: object): value is AssistantStream =>
  Symbol.asyncIterator in value && typeof (value as AssistantStream).result === "function";

/** Merging would make `__proto__` a prototype, and the language itself calls a function under the other names. */
const isInert = ([key, value]: [string, unknown]): boolean =>
  key !== "__proto__" && !(typeof value === "function" && ["then", "toJSON", "toString", "valueOf"].includes(key));

function expect<T>(value: unknown, type: "number" | "string" | "function" | "array"): T {
  if (type === "array" ? Array.isArray(value) : typeof value === type) return value as T;
  throw new Error(`a value should be a ${type}`);
}

/**
 * One end of the link between the agent and a confined extension. Data is copied; functions, promises, signals and
 * streams become proxies. Decoding trusts nothing: it builds only these kinds of value, and throws on anything else.
 */
export class Peer {
  readonly exports = new Exports();
  readonly #imports: Imports;
  readonly #promises = new Map<number, { resolve(value: unknown): void; reject(error: unknown): void }>();
  readonly #signals = new Map<number, AbortController>();
  readonly #options: PeerOptions;
  readonly #isHost: boolean;
  /** Most signals are never aborted, and the other end would keep their proxies for ever. */
  readonly #lostSignals = new FinalizationRegistry((ref: number) => this.#options.send({ kind: "forget", ref }));
  #promiseCount = 0;

  constructor(options: PeerOptions) {
    this.#options = options;
    this.#isHost = options.membersOf !== undefined;
    this.#imports = new Imports((ref, count) => options.send({ kind: "release", ref, count }));
  }

  /** Whether the other end has promised something that has not come yet. */
  get isWaiting(): boolean {
    return this.#promises.size > 0;
  }

  encode(value: unknown, path: Set<unknown> = new Set()): unknown {
    if (value === undefined || typeof value === "symbol") return { $: "undefined" };
    if (typeof value === "function") return { $: "function", ref: this.exports.add(value) };
    if (typeof value === "bigint") return String(value);
    if (typeof value === "number" && !Number.isFinite(value)) return { $: "number", text: String(value) };
    if (typeof value !== "object" || value === null) return value;
    const members = this.#options.membersOf?.(value);
    if (members) return { $: "view", ref: this.exports.add(value), members };
    const fetch = fetcherOf(value);
    if (fetch) return { $: "unchanging", ref: this.exports.add(fetch) };
    if (path.has(value)) return "[Circular]";
    path.add(value);
    const encoded = this.#encodeObject(this.#options.simplify?.(value) ?? value, (inner) => this.encode(inner, path));
    path.delete(value);
    return encoded;
  }

  #encodeObject(value: object, encode: (inner: unknown) => unknown): unknown {
    if (this.#isHost && isForest(value)) return { $: "forest", items: encode(flattenForest(value)) };
    if (Array.isArray(value)) return Array.from(value, encode);
    if (value instanceof ComponentCall) return { $: "component", request: encode(value.request) };
    if (value instanceof Promise) return { $: "promise", ref: this.#sendWhenSettled(value) };
    if (value instanceof AbortSignal) {
      const known = this.exports.has(value);
      const ref = this.exports.idOf(value);
      if (!known) this.#follow(value, ref);
      return { $: "signal", ref, aborted: value.aborted };
    }
    if (value instanceof Error) {
      const hint = value instanceof PiError ? value.hint : undefined;
      return { $: "error", name: String(value.name), message: String(value.message), code: codeOf(value), hint };
    }
    if (value instanceof Uint8Array) {
      return { $: "bytes", text: Buffer.from(value.buffer, value.byteOffset, value.length).toString("base64") };
    }
    if (value instanceof Set) return { $: "set", items: [...value].map(encode) };
    if (value instanceof Map) return { $: "map", items: [...value].map(encode) };
    if (isStream(value)) {
      let events: AsyncIterator<unknown> | undefined;
      const next = (): Promise<unknown> => {
        events ??= value[Symbol.asyncIterator]();
        return events.next();
      };
      return { $: "stream", next: encode(next), result: encode(() => value.result()) };
    }
    if ("toJSON" in value && typeof value.toJSON === "function") return encode(value.toJSON());
    // An extension's method keeps its `this`, though several objects may share the function.
    const held = (inner: unknown): unknown =>
      typeof inner === "function" && !this.#isHost ? inner.bind(value) : inner;
    const fields = Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, encode(held(inner))]));
    return Object.hasOwn(fields, "$") ? { $: "object", fields } : fields;
  }

  #follow(signal: AbortSignal, ref: number): void {
    signal.addEventListener("abort", () => this.#options.send({ kind: "abort", ref }), { once: true });
    this.#lostSignals.register(signal, ref);
  }

  #sendWhenSettled(promise: Promise<unknown>): number {
    const ref = ++this.#promiseCount;
    const send = (ok: boolean, value: unknown): void =>
      this.#options.send({ kind: "settle", ref, ok, value: this.encode(value) });
    promise.then((value) => send(true, value)).catch((error) => send(false, error));
    return ref;
  }

  decode(value: unknown): unknown {
    if (Array.isArray(value)) return value.map((inner) => this.decode(inner));
    if (!isRecord(value)) return value;
    return Object.hasOwn(value, "$") ? this.#decodeTagged(value as Tagged) : this.#decodeFields(value);
  }

  #decodeFields(fields: object): object {
    const entries = Object.entries(fields).map(([key, inner]): [string, unknown] => [key, this.decode(inner)]);
    return Object.fromEntries(this.#isHost ? entries.filter(isInert) : entries);
  }

  /** How a call or a promise ended. A result that is itself a promise could wait for ever, past every time limit. */
  decodeOutcome(ok: boolean, encoded: unknown): unknown {
    const value = this.decode(encoded);
    if (value instanceof Promise) throw new Error("a result is a promise");
    if (ok || value instanceof Error || !this.#isHost) return value;
    // The agent turns what was thrown into text, which an object can make fail.
    return new Error(typeof value === "object" && value ? JSON.stringify(encoded).slice(0, 1000) : String(value));
  }

  #decodeTagged(value: Tagged): unknown {
    const { call } = this.#options;
    const ref = (): number => expect(value.ref, "number");
    if (this.#promises.size + this.#signals.size > MAX_PENDING)
      throw new Error("too many promises and signals are open");
    switch (value.$) {
      case "undefined":
        return undefined;
      case "number":
        return Number(expect(value.text, "string"));
      case "bytes":
        return Buffer.from(expect<string>(value.text, "string"), "base64");
      case "set":
        return new Set(this.decode(expect(value.items, "array")) as unknown[]);
      case "map":
        return new Map(this.decode(expect(value.items, "array")) as [unknown, unknown][]);
      case "object":
        return this.#decodeFields(Object(value.fields));
      case "error":
        return errorFrom(value);
      case "function":
        return this.#imports.get(ref(), () => {
          const proxy: Remote = (...args) => call(ref(), undefined, args);
          this.#options.onFunction?.(proxy, ref());
          return proxy;
        });
      case "view":
        // The host cannot wait for a getter.
        if (this.#isHost) break;
        return this.#imports.get(ref(), () => viewOf(value.members as Members, (key, args) => call(ref(), key, args)));
      case "unchanging":
        if (this.#isHost) break;
        return this.#imports.get(ref(), () => call(ref(), undefined, []) as object);
      case "forest":
        // It would be a way round the limit on depth.
        if (this.#isHost) break;
        return unflattenForest(this.decode(value.items) as FlatNode[]);
      case "component":
        if (this.#isHost) break;
        return new ComponentCall(this.decode(value.request));
      case "promise":
        return this.#promiseFor(ref());
      case "signal": {
        const controller = this.#signals.get(ref()) ?? new AbortController();
        if (value.aborted) controller.abort();
        else this.#signals.set(ref(), controller);
        return controller.signal;
      }
      case "stream": {
        const [next, result] = [value.next, value.result].map((each) => expect<Remote>(this.decode(each), "function"));
        return { [Symbol.asyncIterator]: () => ({ next }), result };
      }
    }
    throw new Error("a value is of no known kind");
  }

  #promiseFor(ref: number): Promise<unknown> {
    const promise = new Promise((resolve, reject) => this.#promises.set(ref, { resolve, reject }));
    // A rejection that the child causes must not count as the agent's own stray one.
    if (this.#isHost) promise.catch(() => {});
    return promise;
  }

  applyUpdate(message: ReferenceUpdate): void {
    const { ref } = message;
    if (message.kind === "release") this.exports.release(ref, message.count);
    else if (message.kind === "settle") {
      const value = this.decodeOutcome(message.ok, message.value);
      this.#promises.get(ref)?.[message.ok ? "resolve" : "reject"](value);
      this.#promises.delete(ref);
    } else {
      if (message.kind === "abort") this.#signals.get(ref)?.abort();
      this.#signals.delete(ref);
    }
  }

  /** The other end is gone: nothing that it promised will come, and what it started is called off. */
  close(reason: Error): void {
    for (const { reject } of this.#promises.values()) reject(reason);
    for (const controller of this.#signals.values()) controller.abort(reason);
    this.#promises.clear();
    this.#signals.clear();
  }
}

function errorFrom({ name, message, code, hint }: Tagged): Error {
  const text = expect<string>(message, "string");
  const stable = typeof code === "string" && /^\w{1,64}$/.test(code) ? code : undefined;
  if (stable && typeof hint === "string") return new PiError(stable as ErrorCode, text, hint);
  return Object.assign(new Error(text), { name: expect(name, "string") }, stable && { code: stable });
}
