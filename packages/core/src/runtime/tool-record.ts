import type { Tool } from "../ai/types.ts";
import { DEFAULT_ACTIVE_TOOLS } from "../tools/builtin.ts";
import type { Session } from "./session.ts";

type Parts = Pick<Session, "log" | "tools" | "options">;

/**
 * Switches on the tools that were active where the branch left off, unless the command line chose. `left` holds those
 * of the branch that the user comes from.
 */
export function restoreTools({ log, tools, options: { choices } }: Parts, left: readonly Tool[] = []): void {
  const record = log.getSystemMessage();
  if (!record) return;
  const { toolsAdded = [], toolsRemoved = [] } = record;
  const recorded = toolsAdded.map(({ name }) => name);
  tools.recall(recorded);
  if (choices.tools || choices.noTools) return;
  const known = new Set<string>([...DEFAULT_ACTIVE_TOOLS, ...[...toolsRemoved, ...left].map(({ name }) => name)]);
  // An extension that was installed since then brings its tools as usual.
  tools.setActive([...recorded, ...tools.activeNames().filter((name) => !known.has(name))]);
}
