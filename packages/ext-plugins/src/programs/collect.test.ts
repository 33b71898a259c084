import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { deferred } from "@pi-market/core";
import { expect, test } from "vitest";
import { scratch } from "../../../../test/support/scratch.ts";
import { collect } from "./collect.ts";

test("what a program wrote is read, though pi stalls between its exit and the reading", async () => {
  const cwd = scratch();
  const child = spawn("sh", ["-c", "echo ready; read line; echo deny; : > done"], { cwd });
  await once(child.stdout, "data");
  const exit = deferred();
  const program = { ...child, exited: exit.promise };
  // From here on it runs just after the pipes were polled, as the news of an exit does.
  await stat(".");
  const output = collect(program, "\n", { seconds: 60, isWaiting: () => false });
  exit.resolve({ code: 0, signal: null });
  await null;
  do Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1050);
  while (!existsSync(join(cwd, "done")));
  expect((await output).stdout).toBe("deny\n");
});
