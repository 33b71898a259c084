import { THINKING_LEVELS } from "@pi-market/core/ai/types";
import { LONG_FLAGS } from "../normalize-args.ts";
import { runFlags } from "../run/flags.ts";

/** Upstream's field for a flag, where that is not the flag's own name in camel case. */
const FIELDS: Record<string, string> = {
  "--extension": "extensions",
  "--skill": "skills",
  "--prompt-template": "promptTemplates",
  "--theme": "themes",
};
const LISTS = ["--models", "--tools", "--exclude-tools"];
/** What a restart in the same session must be given again. */
const RESUMED = /tools|extension|skill|prompt|^--(no-)?themes?$|context-files|approve|--models|mcp/;

const flags = [...runFlags, { flags: "-v, --version", description: "" }].map(({ flags: text, ...row }) => {
  const names: string[] = text.match(/(?<=^| )-[\w-]+/g) ?? [];
  return { ...row, names, long: names.at(-1) ?? "", takes: /[<[]/.exec(text)?.[0] };
});

interface Args extends Record<string, unknown> {
  messages: string[];
  fileArgs: string[];
  /** Those that extensions may have registered. */
  unknownFlags: Map<string, boolean | string>;
  resumeFlags: string[];
  diagnostics: { type: "warning" | "error"; message: string }[];
}

/** pi's flags under upstream's names. Unlike pi's own parser it never throws: a fault is a diagnostic. */
export function parseArgs(argv: string[]): Args {
  const args: Args = { messages: [], fileArgs: [], unknownFlags: new Map(), resumeFlags: [], diagnostics: [] };
  const words = [...argv];
  const addWord = (word: string) =>
    word.startsWith("@") ? args.fileArgs.push(word.slice(1)) : args.messages.push(word);
  const takeOptional = (): string | undefined => (/^[^-@]/.test(words[0] ?? "") ? words.shift() : undefined);
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const [, name = word, inline] = /^(--[^=]+)=(.*)$/s.exec(word) ?? [];
    const flag = flags.find(({ names }) => names.includes(name) || names.includes(LONG_FLAGS[name] ?? ""));
    if (word === "--") words.splice(0).forEach(addWord);
    else if (flag) {
      const { long, takes, choices, repeatable } = flag;
      const next = inline ?? (takes === "<" ? words.shift() : takes && takeOptional());
      const field = FIELDS[long] ?? long.slice(2).replace(/-(.)/g, (_, letter) => letter.toUpperCase());
      if (takes === "<" && next === undefined)
        args.diagnostics.push({ type: "error", message: `${word} needs a value` });
      else if (choices && !choices.includes(next ?? "")) {
        const type = choices === THINKING_LEVELS ? "warning" : "error";
        args.diagnostics.push({ type, message: `${long} is one of ${choices.join(", ")}, not "${next}"` });
      } else if (long.endsWith("approve")) args.projectTrustOverride = long === "--approve";
      else if (repeatable) args[field] = [args[field] ?? [], next].flat();
      else
        args[field] = LISTS.includes(long)
          ? next
              ?.split(",")
              .map((each) => each.trim())
              .filter(Boolean)
          : (next ?? true);
      if (RESUMED.test(long))
        args.resumeFlags.push(word, ...(next === undefined || inline !== undefined ? [] : [next]));
    } else if (word.startsWith("--")) args.unknownFlags.set(name.slice(2), inline ?? takeOptional() ?? true);
    else if (word.startsWith("-")) args.diagnostics.push({ type: "error", message: `${word} is no flag` });
    else addWord(word);
  }
  return args;
}
