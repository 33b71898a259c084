import type { BuiltinHost, BuiltinSessionHost, ExtensionAPI, LoadedPlugin, Report } from "@pi-market/core";
import type { NamedEntry } from "./config/files.ts";
import { pluginServers } from "./config/plugin-servers.ts";
import { underPolicy } from "./config/policy.ts";
import { openServers } from "./config/servers.ts";
import { startBridge } from "./session/bridge.ts";

// A start needs both, and one chunk loads faster than two.
export { listTrustItems } from "./config/trust-items.ts";

const serversOf = (pi: ExtensionAPI, host: BuiltinHost, plugins: readonly LoadedPlugin[] = []) =>
  openServers(
    host,
    pi.getTrustedItems<NamedEntry>(),
    () => pi.getMcpServers(),
    pluginServers(plugins, host, pi.createSandbox),
  );

export default async function mcp(pi: ExtensionAPI, host: BuiltinSessionHost): Promise<void> {
  const servers = host.onlyPlugins
    ? openServers(host, [], undefined, pluginServers(host.plugins, host, pi.createSandbox), { readsUserFile: false })
    : serversOf(pi, host, host.plugins);
  const allowed = underPolicy(servers, await host.readServerPolicy());
  startBridge(pi, () => allowed, { report: host.report });
}

/** For `createMcpExtension`, whose factory is not told the session's folder. */
export async function embedBridge(
  pi: ExtensionAPI,
  hostAt: (cwd: string) => BuiltinHost,
  report?: Report,
): Promise<void> {
  // The rules are the same in every folder.
  const policy = await hostAt(".").readServerPolicy();
  startBridge(pi, (cwd) => underPolicy(serversOf(pi, hostAt(cwd)), policy), { isEmbedded: true, report });
}
