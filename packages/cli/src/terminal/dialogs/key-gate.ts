import {
  type Component,
  decodePrintableKey,
  isKeyRelease,
  type Keybinding,
  matchesKey,
  truncateToWidth,
  visibleWidth,
} from "@earendil-works/pi-tui";
import { Pause } from "../../io/pause.ts";
import { isPaste } from "../../ui/components/editor-text.ts";
import { Panel } from "../../ui/dialogs/panel.ts";
import { keybindings } from "../../ui/keys/bindings.ts";
import { currentTheme } from "../../ui/theme/current.ts";
import type { UnsentInput } from "./unsent-input.ts";

/** An extension's dialog that opens this soon after its command, or after its last dialog, is what the user asked for. */
const ASKED_MS = 1000;

/**
 * - `command`: one of pi's commands opened it.
 * - `harmless`: the same, and Enter on the row that it opens at changes nothing that matters.
 * - `extension`: it may follow a command or a shortcut, or come out of the blue.
 * - `unasked`: it always waits, as consent does.
 */
export type DialogTrigger = "command" | "harmless" | "extension" | "unasked";

/**
 * - `open`: it takes every key.
 * - `asked`: it takes every key, but Enter as the first only after a pause, since that may be doubled or held.
 * - `pausing`: it takes keys after a pause.
 * - `waiting`: the user is writing something else, and has to turn to it with a key.
 */
type State = "open" | "asked" | "pausing" | "waiting";

const MARKS: Record<State, string> = { open: "", asked: " ⋯ ", pausing: " ⋯ wait ", waiting: " tab to answer " };

const is = (data: string, ...actions: Keybinding[]): boolean =>
  actions.some((action) => keybindings.matches(data, action));
const isEnter = (data: string): boolean =>
  matchesKey(data, "enter") || is(data, "tui.input.submit", "tui.select.confirm", "app.message.followUp");
const isText = (data: string): boolean =>
  isPaste(data) || !/\p{Cc}/u.test(data) || decodePrintableKey(data) !== undefined;

/**
 * Keeps keys that were meant for the editor from answering a dialog. It goes by focus, so every dialog, screen and
 * overlay passes it, whoever opens it and however.
 */
export class KeyGate {
  readonly #unsent: UnsentInput;
  readonly #draw: () => void;
  readonly #pause = new Pause(() => this.#endPause());
  readonly #triggers = new WeakMap<Component, DialogTrigger>();
  readonly #watched = new WeakSet<Component>();
  /** Those that the user has given a key. */
  readonly #used = new WeakSet<Component>();
  readonly #asked = new WeakSet<Component>();
  #focused: Component | undefined;
  #state: State = "open";
  #drawn = false;
  #delivering = false;
  /** Whether the last key was part of a message. */
  #typing = false;
  #askedAt = Number.NEGATIVE_INFINITY;
  /** Letters that a list took as its own, such as `y`, and that may turn out to start a message. */
  #letters: string[] = [];
  #hadUnsent = false;
  #lastKey = "\r";

  constructor(unsent: UnsentInput, draw: () => void) {
    this.#unsent = unsent;
    this.#draw = draw;
  }

  get isWaiting(): boolean {
    return this.#state === "waiting";
  }

  setTrigger(component: Component, trigger: DialogTrigger): void {
    this.#triggers.set(component, trigger);
  }

  /** The user has just run a command or a shortcut, so a dialog is no surprise. */
  expect(trigger: "command" | "extension"): void {
    this.#typing = false;
    this.#askedAt = trigger === "extension" ? performance.now() : Number.NEGATIVE_INFINITY;
  }

  /** What opens from now on is the agent's doing. */
  expectNothing(): void {
    this.#askedAt = Number.NEGATIVE_INFINITY;
  }

  onFocus(component: Component | null): void {
    if (component !== this.#focused) this.#focus(component);
  }

  /** What opened meanwhile has not been seen, and the user may have come back with a message. */
  onTerminalReturned(focused: Component | null): void {
    if (focused === this.#focused && this.#used.has(focused)) return;
    this.#typing = true;
    this.#focus(focused);
  }

  #focus(component: Component | null): void {
    const before = this.#focused;
    this.#focused = component ?? undefined;
    this.#letters = [];
    this.#unsent.interrupted = undefined;
    const state = component ? this.#stateFor(component, before) : "open";
    if (component) this.#watch(component);
    this.#drawn = false;
    if (state === "open" || component === this.#unsent) this.#pause.cancel();
    else this.#pause.restart();
    this.#enter(state);
  }

  #stateFor(component: Component, before: Component | undefined): State {
    const unsent = this.#unsent;
    // It has the focus at the start, while there is neither an editor nor a dialog.
    if (component === unsent) return "waiting";
    // A doubled Enter would close a dialog and then send half a message.
    if (component === unsent.editor) return this.#hadUnsent && !this.#typing ? "asked" : "open";
    this.#hadUnsent = unsent.text !== "";
    const trigger = this.#triggers.get(component) ?? "extension";
    const follows = trigger === "extension" ? performance.now() - this.#askedAt < ASKED_MS : trigger !== "unasked";
    if (!this.#typing && (follows || this.#used.has(component))) {
      if (follows && trigger === "extension") this.#asked.add(component);
      return trigger === "harmless" ? "open" : "asked";
    }
    const covers = before !== undefined && before !== unsent.editor && !this.#watched.has(component);
    if (covers && this.#used.has(before)) {
      if (before instanceof Panel && before.takesText) unsent.interrupted = before;
      return "waiting";
    }
    return this.#hadUnsent ? "waiting" : "pausing";
  }

  #endPause(): void {
    // Text can reach the editor without a key, as from the clipboard or an extension's own editor.
    const gotText = this.#state === "pausing" && this.#unsent.text !== "";
    if (gotText) this.#hadUnsent = true;
    this.#enter(gotText || this.isWaiting ? "waiting" : "open");
  }

  #enter(state: State): void {
    this.#state = state;
    if (this.#focused instanceof Panel) this.#focused.setListening(state === "open" || state === "asked");
    this.#draw();
  }

  #watch(component: Component): void {
    if (this.#watched.has(component)) return;
    this.#watched.add(component);
    const [render, handleInput] = [component.render.bind(component), component.handleInput?.bind(component)];
    component.render = (width) =>
      component === this.#focused ? this.#withStateMark(render(width), width) : render(width);
    component.handleInput = (data) => {
      if (component !== this.#focused || this.#delivering || isKeyRelease(data)) return handleInput?.(data);
      this.#delivering = true;
      try {
        if (this.#accepts(component, data)) handleInput?.(data);
      } finally {
        this.#delivering = false;
        this.#lastKey = data;
      }
    };
  }

  #withStateMark(lines: readonly string[], width: number): readonly string[] {
    if (this.#state === "open" || lines.length === 0) return lines;
    // Nobody can answer before it is drawn.
    if (!this.#drawn) this.#pause.restart();
    this.#drawn = true;
    const mark = MARKS[this.isWaiting && !this.#pause.isOver ? "pausing" : this.#state];
    const last = truncateToWidth(lines.at(-1) ?? "", Math.max(0, width - visibleWidth(mark)), "", true);
    return [...lines.slice(0, -1), last + currentTheme().fg("muted", truncateToWidth(mark, width, ""))];
  }

  /** Whether the key is the component's. One that is not goes to the unsent input, or nowhere. */
  #accepts(component: Component, data: string): boolean {
    if (this.#state === "asked" && isEnter(data)) return this.#holdBack(data);
    if (this.#state === "pausing" || this.#state === "waiting") {
      if (this.#cancels(data)) return true;
      if (!this.#switchesToDialog(component, data)) return this.#holdBack(data);
      this.#open();
      if (matchesKey(data, "tab")) return false;
    }
    if (component instanceof Panel && !component.takesText && isText(data)) {
      if (!component.hasKey(data)) return this.#holdBack(data);
      this.#letters.push(data);
    } else this.#letters = [];
    this.#open();
    this.#used.add(component);
    if (component !== this.#unsent.editor) this.expect(this.#asked.has(component) ? "extension" : "command");
    else if (!isEnter(data)) this.#typing = true;
    return true;
  }

  #open(): void {
    this.#pause.cancel();
    if (this.#state !== "open") this.#enter("open");
  }

  /** Leaving is never an approval. In the midst of typing, though, Escape may mean something to the editor. */
  #cancels(data: string): boolean {
    if (matchesKey(data, "ctrl+c")) return true;
    const isEditing = this.isWaiting && (this.#unsent.isCompleting || (isText(this.#lastKey) && !this.#pause.isOver));
    return is(data, "tui.select.cancel") && !isText(data) && !isEditing;
  }

  #switchesToDialog(component: Component, data: string): boolean {
    if (component === this.#unsent) return false;
    if (!this.isWaiting || !this.#pause.isOver || this.#unsent.isCompleting) return false;
    if (matchesKey(data, "tab")) return true;
    // A list gives later text back to the editor, so an arrow that was meant for the editor does no harm there.
    const isList = component instanceof Panel && !component.takesText;
    return (matchesKey(data, "up") || matchesKey(data, "down")) && (isList || !this.#unsent.hasRows);
  }

  #holdBack(data: string): false {
    const unsent = this.#unsent;
    const isSwitchKey = ["tab" as const, "up" as const, "down" as const].some((key) => matchesKey(data, key));
    // Someone who presses Tab again and again must get through.
    if (!(this.isWaiting && isSwitchKey && !unsent.isCompleting)) this.#pause.restart();
    if (isEnter(data)) {
      if (this.isWaiting) unsent.endLine();
      this.#draw();
      return false;
    }
    if (isText(data)) for (const key of [...this.#letters.splice(0), data]) unsent.type(key);
    else if (!isSwitchKey || unsent.isCompleting || (unsent.hasRows && !matchesKey(data, "tab"))) unsent.edit(data);
    this.#typing = true;
    this.#hadUnsent = unsent.text !== "";
    this.#enter("waiting");
    return false;
  }
}
