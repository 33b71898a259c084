// Which files of a git folder `write:.git` covers. It is a list of what is safe: git gains new files that run code.
import type { Setting } from "./user-config.ts";

/** The folders whose files a program may change. `objects` is apart: it is mounted as it is. */
export const COPIED_FOLDERS = ["refs", "logs", "reftable", "rebase-merge", "rebase-apply", "sequencer"];

const ID = "[0-9a-f]{40}(?:[0-9a-f]{24})?";
/** With any other `HEAD` git disowns the folder, and may take the working tree for a bare repository, config and all. */
const REF = new RegExp(`^(${ID}|ref: refs/(?!.*\\.\\.)[^\\s:?*[\\\\^~]+)\\n?$`);
const STEP =
  /^\s*($|#|(p|pick|revert|r|reword|e|edit|s|squash|f|fixup|d|drop|b|break|noop|l|label|t|reset|m|merge|u|update-ref)(\s|$))/;
const STRATEGY = "(ort|recursive|resolve|octopus|ours|subtree)";
const SEQUENCER_OPTION = new RegExp(
  `^(\\[options\\]|\\s*(?!strategy )[a-z-]+ = [\\w=-]*|\\s*strategy = ${STRATEGY}|)$`,
);

const anything = (): boolean => true;
const matches = (pattern: RegExp) => (content: Buffer) => pattern.test(content.toString());
const eachLine = (pattern: RegExp) => (content: Buffer) =>
  content
    .toString()
    .split("\n")
    .every((line) => pattern.test(line));

/** The first that matches a name decides. Names are in git's own case, since some file systems ignore it. */
const KEPT: [name: RegExp, isSafe: (content: Buffer) => boolean][] = [
  [/^(HEAD|refs\/.+|(ORIG|CHERRY_PICK|REVERT|REBASE)_HEAD|AUTO_MERGE|MERGE_AUTOSTASH)$/, matches(REF)],
  [/^(index|sharedindex\.[0-9a-f]+|packed-refs|shallow|logs\/(HEAD|refs\/.+))$/, anything],
  [/^(FETCH_HEAD|MERGE_(HEAD|MODE|MSG)|SQUASH_MSG|(COMMIT|TAG|NOTES)_EDITMSG)$/, anything],
  [/^reftable\/tables\.list$/, eachLine(/^([\w-]+\.(ref|log))?$/)],
  [/^reftable\/[\w-]+\.(ref|log)$/, anything],
  [/^(rebase-merge\/(git-rebase-todo(\.backup)?|done)|sequencer\/todo)$/, eachLine(STEP)],
  [/^rebase-(merge|apply)\/strategy$/, matches(new RegExp(`^${STRATEGY}\\n?$`))],
  [/^rebase-(merge|apply)\/strategy_opts$/, matches(/^[\w\s"'=-]*$/)],
  [/^rebase-(merge|apply)\/(apply-opt|gpg_sign_opt)$/, matches(/^\s*$/)],
  [/^rebase-(merge|apply)\/author-script$/, eachLine(/^(GIT_AUTHOR_(NAME|EMAIL|DATE)='([^']|'\\[!']')*')?$/)],
  [/^sequencer\/opts$/, eachLine(SEQUENCER_OPTION)],
  [/^(rebase-merge|rebase-apply|sequencer)\/[a-z0-9_-]+$/, anything],
];

/** `content` is absent for a deletion. */
export function isKept(name: string, content: Buffer | undefined): boolean {
  const isSafe = KEPT.find(([pattern]) => pattern.test(name))?.[1];
  return isSafe !== undefined && (content ? isSafe(content) : name !== "HEAD");
}

export const isIndex = (name: string): boolean => /^(index|sharedindex\.\w+)$/.test(name);

/** git checks a path as it is added, and not as it is checked out. Some file systems have other spellings of `.git`. */
export const leavesWorkingTree = (path: string): boolean =>
  /^[/\\]|(^|[/\\])(\.\.|\.git|git~1)[. ]*([/\\:]|$)/i.test(path.replace(/\p{Cf}/gu, ""));

/** What git leaves behind, and does as well without. */
export const isLitter = (name: string): boolean =>
  /\.lock$|^(MERGE_RR|gc\.(pid|log)|rr-cache\/.*|lfs\/(tmp|cache)\/.*)$/.test(name);

/** Of the configuration, only what a branch tracks. `remotes` are those that the user has set up. */
export function isKeptSetting([key, value]: Setting, remotes: string[]): boolean {
  switch (/^branch\..+\.([\w-]+)$/.exec(key)?.[1]) {
    case "remote":
    case "pushremote":
      return value === "." || remotes.includes(value);
    case "merge":
      return /^refs\/\S+$/.test(value);
    case "rebase":
      return value === "true" || value === "false";
    case "description":
    case "gh-merge-base":
    case "vscode-merge-base":
      return true;
    default:
      return false;
  }
}
