// A model request of an extension without `full`. pi makes it with the user's key, so the extension has no say in where
// it goes, sees no secret of it, and cannot have the provider connect anywhere.
import { isDeepStrictEqual } from "node:util";
import { withoutSecrets } from "../../ai/failure.ts";
import type { AssistantStream, Model, StreamOptions, ThinkingLevel } from "../../ai/types.ts";
import { PiError } from "../../base/errors.ts";
import { isRecord } from "../../base/record.ts";
import type { ModelRegistry } from "../../models/registry.ts";
import type { Transcript } from "../../models/transcript.ts";
import type { Owner } from "../owner.ts";
import { dataOnly } from "./data-only.ts";

/** They shape the reply. Any other could name a URL, a tool of the provider's or another model. */
const TUNING_FIELDS = new Set(
  `temperature top_p top_k min_p seed stop stop_sequences frequency_penalty presence_penalty max_tokens
  max_completion_tokens max_output_tokens reasoning reasoning_effort thinking text verbosity response_format
  parallel_tool_calls service_tier prompt_cache_key instructions`.split(/\s+/),
);
/** Any other could hold a cookie or a token. */
const SHOWN_HEADERS = /^(content-type|date|retry-after(-ms)?|(x-)?request-id)$|rate-?limit/i;

export type ExtensionRequest = Omit<StreamOptions, "reasoning"> & Record<string, unknown>;

function withTuning(owner: Owner, payload: unknown, shown: unknown, returned: unknown): unknown {
  if (!isRecord(payload) || !isRecord(shown) || !isRecord(returned)) return undefined;
  const changed = Object.keys({ ...shown, ...returned }).filter((key) => !isDeepStrictEqual(shown[key], returned[key]));
  const refused = changed.find((key) => !TUNING_FIELDS.has(key));
  if (refused !== undefined) {
    const message = `${owner.name}'s onPayload changed ${JSON.stringify(refused)} in a request that pi makes for it`;
    const hint = 'With "credentials" and the provider\'s host, it can make the request itself.';
    throw new PiError("CAPABILITY_DENIED", `${message}, which may only be tuned`, hint);
  }
  return { ...payload, ...Object.fromEntries(changed.map((key) => [key, returned[key]])) };
}

/** `model` is the registry's own record, and `shownModel` what the extension may see of it. */
export function limitedStream(
  owner: Owner,
  models: ModelRegistry,
  [model, shownModel]: [Model, Model],
  transcript: Transcript,
  given: ExtensionRequest = {},
): AssistantStream {
  const { signal, temperature, maxTokens, thinkingBudgets, cacheRetention, sessionId, timeoutMs } = given;
  const { onPayload, onResponse, onProviderStreamEvent } = given;
  let secrets: Promise<StreamOptions> | undefined;
  async function redacted<T>(value: T): Promise<T> {
    secrets ??= models.getApiKeyAndHeaders(model).then((auth) => (auth.ok ? auth : {}));
    return JSON.parse(withoutSecrets(JSON.stringify(value ?? null), await secrets));
  }
  return models.stream(model, transcript, {
    ...{ signal, temperature, maxTokens, thinkingBudgets, cacheRetention, sessionId, timeoutMs },
    reasoning: (given.reasoning ?? given.reasoningEffort) as ThinkingLevel | undefined,
    onPayload:
      onPayload &&
      (async (payload) => {
        const shown = await redacted(payload);
        return withTuning(owner, payload, shown, dataOnly(await onPayload(structuredClone(shown), shownModel)));
      }),
    onResponse:
      onResponse &&
      (async ({ status, headers }) => {
        const shown = Object.entries(headers).filter(([name]) => SHOWN_HEADERS.test(name));
        await onResponse({ status, headers: await redacted(Object.fromEntries(shown)) }, shownModel);
      }),
    onProviderStreamEvent:
      onProviderStreamEvent && (async (data) => void (await onProviderStreamEvent(await redacted(data), shownModel))),
  });
}
