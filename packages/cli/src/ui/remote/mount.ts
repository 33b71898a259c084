// Runs in a confined process, where it makes the extension's components and draws them when the terminal asks.
import { isFocusable, setKeybindings, setKittyProtocolActive } from "@earendil-works/pi-tui";
import { deferred } from "@pi-market/core/base/async";
import { bindMethods } from "@pi-market/core/base/copy";
import type { ToolRenderers } from "@pi-market/core/extensions/types/registrations";
import type { DisposableComponent } from "@pi-market/core/extensions/types/ui";
import { CustomEditor } from "../components/custom-editor.ts";
import { keybindings } from "../keys/bindings.ts";
import { keyHint, keyText } from "../keys/hints.ts";
import { getEditorTheme } from "../theme/component-themes.ts";
import { liveTheme, useTheme } from "../theme/current.ts";
import { joinEditor } from "./mount-editor.ts";
import { type CompletionRequest, type ComponentSpec, MAX_LINES, type Mounted, type MountRequest } from "./protocol.ts";

type Make = (...args: unknown[]) => unknown;
type Row = { state: object; renderCall?: unknown; renderResult?: unknown };

const terminal = { rows: 24, columns: 80 };
const rows = new WeakMap<object, Row>();
let version = 0;
let someEditor: CustomEditor | undefined;

function syncTerminalState({ state }: MountRequest): void {
  const now = state(version);
  if (!now) return;
  version = now.version;
  useTheme(now.theme);
  keybindings.setUserBindings(now.bindings);
  setKeybindings(keybindings);
  setKittyProtocolActive(now.kitty);
  Object.assign(terminal, { rows: now.rows, columns: now.columns });
}

function makeForTool(make: Make, spec: Extract<ComponentSpec, { kind: "tool" }>, invalidate: () => void): unknown {
  const { member, resolveFor } = spec;
  const row = rows.get(spec.row) ?? { state: {} };
  rows.set(spec.row, row);
  const context = { ...spec.context, state: row.state, lastComponent: row[member], invalidate, keyText, keyHint };
  const args = [...spec.args, liveTheme, context];
  if (resolveFor === undefined) row[member] = make(...args);
  else {
    // The other renderers are out of reach here. The terminal uses them where this one gives nothing.
    const renderers = make(resolveFor, () => undefined) as ToolRenderers | undefined;
    row[member] = (renderers?.[member] as Make | undefined)?.apply(renderers, args);
  }
  return row[member];
}

function makeComponent(make: Make, { spec, changed }: MountRequest): unknown {
  // In place of the real one, through which a component could write to the terminal and read every key.
  const tui = {
    ...{ mode: "regular", terminal, requestRender: () => changed(false), getShowHardwareCursor: () => false },
    // Extensions call these around an editor, to which pi lends the terminal itself.
    ...{ stop() {}, start() {} },
    // Listeners for keys look here for an editor, and get only the keys that go to pi's.
    get focusedComponent(): unknown {
      someEditor ??= new CustomEditor(this as never, getEditorTheme(), keybindings);
      return someEditor;
    },
  };
  switch (spec.kind) {
    case "slot":
      return make(tui, liveTheme, spec.footerData);
    case "screen":
      return make(tui, liveTheme, keybindings, spec.done);
    case "editor":
      return joinEditor(make(tui, getEditorTheme(), keybindings) as CustomEditor, spec.link, tui.requestRender);
    case "renderer":
      return make(...spec.args, liveTheme);
    case "tool":
      return makeForTool(make, spec, () => changed(true));
  }
}

export async function mount(make: Make, request: MountRequest | CompletionRequest): Promise<unknown> {
  return "current" in request ? bindMethods(make(request.current)) : mountComponent(make, request);
}

async function mountComponent(make: Make, request: MountRequest): Promise<Mounted | undefined> {
  syncTerminalState(request);
  const component = (await makeComponent(make, request)) as DisposableComponent | undefined;
  if (!component) return undefined;
  // A row of the conversation is never disposed of, and each open promise is memory in the agent.
  const disposed = ["slot", "screen", "editor"].includes(request.spec.kind) ? deferred() : undefined;
  return {
    disposed: disposed?.promise,
    wantsKeyRelease: component.wantsKeyRelease === true,
    frame({ width, focused, invalidate }) {
      syncTerminalState(request);
      if (invalidate) component.invalidate?.();
      if (isFocusable(component)) component.focused = focused;
      return component.render(width).slice(0, MAX_LINES + 1);
    },
    input: (data) => void component.handleInput?.(data),
    dispose() {
      disposed?.resolve();
      component.dispose?.();
    },
  };
}
