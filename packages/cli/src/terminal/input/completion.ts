import {
  type AutocompleteItem,
  type AutocompleteProvider,
  CombinedAutocompleteProvider,
  fuzzyFilter,
  type SlashCommand,
} from "@earendil-works/pi-tui";
import { messageOf } from "@pi-market/core/base/errors";
import { printable, printableLine } from "@pi-market/core/base/printable";
import type { Session } from "@pi-market/core/runtime/session";
import { addedCommands, slashCommands } from "../slash/table.ts";
import type { InputContext } from "./prompt-editor.ts";

export type ProviderWrap = (current: AutocompleteProvider) => AutocompleteProvider;

type CompletionContext = Pick<InputContext, "runtime" | "editor" | "report">;

const FILE_SEARCH = /(?<=^|[\s(=])@("[^"]*|[^\s"]*)$/;

/** A list that offers only what is typed already would swallow the Enter that is meant to send it. */
const unlessComplete = (complete: NonNullable<SlashCommand["getArgumentCompletions"]>) => async (typed: string) => {
  const items = await complete(typed);
  return items?.length === 1 && items[0]?.value === typed ? null : items;
};

const matching = (values: string[], typed: string): AutocompleteItem[] =>
  values.includes(typed) ? [] : fuzzyFilter(values, typed, String).map((value) => ({ value, label: value }));

function completableCommands(session: Session): SlashCommand[] {
  const own = slashCommands.map(({ name, description, argumentHint, argumentValues }) => ({
    name,
    description,
    argumentHint,
    getArgumentCompletions: argumentValues && unlessComplete((typed) => matching(argumentValues(session), typed)),
  }));
  const added = addedCommands(session).map(({ typed, name, description, source }) => {
    const complete =
      source === "extension" ? session.registered.commands.get(name)?.value.getArgumentCompletions : undefined;
    return { name: typed, description, getArgumentCompletions: complete && unlessComplete(complete) };
  });
  return [...own, ...added];
}

function ownProvider(ctx: CompletionContext): AutocompleteProvider {
  const cwd = (): string => ctx.runtime.session.workspace.locations.cwd;
  // Made for each question, since commands come and go.
  const combined = (commands: SlashCommand[] = []) => new CombinedAutocompleteProvider(commands, cwd(), null);
  return {
    async getSuggestions(lines, row, column, options) {
      const [prefix] = FILE_SEARCH.exec(lines[row]?.slice(Math.max(0, column - 1000), column) ?? "") ?? [];
      if (!prefix)
        return combined(completableCommands(ctx.runtime.session)).getSuggestions(lines, row, column, options);
      const { searchFiles } = await import("./file-search.ts");
      // The editor has no public way to ask again for the list that it shows.
      const onMore = (): void => (ctx.editor.component as { updateAutocomplete?(): void }).updateAutocomplete?.();
      const items = await searchFiles(cwd(), prefix.replace(/^@"?/, ""), { ...options, onMore, report: ctx.report });
      return items.length > 0 ? { items, prefix } : null;
    },
    applyCompletion: (...place) => combined().applyCompletion(...place),
    shouldTriggerFileCompletion: (...place) => combined().shouldTriggerFileCompletion(...place),
  };
}

const drawable = (item: AutocompleteItem): AutocompleteItem => ({
  ...item,
  value: printable(item.value),
  label: printableLine(item.label ?? item.value),
  description: item.description && printableLine(item.description),
});

/** Commands, their arguments and files, under whatever extensions have added. */
export function completion(ctx: CompletionContext, wraps: Iterable<ProviderWrap>): AutocompleteProvider {
  const layers = [ownProvider(ctx)];
  for (const wrap of wraps) layers.unshift(wrap(layers[0] as AutocompleteProvider));
  const top = layers[0] as AutocompleteProvider;
  let lastFailure: string | undefined;
  let listedFor: string | undefined;
  return {
    triggerCharacters: layers.flatMap(({ triggerCharacters = [] }) => triggerCharacters),
    async getSuggestions(lines, row, column, options) {
      try {
        const found = await top.getSuggestions(lines, row, column, options);
        if (!options.signal.aborted) listedFor = found?.prefix;
        return found ? { ...found, items: found.items.map(drawable) } : null;
      } catch (error) {
        const message = `Completion failed: ${messageOf(error)}`;
        if (!options.signal.aborted && message !== lastFailure) ctx.report({ level: "warning", message });
        lastFailure = message;
        return null;
      }
    },
    applyCompletion(lines, cursorLine, cursorCol, item, prefix) {
      // A slow provider leaves an earlier list on the screen, and Enter would run its first command.
      const isStale = /^\/[^\s/]*$/.test(prefix) && prefix !== listedFor && !`/${item.value}`.startsWith(prefix);
      return isStale
        ? { lines, cursorLine, cursorCol }
        : top.applyCompletion(lines, cursorLine, cursorCol, item, prefix);
    },
    shouldTriggerFileCompletion: (...place) => top.shouldTriggerFileCompletion?.(...place) ?? true,
  };
}
