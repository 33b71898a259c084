import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { succeeds } from "./installing.ts";
import { type Rpc, type RpcRecord, startRpc } from "./rpc.ts";
import { writeFiles } from "./scratch.ts";
import type { RunOptions, User } from "./user.ts";

/** What pi calls the package that `installInferred` installs: its path from the agent folder. */
export const ASKER = "../../../asker.tgz";

/** Installs a package that declares nothing, for all projects. `body` is its factory's, with `pi`, `fs` and `HOME` in scope. */
export async function installInferred(user: User, body: string, file = "asker") {
  writeFiles(join(user.root, "package"), {
    "package.json": { name: "asker", version: "1.0.0", type: "module", pi: { extensions: ["./index.ts"] } },
    "index.ts": `import fs from "node:fs"; const { HOME } = process.env; export default async (pi) => {\n${body}\n};`,
  });
  const path = join(user.root, `${file}.tgz`);
  execFileSync("tar", ["czf", path, "package"], { cwd: user.root });
  await succeeds(user, "install", "--global", path, "--yes");
  return path;
}

/** Source text for a command that shows what `result` comes to, or the code of its error. */
export const showing = (name: string, result: string): string => `pi.registerCommand("${name}", {
  async handler(args, ctx) { let value; try { value = ${result}; } catch (error) { value = error.code; } ctx.ui.notify("<" + value + ">"); },
});`;

export const isQuestion = (record: RpcRecord): boolean => record.askedBy === "pi";
export const questionsOf = (rpc: Rpc): RpcRecord[] => rpc.records.filter(isQuestion);

/** A client that gives pi's questions these answers in turn, and then repeats the last. */
export function answering(user: User, answers: string[], options?: RunOptions, args: string[] = []): Rpc {
  const rpc = startRpc(user, args, options);
  let asked = 0;
  rpc.onDialog = (request) => {
    const value = isQuestion(request) && (answers[asked++] ?? answers.at(-1));
    return value ? { value } : undefined;
  };
  return rpc;
}

/** Runs a command made by `showing`. */
export async function shown(rpc: Rpc, command: string): Promise<string | undefined> {
  const records = await rpc.prompt(command);
  return records.flatMap(({ message }) => /^<(.*)>$/s.exec(message)?.[1] ?? [])[0];
}
