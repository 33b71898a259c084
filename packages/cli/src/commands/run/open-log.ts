import { basename } from "node:path";
import type { Diagnostic } from "@pi-market/core/base/diagnostic";
import { codeOf, messageOf, PiError } from "@pi-market/core/base/errors";
import { getDefaultSessionDir, sessionFiles } from "@pi-market/core/session/folders";
import { sizeOfFile, withLines } from "@pi-market/core/session/read-file";
import { assertFolderExists } from "@pi-market/core/session/resume";
import { SessionManager } from "@pi-market/core/session/session-manager";
import type { Workspace } from "@pi-market/core/trust/workspace";
import { chosenSessionDir, findSession, isPath } from "../../host/session/find-session.ts";
import { splitAtDashes } from "../normalize-args.ts";
import type { CommandLine } from "./flags.ts";

const CLASHES = [
  ["--fork", "--session"],
  ["--fork", "--continue"],
  ["--fork", "--no-session"],
  ["--session-id", "--session"],
  ["--session-id", "--continue"],
  ["--session", "--no-session"],
] as const;

function checkFlags({ flags, argv }: CommandLine): void {
  // The parser keeps only the last of --session and --no-session.
  const [options] = splitAtDashes(argv);
  const given = {
    "--fork": flags.fork !== undefined,
    "--continue": flags.continue,
    "--session-id": flags.sessionId !== undefined,
    "--session": flags.session !== undefined && options.some((word) => /^--session(=|$)/.test(word)),
    "--no-session": flags.session !== undefined && options.includes("--no-session"),
  };
  const clash = CLASHES.find(([one, other]) => given[one] && given[other]);
  if (clash) throw new PiError("USAGE", `${clash[0]} cannot be used with ${clash[1]}`, "Leave one of them out.");
  if (flags.name?.trim() === "") throw new PiError("USAGE", "--name is empty", "Give the session a name.");
}

/** The folder's latest session, or a new one. Where that may not be the one that the user means, it says so. */
async function continueLatest(cwd: string, dir: string | undefined): Promise<SessionManager> {
  const notices: Diagnostic[] = [];
  const [latest] = sessionFiles([dir ?? getDefaultSessionDir(cwd)], cwd, (path, error) => {
    // A folder of the user's choosing may hold other files.
    if (codeOf(error) === "ENOENT" || (dir && !/^\d{4}-.*Z_/.test(basename(path)))) return;
    notices.push({ level: "warning", message: `Passed over a later session: ${messageOf(error)}` });
  });
  const moved = latest ? undefined : (await import("./moved-sessions.ts")).movedSessionsNotice(cwd, dir);
  const log = latest ? SessionManager.open(latest.path, dir, cwd) : SessionManager.create(cwd, dir);
  for (const notice of moved ? [...notices, moved] : notices) log.addNotice(notice);
  return log;
}

async function openLogIn({ flags }: CommandLine, cwd: string, dir: string | undefined): Promise<SessionManager> {
  const options = { id: flags.sessionId };
  const existing = flags.sessionId && SessionManager.findById(cwd, flags.sessionId, dir);
  if (flags.fork !== undefined) {
    if (existing) throw new PiError("USAGE", `A session has the id ${flags.sessionId} already`, "Choose another id.");
    return SessionManager.forkFrom(findSession(flags.fork, cwd, dir), cwd, dir, options);
  }
  if (!existing && !flags.continue) {
    return flags.session === false ? SessionManager.inMemory(cwd, options) : SessionManager.create(cwd, dir, options);
  }
  const log = existing ? SessionManager.open(existing, dir, cwd) : await continueLatest(cwd, dir);
  return flags.session === false ? log.unsavedCopy() : log;
}

/** The session that the command line asks for, and the workspace of its folder. */
export async function openLog(
  commandLine: CommandLine,
  openWorkspace: (cwd: string) => Promise<Workspace>,
): Promise<{ log: SessionManager; workspace: Workspace }> {
  checkFlags(commandLine);
  const { flags, locations } = commandLine;
  const { cwd } = locations;
  let workspace: Workspace;
  let log: SessionManager;
  if (typeof flags.session === "string") {
    // To look up an id, this folder's settings must say where its sessions are.
    const here = isPath(flags.session) ? undefined : await openWorkspace(cwd);
    const path = findSession(flags.session, cwd, chosenSessionDir(commandLine, here));
    const folder = (sizeOfFile(path) && withLines(path, (header) => header.cwd)) || cwd;
    assertFolderExists(folder, path);
    workspace = here && folder === cwd ? here : await openWorkspace(folder);
    log = SessionManager.open(path, chosenSessionDir(commandLine, workspace), folder);
  } else {
    workspace = await openWorkspace(cwd);
    log = await openLogIn(commandLine, cwd, chosenSessionDir(commandLine, workspace));
  }
  log.claim();
  if (flags.name !== undefined && flags.name !== log.getSessionName()) log.appendSessionInfo(flags.name);
  return { log, workspace };
}
