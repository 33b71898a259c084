// The project's repository, and what a sandbox may do with it.
import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { tryOrUndefined } from "../../base/errors.ts";
import { readText } from "../../base/files.ts";
import { isInside } from "../../base/paths.ts";
import { containsHome, realTarget } from "../../base/real-target.ts";
import { WRITE_GIT } from "../../capabilities/capability.ts";
import type { Denial } from "../../capabilities/denial.ts";
import { fileRefusal } from "../file-refusal.ts";
import { accessAt } from "../file-rules.ts";
import { type Repository, repositoryOf } from "../git-index.ts";
import type { Sandbox } from "../sandbox.ts";
import type { GitCommand } from "./commands.ts";

const real = (path: string): string | undefined => tryOrUndefined(() => realpathSync.native(path));
const textOf = (path: string): string => tryOrUndefined(() => readText(path))?.trim() ?? "";

function repositoryAt(folder: string): Repository | undefined {
  // A folder that is missing may be about to be cloned.
  const there = real(folder);
  const found = there ? repositoryOf(join(there, ".git")) : undefined;
  const [gitDir, commonDir] = found ? [real(found.gitDir), real(found.commonDir)] : [];
  return found && gitDir && commonDir ? { root: found.root, gitDir, commonDir } : undefined;
}

/** A `.git` that a program or an archive has made may name any repository. A real worktree or submodule is named back. */
function isGenuine({ root, gitDir, commonDir }: Repository): boolean {
  if (gitDir === commonDir && gitDir === join(root, ".git")) return true;
  const leadsTo = (named: string | undefined, path: string): boolean =>
    !!named && real(resolve(gitDir, named)) === path;
  if (gitDir === commonDir)
    return leadsTo(/^\s*worktree = "?(.+?)"?$/m.exec(textOf(join(gitDir, "config")))?.[1], root);
  const isListed = resolve(gitDir, "..") === join(commonDir, "worktrees");
  return isListed && leadsTo(textOf(join(gitDir, "gitdir")), join(root, ".git"));
}

export function projectRepository({ locations }: Sandbox): Repository | undefined {
  // It may have been made since pi started.
  const root = real(locations.gitRoot ?? locations.projectRoot);
  const repository = root && !containsHome(root) ? repositoryAt(root) : undefined;
  return repository && repository.root === root && isGenuine(repository) ? repository : undefined;
}

/** The repository that git finds from `folder`, if that is the project's, or a submodule or worktree of it. */
export function ownRepositoryAt(project: Repository, folder: string): Repository | undefined {
  const found = repositoryAt(folder);
  if (!found || found.root === project.root) return found && project;
  const isPart = (path: string): boolean =>
    ["modules", "worktrees"].some((part) => isInside(join(project.commonDir, part), path));
  const sharesOurs = found.commonDir === project.commonDir || isPart(found.commonDir);
  return isPart(found.gitDir) && sharesOurs && isGenuine(found) ? found : undefined;
}

export const mayChangeUserConfig = ({ permissions }: Sandbox): boolean =>
  accessAt(permissions.rules, realTarget(join(homedir(), ".gitconfig"))) === "write";

/** The first capability that a command lacks. In any other repository, the grants of its files decide. */
export function gitDenial(sandbox: Sandbox, command: GitCommand): Denial | undefined {
  const { name, permissions, capabilities } = sandbox;
  const { change, folder } = command;
  const use = `running \`git ${command.name}\``;
  if (change === "user's settings") {
    return mayChangeUserConfig(sandbox)
      ? undefined
      : { name, capability: "full", use: `${use} on your own git settings` };
  }
  const project = change && folder ? projectRepository(sandbox) : undefined;
  const repository = project && folder ? ownRepositoryAt(project, folder) : undefined;
  if (!project || !repository) return undefined;
  if (change === "setup") {
    return { name, capability: "full", use: `${use} to change how the repository is set up, which no grant covers` };
  }
  if (!capabilities.includes(WRITE_GIT)) return { name, capability: WRITE_GIT, use };
  // Files that it cannot see would be committed as deleted.
  const lack =
    (change === "files" ? fileRefusal(name, permissions, "write", repository.root) : undefined) ??
    fileRefusal(name, permissions, "read", project.root) ??
    fileRefusal(name, permissions, "read", repository.root);
  return lack && { ...lack, use };
}
