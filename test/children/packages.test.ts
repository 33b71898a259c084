// The newest release of each npm package that starts child agents, with llama.cpp's extension on.

import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isQuestion, questionsOf } from "../support/asking.ts";
import { TASK, withParent } from "../support/children.ts";
import { connectedUser } from "../support/connected.ts";
import { listed, succeeds } from "../support/installing.ts";
import { needsProgram } from "../support/programs.ts";
import { startRpc } from "../support/rpc.ts";
import { settleIn } from "../support/settled.ts";

const agent = { subagent_type: "general-purpose", description: "A task", prompt: TASK };
const PACKAGES = [
  ["pi-subagents", "subagent", [false, true].map((async) => ({ agent: "delegate", task: TASK, async }))],
  ["@tintinweb/pi-subagents", "Agent", [false, true].map((run_in_background) => ({ ...agent, run_in_background }))],
] as const;

const INSTALLS = [
  ...PACKAGES.map(([name, tool, calls]) => ({ name, tool, calls, level: "kernel" })),
  { name: PACKAGES[0][0], tool: PACKAGES[0][1], calls: PACKAGES[0][2], level: "full" },
];

test.for(INSTALLS)(
  "$name at $level: a guarded child does its task, in the foreground and the background",
  { timeout: 400_000 },
  async ({ name, tool, calls, level }, context) => {
    if (level === "kernel") needsProgram(context, "bwrap");
    const user = connectedUser();
    settleIn(user, { ".pi/agent/extensions/subagent/config.json": {} });
    // On a busy machine, compiling it can outlast the install's check.
    await succeeds(
      user,
      "install",
      `${name}@latest`,
      "--yes",
      ...(level === "full" ? ["--grant", "full", "--no-check"] : []),
    );
    if (level === "kernel") expect(await listed(user)).toMatchObject([{ inferred: true, confinement: "kernel" }]);
    const questions: string[] = [];
    for (const args of calls) {
      const { heard, made } = await withParent(user, tool, args);
      const rpc = startRpc(user, ["--approve", "-e", "builtin:llama.cpp"]);
      rpc.onDialog = (request) => (isQuestion(request) ? { value: "Always allow" } : undefined);
      await rpc.prompt("go");
      await expect.poll(heard, { timeout: 120_000 }).toContain("CHILD-DONE Stopped by the guard");
      expect(made()).toEqual(["allowed"]);
      const { tokens } = await rpc.call("get_session_stats");
      // The child's two replies took 1,000 each, and each of the parent's 10.
      expect(Math.floor(tokens.input / 1000)).toBe(2);
      questions.push(...questionsOf(rpc).map(({ title }) => title));
      expect(await rpc.close()).toMatchObject({ code: 0 });
      rmSync(join(user.project, "allowed"));
    }
    expect(questions.length, questions.join("\n")).toBeLessThanOrEqual(3);
  },
);
