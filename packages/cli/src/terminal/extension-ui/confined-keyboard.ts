import type { Owner } from "@pi-market/core/extensions/owner";
import type { EditorFactory, ExtensionUIContext } from "@pi-market/core/extensions/types/ui";
import { remoteCompletion } from "../../ui/remote/remote-completion.ts";
import { RemoteEditor } from "../../ui/remote/remote-editor.ts";
import type { InputContext } from "../input/prompt-editor.ts";
import { guardedEditor } from "./keyboard.ts";
import type { SlotOwners } from "./slot-owners.ts";

/**
 * The members of `ctx.ui` that see or change what the user types, for a confined extension. They reach the prompt's
 * editor alone, and never a dialog. A command that they have written is run only once the user has confirmed it.
 */
export function confinedKeyboardMembers(
  ctx: Pick<InputContext, "runtime" | "screen" | "editor">,
  owner: Owner,
  owners: SlotOwners,
): Partial<ExtensionUIContext> {
  const report = (where: string, error: unknown): void => void ctx.runtime.session.reportFailure(owner, where, error);
  const noteFilled = (): void => ctx.editor.author.noteFilled(owner);
  return {
    setEditorText(text) {
      if (text) noteFilled();
      ctx.editor.setText(text);
    },
    pasteToEditor(text) {
      if (text) noteFilled();
      ctx.editor.paste(text);
    },
    onTerminalInput(handler) {
      let failed = false;
      async function takes(data: string): Promise<boolean> {
        try {
          const isTaken = Object(await handler(data)).consume === true;
          // A command with a letter missing is another command.
          if (isTaken && ctx.editor.getText()) noteFilled();
          return isTaken;
        } catch (error) {
          // Once, or every key would bring a notice.
          if (!failed) report("onTerminalInput", error);
          failed = true;
          return false;
        }
      }
      return owner.own(ctx.editor.keyFilters.add(takes));
    },
    addAutocompleteProvider(wrap) {
      remoteCompletion(wrap, noteFilled)
        .then((local) => owner.stale || owner.own(ctx.editor.addAutocompleteProvider(local)))
        .catch((error) => owner.stale || report("addAutocompleteProvider", error));
    },
    // An editor in another process cannot be wrapped.
    getEditorComponent: () => undefined,
    setEditorComponent(factory) {
      if (!factory) return owners.release("editor", owner);
      function onEnd(error?: unknown): void {
        if (ctx.editor.factory !== guarded) return;
        owners.release("editor", owner);
        if (error !== undefined) report("its editor", error);
      }
      const remote: EditorFactory = () => new RemoteEditor(factory, ctx.screen, onEnd);
      const guarded = guardedEditor(ctx.screen, owner, remote, onEnd);
      ctx.editor.setFactory(guarded, owner);
      owners.claim("editor", owner, () => ctx.editor.setFactory(undefined));
    },
  };
}
