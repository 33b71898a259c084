import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { PiError } from "@pi-market/core/base/errors";
import { tryParseJson } from "@pi-market/core/base/json-text";
import type { Locations } from "@pi-market/core/config/locations";
import { pathInInstallation } from "../host/installation.ts";

type Status = "trusted" | "declined" | "waiting";

/** The answer to each of a project's items as they are now. Upstream's callers cannot wait for the gate, so `pi trust` is asked. */
export function projectAnswers({ cwd, agentDir }: Pick<Locations, "cwd" | "agentDir">): {
  project: string | null;
  statuses: Status[];
} {
  if (!existsSync(cwd)) return { project: null, statuses: [] };
  const args = [pathInInstallation("packages/cli/bin/pi.js"), "trust", "--json", "--agent-dir", agentDir];
  const { stdout, stderr, error } = spawnSync(process.execPath, args, { cwd, encoding: "utf8", maxBuffer: 2 ** 28 });
  const listed = tryParseJson(stdout ?? "") as
    | { project: string | null; items?: { scope: string; status: Status }[] }
    | undefined;
  if (!listed?.items) {
    const cause = error?.message ?? stderr.trim().split("\n")[0];
    throw new PiError("FILE_ACCESS", `Cannot tell what is trusted in ${cwd}: ${cause}`, "Run `pi trust` there.");
  }
  return {
    project: listed.project,
    statuses: listed.items.flatMap(({ scope, status }) => (scope === "project" ? status : [])),
  };
}
