import { type ChildProcess, type IOType, spawn } from "node:child_process";
import type { Socket } from "node:net";
import type { Writable } from "node:stream";
import { socketFilter } from "./seccomp.ts";

/** The shell can name no descriptor above 9. */
const [OPTIONS, FILTER, PARENT_PIPE] = [7, 8, 9];

interface SupervisedOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  stdio: IOType[];
  /** Runs the program inside bubblewrap, and that after the words of `enter`, which lead into a network namespace. */
  bubblewrap?: { path: string; options: string[]; enter?: readonly string[] };
  memoryMb?: number;
  /** A folder to delete once the process has ended. */
  leftover?: string;
}

/**
 * Leaves a watcher in the process group, and becomes the program. The watcher waits for the end of a pipe that only the
 * agent holds, which comes however the agent dies, and needs nothing of a program that spins.
 */
const WRAPPER = `
( ( trap '' TERM; read -r _ <&${PARENT_PIPE}; kill -9 $$; [ -z "$2" ] || command -p rm -rf -- "$2"; kill -9 0 ) & ) \
  >/dev/null 2>&1 3>&- 4>&- 5>&- 6>&- ${OPTIONS}>&- ${FILTER}>&-
ulimit -c 0
[ -z "$1" ] || ulimit -d "$1" 2>/dev/null
shift 2
exec "$@" ${PARENT_PIPE}<&-`;

/** `end` alone would keep the reader waiting until the agent is next idle. */
export function writeAndClose(pipe: Writable, content: string | Buffer): void {
  pipe.write(content);
  if (pipe.writableLength === 0) pipe.destroy();
  else pipe.end();
}

/** Starts a program that outlives neither the agent nor, for what it starts in turn, its own end. */
export function spawnSupervised(program: string, args: string[], options: SupervisedOptions): ChildProcess {
  const { cwd, env, bubblewrap, memoryMb, leftover = "" } = options;
  // Windows ends a child with its parent, through the job that Node puts it in.
  if (process.platform === "win32") return spawn(program, args, { cwd, env, stdio: options.stdio, windowsHide: true });

  const piped = bubblewrap ? [OPTIONS, FILTER, PARENT_PIPE] : [PARENT_PIPE];
  const stdio = Array.from({ length: PARENT_PIPE + 1 }, (_, fd) =>
    piped.includes(fd) ? "pipe" : (options.stdio[fd] ?? "ignore"),
  );
  const sandbox = bubblewrap ? [bubblewrap.path, "--args", `${OPTIONS}`, "--seccomp", `${FILTER}`, "--"] : [];
  const words = [
    "-c",
    WRAPPER,
    "pi-confined",
    memoryMb ? `${memoryMb * 1024}` : "",
    leftover,
    ...(bubblewrap?.enter ?? []),
    ...sandbox,
    program,
    ...args,
  ];
  // A session of its own also takes the terminal away, so nothing can type into it.
  const child = spawn("/bin/sh", words, { cwd, env, stdio, detached: true });
  if (child.pid === undefined) return child;

  const pipes = child.stdio;
  const pipe = (fd: number): Socket => pipes.at(fd) as Socket;
  for (const fd of piped)
    pipe(fd)
      .on("error", () => {})
      .unref();
  if (bubblewrap) {
    writeAndClose(pipe(OPTIONS), bubblewrap.options.map((option) => `${option}\0`).join(""));
    writeAndClose(pipe(FILTER), socketFilter({ internet: bubblewrap.enter !== undefined }) ?? "");
  }
  return child.on("exit", () => {
    for (const fd of piped) pipe(fd).destroy();
  });
}
