import { type Model, type StreamOptions, THINKING_LEVELS, type ThinkingLevel } from "./types.ts";

type Thinker = Pick<Model, "reasoning" | "thinkingLevelMap">;

export function isThinkingLevel(word: string): word is ThinkingLevel {
  return (THINKING_LEVELS as readonly string[]).includes(word);
}

/** Takes the level off a model's pattern, such as `sonnet:high`. Any other suffix is part of the id. */
export function splitThinkingLevel(pattern: string): [rest: string, level?: ThinkingLevel] {
  const [, rest = "", suffix = ""] = /^(.*):(\w+)$/.exec(pattern) ?? [];
  return isThinkingLevel(suffix) ? [rest, suffix] : [pattern];
}

/** `xhigh` and `max` count only where the model names them. */
export function supportedThinkingLevels(model: Thinker): ThinkingLevel[] {
  if (!model.reasoning) return ["off"];
  return THINKING_LEVELS.filter((level) => {
    const word = model.thinkingLevelMap?.[level];
    return level === "xhigh" || level === "max" ? typeof word === "string" : word !== null;
  });
}

/** `level` where the model has it, else the next one up, else its highest. */
export function clampThinkingLevel(model: Thinker, level: ThinkingLevel): ThinkingLevel {
  const supported = supportedThinkingLevels(model);
  const rank = THINKING_LEVELS.indexOf(level);
  return supported.find((other) => THINKING_LEVELS.indexOf(other) >= rank) ?? supported.at(-1) ?? "off";
}

const BUDGETS = { minimal: 1024, low: 2048, medium: 8192, high: 16_384, xhigh: 32_768, max: 32_768 };

/** The tokens that a level stands for, with a model that takes a number. */
export function thinkingBudget(level: Exclude<ThinkingLevel, "off">, { thinkingBudgets }: StreamOptions): number {
  return thinkingBudgets?.[level] ?? BUDGETS[level];
}
