// A user may have described a provider under an id that is also built in, and mean a server of their own by it.

import type { Model } from "../ai/types.ts";
import { AZURE } from "./azure-resource.ts";
import { BUILTIN_PROVIDERS, formatAddress } from "./builtin.ts";
import type { ProviderConfig } from "./provider-config.ts";

/** An entry under one of these has always added to the built-in provider. */
const ALWAYS_EXTENDED = "anthropic openai google xai mistral deepseek groq openrouter amazon-bedrock ollama".split(" ");
const CLOUD_FORMATS = ["azure-openai-responses", "google-vertex", "anthropic-vertex"];
/** A resource's or a project's endpoint, which takes no request until the built-in provider has completed it. */
const AZURE_ENDPOINT = /\.(azure\.\w+|microsoft\.com)(\/api\/projects\/[^/]+|\/openai)?$/;

/** The format and address of each of the entry's models, where it needs nothing of a built-in provider for them. */
function describedServers(id: string, file: ProviderConfig | undefined): { api: string; baseUrl: string }[] {
  if (!file?.models || ALWAYS_EXTENDED.includes(id)) return [];
  const servers = file.models.map(({ api = file.api ?? "", baseUrl = file.baseUrl ?? "" }) => ({
    api,
    baseUrl: baseUrl.replace(/\/+$/, ""),
  }));
  return servers.every(({ api, baseUrl }) => api && baseUrl) ? servers : [];
}

/** Whether the entry's models come before the catalogue's, and so are what a pattern means first. */
export const isSelfDescribed = (id: string, file: ProviderConfig | undefined): boolean =>
  describedServers(id, file).length > 0;

/** Whether the entry shares only its id with a built-in provider, so that nothing of that one applies. */
export function standsAlone(id: string, file: ProviderConfig | undefined): boolean {
  const row = BUILTIN_PROVIDERS.get(id);
  const servers = describedServers(id, file);
  if (!row || servers.length === 0) return false;
  // These services' own keys are not for an ordinary request at any address.
  if ((id === AZURE || row.keyHeader) && !file?.apiKey) return false;
  return !servers.some(
    ({ api, baseUrl }) =>
      CLOUD_FORMATS.includes(api) ||
      baseUrl === formatAddress(row, row.baseUrl, api) ||
      (id === AZURE && AZURE_ENDPOINT.test(baseUrl)),
  );
}

/** Whether a variable that many set for other work would go to a server that is not its service's. */
export function isAwayFromGeneralKey(id: string, models: Model[]): boolean {
  const row = BUILTIN_PROVIDERS.get(id);
  const origin = (address: string): string => address.split("/", 3).join("/");
  return !!row?.isKeyGeneral && models.some(({ baseUrl }) => origin(baseUrl) !== origin(row.baseUrl));
}
