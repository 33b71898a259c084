// Takes the place of the system beneath `ChildProcess`. Its options, streams, events and errors stay Node's own.
import type { ChildProcess } from "node:child_process";
import fs from "node:fs";
import { type Duplex, pipeline, Writable } from "node:stream";
import { codeOf, tryOrUndefined } from "../../../../base/errors.ts";
import type { HostPrograms, PipeEvent } from "../../ipc/programs.ts";
import { launchOf, type NodeLaunch, writeToDescriptor } from "./launch.ts";
import { errorNumber, HostPipe, type PipeHandle } from "./pipe.ts";

/** For the output of a program that has ended, where something that it started still holds the pipe. */
const LINGER_MS = 500;

/** One descriptor, as Node describes it to the handle. */
interface NodeStdio {
  type: "ignore" | "pipe" | "overlapped" | "inherit" | "fd" | "wrap";
  handle?: PipeHandle;
  fd?: number;
  /** For "wrap": a stream, such as another program's. */
  _stdio?: Duplex;
}

export interface Programs {
  host: HostPrograms;
  startFolder: string;
  pathOfDescriptor(fd: number): string | undefined;
  /** By process id, whether each that was started here still runs. */
  started: Map<number, boolean>;
}

export function signalName(signal: unknown): NodeJS.Signals | undefined {
  const { signals } = process.getBuiltinModule("node:os").constants;
  return Object.entries(signals).find((pair) => pair.includes(signal as string))?.[0] as NodeJS.Signals | undefined;
}

/** The caller may close its descriptor as soon as the program has started, so the file is opened again. */
function reopen({ pathOfDescriptor }: Programs, fd: number, flags: "r" | "a"): number | undefined {
  return tryOrUndefined(() => {
    const path = pathOfDescriptor(fd);
    return path === undefined ? undefined : fs.openSync(path, flags);
  });
}

function relayInput(programs: Programs, pipe: HostPipe, { fd = 0, _stdio }: NodeStdio): void {
  const own = _stdio ? undefined : reopen(programs, fd, "r");
  const source = _stdio ?? fs.createReadStream("", { fd: own ?? fd, autoClose: own !== undefined });
  const target = new Writable({
    write: (bytes, _, done) => pipe.send([bytes], (status) => done(status < 0 ? new Error("EPIPE") : null)),
    final: (done) => pipe.send(undefined, () => done()),
  });
  // Node is about to pause a stream that it hands to a program.
  process.nextTick(() => pipeline(source, target, () => pipe.close()));
}

/** Settles when all of the output has been passed on. */
function relayOutput(programs: Programs, pipe: HostPipe, { fd = 1, _stdio }: NodeStdio): Promise<void> {
  const own = _stdio || fd <= 2 ? undefined : reopen(programs, fd, "a");
  pipe.onData = (bytes) => {
    if (!_stdio) return writeToDescriptor(own ?? fd, bytes);
    pipe.setReading(false);
    _stdio.write(bytes, (error) => (error ? pipe.close() : pipe.setReading(true)));
  };
  pipe.setReading(true);
  return new Promise((ended) => {
    pipe.onEnd = () => {
      pipe.close();
      if (own !== undefined) fs.closeSync(own);
      ended();
    };
  });
}

/** Has the child report `error`, where Node would make one of its own from a number. */
function failWith(child: ChildProcess, error: Error): void {
  child.emit = (event: string, ...args: unknown[]) => {
    if (event !== "error") return Object.getPrototypeOf(child).emit.call(child, event, ...args);
    Reflect.deleteProperty(child, "emit");
    return child.emit(event, error);
  };
}

/** Node reads the end of each pipe of a program that did not start. */
function endPipes(stdio: NodeStdio[]): void {
  for (const [fd, { type, handle }] of stdio.entries()) {
    if (!handle || type === "wrap") continue;
    const drop = (): void => void setImmediate(() => pipe.receive({ kind: "sent", fd, failed: false }));
    const pipe = new HostPipe({ write: drop, end: drop, taken() {}, close() {} }, 0, fd);
    pipe.attach(handle);
    if (fd > 0) pipe.receive({ kind: "end", fd });
  }
}

/** Call it before Node's own `ChildProcess#spawn`, which fills in `given`. How it hands that on differs by version. */
export function divertHandle(programs: Programs, child: ChildProcess, given: unknown): void {
  const { host, started } = programs;
  const handle: { pid?: number; onexit(code: number, signal: string): void } = Reflect.get(child, "_handle");

  function spawn(): number {
    const options = given as NodeLaunch & { stdio: NodeStdio[] };
    // pi's own input is not a confined process's to hand on.
    const wanted = options.stdio.map(({ type, fd }) => (type === "ignore" || fd === 0 ? "ignore" : "pipe"));
    const pipes: (HostPipe | undefined)[] = [];
    let pid: number;
    try {
      // A turn of its own for each event, as from a real pipe.
      const listener = (event: PipeEvent): void => void setImmediate(() => pipes[event.fd]?.receive(event));
      pid = host.start(launchOf(options, wanted, programs.startFolder), listener);
    } catch (error) {
      endPipes(options.stdio);
      const number = errorNumber(codeOf(error) ?? "");
      if (number === undefined) failWith(child, error as Error);
      return number ?? errorNumber("EACCES") ?? -1;
    }
    handle.pid = pid;
    started.set(pid, true);

    const relays: Promise<void>[] = [];
    for (const [fd, each] of options.stdio.entries()) {
      if (wanted[fd] === "ignore") continue;
      const pipe = new HostPipe(host, pid, fd);
      pipes[fd] = pipe;
      if (each.handle && each.type !== "wrap") pipe.attach(each.handle);
      else if (fd === 0) relayInput(programs, pipe, each);
      else relays.push(relayOutput(programs, pipe, each));
    }
    void host.exited(pid).then(async ({ code, signal }) => {
      // Whoever hears of the exit expects to find the output in its file.
      if (relays.length > 0) {
        await Promise.race([Promise.all(relays), new Promise((over) => setTimeout(over, LINGER_MS).unref())]);
      }
      setImmediate(() => {
        started.set(pid, false);
        handle.onexit(code ?? 0, signal ?? "");
      });
    });
    return 0;
  }

  function kill(number: number): number {
    if (!handle.pid || !started.get(handle.pid)) return errorNumber("ESRCH") ?? -1;
    const signal = signalName(number);
    if (signal) host.kill(handle.pid, signal, false);
    return 0;
  }
  Object.assign(handle, { spawn, kill });
}
