import { runLoop } from "../agent/loop.ts";
import type { AgentMessage } from "../agent/types.ts";
import { textOf } from "../ai/text.ts";
import type { Model, UserMessage } from "../ai/types.ts";
import { toPiError } from "../base/errors.ts";
import { type CustomMessage, customMessage } from "../session/messages.ts";
import { commitBoundary, withBoundary } from "./boundary.ts";
import { loopHost } from "./loop-host.ts";
import { pendingMessages } from "./queues.ts";
import { Rescue } from "./rescue.ts";
import type { Session } from "./session.ts";

export type Trigger = UserMessage | CustomMessage;

function describeTrigger(trigger: Trigger) {
  if (trigger.role === "custom") return { messageType: "custom" as const, message: trigger };
  const images = typeof trigger.content === "string" ? [] : trigger.content.filter((block) => block.type === "image");
  return {
    messageType: "user" as const,
    prompt: textOf(trigger.content),
    images: images.length > 0 ? images : undefined,
  };
}

async function openingMessages(
  { prompt, dispatcher, queues, options }: Session,
  trigger: Trigger,
): Promise<AgentMessage[]> {
  const added = await prompt.beginRun((systemPromptOptions) =>
    dispatcher.emit({
      type: "before_agent_start",
      ...describeTrigger(trigger),
      systemPromptOptions,
      get systemPrompt() {
        return prompt.text;
      },
    }),
  );
  const usable = (added ?? []).flatMap((input) => {
    try {
      return customMessage(input);
    } catch (error) {
      const { message, hint } = toPiError(error);
      options.report({ level: "error", message, hint });
      return [];
    }
  });
  return [trigger, ...queues.nextTurn.take(), ...usable];
}

/** Everything that one prompt sets off: the loop, and more of it while messages wait or a handler asks. */
export async function run(
  session: Session,
  model: Model,
  trigger: Trigger,
  signal: AbortSignal,
  release: () => void,
): Promise<void> {
  const { dispatcher, publish, queues } = session;
  const rescue = new Rescue(session, signal);
  await rescue.makeRoom();
  for (let prompts = await openingMessages(session, trigger); ; ) {
    const messages = await runLoop(prompts, loopHost(session, model, rescue), signal);
    const last = messages.findLast((message) => message.role === "assistant");
    const chance = last && rescue.secondChance(last);
    publish({ type: "agent_end", messages, willRetry: chance?.willRetry ?? false });
    if (chance && (await chance.prepare()) && !signal.aborted) {
      prompts = [];
      continue;
    }
    rescue.letStand(last);
    if (signal.aborted) return;

    let wanted = false;
    if (pendingMessages(queues).length === 0) {
      const event = withBoundary(session, last, { type: "agent_before_settle" as const });
      await dispatcher.emit(event);
      wanted = commitBoundary(session, event);
    }
    // Released in the same step as the last look at the queues, or a message sent in between would be stranded there.
    if (signal.aborted || (!wanted && pendingMessages(queues).length === 0)) return release();
    await rescue.makeRoom();
    if (signal.aborted) return;
    // The loop takes steering messages by itself.
    prompts = queues.steer.messages.length > 0 ? [] : queues.followUp.take();
  }
}
