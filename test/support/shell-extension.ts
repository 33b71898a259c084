import { addExtension } from "./agent.ts";
import { type Rpc, startRpc } from "./rpc.ts";
import type { User } from "./user.ts";

/** A factory's body. `/run` takes a program and its arguments as JSON, and gives notice of the result. */
export const RUNNER = `pi.registerCommand("run", { async handler(text, ctx) {
  const [command, ...args] = JSON.parse(text);
  const result = await (async () => pi.exec(command, args))().catch((error) => ({ code: error.code, stderr: error.message }));
  ctx.ui.notify("ran " + JSON.stringify(result));
} });`;

export interface Ran {
  code: number | string;
  stdout?: string;
  stderr: string;
}

export function runnerOf(rpc: Rpc) {
  async function run(...words: string[]): Promise<Ran> {
    const records = await rpc.prompt(`/run ${JSON.stringify(words)}`);
    return JSON.parse(records.find(({ message }) => message?.startsWith?.("ran "))!.message.slice(4));
  }
  return { rpc, run, sh: (line: string) => run("sh", "-c", line) };
}

/** A session whose confined extension `ext` runs the programs that it is told to. */
export function startRunner(user: User, capabilities: string[]) {
  addExtension(user, "ext", RUNNER, ["commands", ...capabilities]);
  return runnerOf(startRpc(user));
}
