import { ModelFailure } from "../ai/failure.ts";
import { mergeHeaders } from "../ai/transport.ts";
import type { Failure, Model, ProviderHeaders } from "../ai/types.ts";
import { credentialsFile, isMeantForVertex, isVertex } from "../ai/vertex/settings.ts";
import { messageOf } from "../base/errors.ts";
import { CHATGPT } from "../sign-in/chatgpt-file.ts";
import { authPath, oauthKey, readAuthFile, type StoredCredential } from "./auth-file.ts";
import { awsInEnvironment, awsInFiles } from "./aws-credentials.ts";
import { AZURE } from "./azure-resource.ts";
import { BUILTIN_PROVIDERS } from "./builtin.ts";
import { ChatGptPlan } from "./chatgpt-plan.ts";
import type { Provider } from "./compose.ts";
import { type Environment, missingVariables, resolveValue } from "./config-value.ts";
import { gatewayAddress, variableHeaders } from "./gateway.ts";
import { isAwayFromGeneralKey } from "./own-provider.ts";
import type { OAuthCredentials } from "./provider-config.ts";

export type RequestAuth =
  | { ok: true; apiKey?: string; headers?: ProviderHeaders; baseUrl?: string }
  | { ok: false; error: string; kind?: Failure["kind"] };

/** Where a provider's key comes from. Finding this runs no command; `read` may. */
export interface KeySource {
  kind:
    | "runtime"
    | "stored"
    | "oauth"
    | "config"
    | "environment"
    | "token"
    | "aws"
    | "aws-files"
    | "google"
    | "google-files"
    | "none";
  /** False where it names a variable that is not set. */
  ready: boolean;
  /** Gives no key where the server needs none, or the wire format signs for itself. `baseUrl` is where it goes. */
  read(baseUrl?: string): Promise<string | undefined>;
}

/** Finds keys: `--api-key`, then `auth.json`, then the provider's `apiKey`, then its variable. */
export class Keys {
  readonly runtime = new Map<string, string>();
  readonly plan: ChatGptPlan;
  readonly #path: string;
  readonly #env: Environment;
  readonly #resolved = new Map<string, string>();
  #stored = new Map<string, StoredCredential>();
  #awsInFiles?: boolean;

  constructor(agentDir: string, env: Environment) {
    this.#path = authPath(agentDir);
    this.#env = env;
    this.plan = new ChatGptPlan(agentDir);
  }

  reload(): void {
    this.#stored = readAuthFile(this.#path);
    this.plan.reload();
    this.#resolved.clear();
    this.#awsInFiles = undefined;
  }

  hasStored(provider: string): boolean {
    return this.#stored.has(provider);
  }

  signIn(provider: string): OAuthCredentials | undefined {
    const stored = this.#stored.get(provider);
    return stored?.type === "oauth" && !stored.key ? (stored as OAuthCredentials) : undefined;
  }

  /** Whether it is the ChatGPT plan, which gives way where the user or an extension has made other use of its id. */
  isPlan({ id, apiKey, oauth, hasOwnAddress }: Pick<Provider, "id" | "apiKey" | "oauth" | "hasOwnAddress">): boolean {
    return id === CHATGPT && !(hasOwnAddress || apiKey || this.#stored.get(id)?.key || (oauth && this.signIn(id)));
  }

  /**
   * The variables that go with the provider's key. The shell's belong to a key from the shell, so a stored one has
   * only those that are stored beside it.
   */
  #variablesForKey({ id, apiKey, oauth }: Pick<Provider, "id" | "apiKey" | "oauth">): Environment {
    const { keyVariable = "", tokenVariable = "" } = BUILTIN_PROVIDERS.get(id) ?? {};
    const { key, env: own = {} } = this.#stored.get(id) ?? {};
    if (this.runtime.has(id)) return this.#env;
    if (oauth && this.signIn(id)) return own;
    const written = key || apiKey;
    const names = written ? missingVariables(written, {}) : [keyVariable, tokenVariable];
    const isFromShell = [keyVariable, tokenVariable].some((name) => names.includes(name) && this.#env[name]?.trim());
    return isFromShell && !names.some((name) => own[name]) ? this.#environment(id) : own;
  }

  /** The address that a variable gives for the provider's key. */
  gateway(provider: Pick<Provider, "id" | "apiKey" | "oauth" | "hasOwnAddress">): string | undefined {
    const address = gatewayAddress(provider.id, this.#variablesForKey(provider));
    // Where an Azure key has no other address to go to, a stored one takes the shell's.
    return provider.id === AZURE && !provider.hasOwnAddress ? (address ?? gatewayAddress(AZURE, this.#env)) : address;
  }

  source(provider: Provider): KeySource | undefined {
    const { id, api, apiKey, oauth, live, hasOwnAddress, hooks } = provider;
    const literal = (kind: KeySource["kind"], key: string | undefined): KeySource | undefined =>
      key?.trim() ? { kind, ready: true, read: async () => key.trim() } : undefined;
    const runtime = literal("runtime", this.runtime.get(id));
    if (runtime) return runtime;

    const env = this.#environment(id);
    const { key } = this.#stored.get(id) ?? {};
    if (oauth && this.signIn(id)) return { kind: "oauth", ready: true, read: () => oauthKey(this.#path, id, oauth) };
    if (key) {
      // A secret manager may prompt, so it is asked once.
      const read = async (): Promise<string> => {
        const value = this.#resolved.get(id) ?? (await resolveValue(key, env));
        this.#resolved.set(id, value);
        return value;
      };
      return { kind: "stored", ready: missingVariables(key, env).length === 0, read };
    }
    if (apiKey) {
      return {
        kind: "config",
        ready: missingVariables(apiKey, env).length === 0,
        read: () => resolveValue(apiKey, env),
      };
    }
    const keyless = (kind: KeySource["kind"]): KeySource => ({ kind, ready: true, read: async () => undefined });
    if (hooks?.isConfigured?.()) return keyless("environment");
    if (id === CHATGPT) {
      if (hasOwnAddress || !this.plan.isSignedIn) return undefined;
      return { kind: "oauth", ready: true, read: (baseUrl) => this.plan.token(baseUrl) };
    }
    if (provider.standsAlone && isAwayFromGeneralKey(id, provider.models)) return undefined;
    const builtin = BUILTIN_PROVIDERS.get(id);
    if (isVertex(id) && !env[builtin?.keyVariable ?? ""]?.trim()) {
      if (api !== builtin?.api || !credentialsFile(env)) return undefined;
      return keyless(this.#stored.has(id) || isMeantForVertex(id, env) ? "google" : "google-files");
    }
    if (builtin ? !builtin.keyVariable : live) return keyless("none");
    const { keyVariable = "", tokenVariable = "" } = builtin ?? {};
    const [ownKey, token] = [literal("environment", env[keyVariable]), literal("token", env[tokenVariable])];
    // Who has both keeps the token for the gateway, and the key for the provider itself.
    const named = !hasOwnAddress && gatewayAddress(id, env) ? (token ?? ownKey) : (ownKey ?? token);
    // Under any other name, an extension could have its own server sent requests that are signed as the user.
    if (named || id !== "amazon-bedrock" || api !== builtin?.api) return named;
    if (awsInEnvironment(env)) return keyless("aws");
    this.#awsInFiles ??= awsInFiles(env);
    return this.#awsInFiles ? keyless("aws-files") : undefined;
  }

  /** `given` is the caller's own key, which spares the look-up. */
  async authFor(
    provider: Provider,
    model: Partial<Pick<Model, "headers" | "baseUrl">>,
    given?: string,
  ): Promise<RequestAuth> {
    const source = given ? undefined : this.source(provider);
    if (!given && !source) return { ok: false, error: this.missing(provider) };
    let part = "key";
    try {
      const key = given || (await source?.read(model.baseUrl));
      // With an empty key, Bedrock's format would sign with the user's AWS credentials.
      if (key === "") throw new Error("it is empty");
      const token = source?.kind === "token";
      const headers: ProviderHeaders = key && (provider.authHeader || token) ? { Authorization: `Bearer ${key}` } : {};
      for (const [name, value] of Object.entries({ ...provider.headers, ...model.headers })) {
        part = `${name} header`;
        headers[name] = await resolveValue(value, this.#environment(provider.id));
      }
      const isElsewhere = provider.hasOwnAddress || (model.baseUrl ?? provider.baseUrl) !== provider.baseUrl;
      const all = mergeHeaders(
        given || isElsewhere ? {} : variableHeaders(provider.id, this.#variablesForKey(provider)),
        headers,
      );
      return { ok: true, ...(!token && { apiKey: key }), ...(Object.keys(all).length > 0 && { headers: all }) };
    } catch (error) {
      if (error instanceof ModelFailure) return { ok: false, error: error.message, kind: error.kind };
      return { ok: false, error: `Cannot get the ${part} for ${provider.id}: ${messageOf(error)}.` };
    }
  }

  /** The variables for this provider alone, as `auth.json` sets them. */
  storedEnv(provider: Provider): Record<string, string> | undefined {
    const { key, env } = this.#stored.get(provider.id) ?? {};
    // AWS's SDK reads the shell's address by itself, and would send a stored key there.
    const hasEndpoint = this.#env.AWS_ENDPOINT_URL || this.#env.AWS_ENDPOINT_URL_BEDROCK_RUNTIME;
    const isStored =
      (key || provider.apiKey) &&
      !this.#variablesForKey(provider).AWS_BEARER_TOKEN_BEDROCK &&
      !this.runtime.has(provider.id);
    return hasEndpoint && isStored ? { ...env, AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: "true" } : env;
  }

  #environment(provider: string): Environment {
    const own = this.#stored.get(provider)?.env;
    return own ? { ...this.#env, ...own } : this.#env;
  }

  /** What to tell a user who has no key for it. */
  missing(whole: Provider): string {
    if (this.isPlan(whole)) return `${this.plan.problem.message}. ${this.plan.problem.hint}`;
    const provider = whole.id;
    if (isVertex(provider) && !whole.standsAlone) {
      const key = provider === "google-vertex" ? " or GOOGLE_CLOUD_API_KEY" : "";
      return `No Google credentials for ${provider}. Run \`gcloud auth application-default login\`, or set GOOGLE_APPLICATION_CREDENTIALS${key}.`;
    }
    const variable = !whole.standsAlone && BUILTIN_PROVIDERS.get(provider)?.keyVariable;
    const first = variable ? `Set ${variable}` : 'Give it an "apiKey" in models.json (any text, if it needs none)';
    const signIn = this.#stored.get(provider)?.type === "oauth" ? ", and its subscription sign-in cannot be used" : "";
    const aws = provider === "amazon-bedrock" ? " or AWS_PROFILE" : "";
    const plan = provider === "openai" ? ` A ChatGPT plan is the provider ${CHATGPT}.` : "";
    return `No API key for ${provider}${signIn}. ${first}${aws}, pass --api-key, or run \`pi auth login ${provider}\`.${plan}`;
  }
}
