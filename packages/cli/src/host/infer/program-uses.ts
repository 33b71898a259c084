// Finds the programs that a module starts, by name or in a shell's line.
import { posix } from "node:path";
import type { RecordUse } from "./capability-use.ts";
import type { Flow } from "./flow.ts";
import type { Module } from "./module.ts";
import type { Node } from "./syntax.ts";
import { type Frame, isFixed, named, namesOf, ofKind, textsOf, UNKNOWN, type Value } from "./value.ts";

const NODE = named("process.execPath");
const PI_FLAGS: Value[] = ["--mode", "--no-session", "--no-extensions"];

/** pi does the work of these itself. */
const SERVED: [programs: RegExp, need: string][] = [
  [/^pi$/, "agents"],
  [/^(pbcopy|xclip|xsel|wl-copy|clip|notify-send|terminal-notifier|osascript)$/, "ui"],
  [/^(xdg-open|open|start|wslview)$/, "desktop"],
];

const SHELLS = /^(ba|z|da)?sh$/;
/** Words of the shell's own, which a program may follow. */
const LEADS_COMMAND = /^(if|then|elif|else|while|until|do|exec|time|!|\{|\w+=.*)$/;
const SHELL_BUILT_INS =
  /^(cd|echo|printf|export|set|unset|test|true|false|exit|read|for|case|esac|fi|done|command|type|source|trap|wait|pwd|shift|return|break|continue|local|eval|kill|in)$/;

/** git cannot ask when it is refused a write, so what its commands need is read here. */
const GIT_CHANGES_FILES =
  /^(apply|checkout|cherry-pick|clean|merge|mv|pull|rebase|reset|restore|revert|rm|stash|switch)$/;
const GIT_CHANGES_REPOSITORY = /^(add|commit|fetch|push|tag|worktree)$/;

/** The commands of a line, as words. It need only be good enough to name programs: one that is missed is asked for. */
function commandsIn(line: string): string[][] {
  const bare = line.replace(/'[^']*'|"(?:[^"\\]|\\.)*"/g, (quoted) =>
    /^.[\w./-]+.$/.test(quoted) ? quoted.slice(1, -1) : UNKNOWN,
  );
  const functions = [...bare.matchAll(/(\w+) ?\(\)/g)].map(([, name]) => name);
  return bare
    .replace(/(^|\s)#.*/g, "")
    .replace(/\d*[<>]+&?\s*[^\s;|&]+/g, "")
    .split(/[;|&\n()`]+/)
    .map((command) => {
      const words = command.trim().split(/\s+/);
      const start = words.findIndex((word) => !LEADS_COMMAND.test(word));
      return start < 0 ? [] : words.slice(start);
    })
    .filter(
      ([program = ""]) =>
        /^[\w/\uE000]/.test(program) && !SHELL_BUILT_INS.test(program) && !functions.includes(program),
    );
}

/** `args` has what each argument may be. */
function recordProgram(record: RecordUse, call: Node, what: string, program: string, args: string[][]): void {
  const name = posix.basename(program).replace(/\.exe$/i, "");
  if (!isFixed(program) || !/^[\w./][\w./+-]*$/.test(program)) {
    record(call, "likely", ["exec:"], what);
    return;
  }
  const served = SERVED.find(([names]) => names.test(name))?.[1];
  if (served) {
    record(call, "sure", [served], name);
    return;
  }
  // A grant's plain name stands for the system's program, however that is spelled.
  const isInstalled = /^((\/usr)?\/bin\/)?[^/]+$/.test(program);
  record(call, "sure", [`exec:${isInstalled ? name : program}`], what);
  if (SHELLS.test(name) && args[0]?.some((flag) => /^-\w*c$/.test(flag)))
    for (const line of args[1] ?? []) recordLine(record, call, what, line);
  if (name !== "git") return;
  const commands = args.find(([word = ""]) => /^[a-z-]+$/.test(word) && !word.startsWith("-")) ?? [];
  for (const command of commands) {
    const changesFiles = GIT_CHANGES_FILES.test(command);
    if (changesFiles) record(call, "likely", ["write:."], `git ${command}`);
    if (changesFiles || GIT_CHANGES_REPOSITORY.test(command)) record(call, "likely", ["write:.git"], `git ${command}`);
  }
}

function recordLine(record: RecordUse, call: Node, what: string, line: string): void {
  for (const [program = "", ...args] of commandsIn(line))
    recordProgram(
      record,
      call,
      what,
      program,
      args.map((word) => [word]),
    );
}

function recordStart(flow: Flow, record: RecordUse, call: Node, name: string, frame: Frame | undefined): void {
  const what = name.replace("child_process.", "");
  if (what === "fork") {
    record(call, "sure", ["exec:node"], what);
    return;
  }
  const [first, second] = call.arguments;
  const options = ofKind("object", flow.values(call.arguments.at(-1), frame));
  const inShell = /^exec(Sync)?$/.test(what) || flow.field(options, "shell").includes(true);
  if (inShell) record(call, "sure", ["exec:sh"], what);
  const lists = ofKind("list", flow.values(second, frame));
  const argumentLists = lists.map(({ items, frame }) => items.slice(0, 6).map((item) => flow.texts(item, frame)));
  const programs = flow.values(first, frame);
  if (namesOf(programs).some((each) => /^process\.env\.(EDITOR|VISUAL)$/.test(each)))
    record(call, "sure", ["desktop"], "$EDITOR");
  if (programs.includes(NODE)) {
    const args = flow.field(lists, "*");
    const startsPi = args.some((each) => PI_FLAGS.includes(each)) || namesOf(args).includes("process.argv.1");
    record(call, "sure", startsPi ? ["agents"] : ["exec:node", "agents"], what);
    if (programs.length === 1) return;
  }
  for (const text of textsOf(programs.filter((each) => each !== NODE))) {
    if (inShell) recordLine(record, call, what, text);
    else for (const args of lists.length > 0 ? argumentLists : [[]]) recordProgram(record, call, what, text, args);
  }
}

export function programUses(flow: Flow, module: Module, record: RecordUse): void {
  for (const call of module.calls) {
    for (const name of flow.calleeNames(call)) {
      if (name === "open") record(call, "likely", ["desktop"], "open");
      if (/^(pi\.exec|child_process\.(fork|(spawn|exec|execFile)(Sync)?))$/.test(name))
        for (const frame of flow.framesAround(call)) recordStart(flow, record, call, name, frame);
    }
  }
}
