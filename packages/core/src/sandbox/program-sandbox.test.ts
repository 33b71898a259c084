import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { scratch } from "../../../../test/support/scratch.ts";
import { deferred } from "../base/async.ts";
import type { Ask } from "../capabilities/allowance.ts";
import { findLocations } from "../config/locations.ts";
import { openProgramSandbox } from "./program-sandbox.ts";

test("a question is taken back once every call that overlaps it has been aborted", async () => {
  const asked = deferred<AbortSignal>();
  const ask: Ask = async ({ signal }) => {
    asked.resolve(signal);
    await once(signal, "abort");
    return { capabilities: [] };
  };
  const settings = { confinement: { bubblewrap: false } };
  const host = { locations: findLocations(scratch(), scratch()), settings, preload: "", ask };
  const sandbox = await openProgramSandbox({ name: "a", capabilities: [] }, host);
  onTestFinished(sandbox.close);

  const calls = [new AbortController(), new AbortController()];
  for (const { signal } of calls) void sandbox.during("a call", () => sandbox.request("listen", "listening"), signal);
  const question = await asked.promise;
  const afterEach = calls.map((call) => {
    call.abort();
    return question.aborted;
  });
  expect(afterEach).toEqual([false, true]);
});
