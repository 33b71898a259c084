import type { Owner } from "@pi-market/core/extensions/owner";
import type { EditorFactory, ExtensionUIContext } from "@pi-market/core/extensions/types/ui";
import { ExtensionView } from "../../ui/conversation/extension-view.ts";
import type { InputContext } from "../input/prompt-editor.ts";
import type { Screen } from "../screen/screen.ts";
import type { SlotOwners } from "./slot-owners.ts";

/** Each guarded factory's original, which is what another extension wraps. */
const originals = new WeakMap<EditorFactory, EditorFactory>();

/** The user must always have an editor, so `onBroken` hears of one that throws. */
export function guardedEditor(
  screen: Screen,
  owner: Owner,
  factory: EditorFactory,
  onBroken: (error: unknown) => void,
): EditorFactory {
  const guarded: EditorFactory = (...args) => {
    const editor = factory(...args);
    const [render, handleInput] = [editor.render.bind(editor), editor.handleInput.bind(editor)];
    const view = new ExtensionView(screen, owner, () => ({ render, invalidate() {} }));
    editor.render = (width) => {
      const lines = view.render(width);
      const { failure } = view;
      if (failure !== undefined) queueMicrotask(() => onBroken(new Error(failure)));
      return lines;
    };
    editor.handleInput = (data) => {
      try {
        handleInput(data);
      } catch (error) {
        onBroken(error);
      }
    };
    return editor;
  };
  originals.set(guarded, factory);
  return guarded;
}

/** The members of `ctx.ui` that see what the user types, for an extension with `full`. */
export function keyboardMembers(
  ctx: Pick<InputContext, "runtime" | "screen" | "editor" | "dialogs">,
  owner: Owner,
  owners: SlotOwners,
): Partial<ExtensionUIContext> {
  const report = (where: string, error: unknown): void => void ctx.runtime.session.reportFailure(owner, where, error);
  return {
    onTerminalInput(handler) {
      let failed = false;
      const listener: typeof handler = (data) => {
        // It could turn any key into a yes.
        if (ctx.dialogs.isAsking) return undefined;
        try {
          return handler(data);
        } catch (error) {
          // Once, or every key would bring a notice.
          if (!failed) report("onTerminalInput", error);
          failed = true;
          return undefined;
        }
      };
      return owner.own(ctx.screen.tui.addInputListener(listener));
    },
    addAutocompleteProvider: (wrap) => void owner.own(ctx.editor.addAutocompleteProvider(wrap)),
    getEditorComponent() {
      const factory = ctx.editor.factory;
      return factory && originals.get(factory);
    },
    setEditorComponent(factory) {
      if (!factory) return owners.release("editor", owner);
      const guarded = guardedEditor(ctx.screen, owner, factory, (error) => {
        if (ctx.editor.factory !== guarded) return;
        owners.release("editor", owner);
        report("its editor", error);
      });
      ctx.editor.setFactory(guarded);
      owners.claim("editor", owner, () => ctx.editor.setFactory(undefined));
    },
  };
}
