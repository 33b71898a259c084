// What a program gets from the installed package.
import { allowSlowConnections } from "@pi-market/core/base/slow-connections";

export * from "@pi-market/core";
export type { AskCapability, CapabilityPrompt } from "@pi-market/core/capabilities/capability-prompt";
export { ModelRegistry } from "@pi-market/core/models/registry";
export type { PromptOptions } from "@pi-market/core/runtime/input";
export type { SessionEvent as AgentSessionEvent } from "@pi-market/core/runtime/session-events";
export { SessionManager } from "@pi-market/core/session/session-manager";
export { AgentSession } from "./agent-session.ts";
export { type CreateAgentSessionOptions, createAgentSession } from "./create-session.ts";
export { createExtensionRuntime, type LoadExtensionsResult } from "./extension-list.ts";
export { ModelRuntime } from "./model-runtime.ts";
export { DefaultResourceLoader, type ResourceLoader, type ResourceLoaderOptions } from "./resource-loader.ts";
export { type AgentSessionServices, createAgentSessionFromServices, createAgentSessionServices } from "./services.ts";
export { SettingsManager } from "./settings-manager.ts";

allowSlowConnections();
