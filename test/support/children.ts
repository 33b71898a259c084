import { existsSync } from "node:fs";
import { join } from "node:path";
import { type ModelRequest, type Step, startModelServer } from "../peers/model-server.ts";
import { call } from "./agent.ts";
import { writeFiles } from "./scratch.ts";
import type { User } from "./user.ts";

export const TASK = "CHILD-TASK";
export const CHILD_USAGE = { input: 1000, output: 200 };

/** Blocks any call that names `forbidden`. */
export const GUARD = `export default (pi) => pi.on("tool_call", ({ input }) =>
  /forbidden/.test(input.command ?? input.path ?? "") ? { block: true, reason: "Stopped by the guard" } : undefined);`;

export const isChild = ({ messages }: ModelRequest) =>
  messages.some(({ role, text }) => role === "user" && text.includes(TASK)) &&
  !messages.some(({ text }) => text === "go");

/** A child that tries a forbidden call and an allowed one, and then says what came of them. */
export function childStep({ toolResults }: ModelRequest): Step {
  const calls = ["forbidden", "allowed"].map((name) => ({ name: "bash", args: { command: `echo made > ${name}` } }));
  return { ...(toolResults.length === 0 ? { calls } : { text: `CHILD-DONE ${toolResults[0]}` }), usage: CHILD_USAGE };
}

/** A scripted model whose parent, prompted with "go", calls `tool` once. The project has the guard. */
export async function withParent(user: User, tool: string, args: object, child = childStep) {
  const model = await startModelServer((request) => {
    if (isChild(request)) return child(request);
    return request.toolResults.length === 0 ? call(tool, args) : "finished";
  });
  model.configure(user, undefined, { cost: { input: 1000, output: 1000, cacheRead: 0, cacheWrite: 0 } });
  writeFiles(user.project, { ".pi/extensions/guard.ts": GUARD });
  return {
    model,
    /** All that the parent's model was last sent. */
    heard: () => JSON.stringify(model.requests.findLast((each) => !isChild(each))?.messages),
    made: () => ["forbidden", "allowed"].filter((name) => existsSync(join(user.project, name))),
  };
}
