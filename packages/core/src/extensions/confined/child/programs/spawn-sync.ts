// Node's synchronous forms call the system with nothing in between to replace, so these stand in for all three.
import type { ExecSyncOptions, SpawnSyncOptions, SpawnSyncReturns } from "node:child_process";
import fs from "node:fs";
import { codeOf } from "../../../../base/errors.ts";
import type { RunResult } from "../../ipc/programs.ts";
import { bytesOf } from "../forwarded/descriptors.ts";
import { launchOf, type NodeLaunch, writeToDescriptor } from "./launch.ts";
import { errorNumber } from "./pipe.ts";
import { type Programs, signalName } from "./spawn.ts";

const DEFAULT_MAX_BUFFER = 1024 * 1024;
const STOPPED = { timeout: "ETIMEDOUT", maxBuffer: "ENOBUFS", abort: undefined };

type Result = SpawnSyncReturns<Buffer | string | null>;

/** Node's own reading of the arguments of `spawn`. */
export type ReadArguments = (...args: unknown[]) => NodeLaunch & SpawnSyncOptions;

/** For each descriptor, "pipe", "ignore", or the descriptor of this process that it leads to. */
function targetsOf(stdio: SpawnSyncOptions["stdio"]): ("pipe" | "ignore" | number)[] {
  const list = Array.isArray(stdio) ? stdio : [stdio, stdio, stdio];
  return Array.from({ length: Math.max(3, list.length) }, (_, fd) => {
    const each = list[fd] ?? (fd < 3 ? "pipe" : "ignore");
    if (each === "pipe" || each === "overlapped") return "pipe";
    const target: unknown = each === "inherit" ? fd : typeof each === "number" ? each : Object(each).fd;
    if (each === "ignore" || target === 0) return "ignore";
    if (typeof target === "number") return target;
    throw Object.assign(new TypeError(`The argument 'stdio' is invalid. Received ${each}`), {
      code: "ERR_INVALID_ARG_VALUE",
    });
  });
}

function spawnError(code: string, { file, args }: NodeLaunch): Error {
  const syscall = `spawnSync ${file}`;
  const details = { errno: errorNumber(code), code, syscall, path: file, spawnargs: args.slice(1) };
  return Object.assign(new Error(`${syscall} ${code}`), details);
}

export function syncForms({ host, startFolder }: Programs, readArguments: ReadArguments) {
  function spawnSync(...args: unknown[]): Result {
    const options = readArguments(...args);
    const { input, timeout, maxBuffer = DEFAULT_MAX_BUFFER } = options;
    const encoding = options.encoding === "buffer" ? undefined : options.encoding;
    const targets = targetsOf(options.stdio);
    if (input) targets[0] = "pipe";
    const [source] = targets;
    const given = typeof source === "number" ? fs.readFileSync(source) : input ? bytesOf(input, encoding) : undefined;
    const stdio = targets.map((each) => (each === "ignore" ? each : "pipe"));
    // What goes to a descriptor does not count towards the limit.
    const isGathered = !targets.slice(1).some((each) => typeof each === "number");
    const limits = { timeout, killSignal: signalName(options.killSignal), ...(isGathered && { maxBuffer }) };

    let result: RunResult;
    try {
      result = host.run(launchOf(options, stdio, startFolder), given, limits);
    } catch (thrown) {
      const code = codeOf(thrown) ?? "";
      const error = errorNumber(code) === undefined ? (thrown as Error) : spawnError(code, options);
      return { error, status: null, signal: null, output: null as never, pid: 0, stdout: null, stderr: null };
    }
    const output = targets.map((target, fd) => {
      const bytes = result.output[fd] ?? Buffer.alloc(0);
      if (fd > 0 && typeof target === "number") writeToDescriptor(target, bytes);
      if (fd === 0 || target !== "pipe") return null;
      return encoding ? bytes.toString(encoding) : bytes;
    });
    const stopped = result.stoppedBy && STOPPED[result.stoppedBy];
    const { code: status, signal, pid } = result;
    const [, stdout = null, stderr = null] = output;
    return { ...(stopped && { error: spawnError(stopped, options) }), status, signal, output, pid, stdout, stderr };
  }

  function outputOrThrow(result: Result, command: string, options?: ExecSyncOptions): Result["stdout"] {
    if (!options?.stdio && result.stderr) process.stderr.write(result.stderr);
    if (!result.error && result.status === 0) return result.stdout;
    const said = result.stderr?.length ? `\n${result.stderr}` : "";
    throw Object.assign(result.error ?? new Error(`Command failed: ${command}${said}`), result);
  }

  function execSync(command: string, options?: ExecSyncOptions): Result["stdout"] {
    const shell = typeof options?.shell === "string" ? options.shell : true;
    return outputOrThrow(spawnSync(command, { ...options, shell }), command, options);
  }

  function execFileSync(file: string, second?: string[] | ExecSyncOptions, third?: ExecSyncOptions): Result["stdout"] {
    const [args, options] = Array.isArray(second) ? [second, third] : [[], second ?? third];
    return outputOrThrow(spawnSync(file, args, options ?? {}), [file, ...args].join(" "), options);
  }
  return { spawnSync, execSync, execFileSync };
}
