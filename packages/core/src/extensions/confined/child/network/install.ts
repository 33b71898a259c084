import { deny } from "../../../../capabilities/denial.ts";
import type { HostNetwork } from "../../ipc/network.ts";
import { explainFetchDenials } from "./denied-cause.ts";
import { guardNetwork, type Refuse } from "./guards.ts";
import { divertLookups } from "./lookup.ts";
import { divertServers } from "./servers.ts";
import { divertSockets } from "./sockets.ts";

interface NativeContext {
  addRootCerts(): void;
  addCACert(pem: string): void;
}

/**
 * Trusts the user's extra authorities wherever Node's own are trusted, as `NODE_EXTRA_CA_CERTS` does. The variable
 * itself would need its file inside the sandbox, and has Node 20 parse every root certificate at each start.
 */
function trustExtraAuthorities(read: () => string): void {
  const { context } = process.getBuiltinModule("node:tls").createSecureContext({ ca: [] });
  const prototype: NativeContext = Object.getPrototypeOf(context);
  const { addRootCerts } = prototype;
  let pem: string | undefined;
  prototype.addRootCerts = function (this: NativeContext): void {
    addRootCerts.call(this);
    pem ??= read();
    if (pem) this.addCACert(pem);
  };
}

/** From here on, this process reaches the network through the host or not at all. */
export function installNetwork(name: string, network: HostNetwork): void {
  const refuse: Refuse = (use) => deny({ name, capability: "full", use });
  guardNetwork(refuse);
  divertSockets(network);
  divertServers(network, refuse);
  divertLookups(network);
  explainFetchDenials();
  if (network.extraAuthorities) trustExtraAuthorities(network.extraAuthorities);
}
