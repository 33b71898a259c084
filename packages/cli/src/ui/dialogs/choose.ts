import {
  type Component,
  fuzzyFilter,
  type Input,
  type Keybinding,
  type SelectList,
  Spacer,
  Text,
} from "@earendil-works/pi-tui";
import { printableLine } from "@pi-market/core/base/printable";
import { keybindings } from "../keys/bindings.ts";
import { keyHint, rawKeyHint } from "../keys/hints.ts";
import { getSelectListTheme } from "../theme/component-themes.ts";
import { currentTheme } from "../theme/current.ts";
import { lineInput } from "./ask-text.ts";
import { cancelHint, inset, Panel } from "./panel.ts";
import { selectList } from "./select-list.ts";

const VISIBLE = 10;
const MAX_COLUMN = 50;
/** More than a line holds. */
const MAX_LABEL = 400;
const LIST_KEYS = ["up", "down", "pageUp", "pageDown", "confirm", "cancel"] as const;

export const isListKey = (data: string): boolean =>
  LIST_KEYS.some((key) => keybindings.matches(data, `tui.select.${key}`));

export interface Choice<T> {
  value: T;
  label: string;
  description?: string;
  /** Our own text, drawn as it is before the label. */
  prefix?: string;
  /** Further text that the filter looks in. */
  search?: string;
}

interface ChooseOptions<T = unknown> {
  /** Goes between the title and the list. */
  above?: Component[];
  /** The index of the value in use, which gets a tick. */
  current?: number;
  /** The index that starts selected, by default `current`. */
  selected?: number;
  /** How many it shows at once. */
  rows?: number;
  /** Typing narrows the list, starting from this text. */
  filter?: string;
  /** Shown in place of a list that the filter has emptied. */
  noMatch?: string;
  onMove?(value: T): void;
  /** What the hints call the two ways out. */
  verbs?: { confirm?: string; cancel?: string };
}

type ListAction = [key: Keybinding, hint: string];
/** Further keys that close the list, by the name that they answer with. One that is `false` is not offered. */
type ListActions<A extends string> = Record<A, ListAction | false>;

export interface Picked<T, A> {
  /** Absent for a plain choice. */
  action?: A;
  /** Absent where the list was empty. */
  value?: T;
}

/** Those that hold every word, in their order; failing that, those that the letters fit. */
function matching<T extends Choice<unknown>>(choices: T[], text: string): T[] {
  const words = text.toLowerCase().split(/\s+/);
  const exact = choices.filter(({ label, description = "", search = "" }) => {
    const all = `${label} ${description} ${search}`.toLowerCase();
    return words.every((word) => all.includes(word));
  });
  if (exact.length > 0) return exact;
  return fuzzyFilter(
    choices.filter(({ search }) => search === undefined),
    text,
    ({ label }) => label,
  );
}

/** A list's dialog, with the parts that upstream's selectors hand out. It goes on working after an answer. */
export type ListPanel<T> = Panel & { query: Input | undefined; list(): SelectList; highlighted(): T | undefined };
export type ListMaker<T, TAnswer = T> = (done: (answer: TAnswer | undefined) => void) => ListPanel<T>;

export function chooseOrAct<T, A extends string>(
  title: string,
  choices: readonly Choice<T>[],
  actions: ListActions<A>,
  options: ChooseOptions<T> = {},
): ListMaker<T, Picked<T, A>> {
  const { above = [], current, selected = current ?? 0, filter, noMatch = "Nothing matches", onMove, verbs } = options;
  const { rows = VISIBLE } = options;
  return (done) => {
    const short = (text: string): string => printableLine(String(text).slice(0, 4 * MAX_LABEL), MAX_LABEL);
    const tick = (at: number): string => (current === undefined ? "" : at === current ? "✓ " : "  ");
    const items = choices.map(({ value, label, description, prefix = "", search }, at) => ({
      at,
      value: typeof value === "string" ? value : String(at),
      label: tick(at) + prefix + short(label),
      description: description && short(description),
      search,
    }));
    const query = filter === undefined ? undefined : lineInput({ value: filter, placeholder: "Type to search" });
    const keys = Object.entries(actions).filter(([, action]) => action) as [A, ListAction][];
    const narrow = (): SelectList => {
      const text = query?.getValue().trim();
      const made = selectList(text ? matching(items, text) : items, rows, getSelectListTheme(), MAX_COLUMN);
      if (!text) made.setSelectedIndex(selected);
      made.onSelect = () => done({ value: highlighted()?.value });
      made.onCancel = () => done(undefined);
      made.onSelectionChange = reportMove;
      return made;
    };
    const highlighted = (): Choice<T> | undefined => choices[(list.getSelectedItem() as { at?: number })?.at ?? -1];
    const reportMove = (): void => {
      const before = last;
      last = highlighted();
      if (last && last !== before) onMove?.(last.value);
    };
    let list = narrow();
    let last = highlighted();

    const control = {
      get focused() {
        return query?.focused ?? false;
      },
      set focused(focused: boolean) {
        if (query) query.focused = focused;
      },
      invalidate: () => list.invalidate(),
      render: (width: number) =>
        highlighted() ? inset(list).render(width) : new Text(currentTheme().fg("muted", noMatch), 3, 0).render(width),
      handleInput(data: string) {
        const [action] = keys.find(([, [key]]) => keybindings.matches(data, key)) ?? [];
        if (action) return done({ action, value: highlighted()?.value });
        if (!query || isListKey(data)) list.handleInput(data);
        else {
          query.handleInput(data);
          list = narrow();
        }
        reportMove();
      },
    };
    const hints = () => [
      rawKeyHint("↑↓", "move"),
      keyHint("tui.select.confirm", verbs?.confirm ?? "choose"),
      ...keys.map(([, [key, hint]]) => keyHint(key, hint)),
      cancelHint(verbs?.cancel),
    ];
    const body = [...above, ...(query ? [query, new Spacer(1)] : []), control];
    const hasKey = (data: string): boolean =>
      isListKey(data) || keys.some(([, [key]]) => keybindings.matches(data, key));
    const panel = new Panel({ title, body, control, hints, takesText: query !== undefined, hasKey });
    return Object.assign(panel, { query, list: () => list, highlighted: () => highlighted()?.value });
  };
}

export function choose<T>(title: string, choices: readonly Choice<T>[], options?: ChooseOptions<T>): ListMaker<T> {
  return (done) => chooseOrAct(title, choices, {}, options)((picked) => done(picked?.value));
}

/** Asks before something that cannot be undone. No is the default. */
export function confirm(question: string, yes: string): ListMaker<boolean> {
  return choose(question, [
    { value: false, label: "No" },
    { value: true, label: yes },
  ]);
}
