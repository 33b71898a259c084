// What an extension puts between the built-in tools and the machine for one call. It follows the call's code, so it also
// reaches the copies that extensions make with `createBashTool` and its kin.
import type { AsyncLocalStorage } from "node:async_hooks";

export interface BashOperations {
  /** Rejects with the message `aborted`, or `timeout:SECONDS`, where it ended the command for that reason. */
  exec(
    command: string,
    cwd: string,
    options: { onData(data: Buffer): void; signal?: AbortSignal; timeout?: number; env?: NodeJS.ProcessEnv },
  ): Promise<{ exitCode: number | null }>;
}

/** Its paths are real ones, and need not exist. */
export interface ToolEnvironment {
  /** Throws to refuse. */
  check(path: string, use: "read" | "write"): void;
  /** Whether a search or a listing leaves it out. */
  isHidden(path: string): boolean;
  /** Whether anything at or below it is hidden or redacted. Where not, a search asks about nothing there. */
  hidesSomeOf(folder: string): boolean;
  /** What makes the text that is shown from a file's own, where they differ. */
  redactorOf(path: string): ((text: string) => string) | undefined;
  /** Those that a command gets. */
  variables(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv;
  /** Runs commands in place of the local shell. */
  shell(options: { shellPath?: string }): BashOperations;
}

// Made at first use, since it slows every promise on Node 20.
let storage: AsyncLocalStorage<ToolEnvironment | undefined> | undefined;

export const toolEnvironment = (): ToolEnvironment | undefined => storage?.getStore();

/** Runs `work`, and all that it sets going, in `environment`. With none, the tools act on the machine directly. */
export function withToolEnvironment<T>(environment: ToolEnvironment | undefined, work: () => T): T {
  if (!storage && !environment) return work();
  storage ??= new (process.getBuiltinModule("node:async_hooks").AsyncLocalStorage)();
  return storage.run(environment, work);
}
