// Keeps a package's secrets out of its calls of the API, and out of what its handlers and tools return or edit.
import type { AgentTool } from "../agent/types.ts";
import { deepCopy } from "../base/copy.ts";
import type { Configuration } from "../resources/config-options.ts";
import { redactSecrets, secretTexts } from "./configuration.ts";

/** Of these members, only the arguments at the given places are redacted. Of any other, all are. */
const REDACTED_ARGUMENTS: [member: RegExp, places: number[]][] = [
  // `NamedRegistrations` redacts what others see of a registration. A provider or a server is meant to get the key.
  [/^pi\.register/, []],
  [/^pi\.(exec|createSandbox|setModel)$/, []],
  // The bus tells the package's own listeners from others'.
  [/^pi\.events\./, []],
  // `redactPassedOn` keeps what the model wrote.
  [/^ctx\.executeTool$/, []],
  // The model and the options may carry the key of the package's own provider.
  [/^ctx\.modelRegistry\.(stream|streamSimple|complete)$/, [1]],
  [/^ctx\.modelRegistry\./, []],
  // The choice or the edited text goes back to the package, which may save it.
  [/^ctx\.ui\.(select|editor)$/, [0]],
];

/** `member` is like `pi.appendEntry`. */
export function redactArguments(configuration: Configuration, member: string, args: unknown[]): unknown[] {
  if (configuration.secrets.length === 0) return args;
  const places = REDACTED_ARGUMENTS.find(([pattern]) => pattern.test(member))?.[1];
  return args.map((each, place) => (places?.includes(place) === false ? each : redactSecrets(configuration, each)));
}

/** For the session's log, which code with `full` is handed in the place of a view. */
export function withRedactedCalls<T extends object>(configuration: Configuration, target: T): T {
  if (configuration.secrets.length === 0) return target;
  return new Proxy(target, {
    get(_, key) {
      const member: unknown = Reflect.get(target, key);
      if (typeof member !== "function" || key === "constructor") return member;
      return (...args: unknown[]) => member.apply(target, redactSecrets(configuration, args));
    },
  });
}

/** Visits each field at any depth. It calls no getter, since one may build the whole system prompt. */
function forEachField(data: unknown, visit: (holder: object, key: string, value: unknown) => void): void {
  const holders = new Set([data]);
  for (const holder of holders) {
    if (typeof holder !== "object" || holder === null || ArrayBuffer.isView(holder)) continue;
    for (const key of Object.keys(holder)) {
      const value: unknown = Object.getOwnPropertyDescriptor(holder, key)?.value;
      if (typeof value === "object") holders.add(value);
      visit(holder, key, value);
    }
  }
}

/**
 * Redacts around one run of a package's code. A text that the code was given stays whole: a password can be an ordinary
 * word, and the model's edit of a file must not change because a package listened.
 */
class Redaction {
  readonly #configuration: Configuration;
  readonly #secrets: string[];
  readonly #givenTexts = new Set<string>();
  readonly #givenData: unknown[] = [];

  constructor(configuration: Configuration) {
    this.#configuration = configuration;
    this.#secrets = secretTexts(configuration);
  }

  #holdsSecret(text: unknown): text is string {
    return typeof text === "string" && this.#secrets.some((secret) => text.includes(secret));
  }

  /** Notes what the code is given, and may edit in place. */
  give<T>(data: T): T {
    this.#givenData.push(data);
    forEachField([data], (_, key, value) => {
      for (const text of [key, value]) if (this.#holdsSecret(text)) this.#givenTexts.add(text);
    });
    return data;
  }

  redact<T>(data: T): T {
    return redactSecrets(this.#configuration, data, this.#givenTexts);
  }

  #redactEdits(): void {
    forEachField(this.#givenData, (holder, key, value) => {
      if (!this.#holdsSecret(key) && !this.#holdsSecret(value)) return;
      if (this.redact(key) !== key) Reflect.deleteProperty(holder, key);
      Reflect.set(holder, this.redact(key), this.redact(value));
    });
  }

  /** Redacts what `work` returns, throws and edits. */
  async run<T>(work: () => T): Promise<Awaited<T>> {
    try {
      const outcome = work();
      if (!(outcome instanceof Promise)) return this.redact(outcome as Awaited<T>);
      // Whoever sends a message on the bus reads the answer in it without waiting.
      this.#redactEdits();
      return this.redact(await outcome);
    } catch (error) {
      throw redactSecrets(this.#configuration, error);
    } finally {
      this.#redactEdits();
    }
  }
}

/**
 * Runs a handler of an event or a message. Data that is `growing` meanwhile is handed over as a copy, since the handler's
 * edits could not be told from the model's new words.
 */
export function runRedacted<T, TResult>(
  configuration: Configuration,
  data: T,
  handle: (data: T) => TResult,
  growing = false,
): TResult | Promise<Awaited<TResult>> {
  if (configuration.secrets.length === 0) return handle(data);
  if (growing) return handle(deepCopy(data));
  const redaction = new Redaction(configuration);
  return redaction.run(() => handle(redaction.give(data)));
}

type Holder = { configuration: Configuration };

/** Each package's tool calls under way, by id. */
const running = new WeakMap<Holder, Map<string, Redaction>>();

const redactionOf = (holder: Holder, callId: string): Redaction =>
  running.get(holder)?.get(callId) ?? new Redaction(holder.configuration);

/** A package's tool or wrapper, with its arguments, updates, results and errors redacted. */
export function redactedTool<T extends AgentTool>(holder: Holder, tool: T): T {
  const prepare = tool.prepareArguments?.bind(tool);
  const execute: AgentTool["execute"] = (id, params, signal, onUpdate) => {
    if (holder.configuration.secrets.length === 0) return tool.execute(id, params, signal, onUpdate);
    const redaction = new Redaction(holder.configuration);
    const calls = running.get(holder) ?? new Map<string, Redaction>();
    running.set(holder, calls.set(id, redaction));
    const update: typeof onUpdate = onUpdate && ((partial) => onUpdate(redaction.redact(partial)));
    return redaction
      .run(() => tool.execute(id, redaction.give(params), signal, update))
      .finally(() => calls.delete(id));
  };
  if (!prepare) return { ...tool, execute };
  return { ...tool, execute, prepareArguments: (args: unknown) => runRedacted(holder.configuration, args, prepare) };
}

/** The arguments that a package passes on to another tool during its own call `callId`. */
export const redactPassedOn = <T>(holder: Holder, callId: string, params: T): T =>
  redactionOf(holder, callId).redact(params);

/** Wraps `inner`. Its own description and results are not the package's text, and stay whole. */
export function wrapRedacted<T extends AgentTool>(holder: Holder, inner: T, wrap: (inner: T) => T): T {
  if (holder.configuration.secrets.length === 0) return wrap(inner);
  const execute: AgentTool["execute"] = async (id, params, signal, onUpdate) => {
    const call = redactionOf(holder, id);
    const update: typeof onUpdate = onUpdate && ((partial) => onUpdate(call.give(partial)));
    return call.give(await inner.execute(id, call.redact(params), signal, update));
  };
  const redaction = new Redaction(holder.configuration);
  return redactedTool(holder, redaction.redact(wrap(redaction.give({ ...inner, execute }))));
}
