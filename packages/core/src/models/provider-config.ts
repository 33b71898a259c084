import type { LookupFunction } from "node:net";
import type { Context, Model, StreamFunction, StreamOptions } from "../ai/types.ts";
import type { Credential, ModelAuth, NativeProvider, RefreshModelsContext } from "./native-provider.ts";

export type ModelOverride = Partial<Omit<Model, "id" | "provider" | "cost">> & { cost?: Partial<Model["cost"]> };

/** An entry whose `type` is not `chat` describes a kind of model that pi does not use. */
export type ModelEntry = ModelOverride & { id: string; type?: string };

export interface OAuthCredentials {
  access: string;
  refresh: string;
  /** Milliseconds since the epoch. */
  expires: number;
  [field: string]: unknown;
}

/** How a sign-in reaches the user. */
export interface OAuthLoginCallbacks {
  onAuth(info: { url: string; instructions?: string }): void;
  onDeviceCode(info: { userCode: string; verificationUri: string }): void;
  onProgress(message: string): void;
  onPrompt(prompt: { message: string; placeholder?: string }): Promise<string>;
  /** Takes the code by hand, where the browser cannot reach this machine. */
  onManualCodeInput(): Promise<string>;
  onSelect(prompt: { message: string; options: { id: string; label: string }[] }): Promise<string | undefined>;
  signal: AbortSignal;
}

export interface ModelRequest {
  model: Model;
  context: Context;
  options: StreamOptions;
}

/** For a server that knows its own models. Either function tells pi of them by registering the provider again. */
export interface LiveProvider {
  /** Runs where the user has `named` the provider, has no other model, or lists the models; never at other starts. */
  discover(request: { named: boolean; apiKey?: string; signal: AbortSignal }): Promise<void>;
  /** Runs before each request, and returns what to send. The model's entry is looked up again afterwards. */
  prepare(request: ModelRequest): Promise<Omit<ModelRequest, "model">>;
}

/** A provider as `models.json` or an extension describes it. */
export interface ProviderConfig {
  name?: string;
  baseUrl?: string;
  /** A literal, text with `$VAR` or `${VAR}`, or `!command`. So is each header's value. */
  apiKey?: string;
  api?: string;
  headers?: Record<string, string>;
  /** Also sends the key as `Authorization: Bearer`. */
  authHeader?: boolean;
  compat?: Record<string, unknown>;
  /** In `models.json` these add to the provider's models. From an extension they replace them. */
  models?: ModelEntry[];
  modelOverrides?: Record<string, ModelOverride>;
  /** Speaks `api` in place of the built-in code. */
  streamSimple?: StreamFunction;
  /** Needs `full`. Such a registration steps aside where `models.json` or another extension gives a `baseUrl`. */
  live?: LiveProvider;
  /** Makes a key of the sign-in that `auth.json` holds for this provider. */
  oauth?: {
    /** What `/login` calls it. */
    name?: string;
    login?(callbacks: OAuthLoginCallbacks): Promise<OAuthCredentials>;
    refreshToken(credentials: OAuthCredentials, signal: AbortSignal): Promise<OAuthCredentials>;
    getApiKey(credentials: OAuthCredentials): string | Promise<string>;
    /** Fits the provider's models to the account that is signed in. Needs `full`. */
    modifyModels?(models: Model[], credentials: OAuthCredentials): Model[];
  };
  /** Lists the models anew, in place of `models`. Needs `full`. */
  refreshModels?(context: RefreshModelsContext): Promise<ModelEntry[]>;
  /** Set by pi, for a provider object or `refreshModels`. */
  hooks?: {
    native?(): NativeProvider;
    /** Whether the last `update` found a key that pi itself does not know of. */
    isConfigured?(): boolean;
    resolveAuth?(found: Credential | undefined, signal: AbortSignal): Promise<ModelAuth | undefined>;
    update(context: RefreshModelsContext): Promise<void>;
  };
  /** Set by pi. Holds the addresses of a host name to the `net:` grants of the extension that gave it. */
  lookupFor?(url: URL): LookupFunction | undefined;
}
