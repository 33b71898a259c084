import { type Component, truncateToWidth } from "@earendil-works/pi-tui";
import type { Block } from "../../ui/conversation/block.ts";
import { currentTheme } from "../../ui/theme/current.ts";
import type { Screen } from "../screen/screen.ts";

/** How much of the conversation is drawn on resuming, resizing and expanding. */
const KEPT_LINES = 2000;
const SLACK_LINES = 500;

/**
 * The latest blocks. Older ones are left to the terminal's own scrollback and take no part in a frame, so that a key
 * costs the same however long the conversation is.
 */
export class Scrollback implements Component {
  readonly #screen: Screen;
  #blocks: Block[] = [];
  /** The first block that is drawn. Unset where the next frame is to choose it. */
  #first: number | undefined;
  #startsLate = false;
  #width = 0;
  #parts: (readonly string[])[] = [];
  #lines: readonly string[] = [];

  constructor(screen: Screen) {
    this.#screen = screen;
  }

  /** `startsLate` says that the blocks to come do not reach back to the conversation's start. */
  reset(startsLate: boolean): void {
    this.#blocks = [];
    this.#first = undefined;
    this.#startsLate = startsLate;
  }

  add(block: Block): void {
    if (this.#first !== undefined && this.#lines.length > KEPT_LINES + SLACK_LINES) {
      const first = this.#firstToKeep();
      if (first > this.#first) {
        this.#screen.releaseTop(() => {
          this.#first = first;
        });
      }
    }
    this.#blocks.push(block);
  }

  invalidate(): void {
    for (const block of this.#blocks) block.invalidate();
    this.#first = undefined;
  }

  render(width: number): readonly string[] {
    if (width !== this.#width) this.#first = undefined;
    this.#width = width;
    if (this.#first === undefined) this.#parts = [];
    this.#first ??= this.#firstToKeep();
    const parts = this.#blocks.slice(this.#first).map((block) => block.render(width));
    const same = parts.length === this.#parts.length && parts.every((part, at) => part === this.#parts[at]);
    if (same && parts.length > 0) return this.#lines;
    const note = truncateToWidth(currentTheme().fg("muted", " … /export has the earlier messages"), width, "…");
    this.#parts = parts;
    this.#lines = (this.#first > 0 || this.#startsLate ? ["", note] : []).concat(...parts);
    return this.#lines;
  }

  #firstToKeep(): number {
    let [first, lines] = [this.#blocks.length, 0];
    while (first > 0 && lines < KEPT_LINES) lines += this.#blocks[--first]?.render(this.#width).length ?? 0;
    return first;
  }
}
