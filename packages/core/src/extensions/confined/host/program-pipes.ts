import type { Duplex } from "node:stream";
import type { RunningProgram } from "../../../sandbox/running-program.ts";
import { MAX_WRITE_BYTES } from "../ipc/network.ts";
import type { PipeCalls, PipeEvent } from "../ipc/programs.ts";

/** Output runs this far ahead of its reader. It is more than a pipe holds, so that it comes before the exit does. */
const WINDOW_BYTES = 512 * 1024;

interface Pipe {
  stream: Duplex;
  tell(event: PipeEvent): void;
  untaken: number;
  sending: boolean;
}

/** Carries the pipes of a confined process's programs to and from it. No argument of its calls is trusted. */
export function programPipes() {
  const pipes = new Map<string, Pipe>();
  const pipeAt = (pid: number, fd: number): Pipe | undefined => pipes.get(`${pid}:${fd}`);

  function add(pid: number, program: RunningProgram, tell: Pipe["tell"]): void {
    for (const [fd, each] of program.stdio.entries()) {
      if (!each) continue;
      const pipe: Pipe = { stream: (each as Duplex).on("error", () => {}), tell, untaken: 0, sending: false };
      pipes.set(`${pid}:${fd}`, pipe);
      if (fd === 0) continue;
      pipe.stream.on("data", (bytes: Buffer) => {
        pipe.untaken += bytes.length;
        if (pipe.untaken >= WINDOW_BYTES) pipe.stream.pause();
        tell({ kind: "data", fd, bytes });
      });
      const ended = new Promise((end) => pipe.stream.once("end", end).once("close", end));
      void ended.then(() => tell({ kind: "end", fd }));
    }
  }

  /** One at a time, which bounds memory. */
  function send(pid: number, fd: number, start: (stream: Duplex, done: (error?: Error | null) => void) => void): void {
    const pipe = pipeAt(pid, fd);
    if (!pipe || pipe.sending) throw new TypeError("The program's pipe takes nothing now");
    pipe.sending = true;
    start(pipe.stream, (error) => {
      pipe.sending = false;
      pipe.tell({ kind: "sent", fd, failed: Boolean(error) });
    });
  }

  const calls: PipeCalls = {
    taken(pid, fd, length) {
      const pipe = pipeAt(pid, fd);
      if (!pipe) return;
      pipe.untaken = Math.max(0, pipe.untaken - Number(length) || 0);
      if (pipe.untaken < WINDOW_BYTES) pipe.stream.resume();
    },
    write(pid, fd, bytes) {
      if (!(bytes instanceof Uint8Array) || bytes.length > MAX_WRITE_BYTES)
        throw new TypeError("The write is malformed");
      send(pid, fd, (stream, done) => stream.write(bytes, done));
    },
    end: (pid, fd) => send(pid, fd, (stream, done) => stream.end(() => done())),
    close(pid, fd) {
      const pipe = pipeAt(pid, fd);
      pipes.delete(`${pid}:${fd}`);
      // What stands in for a program may not have read its input yet.
      if (pipe && !(fd === 0 && pipe.stream.writableEnded && !("unref" in pipe.stream))) pipe.stream.destroy();
    },
  };
  function closeAll(): void {
    for (const { stream } of pipes.values()) stream.destroy();
    pipes.clear();
  }
  return { add, calls, closeAll, count: () => pipes.size };
}
