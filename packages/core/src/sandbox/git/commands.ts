// What a launch's git commands will change, so that the user can be asked before they run. The mounts are what holds them.
import { basename, resolve } from "node:path";
import type { ProgramRequest } from "../running-program.ts";
import { commandsOf, literalWord, shellLineOf } from "../shell-line.ts";

/** `history` is what `write:.git` covers, `files` is that and the working tree, and no grant covers the last two. */
export type GitChange = "history" | "files" | "setup" | "user's settings";

export interface GitCommand {
  /** Such as `commit`. */
  name: string;
  /** Where it runs. Absent where that cannot be told, or it names a repository of its own. */
  folder: string | undefined;
  change: GitChange | undefined;
}

const words = (text: string): Set<string> => new Set(text.trim().split(/\s+/));
const WITH_VALUE = words("-C -c --git-dir --work-tree --namespace --config-env");
const CHANGES_HISTORY =
  words(`add commit commit-tree fast-import fetch gc mktag mktree pack-refs prune push read-tree repack
  stage update-index update-ref write-tree`);
const CHANGES_FILES = words("am cherry-pick merge mv pull rebase revert");
/** Where they change nothing, these start no other program and use no network. */
const LOCAL = words(`blame branch cat-file check-attr check-ignore config describe diff diff-files diff-index diff-tree
  for-each-ref grep log ls-files ls-tree merge-base name-rev reflog rev-list rev-parse shortlog show show-ref stash status
  symbolic-ref tag var version worktree`);

export const onlyReads = ({ name, change }: GitCommand): boolean => !change && LOCAL.has(name);

function configChange(has: (pattern: RegExp) => boolean, operands: string[]): GitChange | undefined {
  if (has(/^(--get.*|-l|--list|-f|--file.*|--blob.*)$/) || /^(get|list)$/.test(operands[0] ?? "")) return undefined;
  if (!has(/^(--(unset.*|add|replace-all|\w+-section|edit)|-e)$/) && operands.length < 2) return undefined;
  if (has(/^--(global|system)$/)) return "user's settings";
  return operands.slice(0, 2).some((key) => key.startsWith("branch.")) ? "history" : "setup";
}

function changeOf(name: string, args: string[]): GitChange | undefined {
  const options = args.slice(0, args.includes("--") ? args.indexOf("--") : undefined);
  const has = (pattern: RegExp): boolean => options.some((each) => pattern.test(each));
  const operands = args.filter((each) => !each.startsWith("-"));
  const isVerb = (list: string): boolean => words(list).has(operands[0] ?? "");
  const when = (holds: boolean, change: GitChange): GitChange | undefined => (holds ? change : undefined);
  if (options[0] === "-h" || options[0] === "--help") return undefined;
  if (CHANGES_HISTORY.has(name)) return "history";
  if (CHANGES_FILES.has(name)) return "files";
  switch (name) {
    case "checkout":
    case "switch":
      return has(/^(-q?[bBcC]|--create|--force-create)$/) && operands.length === 1 ? "history" : "files";
    case "reset":
      return has(/^--(hard|merge|keep)$/) ? "files" : "history";
    case "restore":
      return has(/^(--staged|-S)$/) && !has(/^(--worktree|-W)$/) ? "history" : "files";
    case "rm":
      return has(/^--cached$/) ? "history" : "files";
    case "apply":
      if (has(/^--check$/)) return undefined;
      return has(/^--cached$/) ? "history" : when(has(/^(--index|--3way|-3)$/), "files");
    case "stash":
      return isVerb("drop clear create store") ? "history" : when(!isVerb("list show"), "files");
    case "branch":
    case "tag": {
      if (has(/^(-[dDmMcCu]|--(delete|move|copy|set-upstream-to.*|unset-upstream))$/)) return "history";
      const lists = has(/^(-l|-n\d*|--(list|(no-)?(contains|merged)|points-at|verify)(=.*)?|--sort|--format)$/);
      return when(operands.length > 0 && !lists, "history");
    }
    case "hash-object":
      return when(has(/^-w$/), "history");
    case "symbolic-ref":
      return when(operands.length > 1 || has(/^(-d|--delete)$/), "history");
    case "notes":
      return when(isVerb("add append copy edit merge prune remove"), "history");
    case "reflog":
      return when(isVerb("expire delete"), "history");
    case "remote":
      if (isVerb("update prune set-head")) return "history";
      return when(isVerb("add remove rm rename set-url set-branches"), "setup");
    case "worktree":
      return when(isVerb("add move remove lock unlock repair"), "setup");
    case "submodule":
      return when(isVerb("add init update deinit sync absorbgitdirs"), "setup");
    case "bisect":
    case "sparse-checkout":
      return when(isVerb("start init set add disable"), "setup");
    case "config":
      return configChange(has, operands);
    default:
      return undefined;
  }
}

function gitCommand(args: string[], start: string | undefined): GitCommand {
  let folder = start;
  let at = 0;
  for (let option = args[at]; option?.startsWith("-"); option = args[at]) {
    if (option === "-C") folder &&= resolve(folder, args[at + 1] ?? "");
    if (option.startsWith("--git-dir")) folder = undefined;
    at += WITH_VALUE.has(option) ? 2 : 1;
  }
  const name = args[at] ?? "version";
  return { name, folder, change: changeOf(name, args.slice(at + 1)) };
}

export interface GitUse {
  commands: GitCommand[];
  /** The launch does nothing else. */
  isAll: boolean;
  /** They were picked out of a script, where they may be mere text. */
  isGuess: boolean;
}

/** `cwd` is where the program will start. */
export function gitUseOf({ command, args, env }: ProgramRequest, cwd: string): GitUse {
  const line = shellLineOf(command, args);
  const plain = line === undefined ? undefined : commandsOf(line);
  const isGuess = line !== undefined && !plain;
  const written =
    plain ??
    line?.split(/[;&|\n(){}`]/).map((part) => part.replace(/^\s*((then|do|else|if|\w+=\S*)\s+)*/, "").split(/\s+/));
  const all = written?.map((each) => each.map((word) => literalWord(word) ?? word)) ?? [[command, ...args]];
  let folder = env?.GIT_DIR ? undefined : cwd;
  const commands: GitCommand[] = [];
  for (const [program = "", ...rest] of all) {
    const name = basename(program, ".exe");
    if (name === "cd") folder = folder && rest[0] && !/[$~]/.test(rest[0]) ? resolve(folder, rest[0]) : undefined;
    else if (name === "git") commands.push(gitCommand(rest, folder));
    else if (name === "gh" && rest[0] === "pr" && rest[1] === "checkout")
      commands.push(gitCommand(["checkout"], folder));
  }
  return { commands, isAll: !isGuess && commands.length === all.length, isGuess };
}
