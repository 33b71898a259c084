import { Socket } from "node:net";

/** Makes the denial of something that no grant short of `full` allows. */
export type Refuse = (use: string) => Error;

/** Stops a socket at the moment when Node gives it a handle, which is before any system call. */
function handleFor(options: { port: number } | { path: string }): object {
  let caught: { close(): void } | undefined;
  const socket = Object.defineProperty(new Socket(), "_handle", {
    get: () => null,
    set(handle) {
      caught = handle;
      throw handle;
    },
  });
  try {
    socket.connect(options);
  } catch (error) {
    if (!caught) throw error;
  }
  caught?.close();
  return caught as object;
}

function udpHandle(): object {
  const socket = process.getBuiltinModule("node:dgram").createSocket("udp4");
  const state = Object.getOwnPropertySymbols(socket).find(({ description }) => description === "state symbol");
  const { handle } = Reflect.get(socket, state as symbol);
  socket.close();
  return handle;
}

/**
 * Takes away every way to the network but the host. The native methods are overwritten on their prototypes, so a handle
 * that is dug out of a socket is as useless as the module that made it. Where Node differs, this throws and nothing loads.
 */
export function guardNetwork(refuse: Refuse): void {
  const forbid = (holder: object, names: RegExp, use: string, rejects = false): void => {
    const found = Object.getOwnPropertyNames(holder).filter((name) => names.test(name));
    if (found.length === 0) throw new Error(`pi cannot keep an extension from ${use} on Node ${process.version}`);
    const value = (): Promise<never> => {
      if (rejects) return Promise.reject(refuse(use));
      throw refuse(use);
    };
    for (const name of found) Object.defineProperty(holder, name, { value });
  };
  const dns = process.getBuiltinModule("node:dns");
  const { getPrototypeOf } = Object;

  forbid(getPrototypeOf(handleFor({ port: 1 })), /^(connect|bind|listen|open)/, "a raw socket");
  forbid(getPrototypeOf(handleFor({ path: "none" })), /^(connect|bind|listen)/, "a Unix socket or a named pipe");
  forbid(getPrototypeOf(udpHandle()), /^(connect|bind|send|open|add|recvStart)/, "UDP");
  forbid(getPrototypeOf(Reflect.get(new dns.Resolver(), "_handle")), /^(query|getHostByAddr)/, "a direct DNS query");
  forbid(dns, /^lookupService$/, "a direct DNS query");
  forbid(dns.promises, /^lookupService$/, "a direct DNS query", true);

  // These would reach the handles only on a later turn, where the extension could not catch the denial.
  forbid(process.getBuiltinModule("node:dgram").Socket.prototype, /^(bind|connect|send)$/, "UDP");
}
