// The newest release of each npm package that starts child agents, with llama.cpp's extension on.

import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { TASK, withParent } from "../support/children.ts";
import { connectedUser } from "../support/connected.ts";
import { succeeds } from "../support/installing.ts";
import { startRpc } from "../support/rpc.ts";

const agent = { subagent_type: "general-purpose", description: "A task", prompt: TASK };
const PACKAGES = [
  ["pi-subagents", "subagent", [false, true].map((async) => ({ agent: "delegate", task: TASK, async }))],
  ["@tintinweb/pi-subagents", "Agent", [false, true].map((run_in_background) => ({ ...agent, run_in_background }))],
] as const;

test.each(PACKAGES)(
  "%s: a guarded child does its task, in the foreground and the background",
  async (name, tool, calls) => {
    const user = connectedUser();
    // On a busy machine, compiling it can outlast the install's check.
    await succeeds(user, "install", `${name}@latest`, "--grant", "full", "--yes", "--no-check");
    for (const args of calls) {
      const { heard, made } = await withParent(user, tool, args);
      const rpc = startRpc(user, ["--approve", "-e", "builtin:llama.cpp"]);
      await rpc.prompt("go");
      await expect.poll(heard, { timeout: 60_000 }).toContain("CHILD-DONE Stopped by the guard");
      expect(made()).toEqual(["allowed"]);
      const { tokens } = await rpc.call("get_session_stats");
      // The child's two replies took 1,000 each, and each of the parent's 10.
      expect(Math.floor(tokens.input / 1000)).toBe(2);
      expect(await rpc.close()).toMatchObject({ code: 0 });
      rmSync(join(user.project, "allowed"));
    }
  },
  300_000,
);
