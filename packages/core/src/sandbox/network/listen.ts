import { once } from "node:events";
import { createServer, isIPv4, type Server } from "node:net";
import { allows } from "../../capabilities/compare.ts";
import type { Denial } from "../../capabilities/denial.ts";

/** Every interface is what code gets that names none, so it is taken to mean this machine. */
function loopbackFor(host: string): string | undefined {
  if (["", "0.0.0.0", "::", "localhost"].includes(host.toLowerCase())) return "127.0.0.1";
  return host === "::1" || (isIPv4(host) && host.startsWith("127.")) ? host : undefined;
}

export function listenDenial(
  name: string,
  capabilities: readonly string[],
  host: string,
  port: number,
): Denial | undefined {
  if (!loopbackFor(host)) return { name, capability: "full", use: "listening on another interface than loopback" };
  const use = `listening on ${port ? `port ${port}` : "a port"} of this machine`;
  return allows(capabilities, "listen") ? undefined : { name, capability: "listen", use };
}

/** It does not keep pi running, and its connections come paused. */
export async function listenOnLoopback(host: string, port: number): Promise<Server> {
  const server = createServer({ allowHalfOpen: true, pauseOnConnect: true, noDelay: true }).unref();
  await once(server.listen(port, loopbackFor(host) ?? "127.0.0.1"), "listening");
  return server.on("error", () => {});
}
