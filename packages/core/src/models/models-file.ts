import { Type } from "@sinclair/typebox";
import { readJson } from "../base/json.ts";
import { checkShape } from "../base/shape.ts";
import type { ProviderConfig } from "./provider-config.ts";

const Strings = Type.Record(Type.String(), Type.String());
const Fields = Type.Record(Type.String(), Type.Unknown());
const Size = Type.Number({ exclusiveMinimum: 0 });
const rates = { input: Type.Number(), output: Type.Number(), cacheRead: Type.Number(), cacheWrite: Type.Number() };
const shared = { name: Type.String(), api: Type.String(), baseUrl: Type.String(), headers: Strings, compat: Fields };
const Count = Type.Optional(Type.Integer({ minimum: 1 }));
const jpegQuality = Type.Optional(Type.Integer({ minimum: 1, maximum: 100 }));
const resize = Type.Optional(Type.Object({ maxWidth: Count, maxHeight: Count, maxBytes: Count, jpegQuality }));
const InputLimits = Type.Object({
  maxRequestBytes: Count,
  images: Type.Optional(Type.Object({ resize, maxPerMessage: Count, maxPerRequest: Count })),
});

const Override = Type.Partial(
  Type.Object({
    ...shared,
    reasoning: Type.Boolean(),
    thinkingLevelMap: Type.Record(Type.String(), Type.Union([Type.String(), Type.Null()])),
    input: Type.Array(Type.String()),
    cost: Type.Partial(
      Type.Object({ ...rates, tiers: Type.Array(Type.Object({ ...rates, inputTokensAbove: Type.Number() })) }),
    ),
    contextWindow: Size,
    maxTokens: Size,
    inputLimits: InputLimits,
    samplingParams: Fields,
    samplingParamsByThinkingLevel: Type.Record(Type.String(), Fields),
  }),
);

/** Only the fields that pi acts on are checked. Any other is allowed. */
export const ProviderSchema = Type.Partial(
  Type.Object({
    ...shared,
    apiKey: Type.String(),
    authHeader: Type.Boolean(),
    models: Type.Array(Type.Object({ id: Type.String({ minLength: 1 }), ...Override.properties })),
    modelOverrides: Type.Record(Type.String(), Override),
  }),
);

const FileSchema = Type.Object({ providers: Type.Optional(Type.Record(Type.String(), ProviderSchema)) });

export interface ModelsFile {
  providers: Map<string, ProviderConfig>;
  /** What looks like a provider or its fields, but stands outside `providers`. */
  misplaced: string[];
}

export function readModelsFile(path: string): ModelsFile {
  const { providers = {}, ...rest } = checkShape(FileSchema, readJson(path) ?? {}, path);
  const misplaced = Object.entries(rest).flatMap(([name, value]) =>
    /"(models|base_?url)":/i.test(JSON.stringify({ [name]: value })) ? [name] : [],
  );
  // These hold code when an extension gives them. A file cannot.
  const entries = Object.entries(providers as Record<string, ProviderConfig>);
  const noCode = { oauth: undefined, streamSimple: undefined, lookupFor: undefined };
  return { providers: new Map(entries.map(([id, config]) => [id, { ...config, ...noCode }])), misplaced };
}
