// How pi's SDK, inside a confined process, reaches the agent that runs its child agents.
import type { ExtensionSource } from "../../resources/types.ts";
import type { ExtensionAPI } from "../types/api.ts";

export interface AgentsLink {
  /** The package whose process this is. */
  source: ExtensionSource;
  /** Gives the agent's service. Its shape is the `cli` package's business. */
  connect(): Promise<unknown>;
  /** Runs the default export of each entry, in this process. */
  runFactories(entries: string[], api: ExtensionAPI): Promise<void>;
}

/** Global, since the confined program and the supplied modules are bundled apart. */
const SLOT = Symbol.for("pi-market.agentsLink");

/** Nothing outside a confined process. */
export const agentsLink = (): AgentsLink | undefined => Reflect.get(globalThis, SLOT);

export function setAgentsLink(link: AgentsLink): void {
  Reflect.set(globalThis, SLOT, link);
}
