// The SDK inside a confined process, where the host has the keys, the settings and the agents.
import { type AgentsLink, agentsLink } from "@pi-market/core/extensions/confined/agents-link";
import type { ModelRegistry } from "@pi-market/core/models/registry";
import type { AgentService } from "../../host/session/confined-children/service.ts";

export const link = (): AgentsLink => agentsLink() as AgentsLink;

let service: Promise<AgentService> | undefined;

export function agentService(): Promise<AgentService> {
  service ??= link().connect() as Promise<AgentService>;
  return service;
}

/** The parent's models. A child has its parent's providers already, and may have none of the package's. */
export async function parentModels(): Promise<ModelRegistry> {
  const host = await agentService();
  const view = host.models() as ModelRegistry;
  const own = {
    choose: host.chooseModel,
    getProviderIds: () => [...new Set(view.getAll().map(({ provider }) => provider))],
    getError: () => undefined,
    refresh: async () => ({ errors: new Map() }),
    updateProviders: async () => ({ errors: new Map() }),
    keySource: () => undefined,
    // Code copies its placeholder key over, and the child has the real one.
    setRuntimeKey: () => {},
    registerProvider: () => () => {},
    unregisterProvider: () => {},
  };
  return Object.setPrototypeOf(own, view);
}
