import { relayStream } from "@pi-market/core/ai/relay";
import type { Model, StreamFunction } from "@pi-market/core/ai/types";
import type { NativeProvider, RefreshModelsContext } from "@pi-market/core/models/native-provider";

type Streams = Pick<NativeProvider, "stream" | "streamSimple">;

interface ProviderParts extends Pick<NativeProvider, "id" | "baseUrl" | "headers" | "auth" | "filterModels"> {
  name?: string;
  models: readonly Model[];
  /** Its models add to `models`, and replace those of the same id. */
  fetchModels?(context: RefreshModelsContext): Promise<readonly Model[]>;
  /** One for every model, or one for each wire format. */
  api: Streams | Record<string, Streams>;
}

export function createProvider({ models, fetchModels, api, ...rest }: ProviderParts): NativeProvider {
  let fetched: readonly Model[] = [];
  const through =
    (method: keyof Streams): StreamFunction =>
    (model, context, options = {}) =>
      relayStream(model, options, async () => {
        const streams = (typeof api.stream === "function" ? api : Reflect.get(api, model.api)) as Streams | undefined;
        if (!streams) throw new Error(`${rest.id} does not speak ${model.api}`);
        return streams[method](model, context, options);
      });
  async function refreshModels(context: RefreshModelsContext): Promise<void> {
    const listed = context.allowNetwork && (await fetchModels?.(context));
    const update = (): void => {
      fetched = listed || fetched;
    };
    await context.publish({ update });
  }
  return {
    ...rest,
    name: rest.name ?? rest.id,
    getModels: () => [...new Map([...models, ...fetched].map((model) => [model.id, model])).values()],
    ...(fetchModels && { refreshModels }),
    stream: through("stream"),
    streamSimple: through("streamSimple"),
  };
}

/** A stored key, or else the first of the variables that is set. */
export function envApiKeyAuth(name: string, variables: readonly string[]): NativeProvider["auth"]["apiKey"] {
  return {
    name,
    async resolve({ ctx, credential }) {
      if (credential?.key) return { auth: { apiKey: credential.key }, source: "stored credential" };
      for (const source of variables) {
        const apiKey = await ctx.env(source);
        if (apiKey) return { auth: { apiKey }, source };
      }
      return undefined;
    },
  };
}
