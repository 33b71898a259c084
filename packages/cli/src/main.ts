import { existsSync } from "node:fs";
import { join } from "node:path";
import { cacheCodeIn } from "@pi-market/core/base/code-cache";
import { PiError } from "@pi-market/core/base/errors";
import { resolveUserPath } from "@pi-market/core/base/paths";
import { getAgentDir } from "@pi-market/core/config/locations";
import { addCommands, exitCodeAfterHelp, rootCommand } from "./commands/program.ts";
import { LONG_FOR } from "./commands/run-flags.ts";
import { commands } from "./commands/table.ts";
import { watchOutput } from "./process/watch-output.ts";
import { reportError } from "./terminal-io/report.ts";

function setExitCode(code: number): void {
  process.exitCode = code;
}

/** Takes out `--agent-dir`, which goes with any command, and spells out the flags that commander cannot read. */
function prepare(argv: string[]): string[] {
  const end = argv.includes("--") ? argv.indexOf("--") : argv.length;
  const args = argv.map((arg, at) => (at < end && Object.hasOwn(LONG_FOR, arg) ? (LONG_FOR[arg] ?? arg) : arg));
  const at = args.slice(0, end).findIndex((arg) => /^--agent-dir(=|$)/.test(arg));
  if (at < 0) return args;
  const inline = args[at]?.split(/=(.*)/s)[1];
  const dir = inline ?? args[at + 1];
  // An unset shell variable must not fall back on the user's real keys and packages.
  if (!dir) throw new PiError("USAGE", "--agent-dir names no folder", "Give one, or leave the flag out.");
  process.env.PI_CODING_AGENT_DIR = resolveUserPath(".", dir);
  return prepare(args.toSpliced(at, inline ? 1 : 2));
}

async function main(): Promise<void> {
  watchOutput();
  const args = prepare(process.argv.slice(2));
  const names = commands.flatMap(({ usage, aliases = [] }) => [usage.split(" ")[0], ...aliases]);
  // `pi help` and `pi help install` are no prompts; `pi help me with this` is.
  if (args[0] === "help" && (args.length === 1 || (args.length === 2 && names.includes(args[1])))) {
    args.shift();
    args.push("--help");
  }
  if (!names.includes(args[0])) {
    // A look at the help makes no agent folder.
    if (existsSync(getAgentDir())) cacheCodeIn(join(getAgentDir(), "cache/code"));
    return (await import("./commands/run.ts")).run(args);
  }
  await addCommands(rootCommand().enablePositionalOptions(), commands, setExitCode).parseAsync(args, { from: "user" });
}

main().catch((error) => {
  process.exitCode = exitCodeAfterHelp(error) ?? 1;
  if (exitCodeAfterHelp(error) === undefined) reportError(error);
});
