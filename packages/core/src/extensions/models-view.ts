import type { AssistantMessage, Model } from "../ai/types.ts";
import { PiError } from "../base/errors.ts";
import { lazyObject } from "../base/lazy.ts";
import { BUILTIN_PROVIDERS } from "../models/builtin.ts";
import { composeProvider } from "../models/compose.ts";
import type { ModelRegistry } from "../models/registry.ts";
import type { SessionManager } from "../session/session-manager.ts";
import { CALL_USAGE } from "../session/spending.ts";
import { access } from "./access.ts";
import { guarded, methodsOf } from "./api-object.ts";
import type { Sanitizer } from "./checks/sanitizer.ts";
import type { ServedModels } from "./host-services.ts";
import type { Owner } from "./owner.ts";
import { placeholderKey } from "./placeholder-key.ts";

export type ModelsView = Pick<ModelRegistry, keyof typeof access.modelRegistry>;

interface ModelsOfSession {
  models: ModelRegistry;
  log: SessionManager;
}

const withoutLogin = (url: string): string => url.replace(/(?<=\/\/)[^/]*@|\?.*/gs, "");

/** A model's headers can hold a key, and so can its address, as a password or in the query. */
export function modelView<T extends Model | undefined>(owner: Owner, model: T): T {
  if (!model || owner.has(["credentials"])) return model;
  return { ...model, headers: undefined, baseUrl: withoutLogin(model.baseUrl) };
}

/** The registry's own record of a model: pi would dial a doctored one's address, and run a command in its headers. */
export function knownModel(owner: Owner, models: ModelRegistry, model: Model): Model {
  if (owner.full) return model;
  const { provider, id } = model;
  const known = models.find(provider, id) ?? (owner.has(["credentials"]) ? models.unlisted(provider, id) : undefined);
  if (known) return known;
  throw new PiError("NO_MODEL", `No model ${provider}/${id}`, "Take one from ctx.modelRegistry.");
}

export function modelsView(owner: Owner, { models, log }: ModelsOfSession): ModelsView {
  const { sanitizer } = owner;
  return sanitizer ? confinedView(owner, sanitizer, { models, log }) : models;
}

function confinedView(owner: Owner, sanitizer: Sanitizer, { models, log }: ModelsOfSession): ModelsView {
  const shown = (model: Model): Model => modelView(owner, model);
  const known = (model: Model): Model => knownModel(owner, models, model);
  const seesKeys = (): boolean => owner.has(["credentials"]);
  const placeholderOf = (provider: string): string | undefined =>
    models.keySource(provider)?.ready ? placeholderKey(provider) : undefined;
  const isOwn = (provider: string): boolean => !models.holderOf(provider, owner);

  function count({ provider, id: model }: Model, { usage }: AssistantMessage): void {
    if (owner.stale || !(usage.totalTokens > 0 || usage.cost.total > 0)) return;
    log.append({ type: "usage", kind: CALL_USAGE, provider, model, usage: structuredClone(usage), note: owner.name });
  }
  const stream: ModelsView["stream"] = (asked, transcript, options) => {
    const model = known(asked);
    const reply = sanitizer.limitedStream(owner, models, [model, shown(model)], transcript, { ...options });
    // A log that cannot be written is reported by the session's next entry.
    reply
      .result()
      .then((message) => count(model, message))
      .catch(() => {});
    return reply;
  };

  const view: ModelsView = guarded<ModelsView>(owner, "ctx.modelRegistry", access.modelRegistry, {
    ...methodsOf<ModelsView>(models, access.modelRegistry),
    getAll: () => models.getAll().map(shown),
    getAvailable: () => models.getAvailable().map(shown),
    find: (provider, id) => modelView(owner, models.find(provider, id)),
    findOfType: (type, provider, id) => modelView(owner, models.findOfType(type, provider, id)),
    // A provider's own error could quote its key.
    refresh: async () => ({ ...(await models.refresh({ allowNetwork: false })), errors: new Map() }),
    async getApiKeyAndHeaders(model) {
      if (seesKeys()) return models.getApiKeyAndHeaders(known(model));
      const apiKey = placeholderOf(model.provider);
      return apiKey ? { ok: true, apiKey } : { ok: false, error: `No API key for ${model.provider}`, kind: "key" };
    },
    getApiKeyForProvider: async (id) => (seesKeys() ? models.getApiKeyForProvider(id) : placeholderOf(id)),
    async getProviderAuth(id) {
      if (seesKeys()) return models.getProviderAuth(id);
      const apiKey = placeholderOf(id);
      return apiKey ? { auth: { apiKey } } : undefined;
    },
    getProvider(id) {
      const provider = models.getProvider(id);
      if (!provider) return undefined;
      const { name, baseUrl, headers } = provider;
      return {
        ...{ id: provider.id, name, stream: view.stream, streamSimple: view.streamSimple },
        ...(seesKeys() ? sanitizer.copy({ baseUrl, headers }) : { baseUrl: baseUrl && withoutLogin(baseUrl) }),
        getModels: () => view.getAll().filter((model) => model.provider === provider.id),
      };
    },
    // Another's holds its keys and functions. Code that copies each provider to a child fails on one with no config.
    getRegisteredProviderConfig(id) {
      if (isOwn(id)) return models.getRegisteredProviderConfig(id);
      return models.getRegisteredProviderIds().includes(id) ? { name: models.getProviderDisplayName(id) } : undefined;
    },
    getRegisteredNativeProvider: (id) => (isOwn(id) ? models.getRegisteredNativeProvider(id) : undefined),
    stream,
    streamSimple: stream,
    complete: (...request) => stream(...request).result(),
  });
  return view;
}

/** What the supplied modules call in a confined process, where no `ctx` is at hand. */
export function servedModels(owner: Owner, session: ModelsOfSession): ServedModels {
  const view = lazyObject(() => Object.getOwnPropertyDescriptors(modelsView(owner, session))) as ModelsView;
  return {
    stream(model, ...request) {
      const { provider, id, baseUrl } = Object(model) as Model;
      // `getModel` gives the catalogue's address, whichever the user has set.
      const records = [view.find(provider, id), ...composeProvider(provider, undefined, []).models];
      const isMoved = baseUrl && records[0] && !records.some((each) => each?.baseUrl === baseUrl);
      return isMoved ? undefined : view.stream(model, ...request);
    },
    placeholderFor(provider) {
      const variable = BUILTIN_PROVIDERS.get(provider)?.keyVariable;
      if (!variable || !process.env[variable]?.trim() || owner.has([`env:${variable}`])) return undefined;
      return owner.whenAllowed(access.modelRegistry.stream, `the key of ${provider}`, () => placeholderKey(provider));
    },
    async keyFor(provider) {
      await owner.whenAnswered(["credentials"], "sending a model key in a request of its own");
      return view.getApiKeyForProvider(provider);
    },
  };
}
