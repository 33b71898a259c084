import { findLocations } from "@pi-market/core/config/locations";
import { type ContextFile, readContextFilesSync } from "@pi-market/core/resources/context-files";
import * as privateFiles from "@pi-market/core/resources/private-files";
import { report } from "../../io/report.ts";

export function loadProjectContextFiles({ cwd, agentDir }: { cwd: string; agentDir?: string }): ContextFile[] {
  return readContextFilesSync(findLocations(cwd, agentDir), report, privateFiles);
}
