import { type LookupFunction, Socket, type TcpSocketConnectOpts } from "node:net";
import { resolve } from "node:path";
import type { HostNetwork } from "../../ipc/network.ts";
import { HostHandle } from "./handle.ts";
import { familyOf } from "./lookup.ts";

type Options = Partial<TcpSocketConnectOpts> & { path?: string | null };

/** `connect` takes options, a port and a host, or a path. Node's own callers pass all of that as one array. */
function optionsOf(args: unknown[]): { options: Options; listener: unknown } {
  const list: unknown[] = Array.isArray(args[0]) ? args[0] : args;
  const [first, second] = list;
  const listener = list.findLast((each) => typeof each === "function");
  if (typeof first === "object" && first !== null) return { options: first, listener };
  if (typeof first === "string" && !(Number(first) >= 0)) return { options: { path: first }, listener };
  return { options: { port: first as number, host: typeof second === "string" ? second : undefined }, listener };
}

/**
 * Stands where Node looks a name up. The host resolves and dials in one step, so this answers with the address that
 * it reached. A `lookup` of the caller's own is asked first, and the host then judges the addresses that it gave.
 */
function dialling(handle: HostHandle, { port, lookup }: Options, secure: boolean): LookupFunction {
  return (name, options, done) => {
    const attempt = ([host = name, ...others]: string[], firstError?: Error): void =>
      handle.dial({ host, port: Number(port ?? 0), family: familyOf(options.family), secure }, (error, remote) => {
        if (error && others.length > 0) attempt(others, firstError ?? error);
        else done(error ? (firstError ?? error) : null, remote?.address ?? "", remote?.family);
      });
    if (!lookup) return attempt([name]);
    lookup(name, { ...options, all: true }, (error, found) => {
      if (error) done(error, "");
      else attempt(Array.isArray(found) ? found.map(({ address }) => address) : [found]);
    });
  };
}

/** To Node a Unix socket is then a host like any other, which the host dials as it is looked up. */
function toPath(handle: HostHandle, path: string): Options {
  const lookup: LookupFunction = (_name, _options, done) =>
    handle.dialPath(path, (error, remote) => done(error ?? null, remote?.address ?? "", remote?.family));
  return { path: undefined, host: "localhost", port: 0, lookup };
}

/** The kernel would take a tick's writes at once. Sent one by one, the peer could act on the first long before the next. */
function joinWrites(socket: Socket): void {
  const { write, destroy } = Object.getPrototypeOf(socket) as Socket;
  socket.write = (...args: unknown[]): boolean => {
    if (!socket.writableCorked) {
      socket.cork();
      process.nextTick(() => socket.uncork());
    }
    return Reflect.apply(write, socket, args);
  };
  socket.destroy = (...args: unknown[]): Socket => {
    socket.uncork();
    return Reflect.apply(destroy, socket, args);
  };
}

/** Every client in Node and on npm ends in `Socket.prototype.connect`, so that is the one place to divert. */
export function divertSockets(network: HostNetwork): void {
  const { prototype } = Socket;
  const { connect } = prototype;
  // What Node itself calls to give a socket another handle, when it tries a host's next address.
  const replaceHandle = Object.getOwnPropertySymbols(prototype).find(
    ({ description }) => description === "kReinitializeHandle",
  );

  prototype.connect = function (this: Socket, ...args: unknown[]): Socket {
    const { options, listener } = optionsOf(args);
    if (!replaceHandle) throw new Error(`Confined extensions have no network on Node ${process.version}`);

    const secure = "encrypted" in this;
    const outermost = (): object => Reflect.get(this, "_handle");
    const handle = new HostHandle(network, secure, outermost, (error) => this.destroy(error));
    Reflect.get(this, replaceHandle).call(this, handle.native);
    Object.assign(this, { _peername: null, _sockname: null }, secure && { ssl: outermost() });
    const diverted = {
      ...options,
      lookup: dialling(handle, options, secure),
      autoSelectFamily: false,
      localAddress: undefined,
      localPort: undefined,
      ...(options.path && toPath(handle, resolve(options.path))),
    };
    Reflect.apply(connect, this, [diverted, listener]);
    // Only now, since Node's `connect` puts its own `write` back.
    if (options.path) joinWrites(this);
    return this;
  };

  // Node resets only a handle of its own kind.
  prototype.resetAndDestroy = function (this: Socket): Socket {
    return this.destroy();
  };
}
