// Keeping a provider's cache means sending earlier prompts again. That must not keep alive what the user has since
// deleted or declined, nor let a session file bring instructions of its own.
import type { RecordedVersion } from "../session/prompt-versions.ts";
import type { Session } from "./session.ts";

type Parts = Pick<Session, "tools" | "prompt">;

/** For each loading of the files and extensions, the lines that it has put in a prompt. */
const linesGiven = new WeakMap<Parts["prompt"], Set<string>>();

/** The versions after the last one with a tool that is gone, or a line that this loading has not given. */
export function withoutWithdrawn(versions: RecordedVersion[], { tools, prompt }: Parts): RecordedVersion[] {
  const given = linesGiven.get(prompt) ?? new Set();
  linesGiven.set(prompt, given);
  const now = versions.at(-1)?.sections ?? {};
  const earlier = versions.slice(0, -1);
  // A tool that is only switched off may still describe itself.
  const names = [...new Set(versions.flatMap((version) => version.tools.map(({ name }) => name)))];
  const kept = names.flatMap((name) => tools.get(name)?.value ?? []);
  const ofTools = earlier.length > 0 ? prompt.sectionsWith(kept) : {};
  for (const text of [...Object.values(now), ...Object.values(ofTools)])
    for (const line of text?.split("\n") ?? []) given.add(line);

  const keptNames = new Set(kept.map(({ name }) => name));
  // An extension that still writes its section may word it anew for each run.
  const isRewritten = (name: string): boolean => name.startsWith("<") && name in now;
  const isWithdrawn = (version: RecordedVersion): boolean =>
    version.tools.some(({ name }) => !keptNames.has(name)) ||
    Object.entries(version.sections).some(
      ([name, text]) => !isRewritten(name) && text?.split("\n").some((line) => !given.has(line)),
    );
  return versions.slice(earlier.findLastIndex(isWithdrawn) + 1);
}
