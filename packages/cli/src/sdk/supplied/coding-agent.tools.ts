import { existsSync } from "node:fs";
import type { AgentTool } from "@pi-market/core/agent/types";
import { PiError, tryOrUndefined } from "@pi-market/core/base/errors";
import type { ExtensionContext } from "@pi-market/core/extensions/types/context";
import type { ToolDefinition } from "@pi-market/core/extensions/types/tool";
import * as bash from "@pi-market/core/tools/bash";
import * as edit from "@pi-market/core/tools/edit";
import * as find from "@pi-market/core/tools/find";
import * as grep from "@pi-market/core/tools/grep";
import { shellFor } from "@pi-market/core/tools/local-shell";
import * as ls from "@pi-market/core/tools/ls";
import * as read from "@pi-market/core/tools/read";
import * as write from "@pi-market/core/tools/write";

type WithOperations<T> = { operations?: T };

export { createLocalBashOperations } from "@pi-market/core/tools/local-shell";

export function getShellConfig(shellPath?: string): { shell: string; args: string[] } {
  const shell = shellFor(shellPath, process.cwd());
  if (!existsSync(shell))
    throw new PiError("USAGE", `The shell ${shell} does not exist`, "Correct the shellPath setting.");
  return { shell, args: ["-c"] };
}

/** A factory whose tool works in the session's folder when it is called with a `ctx`, and else in `cwd`. */
function inSessionFolder<TOptions>(create: (cwd: string, options?: TOptions, ctx?: ExtensionContext) => AgentTool) {
  return (cwd: string, options?: TOptions): ToolDefinition => ({
    ...create(cwd, options),
    execute: (id, params, signal, onUpdate, ctx?: ExtensionContext) =>
      create(ctx?.cwd ?? cwd, options, ctx).execute(id, params, signal, onUpdate),
  });
}

function sessionEnv(ctx: ExtensionContext | undefined): Record<string, string | undefined> {
  // An extension may not be allowed the file's path.
  const file = (): string | undefined => tryOrUndefined(() => ctx?.sessionManager.getSessionFile());
  return {
    PI_SESSION_ID: ctx?.sessionManager?.getSessionId(),
    PI_SESSION_FILE: file(),
    PI_PROVIDER: ctx?.model?.provider,
    PI_MODEL: ctx?.model?.id,
    PI_REASONING_LEVEL: ctx?.thinkingLevel,
  };
}

export const createBashTool = inSessionFolder<bash.BashToolOptions>((cwd, options, ctx) =>
  bash.createBashTool(cwd, { sessionEnv: () => sessionEnv(ctx), ...options }),
);
export const createEditTool = inSessionFolder<WithOperations<edit.EditOperations>>((cwd, options) =>
  edit.createEditTool(cwd, options),
);
export const createFindTool = inSessionFolder<WithOperations<find.FindOperations>>(find.createFindTool);
export const createGrepTool = inSessionFolder<WithOperations<grep.GrepOperations>>(grep.createGrepTool);
export const createLsTool = inSessionFolder<WithOperations<ls.LsOperations>>(ls.createLsTool);
export const createReadTool = inSessionFolder<WithOperations<read.ReadOperations>>(read.createReadTool);
export const createWriteTool = inSessionFolder<WithOperations<write.WriteOperations>>((cwd, options) =>
  write.createWriteTool(cwd, options),
);

interface ToolsOptions {
  bash?: bash.BashToolOptions;
  edit?: WithOperations<edit.EditOperations>;
  find?: WithOperations<find.FindOperations>;
  grep?: WithOperations<grep.GrepOperations>;
  ls?: WithOperations<ls.LsOperations>;
  read?: WithOperations<read.ReadOperations>;
  write?: WithOperations<write.WriteOperations>;
}

export function createCodingTools(cwd: string, { read, bash, edit, write }: ToolsOptions = {}): ToolDefinition[] {
  return [createReadTool(cwd, read), createBashTool(cwd, bash), createEditTool(cwd, edit), createWriteTool(cwd, write)];
}

export function createReadOnlyTools(cwd: string, { read, grep, find, ls }: ToolsOptions = {}): ToolDefinition[] {
  return [createReadTool(cwd, read), createGrepTool(cwd, grep), createFindTool(cwd, find), createLsTool(cwd, ls)];
}
