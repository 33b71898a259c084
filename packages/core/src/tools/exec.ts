import { existsSync } from "node:fs";
import { codeOf, messageOf } from "../base/errors.ts";
import { runProcess } from "./processes.ts";

const DEFAULT_MAX_BUFFER = 256 * 1024 * 1024;

export interface ExecOptions {
  cwd?: string;
  signal?: AbortSignal;
  /** In milliseconds. */
  timeout?: number;
  /** The program's whole environment. By default it inherits ours. */
  env?: NodeJS.ProcessEnv;
  /** Bytes of stdout and stderr together, past which the program is ended. */
  maxBuffer?: number;
}

export interface ExecResult {
  stdout: string;
  stderr: string;
  /** As in a shell: 127 for a missing program, 126 for one that cannot start, 128 + N for signal N. */
  code: number;
  /** Ended by the timeout, the signal or `maxBuffer`. */
  killed: boolean;
  /** Output past `maxBuffer` is missing. */
  truncated: boolean;
}

/** Runs a program with no shell. Every failure is a result, never a rejection. */
export async function exec(command: string, args: string[], options: ExecOptions = {}): Promise<ExecResult> {
  const { cwd, env, signal, timeout, maxBuffer = DEFAULT_MAX_BUFFER } = options;
  const output = { stdout: "", stderr: "" };
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  if (signal?.aborted) abort();
  signal?.addEventListener("abort", abort);
  let bytes = 0;
  try {
    const { code, stoppedBy } = await runProcess(command, args, {
      cwd,
      env,
      signal: stop.signal,
      timeoutMs: timeout,
      onOutput(text, stream) {
        const room = Math.max(0, maxBuffer - bytes);
        bytes += Buffer.byteLength(text);
        if (bytes <= maxBuffer) {
          output[stream] += text;
          return;
        }
        output[stream] += text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(room)).read);
        abort();
      },
    });
    const killed = stoppedBy !== undefined;
    return { ...output, code: code || (killed ? 1 : 0), killed, truncated: bytes > maxBuffer };
  } catch (error) {
    // The system blames the program for a missing folder.
    const stderr = cwd && !existsSync(cwd) ? `The working folder ${cwd} does not exist` : messageOf(error);
    return { stdout: "", stderr, code: codeOf(error) === "ENOENT" ? 127 : 126, killed: false, truncated: false };
  } finally {
    signal?.removeEventListener("abort", abort);
  }
}
