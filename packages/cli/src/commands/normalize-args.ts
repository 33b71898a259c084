import { PiError } from "@pi-market/core/base/errors";
import { resolveUserPath } from "@pi-market/core/base/paths";

/** Upstream's short flags of several letters, which commander would read as a group of single ones. */
export const LONG_FLAGS: Record<string, string> = {
  "-xt": "--exclude-tools",
  "-nbt": "--no-builtin-tools",
  "-nt": "--no-tools",
  "-ne": "--no-extensions",
  "-ns": "--no-skills",
  "-np": "--no-prompt-templates",
  "-nc": "--no-context-files",
  "-na": "--no-approve",
};

/** Splits a command line at `--`, which stays with the second part. */
export function splitAtDashes(argv: string[]): [options: string[], rest: string[]] {
  const end = argv.includes("--") ? argv.indexOf("--") : argv.length;
  return [argv.slice(0, end), argv.slice(end)];
}

/** Takes out `--agent-dir`, which goes with any command, and sets its variable. */
function takeAgentDir(argv: string[]): string[] {
  const at = splitAtDashes(argv)[0].findIndex((arg) => /^--agent-dir(=|$)/.test(arg));
  if (at < 0) return argv;
  const inline = argv[at]?.split(/=(.*)/s)[1];
  const dir = inline ?? argv[at + 1];
  // An unset shell variable must not fall back on the user's real keys and packages.
  if (!dir) throw new PiError("USAGE", "--agent-dir names no folder", "Give one, or leave the flag out.");
  process.env.PI_CODING_AGENT_DIR = resolveUserPath(".", dir);
  return takeAgentDir(argv.toSpliced(at, inline ? 1 : 2));
}

/** Rewrites what commander cannot read. `names` are those of the commands. */
export function normalizeArgs(argv: string[], names: string[]): string[] {
  const [options, rest] = splitAtDashes(argv);
  const args = takeAgentDir([
    ...options.map((arg) => (Object.hasOwn(LONG_FLAGS, arg) && LONG_FLAGS[arg]) || arg),
    ...rest,
  ]);
  const [first, ...topic] = args;
  // `pi help` and `pi help install` are no prompts; `pi help me with this` is.
  const asksForHelp = first === "help" && topic.length <= 1 && topic.every((word) => names.includes(word));
  return asksForHelp ? [...topic, "--help"] : args;
}
