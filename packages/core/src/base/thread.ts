// One function, called on another thread. Arguments and results are copied.
import { parentPort, Worker } from "node:worker_threads";
import { type ErrorCode, PiError, toPiError } from "./errors.ts";

type Answer<R> = { result: R } | { failure: { code: ErrorCode; message: string; hint: string } };

/** Makes this module the program of a `Thread`. Calls are answered in order. */
export function serveCalls<A extends unknown[], R>(work: (...args: A) => R): void {
  const answer = (args: A): Answer<R> => {
    try {
      return { result: work(...args) };
    } catch (error) {
      const { code, message, hint } = toPiError(error);
      return { failure: { code, message, hint } };
    }
  };
  parentPort?.on("message", (args: A) => parentPort?.postMessage(answer(args)));
}

export class Thread<A extends unknown[], R> {
  readonly #worker: Worker;
  readonly #waiting: { resolve(result: R): void; reject(error: unknown): void }[] = [];
  #ending?: unknown;

  /** `program` is a file of the bundle. */
  constructor(program: URL) {
    this.#worker = new Worker(program, { execArgv: [] });
    this.#worker.on("message", (answer: Answer<R>) => {
      const call = this.#waiting.shift();
      if ("result" in answer) call?.resolve(answer.result);
      else call?.reject(new PiError(answer.failure.code, answer.failure.message, answer.failure.hint));
    });
    this.#worker.on("error", (error) => (this.#ending = error));
    this.#worker.on("exit", () => {
      this.#ending ??= new Error("The thread has ended");
      for (const { reject } of this.#waiting.splice(0)) reject(this.#ending);
    });
  }

  call(...args: A): Promise<R> {
    if (this.#ending) return Promise.reject(this.#ending);
    this.#worker.postMessage(args);
    return new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }));
  }

  /** Until then it keeps the process alive. Calls that have no answer yet fail. */
  async end(): Promise<void> {
    await this.#worker.terminate();
  }
}
