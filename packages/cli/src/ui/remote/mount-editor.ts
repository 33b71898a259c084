// Runs in a confined process, where it joins the extension's editor to the terminal's proxy for it.
import type { EditorComponent } from "@earendil-works/pi-tui";
import type { CustomEditor } from "../components/custom-editor.ts";
import { keybindings } from "../keys/bindings.ts";
import type { EditorLink } from "./protocol.ts";

type Editor = EditorComponent & Partial<Pick<CustomEditor, "actionHandlers" | "onEscape">>;

export function joinEditor(editor: Editor, link: EditorLink, requestRender: () => void): Editor {
  editor.onSubmit = (text) => link.submitted(text);
  editor.onChange = () => link.changed(editor.getExpandedText?.() ?? editor.getText());
  editor.onEscape ??= () => link.escaped();
  editor.borderColor = link.borderColor;
  const drawing =
    <T>(work: (value: T) => void) =>
    (value: T): void => {
      work(value);
      requestRender();
    };
  link.ready({
    handleInput: drawing((data) => {
      editor.handleInput(data);
      // Only a `CustomEditor` calls `onEscape` by itself.
      if (!editor.actionHandlers && keybindings.matches(data, "app.interrupt")) link.escaped();
    }),
    setText: drawing((text) => editor.setText(text)),
    addToHistory: (text) => editor.addToHistory?.(text),
    setAutocompleteProvider: (provider) => editor.setAutocompleteProvider?.(provider),
    setPaddingX: drawing((padding) => editor.setPaddingX?.(padding)),
    setAutocompleteMaxVisible: (rows) => editor.setAutocompleteMaxVisible?.(rows),
  });
  return editor;
}
