import { type Component, CURSOR_MARKER, type Focusable, isKittyProtocolActive } from "@earendil-works/pi-tui";
import { isRecord } from "@pi-market/core/base/record";
import { ComponentCall } from "@pi-market/core/extensions/confined/ipc/component-call";
import { clipLine, safeLine } from "../components/lines.ts";
import { keybindings } from "../keys/bindings.ts";
import { currentTheme } from "../theme/current.ts";
import {
  type ComponentSpec,
  type FrameRequest,
  MAX_LINE_LENGTH,
  MAX_LINES,
  type Mounted,
  type MountRequest,
  type TerminalState,
} from "./protocol.ts";

/** A component that asks for frames without end gets no more than the screen could show. */
const FRAME_MS = 16;
/** One whose lines stay the same is asked less and less often, down to this. A conversation can have hundreds of rows. */
const SLOWEST_MS = { slot: 200, screen: 200, editor: 200, renderer: 1000, tool: 1000 };
/** Nor does one that is costly to draw get more than a fifth of the time. */
const REST_FACTOR = 4;
const MAX_REST_MS = 2000;

/** The terminal, as a remote component needs it. */
export interface RenderTarget {
  readonly changes: number;
  draw(): void;
  repaint(): void;
}

let latest: { state: TerminalState; text: string } | undefined;

/** How the terminal is now, for a process that last saw `version`. */
function terminalStateSince(version: unknown): TerminalState | undefined {
  const { rows, columns } = process.stdout;
  const plain = { bindings: keybindings.getUserBindings(), kitty: isKittyProtocolActive(), rows, columns };
  const text = JSON.stringify(plain);
  const theme = currentTheme();
  if (latest?.text !== text || latest.state.theme !== theme) {
    latest = { text, state: { ...plain, theme, version: (latest?.state.version ?? 0) + 1 } };
  }
  return version === latest.state.version ? undefined : latest.state;
}

function checkMounted(answer: unknown): Mounted | undefined {
  if (answer === undefined) return undefined;
  const isMounted = isRecord(answer) && ["frame", "input", "dispose"].every((key) => typeof answer[key] === "function");
  if (!isMounted) throw new Error("it made no component");
  return answer as unknown as Mounted;
}

function checkLines(answer: unknown, { width, focused }: FrameRequest): string[] {
  if (!Array.isArray(answer) || answer.some((line) => typeof line !== "string")) {
    throw new Error("render() did not return lines of text");
  }
  const lines = (answer as string[])
    .slice(0, MAX_LINES)
    .flatMap((line) => line.slice(0, MAX_LINE_LENGTH).split("\n", 100))
    .slice(0, MAX_LINES)
    .map((line) => clipLine(safeLine(focused ? line : line.replaceAll(CURSOR_MARKER, "")), width));
  return answer.length > MAX_LINES ? [...lines, "…"] : lines;
}

/**
 * A proxy for a component in a confined process. It draws the last frame that came, and never waits for the next. In
 * process a component is drawn with every frame, and many rely on that, so this one is asked again after each change.
 */
export class RemoteComponent implements Component, Focusable {
  /** Called when it can take no more keys: with the error, or with nothing where its process has ended. */
  onEnd: ((error?: unknown) => void) | undefined;
  /** Drawn while it has no lines of its own. */
  fallback: Component | undefined;
  focused = false;
  readonly #make: (call: ComponentCall) => unknown;
  readonly #target: RenderTarget;
  #spec: ComponentSpec;
  #mounted: Promise<Mounted | undefined> | undefined;
  #needsMount = true;
  #wantsKeyRelease = false;
  #lines: string[] | undefined;
  #error: unknown;
  #asked = { width: 0, focused: false };
  #dirty = true;
  #invalidated = false;
  #busy = false;
  #timer: NodeJS.Timeout | undefined;
  #disposed = false;
  #seenChanges = 0;
  #restMs = FRAME_MS;
  #resting: NodeJS.Timeout | undefined;

  /** `make` is the extension's factory or renderer, as the link presents it. */
  constructor(make: unknown, spec: ComponentSpec, target: RenderTarget) {
    this.#target = target;
    this.#make = make as (call: ComponentCall) => unknown;
    this.#spec = spec;
  }

  /** Whether it has nothing to draw, as yet or at all. */
  get isEmpty(): boolean {
    return !this.#lines && !this.#error && !this.fallback;
  }

  get wantsKeyRelease(): boolean {
    return this.#wantsKeyRelease;
  }

  /** Has it made again. The old lines stay until the new ones come. */
  update(spec: ComponentSpec): this {
    this.#spec = spec;
    this.#needsMount = this.#dirty = true;
    return this;
  }

  render(width: number): readonly string[] {
    const { focused } = this;
    if (width !== this.#asked.width || focused !== this.#asked.focused) this.#dirty = true;
    this.#asked = { width, focused };
    if (!this.#timer) void this.#refresh();
    this.#checkLater();
    if (this.#error) throw this.#error;
    return this.#lines ?? this.fallback?.render(width) ?? [];
  }

  handleInput(data: string): void {
    this.#mount()
      .then(async (mounted) => {
        await mounted?.input(data);
        this.#dirty = true;
        await this.#refresh();
      })
      .catch((error) => this.onEnd?.(error));
  }

  invalidate(): void {
    this.fallback?.invalidate();
    this.#invalidated = this.#dirty = true;
  }

  dispose(): void {
    // A row's next view takes this one over.
    if (this.#spec.kind === "tool" || this.#spec.kind === "renderer") return;
    this.#disposed = true;
    this.#mounted?.then((mounted) => mounted?.dispose()).catch(() => {});
  }

  /** Makes it now, where it would otherwise wait to be drawn. */
  start(): this {
    this.#mount().catch((error) => this.onEnd?.(error));
    return this;
  }

  #mount(): Promise<Mounted | undefined> {
    if (this.#needsMount || !this.#mounted) this.#mounted = this.#askToMount();
    this.#needsMount = false;
    return this.#mounted;
  }

  async #askToMount(): Promise<Mounted | undefined> {
    const request: MountRequest = { spec: this.#spec, state: terminalStateSince, changed: this.#changed };
    const mounted = checkMounted(await this.#make(new ComponentCall(request)));
    this.#wantsKeyRelease = mounted?.wantsKeyRelease === true;
    Promise.resolve(mounted?.disposed).catch(() => {
      // The end of the process is reported by itself.
      this.#disposed = true;
      this.#show(undefined, undefined);
      this.onEnd?.();
    });
    return mounted;
  }

  readonly #changed = (remake: unknown): void => {
    if (remake === true && this.#spec.kind === "tool") this.#needsMount = true;
    this.#dirty = true;
    this.#refreshSoon();
    // In process, its request would have every other component drawn too.
    this.#target.draw();
  };

  #checkLater(): void {
    if (this.#seenChanges === this.#target.changes || this.#disposed) return;
    this.#resting ??= setTimeout(() => {
      this.#resting = undefined;
      this.#dirty ||= this.#seenChanges !== this.#target.changes;
      void this.#refresh();
    }, this.#restMs).unref();
  }

  #refreshSoon(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      void this.#refresh();
    }, FRAME_MS).unref();
  }

  /** One request is under way at a time, so a slow process is not buried in them. */
  async #refresh(): Promise<void> {
    if (!this.#dirty || this.#busy || this.#disposed || this.#asked.width === 0) return;
    const request = { ...this.#asked, invalidate: this.#invalidated };
    this.#busy = true;
    this.#dirty = this.#invalidated = false;
    this.#seenChanges = this.#target.changes;
    const before = this.#lines;
    let started = performance.now();
    try {
      const mounted = await this.#mount();
      started = performance.now();
      this.#show(mounted && checkLines(await mounted.frame(request), request), undefined);
    } catch (error) {
      if (!this.#disposed) this.#show(undefined, error ?? new Error("it threw nothing"));
    }
    const slower = Math.min(this.#restMs * 2, SLOWEST_MS[this.#spec.kind]);
    const cost = Math.min((performance.now() - started) * REST_FACTOR, MAX_REST_MS);
    this.#restMs = Math.max(before === this.#lines ? slower : FRAME_MS, cost);
    this.#busy = false;
    if (this.#dirty) this.#refreshSoon();
  }

  #show(lines: string[] | undefined, error: unknown): void {
    const before = this.#lines;
    const sameLines = before?.length === lines?.length && (lines ?? []).every((line, at) => line === before?.[at]);
    if (sameLines && String(error) === String(this.#error)) return;
    this.#lines = lines;
    this.#error = error;
    this.#target.repaint();
  }
}
