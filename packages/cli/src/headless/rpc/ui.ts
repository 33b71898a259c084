import type * as Tui from "@earendil-works/pi-tui";
import type { AskCapability } from "@pi-market/core/capabilities/capability-prompt";
import { lazyModule, type SuppliedModule } from "@pi-market/core/extensions/supplied-module";
import type { DialogOptions, ExtensionUIContext } from "@pi-market/core/extensions/types/ui";
import { headlessUi } from "../../host/headless-ui.ts";
import { suppliedModules } from "../../host/supplied-modules.ts";
import { asWidget, type TextStyler, widgetLine, widgetLines } from "../../ui/components/widget-lines.ts";
import { type Dialogs, sendUiRequest, type UiRequest } from "./dialogs.ts";

const PLAIN: TextStyler = {
  color: (_role, text) => text,
  // Through the supplied module, which loads on first use: few runs have a table to measure.
  measure: (text) =>
    (lazyModule(suppliedModules()["@earendil-works/pi-tui"] as SuppliedModule) as typeof Tui).visibleWidth(text),
};

/** pi's own question about a package. An extension's request never has `askedBy`. */
export function rpcAskCapability(dialogs: Dialogs, ambient?: () => AbortSignal | undefined): AskCapability {
  return async ({ title, lines, options, ...about }, signal) => {
    const request = {
      method: "select",
      title: [title, ...lines.map(({ text }) => text)].join("\n"),
      options: options.map(({ label }) => label),
      askedBy: "pi",
      ...about,
    };
    const value = (await dialogs.ask(request, { signal: AbortSignal.any([signal, ambient?.() ?? signal]) }))?.value;
    return typeof value === "string" ? value : undefined;
  };
}

/** `ctx.ui` with the client as the screen. A dialog also ends with the signal that `ambient` gives as it opens. */
export function rpcUi(dialogs: Dialogs, ambient: () => AbortSignal | undefined): ExtensionUIContext {
  function ask(request: UiRequest, { timeout, signal }: DialogOptions = {}) {
    return dialogs.ask(request, {
      timeout,
      signal: AbortSignal.any([signal, ambient()].flatMap((each) => each ?? [])),
    });
  }
  async function askText(request: UiRequest, options?: DialogOptions): Promise<string | undefined> {
    const value = (await ask(request, options))?.value;
    return typeof value === "string" ? value : undefined;
  }
  const setEditorText = (text: string): void => sendUiRequest({ method: "set_editor_text", text });

  let hasFooter = false;

  const members: Partial<ExtensionUIContext> = {
    select: (title, options, dialog) => askText({ method: "select", title, options }, dialog),
    confirm: async (title, message, dialog) =>
      (await ask({ method: "confirm", title, message }, dialog))?.confirmed === true,
    input: (title, placeholder, dialog) => askText({ method: "input", title, placeholder }, dialog),
    editor: (title, prefill) => askText({ method: "editor", title, prefill }),
    setStatus(statusKey, content) {
      const widget = asWidget(content);
      const statusText = widget ? widgetLine(widget, PLAIN) : content;
      sendUiRequest({ method: "setStatus", statusKey, statusText, widget });
    },
    setWidget(widgetKey, content, options) {
      if (typeof content === "function") return;
      const widget = asWidget(content);
      const lines = widget ? widgetLines(widget, PLAIN) : content;
      sendUiRequest({
        method: "setWidget",
        widgetKey,
        widgetLines: lines,
        widgetPlacement: options?.placement,
        widget,
      });
    },
    setFooter(content) {
      const widget = asWidget(content);
      // Upstream's clients do not know this request, so only an extension that gave data brings it about.
      if (!widget && !hasFooter) return;
      hasFooter = widget !== undefined;
      sendUiRequest({ method: "setFooter", footerLines: widget && widgetLines(widget, PLAIN), widget });
    },
    setTitle: (title) => sendUiRequest({ method: "setTitle", title }),
    setEditorText,
    pasteToEditor: setEditorText,
  };
  return Object.assign(
    headlessUi((message, notifyType) => sendUiRequest({ method: "notify", message, notifyType })),
    members,
  );
}
