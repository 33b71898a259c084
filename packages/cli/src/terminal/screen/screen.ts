import {
  type Component,
  Container,
  colorToOklch,
  rgbColor,
  setKeybindings,
  type TerminalColors,
  type TUI,
  TuiMainScreen,
} from "@earendil-works/pi-tui";
import { tryOrUndefined } from "@pi-market/core/base/errors";
import { clipLines } from "../../ui/components/lines.ts";
import { keybindings } from "../../ui/keys/bindings.ts";
import { currentTheme, setTerminalIsLight } from "../../ui/theme/current.ts";
import { guardedTerminal } from "./guarded-terminal.ts";

/** From top to bottom. */
const REGIONS = ["header", "transcript", "working", "aboveEditor", "input", "belowEditor", "footer"] as const;
type Region = (typeof REGIONS)[number];
const COLOR_REPLY_MS = 500;

class ClippingContainer extends Container {
  override render(width: number): string[] {
    return clipLines(super.render(width), width);
  }
}

/** Hears of the focus only while the terminal is ours: no key reaches us while it is lent to another program. */
interface FocusListener {
  onFocus(component: Component | null): void;
  onTerminalReturned(focused: Component | null): void;
}

class MainScreen extends TuiMainScreen {
  listener: FocusListener | undefined;

  /** Counts the keys and the requests for a frame. */
  changes = 0;

  /** An extension that has the real `tui` stops and starts it too. */
  get isLent(): boolean {
    return this.stopped;
  }

  override start(): void {
    const wasLent = this.isLent;
    super.start();
    if (wasLent) this.listener?.onTerminalReturned(this.getFocusedComponent());
  }

  override requestRender(force?: boolean): void {
    this.changes++;
    super.requestRender(force);
  }

  repaint(): void {
    super.requestRender();
  }

  override setFocus(component: Component | null): void {
    super.setFocus(component);
    if (!this.isLent) this.listener?.onFocus(this.getFocusedComponent());
  }
}

/** The terminal, and where things go on it. It draws in the main buffer, so scrollback and selection stay the user's. */
export class Screen {
  readonly #guard = guardedTerminal((text) => this.onPrinted?.(text));
  readonly #main = new MainScreen(this.#guard.terminal);
  readonly tui: TUI = this.#main;
  /** Gets what others write to stdout and stderr while the screen is open. */
  onPrinted: ((text: string) => void) | undefined;
  // The transcript fits its own lines, once each.
  readonly #regions = new Map(
    REGIONS.map((name) => [name, name === "transcript" ? new Container() : new ClippingContainer()]),
  );
  #open = false;

  constructor() {
    setKeybindings(keybindings);
    this.tui.addInputListener(() => void this.#main.changes++);
    for (const container of this.#regions.values()) this.tui.addChild(container);
  }

  get isOpen(): boolean {
    return this.#open;
  }

  get isLent(): boolean {
    return this.#main.isLent;
  }

  /** Overlays take the focus too, and so can an extension that has the real `tui`. */
  setFocusListener(listener: FocusListener): void {
    this.#main.listener = listener;
  }

  place(region: Region, ...components: Component[]): void {
    const container = this.#regions.get(region);
    container?.clear();
    for (const component of components) container?.addChild(component);
    this.draw();
  }

  draw(): void {
    if (this.#open) this.tui.requestRender();
  }

  /** Goes up whenever anything that a component reads may have changed. */
  get changes(): number {
    return this.#main.changes;
  }

  /** Draws without counting as a change, for lines that were themselves asked for because of one. */
  repaint(): void {
    if (this.#open) this.#main.repaint();
  }

  /** After a change of theme or of what is expanded. */
  redraw(): void {
    this.tui.invalidate();
    this.draw();
  }

  /** It never takes the terminal from a program that it is lent to. */
  open(): void {
    if (this.#open || this.#main.isLent) return;
    this.#open = true;
    this.tui.start();
  }

  /** Asks the open terminal whether it is light, and again when it says that it has changed. No frame waits for it. */
  async followBackground(): Promise<void> {
    if (process.env.NO_COLOR) return;
    const apply = ({ background }: TerminalColors): void => {
      if (!background) return;
      const before = currentTheme();
      setTerminalIsLight(colorToOklch(rgbColor(background.r, background.g, background.b)).l > 0.6);
      if (currentTheme() !== before) this.redraw();
    };
    const ask = () => this.tui.queryTerminalColors({ timeoutMs: COLOR_REPLY_MS, onLateReply: apply }).then(apply);
    this.tui.onTerminalColorSchemeChange(() => void ask());
    this.tui.setTerminalColorSchemeNotifications(true);
    await ask();
  }

  /** `drop` takes away lines that have scrolled out of sight. The terminal keeps them, and nothing is drawn again. */
  releaseTop(drop: () => void): void {
    const main = this.#main;
    if (this.#open) main.renderNow();
    const before = main.captureRenderState();
    drop();
    if (!this.#open) return;
    this.#guard.silently(() => main.renderNow(true));
    const after = main.captureRenderState();
    const gone = before.previousLines.length - after.previousLines.length;
    main.restoreRenderState({
      ...after,
      cursorRow: before.cursorRow - gone,
      hardwareCursorRow: before.hardwareCursorRow - gone,
      maxLinesRendered: before.maxLinesRendered - gone,
      previousViewportTop: before.previousViewportTop - gone,
    });
  }

  /** Lends the terminal to `work`. A ctrl+c meanwhile is for whatever runs there. */
  async lend(work: () => unknown): Promise<void> {
    const listeners = process.listeners("SIGINT");
    const ignore = (): void => {};
    process.on("SIGINT", ignore);
    for (const listener of listeners) process.off("SIGINT", listener);
    this.#open = false;
    this.tui.stop();
    try {
      await work();
    } finally {
      this.#open = true;
      this.tui.start();
      this.tui.requestRender(true);
      for (const listener of listeners) process.on("SIGINT", listener);
      process.off("SIGINT", ignore);
    }
  }

  /** Leaves the conversation on the screen, and gives the terminal back. */
  close(): void {
    if (!this.#open) return;
    this.#guard.flush();
    this.#open = false;
    for (const region of REGIONS.slice(REGIONS.indexOf("working"))) this.place(region);
    for (const step of [() => this.tui.renderNow(), () => this.tui.stop()]) {
      // The terminal may be gone, and the process must still end.
      tryOrUndefined(step);
    }
  }
}
