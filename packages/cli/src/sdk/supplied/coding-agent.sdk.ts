import { toPiError } from "@pi-market/core/base/errors";
import { getAgentDir } from "@pi-market/core/config/locations";
import { authPath, readAuthFile, type StoredCredential } from "@pi-market/core/models/auth-file";
import { chooseModel, type ModelChoice, type ModelQuery } from "@pi-market/core/models/choose";
import type { ModelRegistry, ModelRuntime } from "../index.ts";

export {
  AgentSession,
  createAgentSession,
  createAgentSessionFromServices,
  createAgentSessionServices,
  createExtensionRuntime,
  DefaultResourceLoader,
  ModelRuntime,
  SettingsManager,
} from "../index.ts";

export function readStoredCredential(provider: string, path = authPath(getAgentDir())): StoredCredential | undefined {
  return readAuthFile(path).get(provider);
}

/** Older extensions pass `modelRegistry`. */
type ModelRequest = { cliProvider?: string; cliModel?: string } & (
  | { modelRuntime: ModelRuntime }
  | { modelRegistry: ModelRegistry }
);

/** The model that `--provider` and `--model` would pick. A failure is a value. */
export function resolveCliModel(request: ModelRequest): Partial<ModelChoice> & { error?: string } {
  if (!request.cliModel) return {};
  const registry = "modelRuntime" in request ? request.modelRuntime.registry : request.modelRegistry;
  try {
    const query = { provider: request.cliProvider, pattern: request.cliModel };
    // In a confined process the host chooses.
    const { choose } = registry as { choose?(query: ModelQuery): ModelChoice | undefined };
    return { ...(choose ? choose(query) : chooseModel(registry, query)) };
  } catch (thrown) {
    const { message, hint } = toPiError(thrown);
    return { error: `${message}. ${hint}` };
  }
}
