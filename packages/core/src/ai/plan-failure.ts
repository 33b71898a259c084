// https://developers.openai.com/siwc/token-sharing-open-source/errors-and-recovery
import type { Failure } from "./types.ts";

const LIMIT =
  "Your ChatGPT plan's usage limit, or the one that you set for pi, is reached. See https://chatgpt.com/settings/usage.";

const FAILURES: [code: RegExp, kind: Failure["kind"], advice?: string][] = [
  [
    /^subscription_sharing_workplace_\w*limit_exceeded$/,
    "plan",
    "Your ChatGPT workspace's usage limit is reached. Its admin can raise it.",
  ],
  [/^subscription_sharing_\w*limit_exceeded$/, "plan", LIMIT],
  [
    /^subscription_sharing_user_not_eligible$/,
    "access",
    "This ChatGPT plan or workspace cannot be used by other apps.",
  ],
  [/^subscription_sharing_(usage|user)_unavailable$/, "overload"],
  [/^subscription_sharing_(unsupported_capability|route_not_supported)$/, "request"],
  [/^chatpass_v2_(scope_not_authorized|invalid_authorization_context)$/, "access"],
];

/** A failure of a ChatGPT plan, which its code tells apart: the limit's status is that of a passing rate limit. */
export function planFailure(text: string, codes: string[]): { text: string; failure: Failure } | undefined {
  const [, kind, advice] = FAILURES.find(([pattern]) => codes.some((code) => pattern.test(code))) ?? [];
  return kind && { text: advice ? `${advice} (${text.trim()})` : text, failure: { kind } };
}
