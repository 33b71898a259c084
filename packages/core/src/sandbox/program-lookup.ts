// Which file a command stands for, and which capability it takes to run that.
import { basename, resolve } from "node:path";
import { findProgram, isProgram } from "../base/helper-programs.ts";
import { isInside, resolveUserPath } from "../base/paths.ts";
import { realTarget } from "../base/real-target.ts";
import type { Denial } from "../capabilities/denial.ts";
import { trustedPath } from "./environment.ts";
import { fileCapability } from "./file-refusal.ts";
import { accessAt } from "./file-rules.ts";
import { ownPath, searchPath } from "./program-variables.ts";
import type { ProgramRequest } from "./running-program.ts";
import type { Sandbox } from "./sandbox.ts";
import { isShell, programsOf, shellLineOf } from "./shell-line.ts";

const SYSTEM_FOLDERS = ["/usr/bin", "/bin"];
/** Of a command line, in a question. */
const MAX_SHOWN = 200;

const isPath = (command: string): boolean => /[/\\]/.test(command);

/** It holds for the sandbox's capabilities as they are now. */
export function programLookup(sandbox: Sandbox, request: ProgramRequest) {
  const { name, locations, permissions, capabilities, code, kernel } = sandbox;
  const isWritable = (path: string): boolean => accessAt(permissions.rules, realTarget(path)) === "write";
  const isItsCode = (path: string): boolean => code.some((each) => isInside(realTarget(each), realTarget(path)));
  // What runs in the sandbox must not get to choose what a name stands for.
  const trusted = trustedPath(locations).filter((each) => !isWritable(each));
  const folders = searchPath(sandbox, request, trusted);
  const cwd = request.cwd ?? locations.cwd;
  const granted = capabilities.flatMap((each) => (each.startsWith("exec:") ? each.slice("exec:".length) : []));

  function find(command: string, path: string[]): string | undefined {
    const places = path.map((each) => resolve(cwd, each));
    if (!isPath(command)) return findProgram(command, places);
    const file = command.startsWith("~") ? resolveUserPath(cwd, command) : resolve(cwd, command);
    return isProgram(file) ? file : undefined;
  }

  /** The plain name that stands for a file in a grant, if one does. */
  function nameOf(program: string): string | undefined {
    if (program === process.execPath) return "node";
    const plain = basename(program).replace(/\.exe$/i, "");
    // A link of its own making could be pointed elsewhere once it has been checked.
    if (isWritable(resolve(program, ".."))) return undefined;
    const installed = [...trusted, ...SYSTEM_FOLDERS].flatMap((folder) => findProgram(plain, [folder]) ?? []);
    if (installed.some((each) => realTarget(each) === realTarget(program))) return plain;
    // The path of a program that a package ships changes with each version.
    return kernel && isItsCode(program) ? plain : undefined;
  }

  /** What it would take to run a file, or nothing where that is granted. */
  function missingFor(program: string): string | undefined {
    const isGranted = (target: string): boolean =>
      isPath(target) && resolveUserPath(locations.projectRoot, target) === program;
    const plain = nameOf(program);
    if ((plain && granted.includes(plain)) || granted.some(isGranted)) return undefined;
    if (plain) return `exec:${plain}`;
    const spelled = fileCapability("read", program, permissions).slice("read:".length);
    return `exec:${isPath(spelled) ? spelled : `./${spelled}`}`;
  }

  /** A plain line needs the programs that it names. Where that would be several questions, the shell is one. */
  function missingForLine(line: string, shell: string): string | undefined {
    const names = programsOf(line);
    const hasShell = ["sh", "bash"].some((each) => granted.includes(each));
    if (!names || hasShell) return hasShell ? undefined : shell;
    const missing = names.flatMap((each) => {
      const program = find(each, folders);
      // The shell will say that there is none, unless one is put there meanwhile.
      if (!program) return isPath(each) ? shell : [];
      return missingFor(program) ?? [];
    });
    return missing.length > 1 || (missing.length === 1 && shell !== "exec:sh") ? shell : missing[0];
  }

  const program = find(request.command, ownPath(sandbox, request) ?? trusted);
  return {
    /** Absent where there is no such program. */
    program,
    folders,
    trusted,
    isItsOwn: (path: string): boolean => isWritable(path) || isItsCode(path),

    denial(): Denial | undefined {
      const { command, args } = request;
      let capability = program && missingFor(program);
      const line = shellLineOf(command, args);
      const isPlainShell = capability === "exec:sh" || capability === "exec:bash";
      if (capability && isPlainShell && line !== undefined) capability = missingForLine(line, capability);
      const shown = line ?? [command, ...args].join(" ");
      const use = `running \`${shown.length > MAX_SHOWN ? `${shown.slice(0, MAX_SHOWN)}…` : shown}\``;
      return capability ? { name, capability, use } : undefined;
    },

    /** The installed programs that this one is likely to start in turn, or to look for. */
    related(): string[] {
      const namesPrograms = isShell(request.command) || ["which", "env"].includes(basename(request.command));
      const words = namesPrograms ? request.args.flatMap((arg) => arg.match(/[\w.+/-]+/g) ?? []) : [];
      const named = [...new Set([...granted, ...words])].filter((word) => !isPath(word)).slice(0, 256);
      const byPath = granted.filter(isPath).map((target) => resolveUserPath(locations.projectRoot, target));
      return [...named.flatMap((word) => findProgram(word, trusted) ?? []), ...byPath];
    },
  };
}
