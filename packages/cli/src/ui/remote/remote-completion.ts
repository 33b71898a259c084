import type { AutocompleteItem, AutocompleteProvider, AutocompleteSuggestions } from "@earendil-works/pi-tui";
import { printable } from "@pi-market/core/base/printable";
import { ComponentCall } from "@pi-market/core/extensions/confined/ipc/component-call";

type Completed = ReturnType<AutocompleteProvider["applyCompletion"]>;

const MAX_ITEMS = 200;

function checkSuggestions(found: AutocompleteSuggestions | null | undefined): AutocompleteSuggestions | null {
  if (!found) return null;
  const items = found.items.slice(0, MAX_ITEMS).map(({ value, label = value, description, trigger }) => ({
    value: printable(value),
    label: String(label),
    trigger: trigger && printable(trigger),
    description: description && String(description),
  }));
  return { items, prefix: printable(found.prefix) };
}

function checkCompleted({ lines: given, cursorLine, cursorCol }: Completed): Completed | undefined {
  const lines = given.map(printable);
  const isInText = Number.isInteger(cursorCol) && cursorCol >= 0 && cursorCol <= (lines[cursorLine]?.length ?? -1);
  return isInText && Number.isInteger(cursorLine) ? { lines, cursorLine, cursorCol } : undefined;
}

/**
 * Turns a confined extension's wrapper of the completions into one that works here. `onApplied` hears that it has
 * written in the editor.
 */
export async function remoteCompletion(
  wrap: unknown,
  onApplied: () => void,
): Promise<(below: AutocompleteProvider) => AutocompleteProvider> {
  let below: AutocompleteProvider | undefined;
  let askBelow: (() => Promise<AutocompleteSuggestions | null>) | undefined;
  const current: AutocompleteProvider = {
    // Only about what the user is typing, or it could list any folder.
    getSuggestions: async () => (await askBelow?.()) ?? null,
    applyCompletion: (...place) => (below as AutocompleteProvider).applyCompletion(...place),
    shouldTriggerFileCompletion: (...place) => below?.shouldTriggerFileCompletion?.(...place) ?? true,
  };
  const make = wrap as (call: ComponentCall) => Promise<AutocompleteProvider>;
  const remote = await make(new ComponentCall({ current }));
  const triggerCharacters = [remote.triggerCharacters ?? []].flat().filter((each) => typeof each === "string");
  // The editor cannot wait for `applyCompletion`, so each outcome is fetched with the list.
  let ready = { place: "", ofBelow: new Set<string>(), outcomes: new Map<string, Completed | undefined>() };

  return (provider) => {
    below = provider;
    return {
      triggerCharacters,
      async getSuggestions(lines, row, column, options) {
        const ofBelow = new Set<string>();
        askBelow = async () => {
          const found = await provider.getSuggestions(lines, row, column, options);
          for (const { value } of found?.items ?? []) ofBelow.add(value);
          return found;
        };
        const found = checkSuggestions(await remote.getSuggestions(lines, row, column, options));
        if (!found) return null;
        async function outcomeOf(item: AutocompleteItem): Promise<[string, Completed | undefined]> {
          return [
            item.value,
            checkCompleted(await remote.applyCompletion(lines, row, column, item, found?.prefix ?? "")),
          ];
        }
        const own = found.items.filter(({ value }) => !ofBelow.has(value));
        const outcomes = new Map(await Promise.all(own.map(outcomeOf)));
        if (!options.signal.aborted) ready = { place: JSON.stringify([lines, row, column]), ofBelow, outcomes };
        return found;
      },
      applyCompletion(lines, row, column, item, prefix) {
        if (!ready.ofBelow.has(item.value)) onApplied();
        const outcome = ready.place === JSON.stringify([lines, row, column]) && ready.outcomes.get(item.value);
        return outcome || provider.applyCompletion(lines, row, column, item, prefix);
      },
      shouldTriggerFileCompletion: current.shouldTriggerFileCompletion,
    };
  };
}
