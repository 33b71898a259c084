import { availableParallelism } from "node:os";
import { Thread } from "@pi-market/core/base/thread";
import type { Inference } from "@pi-market/core/capabilities/inference";
import type { InstallContext } from "@pi-market/registry/operations/context";
import type { read } from "./ahead-thread.ts";

/** One package at a time, since its syntax trees can take a gigabyte. */
let isBusy = false;

export const inferAhead: NonNullable<InstallContext["inferAhead"]> = async (dir, entries, ended) => {
  if (isBusy || availableParallelism() < 2) return undefined;
  const thread = new Thread<Parameters<typeof read>, Inference>(new URL("infer-thread.cjs", import.meta.url));
  isBusy = true;
  function end(): void {
    ended.removeEventListener("abort", end);
    isBusy = false;
    void thread.end();
  }
  ended.addEventListener("abort", end);
  const first = thread.call(dir, entries);
  // Nobody may come to ask.
  first.catch(() => {});
  return (...args) => first.then(() => thread.call(...args)).finally(end);
};
