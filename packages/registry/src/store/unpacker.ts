import { availableParallelism } from "node:os";
import { setImmediate } from "node:timers/promises";
import { Thread } from "@pi-market/core/base/thread";
import { type Unpacked, unpack } from "./unpack.ts";

/** Of tarballs. So many take about as long to unpack as a thread takes to start. */
const BYTES_BEFORE_THREADS = 512 * 1024;
/** Enough to keep a thread busy while this one unpacks. */
const MAX_BACKLOG_BYTES = 1024 * 1024;
/** More only wait for the disk. */
const MAX_THREADS = 3;

interface Helper {
  thread: Thread<Parameters<typeof unpack>, Unpacked>;
  backlog: number;
}

/** Unpacks the tarballs of one tree, on further threads once it has proved large. */
export class Unpacker {
  readonly #helpers: Helper[] = [];
  #bytes = 0;
  #turn: Promise<void> = Promise.resolve();

  async unpack(tarball: Buffer, dir: string, label: string): Promise<Unpacked> {
    const isLarge = this.#bytes > BYTES_BEFORE_THREADS;
    this.#bytes += tarball.length;
    if (!isLarge) return unpack(tarball, dir, label);
    // One for each turn of the event loop, so that the threads' answers are heard in between.
    this.#turn = this.#turn.then(() => setImmediate());
    await this.#turn;
    const helper = this.#helpers.find(({ backlog }) => backlog < MAX_BACKLOG_BYTES) ?? this.#addHelper();
    if (!helper) return unpack(tarball, dir, label);
    helper.backlog += tarball.length;
    return helper.thread.call(tarball, dir, label).finally(() => (helper.backlog -= tarball.length));
  }

  #addHelper(): Helper | undefined {
    if (this.#helpers.length >= Math.min(availableParallelism() - 1, MAX_THREADS)) return undefined;
    this.#helpers.push({ thread: new Thread(new URL("unpack-thread.cjs", import.meta.url)), backlog: 0 });
    return this.#helpers.at(-1);
  }

  /** Once every call has ended. */
  close(): void {
    for (const { thread } of this.#helpers) void thread.end();
  }
}
