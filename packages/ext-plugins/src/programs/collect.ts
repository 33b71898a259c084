// Waits for one program, within limits of time and output.
import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import type { SandboxedProgram } from "@pi-market/core";

const MAX_OUTPUT = 16 * 1024 * 1024;
const TICK_MS = 100;
/** A job that it left in the background may hold its pipes open. */
const DRAIN_MS = 1000;

export interface Output {
  code: number | null;
  stdout: string;
  stderr: string;
  /** Why it did not run to its own end. Completes "It …". */
  fault?: string;
}

export interface Limits {
  seconds: number;
  signal?: AbortSignal;
  /** The time that it waits for the user does not count. */
  isWaiting(): boolean;
}

export async function collect(program: SandboxedProgram, input: string, limits: Limits): Promise<Output> {
  let fault: string | undefined;
  function stop(why: string): void {
    fault ??= why;
    program.kill("SIGKILL");
  }
  function read(stream: Readable): () => string {
    const chunks: Buffer[] = [];
    let size = 0;
    stream.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size > MAX_OUTPUT) stop("wrote more than 16 MB");
      else chunks.push(chunk);
    });
    return () => new TextDecoder().decode(Buffer.concat(chunks));
  }
  const [stdout, stderr] = [read(program.stdout), read(program.stderr)];
  const drained = Promise.allSettled([finished(program.stdout), finished(program.stderr)]);
  let left = limits.seconds * 1000;
  const clock = setInterval(() => {
    if (!limits.isWaiting()) left -= TICK_MS;
    if (limits.signal?.aborted) stop("was interrupted");
    else if (left <= 0) stop(`took more than ${limits.seconds} s`);
  }, TICK_MS);
  program.stdin.on("error", () => {}).end(input);
  const { code, signal } = await program.exited;
  // The immediate lets the event loop read what waits in the pipes, however late the timer fired.
  await Promise.race([drained, sleep(DRAIN_MS, undefined, { ref: false }).then(() => setImmediate())]);
  clearInterval(clock);
  return { code, stdout: stdout(), stderr: stderr(), fault: fault ?? (signal ? `was ended by ${signal}` : undefined) };
}
