import type { InstallContext } from "@pi-market/registry/operations/context";

/** Inference as an install takes it. The parser loads only for a package that declares nothing. */
export const inferenceFor = (
  agentDir: string,
  withTrial = true,
): Pick<InstallContext, "inferCapabilities" | "widenByTrial"> => ({
  inferCapabilities: async (dir, entries) => (await import("../infer/infer.ts")).inferCapabilities(dir, entries),
  widenByTrial: withTrial
    ? async (source, found) => (await import("../infer/infer.ts")).widenByTrial(source, found, agentDir)
    : undefined,
});
