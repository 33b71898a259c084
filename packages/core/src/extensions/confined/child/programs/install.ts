import type { ChildProcess } from "node:child_process";
import type { HostPrograms } from "../../ipc/programs.ts";
import { type AnyFunction, replace } from "../replace.ts";
import { errorNumber } from "./pipe.ts";
import { divertHandle, type Programs, signalName } from "./spawn.ts";
import { type ReadArguments, syncForms } from "./spawn-sync.ts";

/** From here on, the host starts this process's programs, each in the sandbox. */
export function installPrograms(host: HostPrograms, pathOfDescriptor: Programs["pathOfDescriptor"]): void {
  const module = process.getBuiltinModule("node:child_process");
  const programs: Programs = { host, pathOfDescriptor, startFolder: process.cwd(), started: new Map() };
  // Node hands these flags on to a Node that it starts, which the sandbox holds without them.
  process.execArgv = [];

  let onlyReads = false;
  replace(
    module.ChildProcess.prototype,
    "spawn",
    (original) =>
      function (this: ChildProcess, options) {
        if (!onlyReads) {
          divertHandle(programs, this, options);
          return original.call(this, options);
        }
        Reflect.get(this, "_handle").close();
        throw new ReadOptions(options);
      },
  );
  const spawn = module.spawn as AnyFunction;
  const readArguments: ReadArguments = (...args) => {
    onlyReads = true;
    try {
      return spawn(...args) as never;
    } catch (thrown) {
      if (thrown instanceof ReadOptions) return thrown.options as ReturnType<ReadArguments>;
      throw thrown;
    } finally {
      onlyReads = false;
    }
  };
  for (const [key, form] of Object.entries(syncForms(programs, readArguments))) {
    replace(module, key, () => form as AnyFunction);
  }

  replace(process, "kill", (original) => (target, given = "SIGTERM") => {
    const pid = Math.abs(Number(target));
    if (!programs.started.has(pid)) return original.call(process, target, given);
    if (!programs.started.get(pid)) {
      throw Object.assign(new Error("kill ESRCH"), { errno: errorNumber("ESRCH"), code: "ESRCH", syscall: "kill" });
    }
    const signal = signalName(given);
    if (signal) host.kill(pid, signal, Number(target) < 0);
    return true;
  });
}

/** Thrown to stop `spawn` once it has read its arguments. */
class ReadOptions {
  readonly options: unknown;

  constructor(options: unknown) {
    this.options = options;
  }
}
