// Azure has no address of its own: each user has a resource, which variables name.
import type { Environment } from "./config-value.ts";

export const AZURE = "azure";

export const NO_AZURE_RESOURCE =
  "azure has no address. Set AZURE_OPENAI_BASE_URL to your resource's endpoint, or AZURE_OPENAI_RESOURCE_NAME.";

/** People put a name, a host or a whole address in any of the variables. */
export function azureAddress(given: string | undefined): string | undefined {
  const text = given?.trim();
  if (!text || text.includes("://")) return text || undefined;
  return /^[\w-]+$/.test(text) ? `https://${text}.openai.azure.com/openai/v1` : `https://${text}`;
}

/** As upstream's manual says, these outrank a `baseUrl` in `models.json` for the key that goes with them. */
export const azureResource = (env: Environment): string | undefined =>
  azureAddress(env.AZURE_OPENAI_BASE_URL) ?? azureAddress(env.AZURE_OPENAI_RESOURCE_NAME);
