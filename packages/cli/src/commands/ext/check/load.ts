import type { Diagnostic } from "@pi-market/core/base/diagnostic";
import { PiError } from "@pi-market/core/base/errors";
import type { Denial } from "@pi-market/core/capabilities/denial";
import { getAgentDir } from "@pi-market/core/config/locations";
import { tryLoadingApart } from "../../../load-check/check.ts";

export interface Loaded {
  /** Why it did not load. */
  failure?: { code: string; message: string; hint: string };
  tools: string[];
  commands: string[];
  schemas: Record<string, object>;
  denials: Denial[];
  diagnostics: Diagnostic[];
}

/** Runs the factories in a throwaway process. Callers never pass more than the manifest allows. */
export type Load = (capabilities: string[]) => Promise<Loaded>;

const NOTHING: Loaded = { tools: [], commands: [], schemas: {}, denials: [], diagnostics: [] };

export function loaderOf(dir: string, name: string, entries: string[]): Load {
  const sourceInfo = { path: dir, source: "cli", scope: "temporary", origin: "top-level", baseDir: dir } as const;
  return async (capabilities) => {
    if (entries.length === 0) return NOTHING;
    try {
      const sources = [{ name, entries, capabilities, sourceInfo }];
      const { extensions, ...rest } = await tryLoadingApart({ sources, agentDir: getAgentDir(), withSchemas: true });
      const { error: failure, tools = [], commands = [] } = extensions[0] ?? {};
      return { ...rest, failure, tools, commands };
    } catch (failure) {
      if (failure instanceof PiError) return { ...NOTHING, failure };
      throw failure;
    }
  };
}
