import {
  type Component,
  matchesKey,
  parseKey,
  Spacer,
  Text,
  visibleWidth,
  wrapTextWithAnsi,
} from "@earendil-works/pi-tui";
import { counted, printable, printableLine } from "@pi-market/core/base/printable";
import { cachedLines } from "../../ui/components/lines.ts";
import { type Choice, isListKey } from "../../ui/dialogs/choose.ts";
import { cancelHint, type DialogMaker, inset, Panel } from "../../ui/dialogs/panel.ts";
import { selectList } from "../../ui/dialogs/select-list.ts";
import { keybindings } from "../../ui/keys/bindings.ts";
import { keyHint, rawKeyHint } from "../../ui/keys/hints.ts";
import { getSelectListTheme } from "../../ui/theme/component-themes.ts";
import { currentTheme } from "../../ui/theme/current.ts";

const FOOTER_ROWS = 3;
const MIN_TEXT_ROWS = 3;
const ROOMY_TEXT_ROWS = 10;
const MAX_COLUMN = 56;
const VISIBLE = 8;

export interface PagerDialogOptions<T> {
  title: string;
  /** Stays in sight while the text scrolls. It is drawn as given, and so is the text. */
  summary?: string;
  text(width: number): readonly string[];
  question?: string;
  /** A choice's `key` moves to it. Enter is still needed, except for an instant one, which must decide nothing. */
  choices?: readonly (Choice<T> & { key?: string; isInstant?: boolean })[];
  selected?: number;
  /** What Escape does. */
  cancelLabel?: string;
}

/** Breaks a line that is too wide under its own start, so that nothing is cut off and no text moves to the margin. */
function wrapLine(line: string, width: number): string[] {
  if (visibleWidth(line) <= width) return [line];
  const indent = Math.min(Math.max(0, printable(line).search(/\S/)), Math.floor(width / 2));
  return wrapTextWithAnsi(line.replace(" ".repeat(indent), ""), width - indent).map(
    (part) => " ".repeat(indent) + part,
  );
}

/** Shows as many lines as there is room for, and says how many are out of sight. */
class Pager implements Component {
  height = 0;
  #top = 0;
  readonly #text: Component;

  constructor(make: (width: number) => readonly string[]) {
    this.#text = cachedLines((width) => make(width).flatMap((line) => wrapLine(line, width).map((part) => ` ${part}`)));
  }

  invalidate(): void {
    this.#text.invalidate();
  }

  /** Returns whether the key was one of its own. With `byLine`, up and down are. */
  scroll(data: string, byLine: boolean): boolean {
    const page = Math.max(1, this.height - 1);
    if (matchesKey(data, "right") || keybindings.matches(data, "tui.select.pageDown")) this.#top += page;
    else if (matchesKey(data, "left") || keybindings.matches(data, "tui.select.pageUp")) this.#top -= page;
    else if (byLine && keybindings.matches(data, "tui.select.down")) this.#top++;
    else if (byLine && keybindings.matches(data, "tui.select.up")) this.#top--;
    else return false;
    return true;
  }

  render(width: number): readonly string[] {
    if (this.height === 0) return [];
    const lines = this.#text.render(Math.max(1, width - 2));
    if (lines.length <= this.height) return lines;
    const room = this.height - 1;
    this.#top = Math.max(0, Math.min(this.#top, lines.length - room));
    const below = lines.length - room - this.#top;
    const marks = [this.#top > 0 && `${this.#top} above (←)`, below > 0 && `${counted(below, "more line")} (→)`];
    const [mark = ""] = wrapLine(` … ${marks.filter(Boolean).join(" · ")}`, width);
    return [...lines.slice(this.#top, this.#top + room), currentTheme().fg("accent", mark)];
  }
}

/** Text that scrolls, above a few choices that stay on the screen. */
export function pagerDialog<T>(options: PagerDialogOptions<T>): DialogMaker<T> {
  const { title, summary, text, question, choices = [], selected = 0, cancelLabel = "back" } = options;
  return (done, tui) => {
    const pager = new Pager(text);
    const items = choices.map(({ label, description }, at) => ({
      value: String(at),
      label: printableLine(label),
      description: description && printableLine(description),
    }));
    const theme = getSelectListTheme();
    const selectedText = (line: string): string =>
      panel.listening ? theme.selectedText(line) : currentTheme().fg("dim", line);
    const list = selectList(items, VISIBLE, { ...theme, selectedText }, MAX_COLUMN);
    list.setSelectedIndex(selected);
    list.onSelect = ({ value }) => done(choices[Number(value)]?.value);
    list.onCancel = () => done(undefined);

    const named = (data: string): number => choices.findIndex(({ key }) => key !== undefined && key === parseKey(data));
    function handleInput(data: string): void {
      if (matchesKey(data, "ctrl+c")) done(undefined);
      else if (pager.scroll(data, choices.length === 0)) return;
      else if (isListKey(data)) list.handleInput(data);
      else if (choices[named(data)]?.isInstant) done(choices[named(data)]?.value);
      else if (named(data) >= 0) list.setSelectedIndex(named(data));
    }
    const hints = (): string[] => {
      if (choices.length === 0) return [rawKeyHint("↑↓", "scroll"), cancelHint(cancelLabel)];
      return [
        rawKeyHint("↑↓", "move"),
        keyHint("tui.select.confirm", question ? "answer" : "choose"),
        cancelHint(cancelLabel),
      ];
    };
    const asked = question ? [new Text(currentTheme().bold(printableLine(question)), 1, 0)] : [];
    const body: Component[] = [
      ...(summary ? [new Text(summary, 1, 0), new Spacer(1)] : []),
      pager,
      ...(choices.length > 0 ? [new Spacer(1), ...asked, inset(list)] : []),
    ];
    const panel = new Panel({
      title,
      body,
      control: { render: () => [], invalidate() {}, handleInput },
      hints,
      hasKey: (data) => isListKey(data) || named(data) >= 0,
      // The `y` of "you" has moved it.
      onStopListening: () => list.setSelectedIndex(selected),
    });
    const draw = panel.render.bind(panel);
    return Object.assign(panel, {
      render(width: number): readonly string[] {
        pager.height = 0;
        const frame = draw(width);
        const rows = tui.terminal.rows - FOOTER_ROWS;
        // On a small screen the blank lines of the frame make way for the text.
        const isTight = rows - frame.length < ROOMY_TEXT_ROWS;
        const kept = isTight ? frame.filter(Boolean) : frame;
        pager.height = Math.max(MIN_TEXT_ROWS, rows - kept.length);
        return isTight ? draw(width).filter(Boolean) : draw(width);
      },
    });
  };
}
