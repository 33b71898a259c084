import { type ListenOptions, Server } from "node:net";
import { resolve } from "node:path";
import type { HostNetwork, ServerEvent } from "../../ipc/network.ts";
import type { Refuse } from "./guards.ts";
import { describe, errorOf, HostHandle } from "./handle.ts";

/** `listen` takes options, a port and a host, or a path. */
function optionsOf([first, second]: unknown[]): ListenOptions {
  if (typeof first === "object" && first !== null) return first;
  if (typeof first === "string" && !(Number(first) >= 0)) return { path: first };
  return { port: typeof first === "function" ? 0 : Number(first ?? 0), host: typeof second === "string" ? second : "" };
}

/** A server's socket is the host's, and so is each connection to it. Everything above them is Node's own. */
export function divertServers(network: HostNetwork, refuse: Refuse): void {
  function accept(server: Server, { id }: ServerEvent): void {
    const owner = (): { destroy(error: Error): void } | undefined => {
      const key = Object.getOwnPropertySymbols(handle.native).find((each) => each.description === "owner_symbol");
      return key && Reflect.get(handle.native, key);
    };
    const onError = (error: Error): void => owner()?.destroy(error);
    const handle: HostHandle = new HostHandle(network, false, () => handle.native, onError);
    handle.accept(id, (error) => {
      if (error || !server.listening) network.close(id);
      else Reflect.get(server, "_handle").onconnection(0, handle.native);
    });
  }

  Server.prototype.listen = function (this: Server, ...args: unknown[]): Server {
    if (this.listening) {
      throw Object.assign(new Error("The server is listening already"), { code: "ERR_SERVER_ALREADY_LISTEN" });
    }
    const options = optionsOf(args);
    const { path } = options;
    if (!path && !("port" in options)) throw refuse("listening on a handle");
    const port = Number(options.port ?? 0);
    if (!Number.isInteger(port) || port < 0 || port > 65535) {
      throw Object.assign(new RangeError(`${options.port} is no port`), { code: "ERR_SOCKET_BAD_PORT" });
    }
    const listener = args.findLast((each) => typeof each === "function");
    if (listener) this.once("listening", listener as () => void);

    const onEvent = (event: ServerEvent): void => void setImmediate(accept, this, event);
    const outcome = path
      ? network.listenAtPath(resolve(path), onEvent)
      : network.listen(options.host ?? "", port, onEvent);
    if (outcome.kind === "error") {
      process.nextTick(() => this.emit("error", errorOf(outcome)));
      return this;
    }
    const { id, local } = outcome;
    const nothing = (): number => 0;
    Reflect.set(this, "_handle", {
      listen: nothing,
      ref: nothing,
      unref: nothing,
      getsockname: path ? undefined : (into: object) => describe(local, into),
      close: () => network.close(id),
    });
    Reflect.set(this, "_pipeName", path);
    // Node's last step of `listen`, which takes a handle that is already there.
    Reflect.get(this, "_listen2").call(this, local.address, local.port, local.family);
    if (options.signal?.aborted) process.nextTick(() => this.close());
    options.signal?.addEventListener("abort", () => this.close());
    return this;
  };
}
