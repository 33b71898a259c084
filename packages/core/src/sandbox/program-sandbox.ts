// A sandbox whose programs trusted code chooses, as the MCP bridge does for a server.

import { join, resolve } from "node:path";
import type { Readable, Writable } from "node:stream";
import { MAX_TIMER_MS } from "../base/async.ts";
import { systemError } from "../base/errors.ts";
import { deleteOnExit } from "../base/exit-cleanup.ts";
import { makeFolder } from "../base/folders.ts";
import { realTarget, tryRealTarget } from "../base/real-target.ts";
import { Allowance, type Ask } from "../capabilities/allowance.ts";
import { allows } from "../capabilities/compare.ts";
import { deny } from "../capabilities/denial.ts";
import type { Locations } from "../config/locations.ts";
import type { Settings } from "../config/settings-schema.ts";
import { denialsIn } from "./failure-denials.ts";
import { nodeFiles } from "./mounts.ts";
import { linkGrants } from "./private-home.ts";
import type { ProgramSandbox, SandboxDenial, SandboxOptions } from "./program-sandbox-types.ts";
import { programRunner } from "./programs.ts";
import type { ProgramRequest, RunningProgram } from "./running-program.ts";
import { createSandbox } from "./sandbox.ts";
import type { SandboxShell } from "./shell/types.ts";

export interface SandboxHost {
  locations: Locations;
  settings: Settings;
  /** The built `network/proxy-preload.ts`. */
  preload: string;
  /** Absent where the list is a ceiling. */
  ask?: Ask;
  onClose?(): void;
}

/** `options.capabilities` is the whole list, normalised. */
export async function openProgramSandbox(
  options: SandboxOptions,
  { locations, settings, preload, ask, onClose }: SandboxHost,
): Promise<ProgramSandbox> {
  const { name, capabilities, code = [], home, askedPorts } = options;
  const privateFolders = [...new Set([...(home ? [home] : []), ...(options.privateFolders ?? [])])];
  const stagingFolder = join(locations.agentDir, "cache", "confined");
  for (const folder of [stagingFolder, ...privateFolders]) makeFolder(folder, 0o700);
  if (home) linkGrants(home, capabilities);
  const description = { name, capabilities, locations, code, hidesSecretsInCode: true, askedPorts, privateFolders };
  const sandbox = await createSandbox(description, settings);
  // `dispose` does not finish where pi is about to exit.
  deleteOnExit(sandbox.tmpDir);
  const allowance = new Allowance(capabilities);
  allowance.onChange(() => sandbox.setCapabilities(allowance.capabilities));
  const access = { allowance, fallbackProxy: settings.httpProxy, preload };
  const runner = programRunner(sandbox, realTarget(stagingFolder), { ...access, runsAnyProgram: true });
  const running = new Set<RunningProgram>();
  const shells = new Set<SandboxShell>();
  const calls = new Set<{ what: string; signal?: AbortSignal }>();
  let isClosed = false;

  if (ask) {
    allowance.askWith((question) => {
      const answer = ask({ ...question, during: [...calls].at(-1)?.what });
      const ignore = (): void => {};
      options.onQuestion?.(answer.then(ignore, ignore));
      return answer;
    });
  }

  return {
    level: sandbox.kernel ? "kernel" : "node",
    get capabilities() {
      return allowance.capabilities;
    },
    tmpDir: sandbox.tmpDir,

    async spawn(command, args, { cwd, env: own, starts } = {}) {
      const env = { ...(home && { HOME: home }), ...own };
      const folder = cwd === undefined ? undefined : resolve(locations.cwd, cwd);
      const request: ProgramRequest = {
        command,
        args: [...args],
        cwd: folder,
        env,
        starts,
        stdio: ["pipe", "pipe", "pipe"],
      };
      // Nothing of a runner's keeps pi alive, and the caller is waiting.
      const alive = setInterval(() => {}, MAX_TIMER_MS);
      try {
        await runner.prepare(request);
        if (isClosed) throw systemError("ECANCELED", `The sandbox of ${name} is closed`);
        const program = runner.start(request);
        const [stdin, stdout, stderr] = program.stdio as [Writable, Readable, Readable];
        running.add(program);
        void program.exited.then(() => {
          running.delete(program);
          // What it wrote last is still to be read.
          setImmediate(() => clearInterval(alive));
        });
        const kill = (signal: NodeJS.Signals = "SIGTERM"): void => program.kill(signal, true);
        function explain(text: string, paths?: readonly string[]): SandboxDenial[] {
          if (text === "") return [];
          const system = sandbox.kernel ? [...nodeFiles(), ...(program.shown ?? [])] : [];
          const shown = system.flatMap((path) => tryRealTarget(path) ?? []);
          const launched = { cwd: folder ?? locations.cwd, variables: Object.keys(env), home, shown };
          return denialsIn(text, sandbox, launched, paths).map((denial) => {
            const { message, hint } = deny(denial);
            return { capability: denial.capability, message, hint };
          });
        }
        // What the caller does next would take a processor from the helper that the program waits for.
        await runner.networkOpened();
        return { pid: program.pid, stdin, stdout, stderr, kill, exited: program.exited, denialsIn: explain };
      } catch (error) {
        clearInterval(alive);
        throw error;
      }
    },

    async openShell() {
      if (!sandbox.kernel) return undefined;
      const { openShell } = await import("./shell/shell.ts");
      const shell = openShell(sandbox, sandbox.kernel.backend, { name, ...access }, preload);
      shells.add(shell);
      return shell;
    },

    async request(capability, use) {
      const denial = { name, capability, use };
      await allowance.request(() => (allows(allowance.capabilities, capability) ? undefined : denial));
      if (allows(allowance.capabilities, capability)) return true;
      deny(denial);
      return false;
    },

    async during(what, work, signal) {
      const call = { what, signal };
      const dismiss = (): void => void ([...calls].every((each) => each.signal?.aborted) && allowance.dismiss());
      if (calls.size === 0) allowance.endOnce();
      calls.add(call);
      signal?.addEventListener("abort", dismiss, { once: true });
      try {
        return await work();
      } finally {
        signal?.removeEventListener("abort", dismiss);
        calls.delete(call);
        if (calls.size === 0 && !isClosed) allowance.endOnce();
      }
    },

    close() {
      if (isClosed) return;
      isClosed = true;
      allowance.dismiss();
      for (const program of running) program.kill("SIGKILL", true);
      for (const shell of shells) void shell.close();
      runner.close();
      sandbox.dispose();
      onClose?.();
    },
  };
}
