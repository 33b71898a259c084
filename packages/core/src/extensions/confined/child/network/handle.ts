import { PassThrough } from "node:stream";
import type { DialRequest } from "../../../../sandbox/network/dial.ts";
import { type Endpoint, type Failure, type HostNetwork, MAX_WRITE_BYTES, type SocketEvent } from "../../ipc/network.ts";

/** Node's `JSStream`: a native stream whose reads and writes are done by JavaScript. */
export interface NativeStream {
  readBuffer(bytes: Uint8Array): void;
  emitEOF(): void;
  finishWrite(request: object, status: number): void;
  finishShutdown(request: object, status: number): void;
}

interface ConnectRequest {
  oncomplete(status: number, handle: object, request: object, readable: boolean, writable: boolean): void;
}

type Connected = (error: Error | undefined, remote?: Endpoint) => void;

/** A write's pieces, or the shutdown. */
interface Sending {
  pieces: Uint8Array[] | undefined;
  finish(status: number): void;
}

let JSStream: (new () => NativeStream) | undefined;

/** Node does not export the class, but puts one beneath a TLS socket that wraps a plain stream. */
export function newNativeStream(): NativeStream {
  if (!JSStream) {
    const { TLSSocket, createSecureContext } = process.getBuiltinModule("node:tls");
    const sample = new TLSSocket(new PassThrough(), { secureContext: createSecureContext({ ca: [] }) });
    JSStream = Reflect.get(sample, "_handle")._parent.constructor as new () => NativeStream;
    sample.destroy();
  }
  return new JSStream();
}

export const errorOf = ({ error, details }: Failure): Error => Object.assign(error, details);

export function describe(endpoint: Endpoint | undefined, into: object): number {
  if (endpoint) Object.assign(into, { ...endpoint, family: `IPv${endpoint.family}` });
  return 0;
}

export function piecesOf(buffers: Uint8Array[]): Uint8Array[] {
  const bytes = buffers.length === 1 && buffers[0] ? buffers[0] : Buffer.concat(buffers);
  const count = Math.ceil(bytes.length / MAX_WRITE_BYTES);
  return Array.from({ length: count }, (_, at) => bytes.subarray(at * MAX_WRITE_BYTES, (at + 1) * MAX_WRITE_BYTES));
}

/**
 * Takes the place of the TCP handle beneath a `net.Socket`, and leads to a socket of the host's. Everything above it is
 * Node's own, so TLS, HTTP and HTTP/2 run in this process as they always do.
 */
export class HostHandle {
  readonly native = newNativeStream();
  readonly #network: HostNetwork;
  readonly #onError: (error: Error) => void;
  readonly #sending: Sending[] = [];
  #id = 0;
  #ends: { remote: Endpoint; local: Endpoint } | undefined;
  #reading = false;
  #asked = false;
  #closed = false;

  constructor(network: HostNetwork, secure: boolean, outermost: () => object, onError: (error: Error) => void) {
    this.#network = network;
    this.#onError = onError;
    const { native } = this;
    const connect = (request: ConnectRequest, host: string, port: number): number => {
      const complete = (): void => request.oncomplete(0, outermost(), request, true, true);
      if (this.#ends) process.nextTick(complete);
      else this.dial({ host, port, family: 0, secure }, (error) => (error ? onError(error) : complete()));
      return 0;
    };
    Object.assign(native, {
      connect,
      connect6: connect,
      getpeername: (into: object) => describe(this.#ends?.remote, into),
      getsockname: (into: object) => describe(this.#ends?.local, into),
      setKeepAlive: (on: boolean, seconds: number) => {
        if (on && this.#ends) network.keepAlive(this.#id, seconds || 60);
        return 0;
      },
      isClosing: () => this.#closed,
      onreadstart: () => this.#setReading(true),
      onreadstop: () => this.#setReading(false),
      onwrite: (request: object, buffers: Uint8Array[]) =>
        this.#queue({ pieces: piecesOf(buffers), finish: (status) => native.finishWrite(request, status) }),
      onshutdown: (request: object) =>
        this.#queue({ pieces: undefined, finish: (status) => native.finishShutdown(request, status) }),
      close: (done?: () => void) => this.#close(done),
    });
  }

  /** After a failure it may be called again, with another host. */
  dial(request: DialRequest, done: Connected): void {
    this.#open((listener) => this.#network.dial(request, listener), done);
  }

  dialPath(path: string, done: Connected): void {
    this.#open((listener) => this.#network.dialPath(path, listener), done);
  }

  /** Takes a connection that has come to a server. */
  accept(id: number, done: Connected): void {
    this.#open((listener) => this.#network.accept(id, listener), done);
  }

  #open(start: (listener: (event: SocketEvent) => void) => number, done: Connected): void {
    if (this.#closed) return;
    const receive = (event: SocketEvent): void => {
      if (this.#closed) return;
      if (event.kind === "connect") {
        this.#ends = event;
        this.#setReading(this.#reading);
        this.#sendNext();
        done(undefined, event.remote);
      } else if (event.kind === "error") (this.#ends ? this.#onError : done)(errorOf(event));
      else if (event.kind === "sent") this.#sent();
      else if (event.kind === "end") this.native.emitEOF();
      else {
        this.#asked = false;
        this.native.readBuffer(event.bytes);
        this.#setReading(this.#reading);
      }
    };
    // A turn of its own for each event, as from a real socket: what a listener throws must not be taken for our answer.
    this.#id = start((event) => void setImmediate(receive, event));
  }

  #setReading(reading: boolean): number {
    this.#reading = reading;
    if (reading && this.#ends && !this.#asked && !this.#closed) {
      this.#asked = true;
      this.#network.read(this.#id);
    }
    return 0;
  }

  #queue(sending: Sending): number {
    this.#sending.push(sending);
    if (this.#sending.length === 1) this.#sendNext();
    return 0;
  }

  #sendNext(): void {
    const [next] = this.#sending;
    if (!next || !this.#ends || this.#closed) return;
    if (next.pieces) this.#network.write(this.#id, next.pieces.shift() ?? new Uint8Array());
    else this.#network.end(this.#id);
  }

  #sent(): void {
    const finished = this.#sending[0]?.pieces?.length ? undefined : this.#sending.shift();
    this.#sendNext();
    finished?.finish(0);
  }

  #close(done?: () => void): void {
    if (!this.#closed && this.#id) this.#network.close(this.#id);
    this.#closed = true;
    setImmediate(() => {
      const { ECANCELED } = process.getBuiltinModule("node:os").constants.errno;
      for (const { finish } of this.#sending.splice(0)) finish(-ECANCELED);
      done?.();
    });
  }
}
