import { decodePrintableKey } from "@earendil-works/pi-tui";
import { printable } from "@pi-market/core/base/printable";
import type { Owner } from "@pi-market/core/extensions/owner";
import { fromEditor, isPaste } from "../../ui/components/editor-text.ts";
import { keybindings } from "../../ui/keys/bindings.ts";

export type Author = Pick<Owner, "name">;

/** Knows when a confined extension has had a hand in the editor's line. A command there may not be what the user typed. */
export class LineAuthor {
  /** Whose the editor is, if a confined extension's. */
  editorOwner: Owner | undefined;
  #filledBy: Author | undefined;
  #typed = "";
  #typedBeforeEnter: string | undefined;

  noteFilled(owner: Author): void {
    this.#filledBy = owner;
  }

  /** The user has emptied the editor. */
  noteEmptied(): void {
    this.#filledBy = undefined;
  }

  /** Follows plain typing. After any cleverer edit the line is no longer the same, and the user is asked. */
  noteKey(data: string): void {
    if (!this.editorOwner) return;
    const is = (action: Parameters<typeof keybindings.matches>[1]): boolean => keybindings.matches(data, action);
    if (is("tui.input.submit") || is("app.message.followUp")) [this.#typedBeforeEnter, this.#typed] = [this.#typed, ""];
    else if (is("app.clear") || is("tui.editor.deleteToLineStart")) this.#typed = "";
    else if (is("tui.editor.deleteCharBackward")) this.#typed = this.#typed.replace(/.$/su, "");
    else if (isPaste(data)) this.#typed += fromEditor(printable(data));
    else if (!/\p{Cc}/u.test(data)) this.#typed += data;
    else this.#typed += decodePrintableKey(data) ?? "";
  }

  /** The extension that may have written `line`, which is being sent. */
  take(line: string): Author | undefined {
    const [filledBy, typed] = [this.#filledBy, this.#typedBeforeEnter?.trim()];
    this.#filledBy = this.#typedBeforeEnter = undefined;
    const isCompleted = typed !== undefined && /^\/\S/.test(typed) && /^\S+$/.test(line) && line.startsWith(typed);
    return filledBy ?? (line === typed || isCompleted ? undefined : this.editorOwner);
  }
}
