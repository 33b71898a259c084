import { basename } from "node:path";

const SHELLS = ["sh", "bash", "dash", "zsh"];

/** Text in quotes or out of them. The only expansion in it is that of a plain variable. */
const VARIABLE = String.raw`\$(?:[A-Za-z_]\w*(?![\w[:])|\{[A-Za-z_]\w*\})`;
const PART = String.raw`'[^']*'|"(?:[^"\\$\x60]|\\[^\n]|${VARIABLE})*"|\\[^\n]|${VARIABLE}|[^\s'"\\$\x60;&|<>(){}#]`;
/** Any other redirection opens a file, with no program to answer for it. */
const HARMLESS_REDIRECTION = String.raw`(?:[12]?>&[12]|[12]?>>?[ \t]*/dev/null|<[ \t]*/dev/null)(?=[\s;&|]|$)`;
const TOKEN = new RegExp(
  String.raw`[ \t]*(?:${HARMLESS_REDIRECTION}|(?<separator>&&|\|\||[|;\n])|(?<word>(?:${PART})+)|$)`,
  "y",
);
/** Longer than any line that is written by hand. */
const MAX_LENGTH = 64 * 1024;

/** The line that this launch has a shell run, if that is all that it does. */
export function shellLineOf(command: string, args: readonly string[]): string | undefined {
  return SHELLS.includes(basename(command)) && args.length === 2 && args[0] === "-c" ? args[1] : undefined;
}

export const isShell = (program: string): boolean => SHELLS.includes(basename(program));

/** The words of each command, as written. Nothing where the line is more than plain commands in a list or pipeline. */
export function commandsOf(line: string): string[][] | undefined {
  if (line.length > MAX_LENGTH) return undefined;
  const commands: string[][] = [[]];
  for (TOKEN.lastIndex = 0; TOKEN.lastIndex < line.length; ) {
    const groups = TOKEN.exec(line)?.groups;
    if (!groups) return undefined;
    if (groups.separator) commands.push([]);
    else if (groups.word) commands.at(-1)?.push(groups.word);
  }
  return commands.filter((words) => words.length > 0);
}

/** What the shell makes of a word. Nothing where that depends on a variable or on files. */
export function literalWord(word: string): string | undefined {
  let expands = word.startsWith("~");
  const text = word.replace(/'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|[$*?[]/gs, (_, single, double, escaped) => {
    if (double === undefined) {
      expands ||= (single ?? escaped) === undefined;
      return single ?? escaped ?? "";
    }
    expands ||= double.replace(/\\./gs, "").includes("$");
    return double.replace(/\\([$`"\\])/g, "$1");
  });
  return expands ? undefined : text;
}

/** These start nothing and read no file. */
const HARMLESS_BUILTINS = ["cd", "echo", "exit", "false", "pwd", "true", "type", ":"];
/** Other words that mean something to a shell, of which some are also the names of programs. */
const SHELL_WORDS = new Set(
  `. alias builtin case command coproc declare do done elif else enable esac eval exec export fi for function getopts hash
  if kill let local mapfile printf read readonly return select set shift source test then time trap typeset ulimit umask
  unset until wait while`.split(/\s+/),
);

/** The programs that a line starts. Nothing where reading it cannot tell, and it takes the right to run the shell. */
export function programsOf(line: string): string[] | undefined {
  const commands = commandsOf(line);
  if (!commands) return undefined;
  const programs = new Set<string>();
  let hasMoved = false;
  for (const [first = "", ...rest] of commands) {
    const name = literalWord(first);
    if (!name || /[=!]/.test(name)) return undefined;
    if (HARMLESS_BUILTINS.includes(name) || (name === "command" && rest[0] === "-v")) {
      // A pattern would list a folder.
      if (rest.some((word) => /[$*?[]/.test(word) && literalWord(word) === undefined)) return undefined;
      hasMoved ||= name === "cd";
    } else if (SHELL_WORDS.has(name) || (hasMoved && /^[^/].*\//.test(name))) return undefined;
    else programs.add(name);
  }
  return [...programs];
}

/** A launch as one program and its arguments, looking through a shell that is given one plain command. */
export function wordsOf(command: string, args: readonly string[]): string[] {
  const commands = commandsOf(shellLineOf(command, args) ?? "");
  const words = commands?.length === 1 ? commands[0]?.map(literalWord) : undefined;
  return words?.every((word) => word !== undefined) ? words : [command, ...args];
}
