import type { Diagnostic } from "@pi-market/core/base/diagnostic";
import { PiError } from "@pi-market/core/base/errors";
import { PLAIN_CAPABILITIES } from "@pi-market/core/capabilities/capability";
import { allows } from "@pi-market/core/capabilities/compare";
import type { Denial } from "@pi-market/core/capabilities/denial";
import { getAgentDir } from "@pi-market/core/config/locations";
import { NO_CONFIGURATION } from "@pi-market/core/extensions/configuration";
import type { ExtensionSource } from "@pi-market/core/resources/types";
import { runLoadCheckInTempFolder } from "../../../host/load-check/check.ts";
import type { LoadFailure } from "../../../host/load-check/protocol.ts";
import type { FolderPolicy } from "../../../host/trust/folder-policy.ts";

export interface LoadOutcome {
  /** Why it did not load. */
  failure?: LoadFailure;
  tools: string[];
  commands: string[];
  schemas: Record<string, object>;
  /** Of what the capabilities that were asked for do not allow. */
  denials: Denial[];
  /** Where it failed after a denial of something that they do allow, and that a check withholds. */
  withheld?: Denial;
  diagnostics: Diagnostic[];
}

/** Runs the factories confined, in a throwaway process. Callers never pass more than the manifest allows. */
export type Loader = (capabilities: string[]) => Promise<LoadOutcome>;

const NOTHING: LoadOutcome = { tools: [], commands: [], schemas: {}, denials: [], diagnostics: [] };

/** The most that a confined extension can register with. A provider has to be granted its host and variables. */
const IN_PLACE_OF_FULL = [...PLAIN_CAPABILITIES.filter((each) => each !== "full"), "net:*", "env:*"];

/** What pi would do for it outside its process. */
const STARTS_SOMETHING = /^(exec:|(desktop|agents|listen)$)/;

/** The project of a load check is an empty one. */
const isHarmless = (capability: string): boolean => /^(\w+|(read|write):[^~/:][^:]*)$/.test(capability);

export function createLoader(
  dir: string,
  { name, entries, config }: Pick<ExtensionSource, "name" | "entries" | "config">,
  policy: FolderPolicy,
): Loader {
  const sourceInfo = { path: dir, source: "cli", scope: "temporary", origin: "top-level", baseDir: dir } as const;
  return async (asked) => {
    if (entries.length === 0 || policy([])) return NOTHING;
    const full = asked.includes("full");
    const capabilities = (full ? IN_PLACE_OF_FULL : asked).filter(
      (each) => !STARTS_SOMETHING.test(each) && !policy([each]),
    );
    try {
      const { extensions, denials, ...rest } = await runLoadCheckInTempFolder({
        sources: [
          { name, entries, capabilities, sourceInfo, config, configuration: NO_CONFIGURATION, isOnTrial: true },
        ],
        agentDir: getAgentDir(),
        withSchemas: true,
        anySchema: full,
        processCapabilities: capabilities.filter(isHarmless),
      });
      const { error: failure, tools = [], commands = [] } = extensions[0] ?? {};
      const isAsked = ({ capability }: Denial): boolean =>
        full || allows(asked, capability) || Boolean(config?.some((option) => capability === `env:${option.name}`));
      const withheld = failure && denials.findLast(isAsked);
      return { ...rest, failure, tools, commands, withheld, denials: denials.filter((each) => !isAsked(each)) };
    } catch (error) {
      if (!(error instanceof PiError)) throw error;
      return { ...NOTHING, failure: { code: error.code, message: error.message, hint: error.hint, origin: "code" } };
    }
  };
}
