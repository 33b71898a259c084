import type { AgentMessage } from "../agent/types.ts";
import { textOf } from "../ai/text.ts";
import type { PromptVersion } from "../ai/types.ts";
import type { SystemMessage } from "./messages.ts";
import { mergeSystemMessages, replaySystemMessages } from "./system-messages.ts";
import { isAnswer } from "./tokens.ts";

type Sections = NonNullable<SystemMessage["sections"]>;

export type RecordedVersion = PromptVersion & { sections: Sections };

/** What tells a model of the change. There is nothing where it could not tell which earlier text is meant. */
function describeChange(before: SystemMessage, after: SystemMessage): string | undefined {
  const [old = {}, now = {}] = [before.sections, after.sections];
  if (old.preamble !== now.preamble) return undefined;
  const parts = [textOf(after.content).slice(textOf(before.content).length).trim()];
  for (const name of Object.keys({ ...old, ...now })) {
    const [was, is] = [old[name], now[name]];
    if (was === is) continue;
    const tag = /^<[^>\n]+>/.exec(was ?? "")?.[0];
    if (!was) parts.push(is ?? "");
    else if (!tag) return undefined;
    else if (is) parts.push(`This replaces the ${tag} section of your instructions:\n${is}`);
    else parts.push(`The ${tag} section of your instructions no longer applies.`);
  }
  return parts.filter(Boolean).join("\n\n");
}

/** The prompt and tools at a transcript's start, and after each reply that system messages follow. */
export function promptVersions(
  transcript: readonly AgentMessage[],
  arrange: (sections: Sections) => Sections = (sections) => sections,
): RecordedVersion[] {
  const groups: { after?: number; messages: SystemMessage[] }[] = [{ messages: [] }];
  let after: number | undefined;
  for (const message of transcript) {
    if (isAnswer(message)) after = message.timestamp;
    if (message.role !== "system") continue;
    // Of changes that no reply has seen, only the outcome counts. So a tool that the provider refused can be taken back.
    if (groups.at(-1)?.after !== after) groups.push({ after, messages: [] });
    groups.at(-1)?.messages.push(message);
  }
  /** A tool keeps its first place, so that switching it off and on again gives the bytes that were cached. */
  const places = new Map<string, number>();
  let state = mergeSystemMessages([]);
  return groups.map(({ after, messages }) => {
    const before = state;
    state = mergeSystemMessages([before, ...messages]);
    const { systemPrompt, tools } = replaySystemMessages([{ ...state, sections: arrange(state.sections ?? {}) }]);
    for (const { name } of tools) if (!places.has(name)) places.set(name, places.size);
    tools.sort((a, b) => (places.get(a.name) ?? 0) - (places.get(b.name) ?? 0));
    return { after, systemPrompt, tools, sections: state.sections ?? {}, change: describeChange(before, state) };
  });
}
