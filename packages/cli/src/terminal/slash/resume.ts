import { PiError } from "@pi-market/core/base/errors";
import { allSessionDirs, getDefaultSessionDir, type SessionFile, sessionFiles } from "@pi-market/core/session/folders";
import { describeSessions, type SessionInfo } from "@pi-market/core/session/listing";
import { chosenSessionDir, findSession } from "../../host/session/find-session.ts";
import type { Invocation } from "../../host/session/invocation.ts";
import { deleteSession, requireNotOpen, withSessionLock } from "../../host/session/session-lock.ts";
import { askSessionName, confirmDeletion, sessionList } from "../../ui/dialogs/session-lists.ts";
import { loadKeybindings } from "../../ui/keys/user-bindings.ts";
import { setConfiguredTheme } from "../../ui/theme/current.ts";
import { reportErrors } from "../views/view.ts";
import type { SlashContext } from "./context.ts";
import { name, reportSessionChange } from "./session.ts";

/** Each is read whole, to be searched. */
const MAX_LISTED = 200;
function latestSessions(files: Iterable<SessionFile>): Promise<SessionInfo[]> {
  const some: SessionFile[] = [];
  for (const file of files) if (some.push(file) === MAX_LISTED) break;
  return describeSessions(some);
}

async function rename(ctx: SlashContext, info: SessionInfo, isOpen: boolean): Promise<void> {
  if (isOpen) return name(ctx, "");
  const text = await ctx.dialogs.show(askSessionName(info));
  if (text !== undefined) await withSessionLock(info.path, (log) => log.appendSessionInfo(text));
}

async function remove(ctx: SlashContext, info: SessionInfo, isOpen: boolean): Promise<void> {
  requireNotOpen(isOpen);
  if (await ctx.dialogs.show(confirmDeletion(info))) await deleteSession(info.path);
}

/** Resolves to a session's file. */
async function pickSession(
  ctx: SlashContext,
  cwd: string,
  dir: string | undefined,
  open?: string,
): Promise<string | undefined> {
  const here = () => sessionFiles([dir ?? getDefaultSessionDir(cwd)], cwd);
  const anywhere = () => sessionFiles(dir ? [dir] : allSessionDirs());
  if (anywhere().next().done)
    throw new PiError("SESSION_NOT_FOUND", "No session is saved", "One is saved with its first prompt.");
  for (let all = Boolean(here().next().done); ; ) {
    const sessions = await latestSessions(all ? anywhere() : here());
    const isCut = sessions.length === MAX_LISTED;
    const noMatch = isCut ? `Nothing matches in the latest ${MAX_LISTED}. /resume ID opens an older one.` : undefined;
    const heading = isCut ? `The latest ${MAX_LISTED} sessions` : undefined;
    const picked = await ctx.dialogs.show(sessionList(sessions, { all, open, heading, noMatch }));
    const { action, value } = picked ?? {};
    if (!action) return value?.path;
    if (action === "scope") all = !all;
    else if (value) await reportErrors(ctx.report, () => ({ rename, remove })[action](ctx, value, value.path === open));
  }
}

export async function resume(ctx: SlashContext, reference: string): Promise<void> {
  const { log } = ctx.runtime.session;
  const [cwd, dir] = [log.getCwd(), log.getCustomSessionDir()];
  const path = reference ? findSession(reference, cwd, dir) : await pickSession(ctx, cwd, dir, log.getSessionFile());
  if (path) reportSessionChange(ctx, await ctx.runtime.switchSession(path), "Resumed");
}

/** Turns `--resume` into `--session` with what the user picks. Resolves to false where they pick none. */
export async function pickAtStart(ctx: SlashContext, invocation: Invocation): Promise<boolean> {
  const { flags, locations } = invocation;
  if (flags.session !== undefined || flags.continue || flags.fork !== undefined || flags.sessionId !== undefined) {
    throw new PiError(
      "USAGE",
      "--resume cannot be used with another flag that chooses the session",
      "Leave one of them out.",
    );
  }
  // The session reports what is wrong with the file.
  loadKeybindings(locations.agentDir, () => {});
  const workspace = await ctx.runtime.openWorkspace(locations.cwd);
  setConfiguredTheme(flags.useTheme ?? workspace.settings.theme);
  const session = await pickSession(ctx, locations.cwd, chosenSessionDir(invocation, workspace));
  Object.assign(flags, { session, resume: false });
  return session !== undefined;
}
