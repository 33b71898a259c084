import { blamesOutputLimit } from "@pi-market/core/ai/overflow";
import type { AssistantMessage, Failure } from "@pi-market/core/ai/types";
import { PiError } from "@pi-market/core/base/errors";
import { CHATGPT } from "@pi-market/core/sign-in/chatgpt-file";

const HINTS: Record<Failure["kind"], string> = {
  key: "Check the provider's key, in its environment variable, auth.json or models.json.",
  credit:
    "Add credit or raise the spending limit in your account with the provider, or choose another model with --model.",
  plan: "Wait until the limit is reset, or choose another model with --model.",
  region: "The provider does not serve this model in your region. Choose another with --model.",
  access:
    "Check that your account may use this model, and from this network and region, or choose another with --model.",
  filter: "The provider's content rules stopped this. Reword the request, or choose another model with --model.",
  rate: "Wait and try again, or choose another model with --model.",
  overload: "Wait and try again, or choose another model with --model.",
  overflow: "Send less, or choose a model with a larger context.",
  network: "Check the connection and the provider's address, and try again.",
  request: "Check the model's name and its entry in models.json.",
};

function hintFor({ kind, retryAfterMs = 0 }: Failure, message = ""): string {
  const [, limit, requested] = /Limit:? (\d+), Requested:? (\d+)/.exec(message) ?? [];
  if (kind === "rate" && Number(requested) > Number(limit)) {
    return "This one request is over your plan's rate limit. Send less, lower the model's maxTokens, or raise the limit.";
  }
  if (kind === "request" && blamesOutputLimit(message)) return "Check the model's maxTokens in models.json.";
  if (retryAfterMs <= 0 || kind === "credit") return HINTS[kind] ?? HINTS.request;
  const seconds = Math.ceil(retryAfterMs / 1000);
  return `The provider asks for a wait of ${seconds} s. Try again then, or choose another model with --model.`;
}

/** Why a reply is not a whole answer, where it is not. */
export function replyError(reply: AssistantMessage): PiError | undefined {
  const { stopReason, errorMessage, failure } = reply;
  const name = `${reply.provider}/${reply.model}`;
  switch (stopReason) {
    case "aborted":
      return new PiError("MODEL_FAILED", "The run was aborted", "Run it again to finish.");
    case "length":
      return new PiError("MODEL_FAILED", `${name} reached its output limit`, "Ask for less, or raise its maxTokens.");
    case "error": {
      const code = failure?.kind === "key" ? "NO_KEY" : "MODEL_FAILED";
      const hint =
        code === "NO_KEY" && reply.provider === CHATGPT
          ? "Sign in again, or choose another model with --model."
          : hintFor(failure ?? { kind: "request" }, errorMessage);
      return new PiError(code, `${name}: ${errorMessage}`, hint);
    }
    default:
      return undefined;
  }
}
