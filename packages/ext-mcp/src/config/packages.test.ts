import { join } from "node:path";
import { findLocations } from "@pi-market/core/config/locations";
import { expect, test } from "vitest";
import { scratch } from "../../../../test/support/scratch.ts";
import { serverFiles } from "./packages.ts";

test("an update of a server does not write back an entry that was removed meanwhile", () => {
  const root = scratch({ "agent/mcp.json": { mcpServers: { gone: { command: "npx", args: ["-y", "gone@1"] } } } });
  const locations = findLocations(root, join(root, "agent"));
  const { change } = serverFiles.edit(locations, locations.user, { name: "gone", source: "npm:gone@2" });
  expect(() => change.edit({ mcpServers: {} }, change.paths[0])).toThrow(/another command/);
});
