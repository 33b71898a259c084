import {
  type Component,
  Container,
  Editor,
  type Focusable,
  Input,
  isFocusable,
  Spacer,
  Text,
  type TUI,
} from "@earendil-works/pi-tui";
import { printableCommand, printableLine } from "@pi-market/core/base/printable";
import type { DisposableComponent } from "@pi-market/core/extensions/types/ui";
import { DynamicBorder } from "../components/dynamic-border.ts";
import { clipLine, wrapItems } from "../components/lines.ts";
import { keybindings } from "../keys/bindings.ts";
import { rawKeyHint } from "../keys/hints.ts";
import { currentTheme } from "../theme/current.ts";

export type DialogMaker<T> = (done: (result: T | undefined) => void, tui: TUI) => DisposableComponent;

interface PanelOptions {
  title: string;
  body: Component[];
  /** Gets the keys. */
  control: Component;
  hints: string[] | (() => string[]);
  /** Whether it has a field to type in. Text that is typed at any other is a message. */
  takesText?: boolean;
  /** Tells which letters are keys of a list. */
  hasKey?(data: string): boolean;
  /** Called when it stops taking keys, since the user is typing something else. */
  onStopListening?(): void;
}

export const cancelHint = (what = "cancel"): string =>
  rawKeyHint(keybindings.getKeys("tui.select.cancel")[0] ?? "", what);

/** A list, with the margin that a panel's text has. */
export const inset = (list: Component): Component => ({
  invalidate: () => list.invalidate(),
  render: (width) => list.render(width - 1).map((line) => ` ${line}`),
});

/** The frame of every dialog: a rule, a title, the body and the keys that work. */
export class Panel extends Container implements Focusable {
  /** Until it is dismissed, where it has a timeout. */
  secondsLeft: number | undefined;
  listening = true;
  readonly takesText: boolean;
  readonly hasKey: (data: string) => boolean;
  readonly #control: Component;
  readonly #onStopListening: PanelOptions["onStopListening"];

  constructor({ title, body, control, hints, takesText, hasKey = () => false, onStopListening }: PanelOptions) {
    super();
    this.takesText = takesText ?? (control instanceof Input || control instanceof Editor);
    this.hasKey = hasKey;
    this.#onStopListening = onStopListening;
    this.#control = control;
    const drawn = (render: Component["render"]): Component => ({ render, invalidate() {} });
    const heading = drawn((width) => {
      const theme = currentTheme();
      const countdown = this.secondsLeft === undefined ? "" : theme.fg("muted", ` (${this.secondsLeft}s)`);
      return new Text(theme.bold(printableCommand(title)) + countdown, 1, 0).render(width);
    });
    const working = (): string[] => (!this.listening ? [cancelHint()] : typeof hints === "function" ? hints() : hints);
    const keys = drawn((width) => wrapItems(working(), currentTheme().fg("dim", " · "), width));
    const rule = new DynamicBorder();
    for (const child of [rule, heading, new Spacer(1), ...body, new Spacer(1), keys, rule]) this.addChild(child);
  }

  get focused(): boolean {
    return isFocusable(this.#control) && this.#control.focused;
  }

  set focused(focused: boolean) {
    if (isFocusable(this.#control)) this.#control.focused = focused;
  }

  setListening(listening: boolean): void {
    this.listening = listening;
    if (!listening) this.#onStopListening?.();
  }

  handleInput(data: string): void {
    this.#control.handleInput?.(data);
  }
}

/** A dialog's text under its title. */
export const description = (text: string | undefined): Component[] =>
  text ? [new Text(printableCommand(text), 1, 0), new Spacer(1)] : [];

/** Dismisses a dialog after `timeout`, and shows the seconds meanwhile. Returns the function that stops the clock. */
export function countDown(dialog: Component, timeout: number, draw: () => void, dismiss: () => void): () => void {
  const end = performance.now() + timeout;
  let timer: NodeJS.Timeout | undefined;
  const wait = (left: number): void => {
    if (dialog instanceof Panel) dialog.secondsLeft = Math.ceil(left / 1000);
    draw();
    timer = setTimeout(tick, left % 1000 || 1000);
  };
  const tick = (): void => (end > performance.now() ? wait(end - performance.now()) : dismiss());
  wait(timeout);
  return () => clearTimeout(timer);
}

/** The most that the footer takes under a dialog. */
const FOOTER_ROWS = 5;

/** Repeats the heading under lines so many that it has scrolled out of sight, since it says who is asking. */
export function repeatHeading(lines: readonly string[], heading: string, width: number): readonly string[] {
  return lines.length > process.stdout.rows - FOOTER_ROWS ? [...lines, clipLine(` ↑ ${heading}`, width)] : lines;
}

/** The same for a dialog and its title. */
export function withRepeatedTitle<T>(title: string, make: DialogMaker<T>): DialogMaker<T> {
  return (done, tui) => {
    const dialog = make(done, tui);
    const render = dialog.render.bind(dialog);
    dialog.render = (width) => repeatHeading(render(width), currentTheme().bold(printableLine(title, 300)), width);
    return dialog;
  };
}
