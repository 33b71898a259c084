// Finds the values that the user has set for a package, and keeps its secrets out of what it hands to pi.
import { bindMethods } from "../base/copy.ts";
import { tryOrUndefined } from "../base/errors.ts";
import { realTarget } from "../base/real-target.ts";
import { type Locations, projectAt } from "../config/locations.ts";
import type { Configuration } from "../resources/config-options.ts";
import type { ExtensionSource, SourceInfo } from "../resources/types.ts";
import type { Holder } from "../trust/capability-answers.ts";
import { readConfiguration } from "../trust/package-config.ts";
import { originOf } from "./data-dir.ts";

export type Configurable = Pick<ExtensionSource, "config" | "configuration" | "sourceInfo">;

/** A shorter one would be found in ordinary text. */
const MIN_SECRET = 6;

export const NO_CONFIGURATION: Configuration = { values: {}, secrets: [] };

export function configHolder(sourceInfo: SourceInfo, nearest: Locations): Holder {
  const folder = sourceInfo.baseDir ?? sourceInfo.path;
  const origin = sourceInfo.origin === "package" ? originOf(sourceInfo) : folder;
  // A folder is the same code wherever it is linked, and under `pi ext call`.
  if (origin === folder) return { origin: realTarget(origin), scope: "user", locations: nearest };
  const scope = sourceInfo.scope === "project" ? "project" : "user";
  return { origin, scope, locations: projectAt(nearest, sourceInfo.projectRoot) };
}

export function configurationOf(
  { config, configuration, sourceInfo }: Configurable,
  nearest: Locations,
): Configuration {
  if (!config?.length) return NO_CONFIGURATION;
  return configuration ?? readConfiguration(configHolder(sourceInfo, nearest), config);
}

/** Differs once a value of one of these has changed. A store that cannot be read is reported by the load. */
export const configurationStamp = (all: readonly Configurable[], nearest: Locations): string =>
  JSON.stringify(all.map((each) => tryOrUndefined(() => configurationOf(each, nearest).values)));

/** Each secret as it is, and as JSON and a URL spell it. Longest first, since one may hold another. */
export function secretTexts({ values, secrets }: Configuration): string[] {
  const texts = secrets.flatMap((name) => values[name] ?? []).filter(({ length }) => length >= MIN_SECRET);
  const spelled = texts.flatMap((text) => [text, JSON.stringify(text).slice(1, -1), encodeURIComponent(text)]);
  return [...new Set(spelled)].sort((a, b) => b.length - a.length);
}

/**
 * `data` itself where it holds no secret, or else a copy with none but in the texts of `kept`. The copy's methods still
 * see the original. An error is changed in place, since its class matters.
 */
export function redactSecrets<T>(configuration: Configuration, data: T, kept?: ReadonlySet<string>): T {
  if (configuration.secrets.length === 0) return data;
  const texts = secretTexts(configuration);
  const seen = new Map<object, object>();
  let isChanged = false;

  function redactText(text: string): string {
    if (kept?.has(text)) return text;
    const redacted = texts.reduce((rest, secret) => rest.replaceAll(secret, "[redacted]"), text);
    isChanged ||= redacted !== text;
    return redacted;
  }
  function redactFields(original: object, fields: object): object {
    // The spread keeps a schema's symbols.
    const copy = Array.isArray(fields) ? [] : { ...fields };
    seen.set(original, copy);
    for (const [key, each] of Object.entries(fields)) {
      const value = typeof each === "function" ? each.bind(original) : redact(each);
      const name = redactText(key);
      if (name !== key) Reflect.deleteProperty(copy, key);
      Object.defineProperty(copy, name, { value, enumerable: true, writable: true, configurable: true });
    }
    return copy;
  }
  function redact(value: unknown): unknown {
    if (typeof value === "string") return redactText(value);
    if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return value;
    if (seen.has(value)) return seen.get(value);
    if (value instanceof Error) {
      seen.set(value, value);
      for (const key of ["message", "stack", "hint", "cause"])
        if (key in value) Reflect.set(value, key, redact(Reflect.get(value, key)));
      return value;
    }
    if (Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value)))
      return redactFields(value, value);
    // An instance of a class is stored and sent as its JSON.
    const json = tryOrUndefined(() => JSON.stringify(value));
    if (!json || !texts.some((secret) => json.includes(secret))) return value;
    return "toJSON" in value ? redact(JSON.parse(json)) : redactFields(value, bindMethods(value));
  }
  const copy = redact(data) as T;
  return isChanged ? copy : data;
}
