import { homedir } from "node:os";
import type { Machine } from "@pi-market/core/capabilities/describe";
import type { Locations } from "@pi-market/core/config/locations";
import { confinementLevel } from "@pi-market/core/confine/level";

export async function machineAt({ agentDir, projectRoot }: Locations): Promise<Machine> {
  return { level: await confinementLevel(), home: homedir(), agentDir, projectRoot };
}
