import { deny } from "../../../capabilities/denial.ts";
import type { ExtensionSource } from "../../../resources/types.ts";
import { replace } from "./replace.ts";

const builtin = process.getBuiltinModule;

/** Closes the ways to other processes and to Node's insides that its flags leave open, and explains those they close. */
export function guardProcess({ name }: ExtensionSource): void {
  const needsFull = (use: string): Error => deny({ name, capability: "full", use });
  const close = (holder: object, label: string, keys: string[]): void => {
    for (const key of keys) {
      // Not an arrow, so that `new` reaches it too.
      replace(
        holder,
        key,
        () =>
          function closed() {
            throw needsFull(`${label}.${key}`);
          },
      );
    }
  };

  // A signal can end the agent, or open its debugger.
  for (const key of ["kill", "_kill"]) {
    replace(process, key, (original) => (pid, signal) => {
      if (pid === process.pid) return original.call(process, pid, signal);
      // Lock files ask this way whether their owner lives. From in here, any other process may.
      if (signal === 0) throw Object.assign(new Error("kill EPERM"), { code: "EPERM", errno: -1, syscall: "kill" });
      throw needsFull("sending a signal to another process");
    });
  }
  // It has none of its own, and asking takes a socket.
  replace(builtin("node:os"), "networkInterfaces", () => () => ({}));
  close(process, "process", ["binding", "_linkedBinding", "dlopen", "execve", "_debugProcess"]);
  close(process.report ?? {}, "process.report", ["writeReport"]);
  close(builtin("node:os"), "os", ["setPriority"]);
  close(builtin("node:v8"), "v8", ["setFlagsFromString", "writeHeapSnapshot", "setHeapSnapshotNearHeapLimit"]);
  close(builtin("node:worker_threads"), "worker_threads", ["Worker"]);
}
