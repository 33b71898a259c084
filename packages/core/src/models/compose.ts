import type { Model } from "../ai/types.ts";
import { messageOf, PiError } from "../base/errors.ts";
import { isRecord } from "../base/record.ts";
import { AZURE, azureAddress } from "./azure-resource.ts";
import { BUILTIN_PROVIDERS, type BuiltinProvider, formatAddress } from "./builtin.ts";
import { catalogueModels } from "./catalogue.ts";
import type { Environment } from "./config-value.ts";
import { isSelfDescribed, standsAlone } from "./own-provider.ts";
import type { ModelEntry, OAuthCredentials, ProviderConfig } from "./provider-config.ts";
import { baseUrlOf } from "./server-address.ts";
import { LISTING_FORMATS, readServerList } from "./server-list.ts";

/** A provider once its built-in entry, `models.json` and extensions have each had their say, in that order. */
export interface Provider extends Omit<ProviderConfig, "models"> {
  id: string;
  models: Model[];
  /** Whether `models.json` or an extension gave its address. */
  hasOwnAddress?: boolean;
  standsAlone?: boolean;
  defaultModel?: string;
  /** Nothing describes its models, so they are those that its server last listed. */
  usesServerList?: boolean;
}

export const DEFAULT_WINDOW = 128_000;

/** Objects merge field by field, and anything else replaces. */
function overlay<T>(base: T, patch: unknown): T {
  if (!isRecord(base) || !isRecord(patch)) return (patch === undefined ? base : patch) as T;
  // A plain loop, since a start may do this for each of a provider's hundreds of models.
  const merged: Record<string, unknown> = { ...base, ...patch };
  for (const key in base) if (Object.hasOwn(patch, key)) merged[key] = overlay(base[key], patch[key]);
  return merged as T;
}

/** A model with the provider's values, and then the defaults, for what the entry leaves out. */
function modelOf(provider: Omit<Provider, "models">, entry: ModelEntry): Model {
  const defaults: Model = {
    id: entry.id,
    name: entry.id,
    provider: provider.id,
    api: provider.api ?? "",
    baseUrl: provider.baseUrl ?? "",
    reasoning: false,
    input: ["text"],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    contextWindow: DEFAULT_WINDOW,
    maxTokens: 16_384,
    ...(provider.compat && { compat: provider.compat }),
    ...(provider.standsAlone && { standsAlone: true }),
  };
  const override = provider.modelOverrides?.[entry.id];
  return {
    ...overlay(overlay(defaults, entry), override),
    ...(entry.isPriceUnknown && override?.cost && { isPriceUnknown: false }),
    id: entry.id,
    provider: provider.id,
  };
}

/** A model whose price nobody has given. One on the user's own machine costs nothing. */
function unpricedModel(provider: Omit<Provider, "models">, entry: ModelEntry): Model {
  const isFree = provider.id === "ollama" || provider.live;
  return modelOf(provider, isFree ? entry : { ...entry, isPriceUnknown: true });
}

/** What pi knows of the service: by the provider's id, or else by its address. */
function builtinLayer(
  builtin: BuiltinProvider | undefined,
  given: string | undefined,
  env: Environment,
  gateway?: string,
): ProviderConfig {
  if (!builtin) {
    const isAt = ({ baseUrl, compat }: BuiltinProvider): boolean =>
      !!compat && !!baseUrl && `${given}/`.startsWith(`${baseUrl.split("/", 3).join("/")}/`);
    return { compat: [...BUILTIN_PROVIDERS.values()].find(isAt)?.compat };
  }
  const { name, api, baseUrl, compat, hostVariable = "" } = builtin;
  // Microsoft's own variable is often set for other programs, so it counts last.
  if (builtin === BUILTIN_PROVIDERS.get(AZURE))
    return { name, api, compat, baseUrl: azureAddress(env.AZURE_OPENAI_ENDPOINT) ?? baseUrl };
  const host = env[hostVariable]?.trim();
  return { name, api, compat, baseUrl: host ? baseUrlOf(host, Number(new URL(baseUrl).port)) : (gateway ?? baseUrl) };
}

/** Lets the extension behind a sign-in fit the models to that account. */
function forAccount({ id, oauth }: Omit<Provider, "models">, models: Model[], signIn: OAuthCredentials): Model[] {
  try {
    const changed = oauth?.modifyModels?.(structuredClone(models), structuredClone(signIn));
    return changed?.filter((model) => model.provider === id) ?? models;
  } catch (error) {
    const hint = `Run \`pi auth logout ${id}\` and sign in again, or tell the extension's author.`;
    throw new PiError("EXTENSION_FAILED", `The modifyModels of ${id} failed: ${messageOf(error)}`, hint);
  }
}

const isChat = ({ type = "chat" }: ModelEntry): boolean => type === "chat";

interface ComposeOptions {
  env?: Environment;
  signIn?: OAuthCredentials;
  gateway?: string;
  /** Has the lists that servers gave. */
  agentDir?: string;
}

export function composeProvider(
  id: string,
  file: ProviderConfig | undefined,
  registered: ProviderConfig[],
  { env = process.env, signIn, gateway, agentDir }: ComposeOptions = {},
): Provider {
  const layers = [file, ...registered];
  const merge = (base: ProviderConfig): ProviderConfig =>
    layers.reduce<ProviderConfig>(
      (merged, layer) => (layer ? { ...overlay(merged, layer), oauth: layer.oauth ?? merged.oauth } : merged),
      base,
    );
  const isAlone = standsAlone(id, file);
  const row = isAlone ? undefined : BUILTIN_PROVIDERS.get(id);
  const resource = row && id === AZURE && gateway ? { baseUrl: gateway } : undefined;
  const provider = {
    ...merge(builtinLayer(row, layers.findLast((layer) => layer?.baseUrl)?.baseUrl, env, gateway)),
    ...resource,
    id,
    hasOwnAddress: layers.some((layer) => layer?.baseUrl),
    standsAlone: isAlone,
    // Who describes a server and its models means those, whatever the name is also known for.
    defaultModel: ((file?.baseUrl || isSelfDescribed(id, file)) && file?.models?.find(isChat)?.id) || row?.defaultModel,
  };
  const isUndescribed = registered.length === 0 && !file?.models?.length && (!row || !!row.hostVariable);
  const usesServerList = isUndescribed && !!provider.baseUrl && LISTING_FORMATS.includes(provider.api ?? "");
  /** What the user says of the provider outranks the catalogue, though not the user's own entries. */
  const fromCatalogue = (): ModelEntry[] => {
    const given = merge({});
    return catalogueModels(id).map(({ isMain: _, ...entry }) => {
      const api = given.api ?? entry.api ?? row?.api ?? "";
      const baseUrl = row?.formatPaths && formatAddress(row, provider.baseUrl ?? "", api);
      const compat = overlay(entry.compat, given.compat);
      return { ...entry, api, ...(baseUrl && { baseUrl }), ...(compat && { compat }) };
    });
  };
  const list = (): Model[] => {
    if (usesServerList && agentDir)
      return (readServerList(agentDir, provider)?.models ?? []).map((entry) => unpricedModel(provider, entry));
    const own = file?.models ?? [];
    // Of entries with one id, the first gives the place and the last the fields.
    const listed = registered.findLast((layer) => layer.models)?.models ?? [
      ...(isSelfDescribed(id, file) ? own : []),
      ...(row ? fromCatalogue() : []),
      ...own,
    ];
    const entries = new Map(listed.filter(isChat).map((entry) => [entry.id, entry]));
    return [...entries.values()].map((entry) => modelOf(provider, { ...entry, ...resource }));
  };
  let models = signIn && provider.oauth?.modifyModels && forAccount(provider, list(), signIn);
  return {
    ...provider,
    usesServerList,
    // Most starts look at one provider's models only.
    get models() {
      models ??= list();
      return models;
    },
  };
}

/** An id without Bedrock's region before it, or a snapshot's date after it. */
export const stemOf = (id: string): string =>
  id.replace(/^[a-z-]+\.(?=[a-z]+\.)/, "").replace(/[-@]\d{4}-?\d\d-?\d\d$/, "");

/** A model that the provider does not list. It has no price, and default limits unless a listed one has its stem. */
export function unlistedModel(provider: Provider, id: string): Model | undefined {
  const { api = provider.models[0]?.api, baseUrl = provider.models[0]?.baseUrl } = provider;
  const sibling = provider.models.find((model) => stemOf(model.id) === stemOf(id));
  // OpenRouter caches for Claude only where the request marks the place.
  const compat =
    provider.id === "openrouter" && /^~?anthropic\//.test(id) ? { cacheControlFormat: "anthropic" } : undefined;
  const entry = sibling ? { ...sibling, id, name: id, cost: undefined } : { id, ...(compat && { compat }) };
  return api ? unpricedModel({ ...provider, api, baseUrl }, entry) : undefined;
}
