import type { ElicitRequestFormParams, ElicitRequestParams, ElicitResult } from "@modelcontextprotocol/client";
import {
  type ExtensionContext,
  type ExtensionUIContext,
  openBrowser,
  printableLine,
  webAddress,
} from "@pi-market/core";
import { askField, type FormField, type Value } from "./form-field.ts";

const MAX_MESSAGE = 1000;

/** The end of the last question of each session, so that two servers' forms do not interleave. */
const queues = new WeakMap<ExtensionContext, Promise<unknown>>();

interface Question {
  ui: ExtensionUIContext;
  signal: AbortSignal;
  /** Starts every title, so that the user always knows who asks. */
  asker: string;
}

async function choose({ ui, signal }: Question, title: string, accept: string): Promise<ElicitResult["action"]> {
  const picked = await ui.select(title, [accept, "Decline"], { signal });
  return picked === accept ? "accept" : picked === "Decline" ? "decline" : "cancel";
}

async function askForm(
  question: Question,
  { message, requestedSchema }: ElicitRequestFormParams,
): Promise<ElicitResult> {
  const { ui, signal, asker } = question;
  const fields = Object.entries(requestedSchema.properties) as [string, FormField][];
  const opening = `${asker} asks: ${printableLine(message, MAX_MESSAGE)}`;
  const action = await choose(question, opening, fields.length > 0 ? "Answer" : "Accept");
  if (action !== "accept") return { action };

  for (;;) {
    const answers = new Map<string, Value>();
    const review: string[] = [];
    for (const [name, field] of fields) {
      const required = requestedSchema.required?.includes(name) ?? false;
      const label = printableLine(field.title ?? name, 100);
      const about = field.description ? `\n${printableLine(field.description, MAX_MESSAGE)}` : "";
      const title = `${asker} asks for ${label}${required ? "" : " (optional)"}${about}`;
      const answer = await askField(field, { ui, signal, title, required });
      if (!answer) return { action: "cancel" };
      if (answer.value === undefined) continue;
      answers.set(name, answer.value);
      review.push(`${label}: ${printableLine(String(answer.value), 200)}`);
    }
    const options = ["Send", "Start again", "Decline"];
    const choice =
      fields.length > 1 ? await ui.select([`${asker} will get:`, ...review].join("\n"), options, { signal }) : "Send";
    if (choice === "Send") return { action: "accept", content: Object.fromEntries(answers) };
    if (choice !== "Start again") return { action: choice === "Decline" ? "decline" : "cancel" };
  }
}

async function askVisit(question: Question, message: string, url: string): Promise<ElicitResult> {
  const address = webAddress(url);
  if (!address) return { action: "decline" };
  const title = `${question.asker} asks you to visit ${new URL(address).host}: ${printableLine(message, MAX_MESSAGE)}`;
  const action = await choose(question, `${title}\n${address}`, "Open in the browser");
  if (action === "accept") {
    openBrowser(address);
    question.ui.notify(`If no browser opens, visit ${address}`);
  }
  return { action };
}

/** Puts a server's question to the user, or declines it where there is none. */
export async function elicit(
  server: string,
  request: ElicitRequestParams,
  ctx: ExtensionContext,
  withdrawn: AbortSignal,
): Promise<ElicitResult> {
  const asker = `MCP server "${server}"`;
  if (!ctx.hasUI) {
    ctx.ui.notify(`${asker} asked a question, which was declined: ${printableLine(request.message, 200)}`, "warning");
    return { action: "decline" };
  }
  // A server need not withdraw its question when the call behind it is cancelled.
  const question = { ui: ctx.ui, asker, signal: AbortSignal.any([withdrawn, ...(ctx.signal ? [ctx.signal] : [])]) };
  const answer = (queues.get(ctx) ?? Promise.resolve()).then((): ElicitResult | Promise<ElicitResult> => {
    if (question.signal.aborted) return { action: "cancel" };
    return request.mode === "url" ? askVisit(question, request.message, request.url) : askForm(question, request);
  });
  queues.set(
    ctx,
    answer.catch(() => {}),
  );
  return answer;
}
