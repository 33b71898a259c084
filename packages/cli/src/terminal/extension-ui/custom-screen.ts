import {
  matchesKey,
  type OverlayHandle,
  type OverlayOptions,
  visibleWidth,
  wrapTextWithAnsi,
} from "@earendil-works/pi-tui";
import { printableLine } from "@pi-market/core/base/printable";
import type { Owner } from "@pi-market/core/extensions/owner";
import type { DisposableComponent, ExtensionUIContext } from "@pi-market/core/extensions/types/ui";
import { ExtensionView } from "../../ui/conversation/extension-view.ts";
import { repeatHeading } from "../../ui/dialogs/panel.ts";
import { keybindings } from "../../ui/keys/bindings.ts";
import { RemoteComponent } from "../../ui/remote/remote-component.ts";
import { currentTheme } from "../../ui/theme/current.ts";
import type { Dialogs } from "../dialogs/dialogs.ts";
import type { Screen } from "../screen/screen.ts";
import type { CustomFactory, CustomOptions, ScreenContext } from "./custom.ts";

const MIN_LABELLED_WIDTH = 24;
const MAX_MARGIN = 4;

interface ScreenCallbacks {
  close(): void;
  fail(error: unknown): void;
}

/** An extension's screen. A confined one is under its name, and the user can always leave it. */
class CustomScreen extends ExtensionView {
  readonly #owner: Owner;
  readonly #callbacks: ScreenCallbacks;

  constructor(screen: Screen, owner: Owner, component: DisposableComponent, callbacks: ScreenCallbacks) {
    super(screen, owner, () => component);
    this.#owner = owner;
    this.#callbacks = callbacks;
  }

  override render(width: number): readonly string[] {
    const lines = super.render(width);
    if (this.#owner.full) return lines;
    const theme = currentTheme();
    const label = theme.fg("warning", `[extension ${printableLine(this.#owner.name)}]`);
    const whole = `${label} ${theme.fg("dim", "ctrl+c closes")}`;
    const heading = wrapTextWithAnsi(
      this.focused && visibleWidth(whole) < width ? whole : label,
      Math.max(1, width - 1),
    );
    return repeatHeading([...heading.map((line) => ` ${line}`), ...lines], label, width);
  }

  override handleInput(data: string): void {
    const broken = this.failure !== undefined && keybindings.matches(data, "tui.select.cancel");
    try {
      // It still gets the key, on which a loader calls off its work.
      if (!broken) super.handleInput(data);
      if (broken || (!this.#owner.full && matchesKey(data, "ctrl+c"))) this.#callbacks.close();
    } catch (error) {
      this.#callbacks.fail(error);
    }
  }
}

/** An overlay with room for its name, which keeps out of the way of pi's dialogs. */
function safeOverlayOptions(dialogs: Dialogs, { margin, minWidth = 0, ...rest }: OverlayOptions = {}): OverlayOptions {
  const small = (cells = 0): number => Math.min(cells, MAX_MARGIN);
  const { top, right, bottom, left } =
    typeof margin === "object" ? margin : { top: margin, right: margin, bottom: margin, left: margin };
  return {
    ...rest,
    maxHeight: rest.maxHeight ?? "100%",
    margin: { top: small(top), right: small(right), bottom: small(bottom), left: small(left) },
    minWidth: Math.max(minWidth, MIN_LABELLED_WIDTH),
    visible: () => !dialogs.anyOpen,
  };
}

/** The real handle would let it give the keys to a component of its own, or take them from a dialog. */
function safeOverlayHandle(dialogs: Dialogs, handle: OverlayHandle, close: () => void): OverlayHandle {
  return {
    hide: close,
    setHidden: (hidden) => handle.setHidden(hidden === true),
    isHidden: () => handle.isHidden(),
    focus: () => void (dialogs.anyOpen || handle.focus()),
    unfocus: () => handle.unfocus(),
    isFocused: () => handle.isFocused(),
    getBounds: () => handle.getBounds(),
  };
}

async function confinedOptions(dialogs: Dialogs, given: CustomOptions, close: () => void): Promise<CustomOptions> {
  const { overlay, overlayOptions, onHandle } = given;
  return {
    overlay,
    overlayOptions: safeOverlayOptions(
      dialogs,
      await (typeof overlayOptions === "function" ? overlayOptions() : overlayOptions),
    ),
    onHandle: onHandle && ((handle) => onHandle(safeOverlayHandle(dialogs, handle, close))),
  };
}

/** `ctx.ui.custom` of one extension. What its factory or its key handler throws, the call throws. */
export function createCustom(
  ctx: ScreenContext,
  owner: Owner,
  shared: ExtensionUIContext,
): ExtensionUIContext["custom"] {
  return async <T>(factory: CustomFactory<T>, options: CustomOptions = {}) => {
    let failure: { error: unknown } | undefined;
    let finish: (result?: T) => void = () => {};
    const callbacks: ScreenCallbacks = {
      close: () => finish(),
      fail(error) {
        failure ??= { error };
        finish();
      },
    };
    const remote = (): RemoteComponent => {
      const done = (result: unknown): void => finish(owner.sanitizer?.copy(result) as T);
      const made = new RemoteComponent(factory, { kind: "screen", done }, ctx.screen);
      made.onEnd = (error) => (error === undefined ? callbacks.close() : callbacks.fail(error));
      return made.start();
    };
    const make: CustomFactory<T> = async (tui, theme, keys, done) => {
      finish = done as typeof finish;
      const component = owner.full ? await factory(tui, theme, keys, done) : remote();
      return new CustomScreen(ctx.screen, owner, component, callbacks);
    };
    const shown = owner.full ? options : await confinedOptions(ctx.dialogs, options, callbacks.close);
    if (owner.stale) return undefined;
    const result = await shared.custom(make, shown).finally(owner.own(callbacks.close));
    if (failure) throw failure.error;
    return result;
  };
}
