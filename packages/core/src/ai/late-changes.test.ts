import { expect, test } from "vitest";
import { lateSupport } from "./late-changes.ts";
import type { Model } from "./types.ts";

const ANTHROPIC = { api: "anthropic-messages", baseUrl: "https://api.anthropic.com" };
const OPENAI = { api: "openai-responses", baseUrl: "https://api.openai.com/v1" };

test.for([
  [ANTHROPIC, "claude-sonnet-5-6", "text tools effort"],
  [ANTHROPIC, "claude-opus-5", "text tools effort"],
  [ANTHROPIC, "claude-fable-5", "text tools"],
  [ANTHROPIC, "claude-opus-4-8", "text tools"],
  [ANTHROPIC, "claude-sonnet-5", ""],
  [ANTHROPIC, "claude-haiku-4-5-20251001", ""],
  [ANTHROPIC, "claude-3-5-haiku-latest", ""],
  [{ ...ANTHROPIC, baseUrl: "https://gateway.example" }, "claude-sonnet-5-6", ""],
  [OPENAI, "gpt-6.2-sol", "text tools effort"],
  [OPENAI, "gpt-5.6-luna", "text tools"],
  [OPENAI, "gpt-5.5", "text"],
  [{ ...OPENAI, baseUrl: "https://gateway.example/v1" }, "gpt-6.2-sol", ""],
] as const)("%j %s takes late: %s", ([where, id, expected]) => {
  const support = lateSupport({ ...where, id, compat: { forceAdaptiveThinking: true } } as unknown as Model);
  expect(
    Object.entries(support)
      .flatMap(([kind, takes]) => (takes ? kind : []))
      .join(" "),
  ).toBe(expected);
});
