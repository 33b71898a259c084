import { isRecord } from "../../base/record.ts";
import { ModelFailure } from "../failure.ts";
import { outputLimit } from "../request-parts.ts";
import { thinkingBudget } from "../thinking.ts";
import type { Model, StreamOptions, ThinkingLevel } from "../types.ts";
import type { Compat } from "./compat.ts";

const ROOM_FOR_ANSWER = 1024;

/** Asks for a thinking level in the server's own dialect. */
export function thinkingFields(model: Model, level: ThinkingLevel, compat: Compat, options: StreamOptions): object {
  if (!model.reasoning) return {};
  const on = level !== "off";
  const effort = model.thinkingLevelMap?.[level] ?? (on ? level : undefined);
  const most = Math.max(0, (outputLimit(model, options) ?? Infinity) - ROOM_FOR_ANSWER);
  const budget = on ? Math.min(thinkingBudget(level, options), most) : undefined;
  const variables = new Map(
    Object.entries({ "thinking.enabled": on, "thinking.effort": effort, "thinking.budget": budget }),
  );
  const fill = (value: unknown): unknown =>
    isRecord(value) ? (value.omitWhenOff && !on ? undefined : variables.get(String(value.$var))) : value;
  const filled = (template: object): object =>
    Object.fromEntries(Object.entries(template).map(([name, value]) => [name, fill(value)]));

  const standard = compat.supportsReasoningEffort ? { reasoning_effort: effort } : {};
  const toggle = { thinking: { type: on ? "enabled" : "disabled" } };
  const deepseek = { ...toggle, ...(on && standard) };
  // Only the newer models of Z.ai and Qwen take an effort.
  const declared = on && model.compat?.supportsReasoningEffort === true && standard;
  const dialects: Record<string, object> = {
    openai: standard,
    openrouter: { reasoning: { effort: effort ?? "none" } },
    deepseek,
    "ant-ling": deepseek,
    together: { reasoning: { enabled: on }, ...(on && standard) },
    baseten: { chat_template_args: filled(compat.chatTemplateArgs), ...standard },
    // Z.ai would otherwise drop the earlier thinking, and with it the cached prompt.
    zai: { thinking: { ...toggle.thinking, ...(on && { clear_thinking: false }) }, ...declared },
    qwen: { enable_thinking: on, ...declared },
    "chat-template": { chat_template_kwargs: filled(compat.chatTemplateKwargs) },
    "qwen-chat-template": { chat_template_kwargs: { enable_thinking: on, preserve_thinking: true } },
    "string-thinking": { thinking: effort ?? "none" },
  };
  if (!Object.hasOwn(dialects, compat.thinkingFormat)) {
    const cause = `${model.provider} has the unknown thinkingFormat "${compat.thinkingFormat}"`;
    throw new ModelFailure("request", `${cause}. Use one of ${Object.keys(dialects).join(", ")}.`);
  }
  const field = compat.thinkingTokenBudgetField;
  return { ...dialects[compat.thinkingFormat], ...(field && { [field]: budget }) };
}
