import type { Model } from "../types.ts";

/** The Claude models that think within a budget. Later ones take an effort. */
const BUDGETED = /claude-([a-z]+-)?(3|4\b(-[015]\b|(?!-\d\d?\b)))/;
const UNCACHED = /claude-(3-(?!7|5-haiku)|v2|instant)/;

/**
 * What Converse takes for this model. The format is one, but each maker's models accept different parts of it. The id
 * of an application inference profile shows no maker, so the name counts too.
 */
export function familyOf(model: Model) {
  const label = `${model.id} ${model.name}`.toLowerCase().replace(/[ .]/g, "-");
  const claude = label.includes("claude");
  const nova = /\bnova\b/.test(label);
  const defaults = {
    forceAdaptiveThinking: claude && !BUDGETED.test(label),
    supportsPromptCaching: nova || (claude && !UNCACHED.test(label)),
    supportsImagesInToolResults: claude || nova,
    supportsReasoningReplay: true,
  };
  return { ...defaults, ...(model.compat as Partial<typeof defaults>), label, claude, nova };
}

export type Family = ReturnType<typeof familyOf>;
