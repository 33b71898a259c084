import type { Model } from "../ai/types.ts";
import { PiError } from "../base/errors.ts";
import { flattenForest, unflattenForest } from "../base/forest.ts";
import type { ModelRegistry } from "../models/registry.ts";
import type { SessionEntry } from "../session/entries.ts";
import type { SessionManager } from "../session/session-manager.ts";
import { access, READERS } from "./access.ts";
import { guarded, joined } from "./api-object.ts";
import type { Owner } from "./owner.ts";

export type SessionView = Pick<SessionManager, keyof typeof access.sessionManager>;
export type ModelsView = Pick<ModelRegistry, keyof typeof access.modelRegistry>;

/** The methods that have a row. Behind `guarded` they hand out copies, so that reading gives no way to write. */
function methodsOf<T extends object>(target: T, rows: object): T {
  const bound = (name: string): unknown => (Reflect.get(target, name) as () => unknown).bind(target);
  return Object.fromEntries(Object.keys(rows).map((name) => [name, bound(name)])) as T;
}

export function sessionView(owner: Owner, log: SessionManager): SessionView {
  // Some extensions compare it by identity, or append through it.
  if (owner.full) return log;
  const isOwn = (entry: SessionEntry): boolean => entry.type === "custom" && entry.extension === owner.id;
  const visible = (entries: SessionEntry[]): SessionEntry[] => (owner.has(READERS) ? entries : entries.filter(isOwn));
  return guarded<SessionView>(owner, "ctx.sessionManager", access.sessionManager, {
    ...methodsOf<SessionView>(log, access.sessionManager),
    getTree: () => unflattenForest(owner.sanitizer?.copy(flattenForest(log.getTree())) ?? []),
    getEntries: () => visible(log.getEntries()),
    getBranch: (fromId) => visible(log.getBranch(fromId)),
  });
}

/** What `newSession` hands to `setup`. The log itself could be pointed at any file. */
export function setupView(owner: Owner, log: SessionManager): SessionManager {
  if (owner.full) return log;
  type Writers = Pick<SessionManager, keyof typeof access.setup>;
  const writers = guarded<Writers>(owner, "sessionManager", access.setup, methodsOf<Writers>(log, access.setup));
  return joined(sessionView(owner, log), writers) as SessionManager;
}

/** A model's headers can hold a key, and so can its address, as a password or in the query. */
export function modelView<T extends Model | undefined>(owner: Owner, model: T): T {
  if (!model || owner.has(["credentials"])) return model;
  return { ...model, headers: undefined, baseUrl: model.baseUrl.replace(/(?<=\/\/)[^/]*@|\?.*/gs, "") };
}

/** The registry's own record of a model: pi would dial a doctored one's address, and run a command in its headers. */
export function knownModel(owner: Owner, models: ModelRegistry, model: Model): Model {
  if (owner.full) return model;
  const { provider, id } = model;
  const known = models.find(provider, id) ?? (owner.has(["credentials"]) ? models.unlisted(provider, id) : undefined);
  if (known) return known;
  throw new PiError("NO_MODEL", `No model ${provider}/${id}`, "Take one from ctx.modelRegistry.");
}

export function modelsView(owner: Owner, models: ModelRegistry): ModelsView {
  if (owner.full) return models;
  const shown = (model: Model): Model => modelView(owner, model);
  const known = (model: Model): Model => knownModel(owner, models, model);
  // The request hooks are handed the whole model, so only plain options go through.
  const plain = (options: Parameters<ModelsView["stream"]>[2] = {}) => {
    const { signal, reasoning, temperature, maxTokens } = options;
    return { signal, reasoning, temperature, maxTokens };
  };
  return guarded<ModelsView>(owner, "ctx.modelRegistry", access.modelRegistry, {
    ...methodsOf<ModelsView>(models, access.modelRegistry),
    getAll: () => models.getAll().map(shown),
    getAvailable: () => models.getAvailable().map(shown),
    find: (provider, id) => modelView(owner, models.find(provider, id)),
    findOfType: (type, provider, id) => modelView(owner, models.findOfType(type, provider, id)),
    // A provider's own error could quote its key.
    refresh: async () => ({ ...(await models.refresh({ allowNetwork: false })), errors: new Map() }),
    getApiKeyAndHeaders: (model) => models.getApiKeyAndHeaders(known(model)),
    stream: (model, context, options) => models.stream(known(model), context, plain(options)),
    streamSimple: (model, context, options) => models.stream(known(model), context, plain(options)),
    complete: (model, context, options) => models.complete(known(model), context, plain(options)),
  });
}
