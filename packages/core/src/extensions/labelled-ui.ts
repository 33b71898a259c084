import { printable, printableCommand, printableLine } from "../base/printable.ts";
import { joined } from "./api-object.ts";
import type { Owner } from "./owner.ts";
import type { ExtensionUIContext } from "./types/ui.ts";

/**
 * Puts the extension's name on each of its dialogs, so that none can pass for pi's own, such as the consent screen, and
 * on its keys, so that none is another's.
 */
export function labelledUi(ui: ExtensionUIContext, owner: Owner): ExtensionUIContext {
  const own = (key: string): string => `confined:${encodeURIComponent(owner.id)}:${key}`;
  const labelled = (title: string): string => `[extension ${printableLine(owner.name)}] ${printableCommand(title)}`;
  const members: Partial<ExtensionUIContext> = {
    async select(title, options, dialog) {
      const shown = options.map(printable);
      const picked = await ui.select(labelled(title), shown, dialog);
      return picked === undefined ? undefined : (options[shown.indexOf(picked)] ?? picked);
    },
    confirm: (title, message = "", dialog) => ui.confirm(labelled(title), printableCommand(message), dialog),
    input: (title, placeholder, dialog) => ui.input(labelled(title), placeholder && printable(placeholder), dialog),
    editor: (title, prefill) => ui.editor(labelled(title), prefill),
    setStatus: (key, text) => ui.setStatus(own(key), text),
    setWidget: (key, content, options) => ui.setWidget(own(key), content, options),
    // A theme comes back over the link as a copy. It is passed on as an object, since a name would be saved.
    setTheme(theme) {
      if (typeof theme === "string") return ui.setTheme(theme);
      const name = theme.name ?? "";
      return ui.setTheme(ui.getTheme(name) ?? name);
    },
  };
  return joined(ui, members);
}
