// With a `cafile`, npm's libraries parse its certificates anew for each connection, and put their text into the name
// of each request's pool. A system's 150 take a quarter of a large restore's time that way.
import { createSecureContext, type SecureContext } from "node:tls";
import agents from "@npmcli/agent";
import { digest } from "@pi-market/core/base/digest";
import type { NpmOptions } from "./config.ts";

const contexts = new WeakMap<string[], { ca: string; secureContext: SecureContext }>();

/** Options for a request to `url` that trust the same certificates, parsed once. */
export function withSharedTrust(options: NpmOptions, url: string): NpmOptions {
  const { ca, cert, key, httpsProxy, proxy, noProxy, localAddress, maxSockets, timeout, strictSSL } = options;
  if (!Array.isArray(ca) || !url.startsWith("https:")) return options;
  // A context would also take the place of the client's own certificate.
  if (cert || key || Object.keys(options).some((name) => name.endsWith(":certfile"))) return options;
  // Beside a context, `ca` only keeps connections that trust different certificates apart.
  const trust = contexts.get(ca) ?? { ca: digest(ca), secureContext: createSecureContext({ ca }) };
  contexts.set(ca, trust);
  const own = { proxy: httpsProxy || proxy, noProxy, localAddress, maxSockets, timeout: timeout || 30_000 };
  const agent = (target: URL) => agents.getAgent(target, { ...own, ...trust, rejectUnauthorized: strictSSL !== false });
  return { ...options, ca: trust.ca, agent };
}
