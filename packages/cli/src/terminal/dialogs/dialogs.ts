import { setTimeout as sleep } from "node:timers/promises";
import type { Component, EditorComponent } from "@earendil-works/pi-tui";
import type { DialogOptions, DisposableComponent } from "@pi-market/core/extensions/types/ui";
import { countDown, type DialogMaker } from "../../ui/dialogs/panel.ts";
import type { Screen } from "../screen/screen.ts";
import { type DialogTrigger, KeyGate } from "./key-gate.ts";
import { UnsentInput } from "./unsent-input.ts";

const BETWEEN_DIALOGS_MS = 300;

interface ShowOptions extends DialogOptions {
  /** Decides how soon it takes keys. The default is `command`. */
  trigger?: DialogTrigger;
  /** pi's question about a package. No other dialog covers it, and no extension hears its keys. */
  isQuestion?: boolean;
}

/** Decides what has the keys: pi's question, the newest dialog that is open, or else the editor. */
export class Dialogs {
  readonly keys: KeyGate;
  readonly #screen: Screen;
  readonly #open: { component: DisposableComponent; dismiss(): void; isQuestion?: boolean }[] = [];
  readonly #onClose: (() => void)[] = [];
  readonly #unsent = new UnsentInput();

  constructor(screen: Screen) {
    this.#screen = screen;
    this.keys = new KeyGate(this.#unsent, () => screen.draw());
    screen.setFocusListener(this.keys);
    this.#focus();
  }

  get anyOpen(): boolean {
    return this.#open.length > 0;
  }

  get isAsking(): boolean {
    return this.#open.some(({ isQuestion }) => isQuestion);
  }

  setEditor(editor: EditorComponent): void {
    this.#unsent.editor = editor;
    this.#focus();
  }

  /** Shows a component in the editor's place until it calls `done`. A dismissed one gives `undefined`. */
  show<T>(
    make: DialogMaker<T>,
    { signal, timeout, trigger = "command", isQuestion }: ShowOptions = {},
  ): Promise<T | undefined> {
    return new Promise((resolve) => {
      if (signal?.aborted) return resolve(undefined);
      let over = false;
      let stopClock: (() => void) | undefined;
      const done = (result?: T): void => {
        over = true;
        const at = this.#open.findIndex((each) => each.dismiss === dismiss);
        stopClock?.();
        signal?.removeEventListener("abort", dismiss);
        const [closed] = at >= 0 ? this.#open.splice(at, 1) : [];
        this.#focus();
        resolve(result);
        for (const listener of this.#onClose.splice(0)) listener();
        closed?.component.dispose?.();
      };
      const dismiss = (): void => done();
      const component = make(done, this.#screen.tui);
      if (over) return component.dispose?.();
      if (timeout) stopClock = countDown(component, timeout, () => this.#screen.draw(), dismiss);
      signal?.addEventListener("abort", dismiss);
      this.keys.setTrigger(component, trigger);
      this.#open.push({ component, dismiss, isQuestion });
      this.#screen.open();
      this.#focus();
    });
  }

  /** One dialog often leads to the next, so a moment with none does not count. */
  async allClosed(): Promise<void> {
    while (this.anyOpen) {
      await new Promise<void>((resolve) => this.#onClose.push(resolve));
      await sleep(BETWEEN_DIALOGS_MS);
    }
  }

  dismissAll(): void {
    for (const { dismiss } of [...this.#open]) dismiss();
  }

  #focus(): void {
    const dialog = (this.#open.find(({ isQuestion }) => isQuestion) ?? this.#open.at(-1))?.component;
    const unsent: Component = {
      invalidate: () => this.#unsent.invalidate(),
      render: (width) => (this.keys.isWaiting ? this.#unsent.render(width) : []),
    };
    const { editor } = this.#unsent;
    this.#screen.place("input", ...(dialog ? [dialog, unsent] : editor ? [editor] : []));
    this.#screen.tui.setFocus(dialog ?? editor ?? this.#unsent);
  }
}
