// Finds the programs that a module starts, by name or in a shell's line.
import { posix } from "node:path";
import { desktopRequest } from "@pi-market/core/extensions/confined/host/desktop/commands";
import { commandsOf, literalWord, programsOf } from "@pi-market/core/sandbox/shell-line";
import type { RecordUse } from "./capability-use.ts";
import type { Flow } from "./flow.ts";
import type { Module } from "./module.ts";
import type { Node } from "./syntax.ts";
import { type Frame, isFixed, named, namesOf, ofKind, textsOf, UNKNOWN, type Value } from "./value.ts";

const NODE = named("process.execPath");
const PI_FLAGS: Value[] = ["--mode", "--no-session", "--no-extensions"];

/** git cannot ask when it is refused a write, so what its commands need is read here. */
const GIT_CHANGES_FILES =
  /^(apply|checkout|cherry-pick|clean|merge|mv|pull|rebase|reset|restore|revert|rm|stash|switch)$/;
const GIT_CHANGES_REPOSITORY = /^(add|commit|fetch|push|tag|worktree)$/;

/** What it takes where pi does a program's work itself. */
function servedNeed(name: string, args: string[][]): string | undefined {
  if (name === "pi") return "agents";
  const words = args.map(([word = ""]) => word);
  // The arguments may be unread, or meant for another platform's program. Without options, they are taken for one target.
  const isPlain = !words.some((word) => word.startsWith("-"));
  const request = desktopRequest([name, ...words], []) ?? (isPlain && desktopRequest([name, UNKNOWN], []));
  return request ? (["open", "edit"].includes(request.kind) ? "desktop" : "ui") : undefined;
}

/** `args` has what each argument may be. */
function recordProgram(record: RecordUse, call: Node, what: string, program: string, args: string[][]): void {
  const name = posix.basename(program).replace(/\.exe$/i, "");
  if (!isFixed(program) || !/^[\w./][\w./+-]*$/.test(program)) {
    record(call, "likely", ["exec:"], what);
    return;
  }
  const served = servedNeed(name, args);
  if (served) {
    record(call, "sure", [served], name);
    return;
  }
  const [flag = [], lines] = args;
  if (/^(ba)?sh$/.test(name) && flag.join() === "-c" && lines && args.length === 2) {
    for (const line of lines) recordLine(record, call, what, line, name);
    return;
  }
  // A grant's plain name stands for the system's program, however that is spelled.
  const isInstalled = /^((\/usr)?\/bin\/)?[^/]+$/.test(program);
  record(call, "sure", [`exec:${isInstalled ? name : program}`], what);
  if (name !== "git") return;
  const commands = args.find(([word = ""]) => /^[a-z-]+$/.test(word) && !word.startsWith("-")) ?? [];
  for (const command of commands) {
    const changesFiles = GIT_CHANGES_FILES.test(command);
    if (changesFiles) record(call, "likely", ["write:."], `git ${command}`);
    if (changesFiles || GIT_CHANGES_REPOSITORY.test(command)) record(call, "likely", ["write:.git"], `git ${command}`);
  }
}

/** A plain line needs the programs that it names, and any other the shell. What is filled in is taken to be plain. */
function recordLine(record: RecordUse, call: Node, what: string, line: string, shell = "sh"): void {
  const programs = programsOf(line);
  if (!programs?.every(isFixed)) record(call, "sure", [`exec:${shell}`], what);
  for (const command of programs ? (commandsOf(line) ?? []) : []) {
    const [program = "", ...args] = command.map((word) => literalWord(word) ?? UNKNOWN);
    if (isFixed(program) && programs?.includes(program))
      recordProgram(
        record,
        call,
        what,
        program,
        args.map((word) => [word]),
      );
  }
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
