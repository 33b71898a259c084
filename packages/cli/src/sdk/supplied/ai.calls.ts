import { ModelFailure } from "@pi-market/core/ai/failure";
import { repairContext } from "@pi-market/core/ai/history";
import { relayStream } from "@pi-market/core/ai/relay";
import { isSupportedApi } from "@pi-market/core/ai/stream";
import { mergeHeaders } from "@pi-market/core/ai/transport";
import type { AssistantMessage, AssistantStream, Model, StreamOptions, ThinkingLevel } from "@pi-market/core/ai/types";
import { hostServices } from "@pi-market/core/extensions/host-services";
import { providerOfPlaceholder } from "@pi-market/core/extensions/placeholder-key";
import { fitContext } from "@pi-market/core/images/fit-context";
import { BUILTIN_PROVIDERS } from "@pi-market/core/models/builtin";
import { composeProvider } from "@pi-market/core/models/compose";
import { modelForKey } from "@pi-market/core/models/gateway";
import { modelGlobals } from "@pi-market/core/models/globals";
import { sendToModel } from "@pi-market/core/models/send";
import { type Transcript, toContext } from "@pi-market/core/models/transcript";

type Options = StreamOptions & { reasoningEffort?: ThinkingLevel };

const hasKeyHeader = ({ headers }: Options): boolean =>
  Object.keys(headers ?? {}).some((name) => /auth|key/i.test(name));

const keyInVariable = (provider: string): string | undefined =>
  process.env[BUILTIN_PROVIDERS.get(provider)?.keyVariable ?? ""]?.trim() || undefined;

/** The hook's changes to its copy, made in place, have to travel back. */
const returningPayload = ({ onPayload }: Options): Options["onPayload"] =>
  onPayload && (async (payload, model) => (await onPayload(payload, model)) ?? payload);

/**
 * Uses the key in `options`, or else the provider's variable. Stored keys are `ctx.modelRegistry`'s. Where the key is a
 * placeholder, pi makes the call.
 */
export function stream(model: Model, transcript: Transcript, options: Options = {}): AssistantStream {
  const host = hostServices()?.models;
  if (!host) return streamDirectly(model, transcript, options);
  return relayStream(model, options, async () => {
    const provider = providerOfPlaceholder(options.apiKey || (!hasKeyHeader(options) && getEnvApiKey(model.provider)));
    if (!provider) return streamDirectly(model, transcript, options);
    const served = host.stream(model, transcript, { ...options, onPayload: returningPayload(options) });
    return served ?? streamDirectly(model, transcript, { ...options, apiKey: await host.keyFor(provider) });
  });
}

function streamDirectly(model: Model, transcript: Transcript, options: Options): AssistantStream {
  const request: StreamOptions = {
    ...modelGlobals.defaults,
    ...options,
    apiKey: options.apiKey || keyInVariable(model.provider),
    headers: mergeHeaders(model.headers, options.headers),
    reasoning: options.reasoning ?? options.reasoningEffort,
  };
  return relayStream(model, request, async () => {
    const context = await fitContext(toContext(transcript), model, options.signal);
    // An extension that wraps one of our formats calls this to reach it, and must not be sent back to itself.
    const custom =
      !isSupportedApi(model.api) &&
      [...modelGlobals.apis].findLast(
        ({ api, provider = model.provider }) => api === model.api && provider === model.provider,
      );
    if (custom) return custom.stream(model, repairContext(context, model), request);
    if (!request.apiKey && !hasKeyHeader(request)) {
      throw new ModelFailure(
        "key",
        `No API key for ${model.provider}. Pass apiKey, or call ctx.modelRegistry.complete.`,
      );
    }
    return sendToModel(modelForKey(model, request, process.env), context, request);
  });
}

export function complete(model: Model, transcript: Transcript, options?: Options): Promise<AssistantMessage> {
  return stream(model, transcript, options).result();
}

export { complete as completeSimple, stream as streamSimple };

/** One wire format, whichever the model names. */
const formatOf = (api: string) => (): Record<"stream" | "streamSimple", typeof stream> => {
  const inFormat: typeof stream = (model, ...rest) => stream({ ...model, api }, ...rest);
  return { stream: inFormat, streamSimple: inFormat };
};

export const anthropicMessagesApi = formatOf("anthropic-messages");
export const openAICompletionsApi = formatOf("openai-completions");
export const openAIResponsesApi = formatOf("openai-responses");
export const googleGenerativeAIApi = formatOf("google-generative-ai");
export const azureOpenAIResponsesApi = formatOf("azure-openai-responses");
export const googleVertexApi = formatOf("google-vertex");
export const bedrockConverseStreamApi = formatOf("bedrock-converse-stream");

export const { stream: streamAnthropic, streamSimple: streamSimpleAnthropic } = anthropicMessagesApi();
export const { stream: streamGoogle, streamSimple: streamSimpleGoogle } = googleGenerativeAIApi();
export const { stream: streamOpenAICompletions, streamSimple: streamSimpleOpenAICompletions } = openAICompletionsApi();
export const { stream: streamOpenAIResponses, streamSimple: streamSimpleOpenAIResponses } = openAIResponsesApi();

export function getProviders(): string[] {
  return [...BUILTIN_PROVIDERS.keys()];
}

export function getModels(provider: string): Model[] {
  return composeProvider(provider, undefined, []).models;
}

export function getModel(provider: string, id: string): Model | undefined {
  return getModels(provider).find((model) => model.id === id);
}

export function getEnvApiKey(provider: string): string | undefined {
  return hostServices()?.models?.placeholderFor(provider) ?? keyInVariable(provider);
}

export { getModel as getBuiltinModel, getModels as getBuiltinModels, getProviders as getBuiltinProviders };
