// https://developers.openai.com/siwc/token-sharing-open-source/preview-limitations
import type { ResponseCreateParamsStreaming, ResponseInputItem } from "openai/resources/responses/responses";

const REFUSED_FIELDS = [
  ...["background", "conversation", "max_output_tokens", "max_tool_calls", "metadata", "moderation", "multi_agent"],
  ...["previous_response_id", "prompt", "prompt_cache_retention", "safety_identifier", "temperature", "top_logprobs"],
  ...["top_p", "truncation", "user"],
];
const NAMESPACE = "pi";

/** The request as a ChatGPT plan takes it. This comes last, since `samplingParams` and hooks can add any field. */
export function forChatGptPlan(body: ResponseCreateParamsStreaming): ResponseCreateParamsStreaming {
  const { tools = [], input, ...fields } = body;
  const items: ResponseInputItem[] = Array.isArray(input) ? input : [{ role: "user", content: input ?? "" }];
  const functions = tools.filter((tool) => tool.type === "function" || tool.type === "custom");
  const others = tools.filter((tool) => tool.type !== "function" && tool.type !== "custom");
  const group = { type: "namespace" as const, name: NAMESPACE, description: "The agent's tools", tools: functions };
  // These need no namespace, and so their calls have none.
  const added = items.flatMap((item) => (item.type === "additional_tools" ? item.tools : []));
  const isAdded = (name: string): boolean => added.some((tool) => "name" in tool && tool.name === name);
  return {
    ...Object.fromEntries(Object.entries(fields).filter(([name]) => !REFUSED_FIELDS.includes(name))),
    input: items.map((item) => {
      if (item.type === "function_call" && !isAdded(item.name)) return { namespace: NAMESPACE, ...item };
      return "role" in item && item.role === "system" ? { ...item, role: "developer" } : item;
    }) as ResponseInputItem[],
    store: false,
    stream: true,
    ...(tools.length > 0 && { tools: functions.length > 0 ? [group, ...others] : others }),
  };
}
