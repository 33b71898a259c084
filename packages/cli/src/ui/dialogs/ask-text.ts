import {
  type Component,
  CURSOR_MARKER,
  Editor,
  type EditorOptions,
  Input,
  renderFakeCursor,
  truncateToWidth,
} from "@earendil-works/pi-tui";
import { printableLine } from "@pi-market/core/base/printable";
import { cleanPaste, fromEditor, toEditor } from "../components/editor-text.ts";
import { keybindings } from "../keys/bindings.ts";
import { keyHint } from "../keys/hints.ts";
import { getEditorTheme } from "../theme/component-themes.ts";
import { currentTheme } from "../theme/current.ts";
import { cancelHint, type DialogMaker, Panel } from "./panel.ts";

interface AskTextOptions {
  placeholder?: string;
  value?: string;
  /** For a secret: it is drawn as dots. */
  masked?: boolean;
}

const PROMPT = " > ";

/** Above any key or token. */
const MAX_LENGTH = 10_000;

class LineInput extends Input {
  #refused = false;

  override handleInput(data: string): void {
    this.#refused = data.length > MAX_LENGTH;
    if (!this.#refused) super.handleInput(data);
  }

  override render(width: number): string[] {
    const refusal = currentTheme().fg("warning", "That paste is too long for one line");
    return [...this.line(width), ...(this.#refused ? [truncateToWidth(` ${refusal}`, width)] : [])];
  }

  protected line(width: number): string[] {
    return super.render(width);
  }
}

class MaskedInput extends LineInput {
  protected override line(width: number): string[] {
    const dots = Math.min(this.getValue().length, width - PROMPT.length - 1);
    if (dots <= 0) return this.getValue() ? [""] : super.line(width);
    return [`${PROMPT}${"•".repeat(dots)}${this.focused ? CURSOR_MARKER : ""}${renderFakeCursor(" ")}`];
  }
}

export function lineInput({ placeholder = "", value = "", masked }: AskTextOptions): Input {
  const placeholderStyle = (text: string): string => currentTheme().fg("dim", text);
  const options = { prompt: PROMPT, placeholder: printableLine(placeholder), placeholderStyle };
  const input = masked ? new MaskedInput(options) : new LineInput(options);
  input.setValue(printableLine(value, MAX_LENGTH));
  return input;
}

/** Asks for one line. */
export function askText(title: string, options: AskTextOptions & { above?: Component[] } = {}) {
  return (done: (text: string | undefined) => void): Panel => {
    const input = lineInput(options);
    input.onSubmit = done;
    input.onEscape = () => done(undefined);
    const hints = [keyHint("tui.input.submit", "submit"), cancelHint()];
    return new Panel({ title, body: [...(options.above ?? []), input], control: input, hints });
  };
}

export interface TextField {
  getText(): string;
  setText(text: string): void;
}

type ExternalEditor = (field: TextField, command?: string) => void;
let externalEditor: ExternalEditor | undefined;

/** Offers the user's own editor in dialogs. A confined process has no terminal to lend, and goes without. */
export function enableExternalEditor(open: ExternalEditor): void {
  externalEditor = open;
}

interface EditTextOptions extends EditorOptions {
  above?: Component[];
  /** In place of the user's own external editor. */
  command?: string;
}

/** Asks for several lines. */
export function editText(
  title: string,
  prefill = "",
  { above = [], command, ...options }: EditTextOptions = {},
): DialogMaker<string> {
  return (done, tui) => {
    const editor = new Editor(tui, getEditorTheme(), { paddingX: 1, ...options });
    const field: TextField = {
      getText: () => fromEditor(editor.getExpandedText()),
      setText: (text) => editor.setText(toEditor(text)),
    };
    field.setText(prefill);
    editor.onSubmit = (text) => done(fromEditor(text));
    const edit = editor.handleInput.bind(editor);
    editor.handleInput = (data) => {
      if (keybindings.matches(data, "tui.select.cancel")) done(undefined);
      else if (externalEditor && keybindings.matches(data, "app.editor.external")) externalEditor(field, command);
      else edit(cleanPaste(data));
    };
    const hints = [
      keyHint("tui.input.submit", "submit"),
      keyHint("tui.input.newLine", "new line"),
      cancelHint(),
      ...(externalEditor ? [keyHint("app.editor.external", "your editor")] : []),
    ];
    return new Panel({ title, body: [...above, editor], control: editor, hints });
  };
}
