import { abortable } from "@pi-market/core/base/async";
import { mcp } from "@pi-market/ext-mcp/builtin";
import type { InstallContext } from "@pi-market/registry/operations/context";

type Inferring = Pick<InstallContext, "inferCapabilities" | "inferAhead" | "widenByTrial" | "serverPackages">;

/** The parser loads only for a package that declares nothing. */
export const inferCapabilities: Inferring["inferCapabilities"] = async (dir, entries) =>
  (await import("./infer.ts")).inferCapabilities(dir, entries);

const inferAhead: Inferring["inferAhead"] = async (...args) => (await import("./ahead.ts")).inferAhead(...args);

const serverPackages: Inferring["serverPackages"] = async (plugin) => (await mcp.servers()).ofPlugin(plugin);

/** Inference as an install takes it. With `check` off there is no trial load. */
export function inferenceFor(
  agentDir: string,
  { check = true, signal }: { check?: boolean; signal?: AbortSignal } = {},
): Inferring {
  const widenByTrial: Inferring["widenByTrial"] = async (source, found) => {
    const trial = (await import("./infer.ts")).widenByTrial(source, found, agentDir);
    return signal ? abortable(signal, trial) : trial;
  };
  return { inferCapabilities, inferAhead, serverPackages, widenByTrial: check ? widenByTrial : undefined };
}
