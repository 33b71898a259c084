// Beside a key's variable, the providers' SDKs read others that say where that key belongs.
import { ModelFailure } from "../ai/failure.ts";
import type { Model, ProviderHeaders, StreamOptions } from "../ai/types.ts";
import { AZURE, azureResource, NO_AZURE_RESOURCE } from "./azure-resource.ts";
import { BUILTIN_PROVIDERS } from "./builtin.ts";
import type { Environment } from "./config-value.ts";
import { modelGlobals } from "./globals.ts";

/** The SDKs that read these variables add the path themselves. */
const PATHS_OF_SDKS: Record<string, string> = { GROQ_BASE_URL: "/openai/v1", CEREBRAS_BASE_URL: "/v1" };

const addressPart = (name: string, env: Environment = {}): string => (env[name] ?? process.env[name] ?? "").trim();

const addressVariable = (provider: string, env: Environment): string | undefined =>
  BUILTIN_PROVIDERS.get(provider)?.addressVariables?.find((name) => env[name]?.trim());

/** The address that the environment gives for a built-in provider. One that is no URL is kept, so that requests fail. */
export function gatewayAddress(provider: string, env: Environment): string | undefined {
  if (provider === AZURE) return azureResource(env);
  const variable = addressVariable(provider, env);
  // LiteLLM's variables may hold a request's whole address.
  const address = variable && env[variable]?.trim().replace(/(\/(v1\/messages|chat\/completions|responses))?\/*$/, "");
  const path = PATHS_OF_SDKS[variable ?? ""];
  return path && !address?.endsWith("/v1") ? `${address}${path}` : address;
}

/** The model at `baseUrl`. Where that is a variable's and no address, the failure names the variable. */
export function modelAt(model: Model, baseUrl: string, env: Environment): Model {
  if (model.provider === AZURE) {
    if (!baseUrl) throw new ModelFailure("request", NO_AZURE_RESOURCE);
  } else if (baseUrl === gatewayAddress(model.provider, env) && !/^https?:\/\//i.test(baseUrl)) {
    throw new ModelFailure("request", `${addressVariable(model.provider, env)} must start with http:// or https://`);
  }
  return baseUrl === model.baseUrl ? model : { ...model, baseUrl };
}

/** For a caller that brings its own key, which may be the variable's. */
export function modelForKey(model: Model, { apiKey, headers = {} }: StreamOptions, env: Environment): Model {
  const { baseUrl, keyVariable = "", tokenVariable = "" } = BUILTIN_PROVIDERS.get(model.provider) ?? {};
  const gateway = gatewayAddress(model.provider, env);
  if (!gateway || model.baseUrl !== baseUrl || modelGlobals.addressedInFile.has(model.provider)) return model;
  const sent = [apiKey, ...Object.values(headers).map((value) => value?.replace(/^Bearer /, ""))];
  const isVariables = [keyVariable, tokenVariable].some((name) => env[name] && sent.includes(env[name].trim()));
  return isVariables ? modelAt(model, gateway, env) : model;
}

/** The account to bill, and what a gateway asks for: `Name: value` on each line of the list's variable. */
export function variableHeaders(provider: string, env: Environment): ProviderHeaders {
  const { headerVariables = {}, headerListVariable = "" } = BUILTIN_PROVIDERS.get(provider) ?? {};
  const named = Object.entries(headerVariables).map(([name, variable]) => [name, env[variable]?.trim()]);
  const listed = [...(env[headerListVariable] ?? "").matchAll(/^\s*([\w-]+)[ \t]*:(.*)$/gm)];
  const all = [...named, ...listed.map(([, name, value]) => [name, value?.trim()])];
  return Object.fromEntries(all.filter(([, value]) => value));
}

/** What a built-in service's address still lacks, in words for the user. `env` has the provider's stored variables. */
export function addressProblem({ provider, baseUrl }: Model, env: Environment = {}): string | undefined {
  if (provider === AZURE && !baseUrl) return NO_AZURE_RESOURCE;
  const isMissing = (name: string): boolean => baseUrl.includes(`{${name}}`) && !addressPart(name, env);
  const missing = BUILTIN_PROVIDERS.get(provider)?.addressParts?.filter(isMissing).join(" and ");
  return missing ? `${provider} needs ${missing}, in the shell or in the "env" of its entry in auth.json.` : undefined;
}

/** The request as a built-in service wants it: with the account in its address, and its own headers. */
export function forService(model: Model, options: StreamOptions): [Model, StreamOptions] {
  const { addressParts, keyHeader, sessionHeader } = BUILTIN_PROVIDERS.get(model.provider) ?? {};
  if (model.standsAlone || !(addressParts || keyHeader || sessionHeader)) return [model, options];
  const problem = addressProblem(model, options.env);
  if (problem) throw new ModelFailure("request", problem);
  let { baseUrl } = model;
  for (const name of addressParts ?? [])
    baseUrl = baseUrl.replace(`{${name}}`, encodeURIComponent(addressPart(name, options.env)));
  const { apiKey, sessionId } = options;
  const headers = {
    ...(keyHeader && apiKey && { [keyHeader]: `Bearer ${apiKey}` }),
    ...(sessionHeader && sessionId && { [sessionHeader]: encodeURIComponent(sessionId) }),
    ...(options.headers ?? model.headers),
  };
  return [
    { ...model, baseUrl },
    { ...options, headers, apiKey: keyHeader ? undefined : apiKey },
  ];
}
