import { supportedThinkingLevels } from "@pi-market/core/ai/thinking";
import type { Model, ThinkingLevel } from "@pi-market/core/ai/types";
import type { Diagnostic } from "@pi-market/core/base/diagnostic";
import { PiError } from "@pi-market/core/base/errors";
import type { SlashCommandInfo } from "@pi-market/core/extensions/types/registrations";
import { listCommands } from "@pi-market/core/runtime/input";
import type { Session } from "@pi-market/core/runtime/session";
import type { SlashServices } from "./context.ts";

export const modelName = ({ provider, id }: Model): string => `${provider}/${id}`;

export function thinkingLevels({ selection }: Session): ThinkingLevel[] {
  const { model } = selection;
  return model ? supportedThinkingLevels(model) : ["off"];
}

/** A command of the terminal's own. Help and completion read the row; only `load` brings in its code. */
interface SlashRow {
  name: string;
  /** Such as `[model]`. Without it, the command takes no arguments. */
  argumentHint?: string;
  description: string;
  argumentValues?(session: Session): string[];
  load(): Promise<(ctx: SlashServices, args: string) => unknown>;
}

export const slashCommands: SlashRow[] = [
  {
    name: "model",
    argumentHint: "[name]",
    description: "Choose a model",
    argumentValues: ({ models }) => models.getOffered().map(modelName),
    load: async () => (await import("./model.ts")).model,
  },
  {
    name: "thinking",
    argumentHint: "[level]",
    description: "Choose how much the model thinks",
    argumentValues: thinkingLevels,
    load: async () => (await import("./model.ts")).thinking,
  },
  {
    name: "extensions",
    argumentHint: "[search]",
    description: "Find, install and manage extensions",
    load: async () => (await import("./extensions/list.ts")).extensions,
  },
  {
    name: "trust",
    description: "Decide what this project may run",
    load: async () => (await import("./trust.ts")).trust,
  },
  {
    name: "login",
    argumentHint: "[provider]",
    description: "Add a key, a sign-in or a local server",
    load: async () => (await import("./login/login.ts")).login,
  },
  {
    name: "logout",
    argumentHint: "[provider]",
    description: "Remove a stored key or sign-in",
    load: async () => (await import("./login/login.ts")).logout,
  },
  {
    name: "settings",
    description: "Change the theme and other settings",
    load: async () => (await import("./settings.ts")).settings,
  },
  { name: "new", description: "Start a new session", load: async () => (await import("./session.ts")).startNew },
  {
    name: "resume",
    argumentHint: "[id]",
    description: "Go on with a saved session",
    load: async () => (await import("./resume.ts")).resume,
  },
  {
    name: "name",
    argumentHint: "[name]",
    description: "Name this session",
    load: async () => (await import("./session.ts")).name,
  },
  {
    name: "session",
    description: "Show this session's file, tokens and cost",
    load: async () => (await import("./session.ts")).describe,
  },
  {
    name: "tree",
    description: "Move to another point of this session",
    load: async () => (await import("./tree.ts")).tree,
  },
  {
    name: "fork",
    description: "Start a session from an earlier prompt",
    load: async () => (await import("./session.ts")).fork,
  },
  {
    name: "clone",
    description: "Go on in a copy of this session",
    load: async () => (await import("./session.ts")).clone,
  },
  {
    name: "compact",
    argumentHint: "[focus]",
    description: "Summarise older messages to make room",
    load: async () => (await import("./session.ts")).compact,
  },
  { name: "copy", description: "Copy the last reply", load: async () => (await import("./session.ts")).copy },
  {
    name: "export",
    argumentHint: "[file]",
    description: "Save the session as HTML or JSONL",
    load: async () => (await import("./transfer.ts")).exportSession,
  },
  {
    name: "import",
    argumentHint: "file",
    description: "Go on with a session from a JSONL file",
    load: async () => (await import("./transfer.ts")).importSession,
  },
  {
    name: "reload",
    description: "Read settings, keys and extensions again",
    load: async () => (await import("./session.ts")).reload,
  },
  {
    name: "hotkeys",
    argumentHint: "[all]",
    description: "List the keys",
    load: async () => (await import("./help.ts")).hotkeys,
  },
  { name: "help", description: "List the commands", load: async () => (await import("./help.ts")).help },
  { name: "quit", description: "Leave pi", load: async () => (ctx) => ctx.quit() },
];

export const slashCommand = (name: string): SlashRow | undefined => slashCommands.find((each) => each.name === name);

/** Words after a command that takes none are refused: they may be a prompt, and running it would drop them. */
export async function runSlashCommand(ctx: SlashServices, name: string, args = ""): Promise<void> {
  const row = slashCommand(name);
  if (!row) return;
  if (args && !row.argumentHint) {
    const hint = "Send it alone, or leave out the slash to write to the model.";
    throw new PiError("USAGE", `/${name} takes nothing after it`, hint);
  }
  ctx.dialogs.keys.expect("command");
  await (await row.load())(ctx, args);
}

/** Those of extensions, templates and skills. Our names stay ours, so that none can pose as `/login` or `/trust`. */
export function addedCommands(session: Session): (SlashCommandInfo & { typed: string })[] {
  return listCommands(session).map((command) => {
    const ours = slashCommand(command.name);
    return { ...command, typed: ours ? `${command.source}:${command.name}` : command.name };
  });
}

export function commandClashes(session: Session): Diagnostic[] {
  return addedCommands(session)
    .filter(({ name, typed }) => name !== typed)
    .map(({ name, typed, source, sourceInfo }) => {
      const owner = source === "extension" ? session.registered.commands.get(name)?.owner.name : sourceInfo.path;
      return { level: "warning", message: `/${name} is pi's own command, so that of ${owner} is /${typed}` };
    });
}
