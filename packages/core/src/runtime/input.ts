import { textOf } from "../ai/text.ts";
import type { Content, ImageContent, UserMessage } from "../ai/types.ts";
import { PiError } from "../base/errors.ts";
import type { Input } from "../extensions/events/payloads.ts";
import type { Owner } from "../extensions/owner.ts";
import type { SendMessageOptions, SendUserMessageOptions } from "../extensions/types/context.ts";
import type { SlashCommandInfo } from "../extensions/types/registrations.ts";
import { type CustomMessageInput, customMessage } from "../session/messages.ts";
import { storeMessage } from "./loop-host.ts";
import type { Session } from "./session.ts";

export type Disposition = "handled" | "queued" | "started";

export interface PromptOptions extends Partial<Omit<Input, "text">> {
  /** Whether a leading slash means a command, a template or a skill. It does by default. */
  expandPromptTemplates?: boolean;
  /** The extension that sends it. */
  sender?: Owner;
  /** Hears what became of the prompt, before any run that it starts is over. */
  preflightResult?(disposition: Disposition): void;
}

/** What a prompt can name after a slash: commands, then templates, then skills. */
export function listCommands({ registered, resources, settings }: Session): SlashCommandInfo[] {
  const skills = settings.enableSkillCommands === false ? [] : [...resources.skills.values()];
  const info = (
    source: SlashCommandInfo["source"],
    { name, description, sourceInfo }: Omit<SlashCommandInfo, "source">,
  ) => ({ name, description, source, sourceInfo });
  return [
    ...registered.commands
      .all()
      .map(({ name, value, owner }) => info("extension", { ...value, name, sourceInfo: owner.sourceInfo })),
    ...[...resources.templates.values()].map((template) => info("prompt", template)),
    ...skills.map((skill) => info("skill", { ...skill, name: `skill:${skill.name}` })),
  ];
}

/** Arguments that start on a line of their own keep its indentation. */
export function slashParts(text: string): [name: string, args: string] {
  const [, name = "", args = ""] = /^\/(\S+)(?:\s*\n|\s*)(.*)$/s.exec(text) ?? [];
  return [name, args];
}

/** Runs the extension command that `text` names, if it names one. */
async function runCommand(session: Session, text: string): Promise<boolean> {
  const [name, args] = slashParts(text);
  const command = session.registered.commands.get(name);
  if (!command) return false;
  try {
    await command.value.run(args);
  } catch (error) {
    session.reportFailure(command.owner, "command", error);
  }
  return true;
}

function userMessage(text: string, images: ImageContent[] = []): UserMessage {
  return { role: "user", content: [{ type: "text", text }, ...images], timestamp: Date.now() };
}

/** Takes a prompt through commands and `input` handlers to a run or a queue. Resolves when that run has settled. */
export async function submit(session: Session, text: string, options: PromptOptions = {}): Promise<void> {
  const { runner, dispatcher, queues } = session;
  const { images, source = "interactive", streamingBehavior, expandPromptTemplates = true, preflightResult } = options;
  const wasCommand = await runner.whenReady(() => expandPromptTemplates && runCommand(session, text));
  if (wasCommand) return preflightResult?.("handled");

  const input = {
    type: "input" as const,
    text,
    images,
    source,
    streamingBehavior: runner.idle ? undefined : streamingBehavior,
  };
  if (await dispatcher.emit(input, options.sender)) return preflightResult?.("handled");
  const expanded = expandPromptTemplates ? await session.resources.expand(...slashParts(input.text)) : undefined;
  const message = userMessage(expanded ?? input.text, input.images);

  return runner.whenReady(() => {
    if (runner.idle) {
      const settled = runner.start(message);
      preflightResult?.("started");
      return settled;
    }
    if (!streamingBehavior) {
      throw new PiError("SESSION_STATE", "The agent is already running", "Queue the message as steer or followUp.");
    }
    queues[streamingBehavior].push(message);
    return preflightResult?.("queued");
  });
}

/** Whether `text` names a template, a skill or a command that is not `sender`'s. */
function namesOthersCommand({ registered, resources }: Session, text: string, sender: Owner): boolean {
  const [name] = slashParts(text);
  const command = registered.commands.get(name);
  return command ? command.owner !== sender : name.startsWith("skill:") || resources.named(name).length > 0;
}

export async function sendUserMessage(
  session: Session,
  content: string | Content[],
  options: SendUserMessageOptions = {},
  sender?: Owner,
): Promise<void> {
  const text = textOf(content);
  const images = typeof content === "string" ? undefined : content.filter((block) => block.type === "image");
  const { deliverAs: streamingBehavior, expandPromptTemplates = false } = options;
  if (expandPromptTemplates && sender && !sender.has(["steer"])) {
    // Only then has every extension registered its commands.
    const isOthers = await session.runner.whenReady(() => namesOthersCommand(session, text, sender));
    if (isOthers) await sender.whenAnswered(["steer"], `running /${slashParts(text)[0]}`);
  }
  return submit(session, text, { images, source: "extension", streamingBehavior, expandPromptTemplates, sender });
}

export async function sendMessage(
  session: Session,
  input: CustomMessageInput,
  options: SendMessageOptions = {},
  sender?: Owner,
): Promise<void> {
  const typeOwner = session.registered.messageRenderers.get(input.customType)?.owner;
  if (sender && typeOwner && typeOwner !== sender && !sender.has(["steer"])) {
    await sender.whenAnswered(["steer"], `a message of a type that is ${typeOwner.name}'s`);
  }
  const { runner, queues } = session;
  const { triggerTurn, deliverAs = "steer" } = options;
  const message = customMessage(input);
  if (deliverAs === "nextTurn") return queues.nextTurn.push(message);
  const deliver = (): void | Promise<void> => {
    if (!runner.idle) return queues[(triggerTurn ?? runner.running) ? deliverAs : "aside"].push(message);
    return triggerTurn ? runner.start(message) : storeMessage(session, message);
  };
  return triggerTurn && runner.idle ? runner.whenReady(deliver) : deliver();
}
