import type { Exit, ProgramRequest } from "../../../sandbox/running-program.ts";

/** A launch as `node:child_process` has it, where `env` is the whole environment. */
export interface Launch extends ProgramRequest {
  env: Record<string, string>;
}

export type PipeEvent = { fd: number } & (
  | { kind: "data"; bytes: Uint8Array }
  | { kind: "end" }
  /** A `write` or an `end` is done. */
  | { kind: "sent"; failed: boolean }
);

export interface RunLimits {
  /** In milliseconds. */
  timeout?: number;
  /** Of all output together. */
  maxBuffer?: number;
  killSignal?: NodeJS.Signals;
}

export interface RunResult extends Exit {
  pid: number;
  /** By descriptor. */
  output: Buffer[];
  stoppedBy?: "timeout" | "maxBuffer" | "abort";
}

/** What the host does for a child. `start` and `run` may wait for the user, and throw where nothing has started. */
export interface HostPrograms {
  /** Returns the program's process id. */
  start(launch: Launch, listener: (event: PipeEvent) => void): number;
  /** A call that waits for this counts as waiting for the host, and so not as hanging. */
  exited(pid: number): Promise<Exit>;
  /** Says that so many bytes of `data` have been taken, which makes room for more. */
  taken(pid: number, fd: number, length: number): void;
  write(pid: number, fd: number, bytes: Uint8Array): void;
  end(pid: number, fd: number): void;
  close(pid: number, fd: number): void;
  kill(pid: number, signal: NodeJS.Signals, wholeGroup: boolean): void;
  /** Blocks until the program has ended. */
  run(launch: Launch, input: Uint8Array | undefined, limits: RunLimits): RunResult;
}

export type PipeCalls = Pick<HostPrograms, "taken" | "write" | "end" | "close">;
