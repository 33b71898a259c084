import { resolve } from "node:path";
import type { Diagnostic } from "@pi-market/core/base/diagnostic";
import { findLocations, getAgentDir } from "@pi-market/core/config/locations";
import { agentsLink } from "@pi-market/core/extensions/confined/agents-link";
import { ModelRegistry } from "@pi-market/core/models/registry";
import { shareProviders } from "../host/children/child.ts";
import { findParent } from "../host/session/find-parent.ts";
import { type CreateAgentSessionOptions, type CreateAgentSessionResult, createAgentSession } from "./create-session.ts";
import { ModelRuntime } from "./model-runtime.ts";
import { DefaultResourceLoader, type ResourceLoader, type ResourceLoaderOptions } from "./resource-loader.ts";
import { SettingsManager } from "./settings-manager.ts";

/** What a session in one folder is made from. */
export interface AgentSessionServices {
  cwd: string;
  agentDir: string;
  modelRuntime: ModelRuntime;
  settingsManager: SettingsManager;
  resourceLoader: ResourceLoader;
  diagnostics: { type: Diagnostic["level"]; message: string }[];
}

export interface CreateAgentSessionServicesOptions
  extends Partial<Pick<AgentSessionServices, "cwd" | "agentDir" | "modelRuntime" | "settingsManager">> {
  extensionFlagValues?: Map<string, boolean | string>;
  resourceLoaderOptions?: Omit<ResourceLoaderOptions, "cwd" | "agentDir">;
}

/** Makes those parts, so that a model can be chosen before there is a session. A child's has its parent's providers. */
export async function createAgentSessionServices(
  options: CreateAgentSessionServicesOptions = {},
): Promise<AgentSessionServices> {
  const { cwd, agentDir } = agentsLink()
    ? { cwd: resolve(options.cwd ?? "."), agentDir: getAgentDir() }
    : findLocations(options.cwd, options.agentDir);
  const modelRuntime =
    options.modelRuntime ??
    (agentsLink() ? await ModelRuntime.create() : new ModelRuntime(ModelRegistry.create(agentDir)));
  const parent = await findParent();
  if (parent) await shareProviders(parent, modelRuntime.registry);
  const resourceLoader = new DefaultResourceLoader({ ...options.resourceLoaderOptions, cwd, agentDir });
  await resourceLoader.reload();
  const { flagValues } = resourceLoader.getExtensions().runtime;
  for (const [name, value] of options.extensionFlagValues ?? []) flagValues.set(name, value);
  const settingsManager = options.settingsManager ?? SettingsManager.create(cwd, agentDir);
  const diagnostics = resourceLoader.getSkills().diagnostics.map(({ level, message }) => ({ type: level, message }));
  return { cwd, agentDir, modelRuntime, settingsManager, resourceLoader, diagnostics };
}

export function createAgentSessionFromServices({
  services: { diagnostics: _, ...services },
  ...options
}: CreateAgentSessionOptions & { services: AgentSessionServices }): Promise<CreateAgentSessionResult> {
  return createAgentSession({ ...services, ...options });
}
