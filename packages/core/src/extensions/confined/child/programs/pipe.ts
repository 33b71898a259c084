import type { PipeCalls, PipeEvent } from "../../ipc/programs.ts";
import { newNativeStream, piecesOf } from "../network/handle.ts";

/** Node's own handle for a pipe, which was never opened. */
export interface PipeHandle {
  onread(bytes: unknown): void;
  close(done?: () => void): void;
}

const STREAM_METHODS =
  `readStart readStop shutdown writev writeBuffer writeUtf8String writeAsciiString writeLatin1String
  writeUcs2String`.split(/\s+/);

/** The negative number by which Node's handles report a system error. */
export const errorNumber = (code: string): number | undefined =>
  [...process.getBuiltinModule("node:util").getSystemErrorMap()].find(([, [name]]) => name === code)?.[0];

/** A write's pieces, or the shutdown. */
interface Sending {
  pieces: Uint8Array[] | undefined;
  finish(status: number): void;
}

/** This process's end of one of a program's pipes, which the host holds. */
export class HostPipe {
  onData: (bytes: Uint8Array) => void = () => {};
  onEnd = (): void => {};
  readonly #host: PipeCalls;
  readonly #address: [pid: number, fd: number];
  /** `null` is the end. */
  readonly #unread: (Uint8Array | null)[] = [];
  readonly #sending: Sending[] = [];
  #reading = false;
  #closed = false;

  constructor(host: PipeCalls, pid: number, fd: number) {
    this.#host = host;
    this.#address = [pid, fd];
  }

  receive(event: PipeEvent): void {
    if (this.#closed) return;
    if (event.kind !== "sent") {
      this.#unread.push(event.kind === "data" ? event.bytes : null);
      this.#deliver();
      return;
    }
    const isOver = event.failed || !this.#sending[0]?.pieces?.length;
    const finished = isOver ? this.#sending.shift() : undefined;
    this.#sendNext();
    finished?.finish(event.failed ? (errorNumber("EPIPE") ?? -1) : 0);
  }

  setReading(reading: boolean): number {
    this.#reading = reading;
    if (reading && this.#unread.length > 0) setImmediate(() => this.#deliver());
    return 0;
  }

  /** With no `buffers`, ends the program's input. */
  send(buffers: Uint8Array[] | undefined, finish: Sending["finish"]): number {
    this.#sending.push({ pieces: buffers && piecesOf(buffers), finish });
    if (this.#sending.length === 1) this.#sendNext();
    return 0;
  }

  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.#host.close(...this.#address);
    setImmediate(() => {
      for (const { finish } of this.#sending.splice(0)) finish(errorNumber("ECANCELED") ?? -1);
    });
  }

  /** Has Node's handle read and write here. All above it, a socket or an IPC channel, is then Node's own. */
  attach(handle: PipeHandle): void {
    const native = newNativeStream();
    Object.assign(native, {
      isClosing: () => this.#closed,
      onread: (bytes: unknown) => handle.onread(bytes),
      onreadstart: () => this.setReading(true),
      onreadstop: () => this.setReading(false),
      onwrite: (request: object, buffers: Uint8Array[]) =>
        this.send(buffers, (status) => native.finishWrite(request, status)),
      onshutdown: (request: object) => this.send(undefined, (status) => native.finishShutdown(request, status)),
    });
    this.onData = (bytes) => native.readBuffer(bytes);
    this.onEnd = () => native.emitEOF();
    for (const key of STREAM_METHODS) Object.assign(handle, { [key]: Reflect.get(native, key).bind(native) });
    const { close } = handle;
    handle.close = (done) => {
      this.close();
      close.call(handle, done);
    };
  }

  #deliver(): void {
    while (this.#reading && !this.#closed && this.#unread.length > 0) {
      const bytes = this.#unread.shift();
      if (bytes) {
        this.#host.taken(...this.#address, bytes.length);
        this.onData(bytes);
      } else this.onEnd();
    }
  }

  #sendNext(): void {
    const [next] = this.#sending;
    if (!next || this.#closed) return;
    if (next.pieces) this.#host.write(...this.#address, next.pieces.shift() ?? new Uint8Array());
    else this.#host.end(...this.#address);
  }
}
