// In a process that runs `pi` or a script of the package's, in place of its extensions.

import module from "node:module";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { UPSTREAM_CLI } from "../../../base/child-environment.ts";
import type { ExtensionSource } from "../../../resources/types.ts";
import type { ModuleLoaderOptions } from "../../module-loader.ts";
import type { ChildSetup } from "../setup.ts";
import { becomeProgram } from "./connect.ts";

export type RunPi = (args: string[]) => Promise<void>;

/** Starts the program, which ends the process when it is done. */
export function runProgram(
  { script, args, preloads, env, hasConnections }: NonNullable<ChildSetup["program"]>,
  source: ExtensionSource,
  loader: ModuleLoaderOptions,
  runPi: RunPi,
): void {
  // Set only now, so that Node has acted on none of them.
  for (const [name, value] of Object.entries(env)) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
  process.argv = [process.execPath, script ?? UPSTREAM_CLI, ...args];
  // Runners add these to find pi's modules and to compile TypeScript, both of which pi's loader does.
  Object.assign(module, { register() {} }, "registerHooks" in module && { registerHooks: () => ({ deregister() {} }) });
  module.syncBuiltinESMExports();
  async function run(): Promise<void> {
    if (!script) return runPi(args);
    const load = (await import("../../module-loader.ts")).moduleLoader(loader);
    const files = preloads.map((each) => (each.startsWith("file:") ? fileURLToPath(each) : resolve(each)));
    for (const file of [...files, script]) await load(file, source.sourceInfo.baseDir ?? script);
  }
  becomeProgram(hasConnections);
  setImmediate(run);
}
