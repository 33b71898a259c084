import type { ChildProcess } from "node:child_process";
import { rm } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { messageOf, PiError, systemError } from "../base/errors.ts";
import { findProgram, isProgram } from "../base/helper-programs.ts";
import { isInside, resolveUserPath } from "../base/paths.ts";
import { realTarget } from "../base/real-target.ts";
import { allows } from "../capabilities/compare.ts";
import { deny } from "../capabilities/denial.ts";
import { type ExecOptions, type ExecResult, exec } from "../tools/exec.ts";
import { trustedPath } from "./environment.ts";
import { fileRefusal } from "./file-refusal.ts";
import { accessAt } from "./file-rules.ts";
import { SYSTEM_PROGRAMS } from "./mounts.ts";
import type { Sandbox } from "./sandbox.ts";
import { keepStaged, type StagedFolder, stageMissingGrants } from "./staging.ts";

/** Setting one of these makes a program, or the shell before it, run other code. */
const CHOOSES_CODE = /^(PATH|ENV|BASH_\w+|SHELLOPTS|PS4|IFS|GCONV_PATH|NODE_OPTIONS|(LD|DYLD)_\w+)$/i;
/** The agent holds each one's output. */
const MAX_RUNNING = 64;

/** A program in PREFIX/bin keeps its parts beside that. In the home folder, `share` holds the user's data instead. */
function partsOf(program: string): string[] {
  const prefixes = [program, realTarget(program)].filter((path) => basename(dirname(path)) === "bin");
  const parts = prefixes.flatMap((path) => {
    const prefix = dirname(dirname(path));
    const personal = [homedir(), join(homedir(), ".local")].some((folder) => isInside(prefix, folder));
    return (personal ? ["lib", "libexec"] : ["lib", "libexec", "share"]).map((part) => join(prefix, part));
  });
  return [program, ...parts];
}

/**
 * Runs the user's installed programs in a sandbox, to their end. `stagingFolder` is one that no capability covers.
 * Whether a command may run at all is the caller's to check.
 */
export function programRunner(sandbox: Sandbox, stagingFolder: string) {
  const { name, locations, kernel, tmpDir } = sandbox;
  const running = new Set<ChildProcess>();
  const isWritable = (path: string): boolean => accessAt(sandbox.permissions.rules, realTarget(path)) === "write";

  function folderFor(asked: string | undefined): string {
    const folder = realTarget(resolve(locations.cwd, asked ?? "."));
    const denial = fileRefusal(name, sandbox.permissions, "read", folder);
    if (!denial) return folder;
    if (asked === undefined) return tmpDir;
    throw deny({ ...denial, use: `running a program in ${folder}` });
  }

  function changedVariables(asked: NodeJS.ProcessEnv = {}): Record<string, string> {
    const changed = Object.entries(asked).flatMap(([variable, value]) => {
      // `{ ...process.env, NAME }` hands back what the process was given, and what its shell added.
      if (value === undefined || value === sandbox.env[variable] || /^(_|PWD|OLDPWD|SHLVL)$/.test(variable)) return [];
      const capability = CHOOSES_CODE.test(variable) || !/^[A-Za-z_]\w*$/.test(variable) ? "full" : `env:${variable}`;
      if (!allows(sandbox.capabilities, capability))
        throw deny({ name, capability, use: `setting ${variable} for a program` });
      return [[variable, value]];
    });
    return Object.fromEntries(changed);
  }

  /** Returns why any of a program's writes was not kept. */
  function keepWrites(folder: StagedFolder, command: string): string[] {
    try {
      const [stray] = keepStaged(folder);
      if (!stray) return [];
      const denial = fileRefusal(name, sandbox.permissions, "write", stray) ?? { name, capability: "full" };
      return [deny({ ...denial, use: `keeping ${stray}, which ${command} made` }).message];
    } catch (error) {
      return [`What ${command} wrote in ${folder.path} was not kept: ${messageOf(error)}`];
    } finally {
      rm(folder.scratch, { recursive: true, force: true }, () => {});
    }
  }

  function run(command: string, args: string[], { cwd: folder, env, ...limits }: ExecOptions): Promise<ExecResult> {
    if (running.size >= MAX_RUNNING) {
      throw new PiError("LIMIT_EXCEEDED", `${name} runs ${MAX_RUNNING} programs already`, "Wait for one to end.");
    }
    const cwd = folderFor(folder);
    // What runs in the sandbox must not get to choose what a name stands for.
    const path = trustedPath(locations).filter((each) => !isWritable(each));
    const variables = { PATH: path.join(delimiter), ...changedVariables(env) };
    const program = /[/\\]/.test(command)
      ? resolveUserPath(locations.projectRoot, command)
      : findProgram(command, path);

    let staged: StagedFolder[] = [];
    function start(): ChildProcess {
      if (!program || !isProgram(program)) {
        throw systemError("ENOENT", `There is no program ${command}`);
      }
      // A program that can be replaced from inside gets nothing mounted for it: it could be a link to anywhere.
      const system = [...SYSTEM_PROGRAMS, ...([dirname(program), program].some(isWritable) ? [] : partsOf(program))];
      if (kernel) staged = stageMissingGrants(sandbox.permissions.rules, kernel.currentRules(), stagingFolder);
      const child = sandbox.spawn(program, args, { cwd, stdio: ["ignore", "pipe", "pipe"], variables, system, staged });
      if (child.pid !== undefined) running.add(child);
      return child.on("exit", () => running.delete(child));
    }
    return exec(command, args, { ...limits, cwd }, start).then((result) => {
      const lost = staged.flatMap((each) => keepWrites(each, command));
      if (lost.length === 0) return result;
      return { ...result, code: result.code || 1, stderr: `${result.stderr}${lost.join("\n")}\n` };
    });
  }

  function killAll(): void {
    for (const child of running) child.kill("SIGKILL");
  }
  return { run, killAll };
}
