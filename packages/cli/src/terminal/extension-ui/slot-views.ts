import { type Component, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import type { Owner } from "@pi-market/core/extensions/owner";
import type { DisposableComponent, FooterData } from "@pi-market/core/extensions/types/ui";
import { cachedLines, safeLine } from "../../ui/components/lines.ts";
import { asWidget, type TextStyler, widgetLines } from "../../ui/components/widget-lines.ts";
import { stack } from "../../ui/conversation/block.ts";
import { ExtensionView } from "../../ui/conversation/extension-view.ts";
import { RemoteComponent } from "../../ui/remote/remote-component.ts";
import { currentTheme, liveTheme } from "../../ui/theme/current.ts";
import type { Screen } from "../screen/screen.ts";
import type { ScreenContext } from "./custom.ts";

/** Upstream's limit for a widget of lines. */
const MAX_ROWS = 10;
const MAX_CONFINED_ROWS = 20;

export const THEME_STYLER: TextStyler = { color: (role, text) => currentTheme().fg(role, text), measure: visibleWidth };

/** What a confined footer, or all confined widgets there, may take under the editor, which must stay in sight. */
const rowsBelow = (): number => Math.max(1, Math.floor(process.stdout.rows / 4));

function limitRows(lines: readonly string[], rows: number): readonly string[] {
  if (lines.length <= rows) return lines;
  return [...lines.slice(0, rows), currentTheme().fg("dim", ` … ${lines.length - rows} more`)];
}

/** Text that is laid out once for each width and theme. */
function textView(linesOf: () => string[], { wrap, rows }: { wrap: boolean; rows: number }): Component {
  const wrapLine = (line: string, width: number): string[] =>
    wrap ? wrapTextWithAnsi(line, Math.max(1, width - 2)) : [line];
  return cachedLines((width) =>
    limitRows(linesOf(), rows).flatMap((line) => wrapLine(line, width).map((part) => ` ${part}`)),
  );
}

function componentFactory(
  screen: Screen,
  owner: Owner,
  content: unknown,
  footerData?: FooterData,
): () => DisposableComponent {
  const widget = asWidget(content);
  if (widget)
    return () =>
      textView(() => widgetLines(widget, THEME_STYLER), { wrap: widget.type === "text", rows: MAX_CONFINED_ROWS - 1 });
  if (Array.isArray(content)) {
    const lines = content.flatMap((line) => String(line).split("\n")).map((line) => safeLine(line, owner.full));
    return () => textView(() => lines, { wrap: true, rows: MAX_ROWS });
  }
  if (!owner.full) return () => new RemoteComponent(content, { kind: "slot", footerData }, screen);
  return () => (content as (...args: unknown[]) => DisposableComponent)(screen.tui, liveTheme, footerData);
}

interface SlotViewOptions {
  footerData?: FooterData;
  fallback?: Component;
  /** Whether it is under the editor, where a dialog takes the editor's place. */
  below?: boolean;
}

/** Confined extensions' widgets under the editor, as one. */
export function limitRowsBelow(views: Component[]): Component {
  const all = stack(...views);
  return { invalidate: () => all.invalidate(), render: (width) => limitRows(all.render(width), rowsBelow()) };
}

/** A widget, a header or a footer, from lines, data or a factory. */
export function slotView(
  ctx: ScreenContext,
  owner: Owner,
  content: unknown,
  options: SlotViewOptions,
): DisposableComponent {
  const { footerData, fallback, below } = options;
  const view = new ExtensionView(
    ctx.screen,
    owner,
    componentFactory(ctx.screen, owner, content, footerData),
    fallback && (() => fallback),
  );
  if (owner.full) return view;
  return {
    invalidate: () => view.invalidate(),
    dispose: () => view.dispose(),
    // Under a dialog, it could push the real question out of sight and show another for the user to answer.
    render: (width) =>
      below && ctx.dialogs.anyOpen
        ? (fallback?.render(width) ?? [])
        : limitRows(view.render(width), footerData ? rowsBelow() : MAX_CONFINED_ROWS),
  };
}
