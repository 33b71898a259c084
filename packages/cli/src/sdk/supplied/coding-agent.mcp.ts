import { PiError } from "@pi-market/core/base/errors";
import { findLocations } from "@pi-market/core/config/locations";
import type { ExtensionFactory } from "@pi-market/core/extensions/types/api";
import { currentAgent } from "../../host/children/agents.ts";

/** pi's own MCP bridge, whether or not it is enabled. A project's servers still need consent. */
export function createMcpExtension(options: object = {}): ExtensionFactory {
  const [given] = Object.entries(options).find(([, value]) => value !== undefined) ?? [];
  if (given)
    throw new PiError("USAGE", `createMcpExtension has no option ${given}`, "Use mcp.json, or pi.registerMcpServer.");
  return async (pi) => {
    const report = currentAgent()?.reportNotice;
    const [{ embedBridge }, { builtinHost }] = await Promise.all([
      import("@pi-market/ext-mcp/index"),
      import("../../host/builtins/host.ts"),
    ]);
    await embedBridge(pi, (cwd) => builtinHost({ name: "mcp" }, findLocations(cwd)), report);
  };
}
