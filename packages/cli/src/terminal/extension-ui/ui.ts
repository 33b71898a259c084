import { joined } from "@pi-market/core/extensions/api-object";
import type { Drawing } from "@pi-market/core/extensions/drawing";
import type { DialogOptions, ExtensionUIContext } from "@pi-market/core/extensions/types/ui";
import { headlessUi } from "../../host/headless-ui.ts";
import { saveSetting } from "../../host/save-setting.ts";
import { askText, editText } from "../../ui/dialogs/ask-text.ts";
import { choose } from "../../ui/dialogs/choose.ts";
import { type DialogMaker, description, withRepeatedTitle } from "../../ui/dialogs/panel.ts";
import { remoteRenderers } from "../../ui/remote/renderers.ts";
import type { InputContext } from "../input/prompt-editor.ts";
import { confinedKeyboardMembers } from "./confined-keyboard.ts";
import { showCustom } from "./custom.ts";
import { createCustom } from "./custom-screen.ts";
import { keyboardMembers } from "./keyboard.ts";
import { SlotOwners } from "./slot-owners.ts";
import { type SlotContext, slotMembers } from "./slots.ts";

const YES_NO = [
  { label: "Yes", value: true },
  { label: "No", value: false },
];

/** The part of `ctx.ui` that leaves nothing behind, and so is the same for every extension. */
export function terminalUi(
  ctx: Pick<InputContext, "report" | "screen" | "dialogs" | "transcript" | "editor">,
): ExtensionUIContext {
  const ui = headlessUi((message, level) =>
    ctx.report({ level: level === "warning" || level === "error" ? level : "info", message: String(message) }),
  );
  const { setTheme } = ui;
  const ask = <T>(title: string, make: DialogMaker<T>, options?: DialogOptions): Promise<T | undefined> =>
    ctx.dialogs.show(withRepeatedTitle(title, make), {
      signal: options?.signal,
      timeout: options?.timeout,
      trigger: "extension",
    });
  return Object.assign(ui, {
    select(title, options, dialog) {
      const choices = options.map((label) => ({ label, value: label }));
      return ask(title, choose(title, choices), dialog);
    },
    async confirm(title, message, dialog) {
      return (await ask(title, choose(title, YES_NO, { above: description(message) }), dialog)) === true;
    },
    input: (title, placeholder, dialog) => ask(title, askText(title, { placeholder }), dialog),
    editor: (title, prefill) => ask(title, editText(title, prefill)),
    custom: (factory, options) => showCustom(ctx, factory, options),
    getEditorText: () => ctx.editor.getText(),
    setEditorText: (text) => ctx.editor.setText(text),
    pasteToEditor: (text) => ctx.editor.paste(text),
    getToolsExpanded: () => ctx.transcript.expanded,
    setToolsExpanded(expanded) {
      if (ctx.transcript.expanded === expanded) return;
      ctx.transcript.expanded = expanded;
      ctx.screen.redraw();
    },
    setTheme(theme) {
      const before = ui.theme;
      const outcome = setTheme(theme);
      if (ui.theme !== before) ctx.screen.redraw();
      return outcome;
    },
  } satisfies Partial<ExtensionUIContext>);
}

/** Keeps a theme for later starts. Saves go one after another, so that the last choice is the one kept. */
function themeSaver(ctx: Pick<InputContext, "runtime">): (theme: string) => void {
  let saved: Promise<unknown> = Promise.resolve();
  return (theme) => {
    const { session } = ctx.runtime;
    if (session.settings.theme === theme) return;
    session.settings.theme = theme;
    saved = saved.then(() => saveSetting(session, { theme }));
    session.track(saved);
  };
}

/** The part of `ctx.ui` that must know whose it is: what an extension puts on the screen goes when it does. */
export function terminalDrawing(ctx: SlotContext & Pick<InputContext, "editor">): Drawing {
  const owners = new SlotOwners();
  const slotMembersOf = slotMembers(ctx, owners);
  const saveTheme = themeSaver(ctx);
  return {
    ...remoteRenderers(ctx.screen),
    runEditor: async (file) => (await import("../input/external-editor.ts")).runEditor(ctx, file),
    ui(owner, shared) {
      const members: Partial<ExtensionUIContext> = {
        ...slotMembersOf(owner),
        ...(owner.full ? keyboardMembers : confinedKeyboardMembers)(ctx, owner, owners),
        custom: createCustom(ctx, owner, shared),
        notify: (message, level) => shared.notify(owner.full ? message : `[${owner.name}] ${message}`, level),
        setTheme(theme) {
          const outcome = shared.setTheme(theme);
          if (outcome.success && typeof theme === "string") saveTheme(theme);
          return outcome;
        },
      };
      return joined(shared, members);
    },
  };
}
