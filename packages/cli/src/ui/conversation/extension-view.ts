import { type Component, type Focusable, isFocusable, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { isImageLine } from "@earendil-works/pi-tui/dist/terminal-image.js";
import { messageOf } from "@pi-market/core/base/errors";
import { printableLine } from "@pi-market/core/base/printable";
import type { Owner } from "@pi-market/core/extensions/owner";
import type { DisposableComponent } from "@pi-market/core/extensions/types/ui";
import { clipLine, safeLine } from "../components/lines.ts";
import { RemoteComponent } from "../remote/remote-component.ts";
import { currentTheme } from "../theme/current.ts";

export type ViewOwner = Pick<Owner, "name" | "full">;
type MaybeComponent = DisposableComponent | undefined;

/** What an extension draws. A throw, an overflow or a control sequence spoils only its own lines. */
export class ExtensionView implements Component, Focusable {
  /** Why its last frame or key failed. */
  failure: string | undefined;
  readonly #owner: ViewOwner;
  readonly #makeFallback: (() => Component) | undefined;
  #fallback: Component | undefined;
  #inner: MaybeComponent;
  #waiting = false;
  #disposed = false;
  #focused = false;
  #last: { given: readonly string[]; width: number; lines: string[] } | undefined;

  /** `fallback` is drawn where `make` gives nothing or fails. */
  constructor(
    screen: { draw(): void },
    owner: ViewOwner,
    make: () => MaybeComponent | Promise<MaybeComponent>,
    fallback?: () => Component,
  ) {
    this.#owner = owner;
    this.#makeFallback = fallback;
    this.#try(() => {
      const made = make();
      if (!(made instanceof Promise)) return this.#setInner(made);
      this.#waiting = true;
      void made
        .then((component) => this.#setInner(component))
        .catch((error) => this.#fail(error))
        .finally(() => {
          this.#waiting = false;
          screen.draw();
        });
    });
  }

  get focused(): boolean {
    return this.#focused;
  }

  set focused(focused: boolean) {
    this.#focused = focused;
    this.#try(() => {
      const inner = this.#inner ?? null;
      if (isFocusable(inner)) inner.focused = focused;
    });
  }

  get wantsKeyRelease(): boolean {
    return this.#inner?.wantsKeyRelease === true;
  }

  render(width: number): readonly string[] {
    const inner = this.#inner;
    if (inner) {
      try {
        const lines = this.#sanitize(inner.render(width), width);
        this.failure = undefined;
        if (!(inner instanceof RemoteComponent && inner.isEmpty)) return lines;
      } catch (error) {
        this.#fail(error);
      }
    }
    if (this.#waiting) return [];
    this.#fallback ??= this.#makeFallback?.();
    const plain = this.#fallback?.render(width) ?? [];
    if (this.failure === undefined) return plain;
    const message = `${printableLine(this.#owner.name)} could not draw this: ${this.failure}`;
    return [...plain, ...wrapTextWithAnsi(currentTheme().fg("error", message), width)];
  }

  /** A throw is the caller's to report. */
  handleInput(data: string): void {
    this.#inner?.handleInput?.(data);
  }

  invalidate(): void {
    this.#last = undefined;
    this.#fallback?.invalidate();
    this.#try(() => this.#inner?.invalidate?.());
  }

  dispose(): void {
    if (this.#disposed) return;
    this.#disposed = true;
    this.#try(() => this.#inner?.dispose?.());
  }

  #setInner(component: MaybeComponent): void {
    this.#inner = component ?? undefined;
    if (this.#disposed) component?.dispose?.();
    else if (this.#focused) this.focused = true;
  }

  /** Parents take the same array to mean the same lines, which keeps a long conversation cheap. */
  #sanitize(given: readonly string[], width: number): string[] {
    const last = this.#last;
    const same = (before: readonly string[]): boolean =>
      before.length === given.length && before.every((line, at) => line === given[at]);
    if (last?.width === width && same(last.given)) return last.lines;
    const { full } = this.#owner;
    const lines = given.flatMap((line) =>
      full && isImageLine(line) ? line : line.split("\n").map((part) => clipLine(safeLine(part, full), width)),
    );
    this.#last = { given: [...given], width, lines };
    return lines;
  }

  #try(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#fail(error);
    }
  }

  #fail(error: unknown): void {
    this.failure = printableLine(messageOf(error), 200);
  }
}
