import type { Owner } from "./owner.ts";
import type { MarkdownTransformer, ToolRendererResolver, ToolRenderers } from "./types/registrations.ts";
import type { ExtensionUIContext, Theme } from "./types/ui.ts";

export type Renderer<T> = (subject: T, options: never, theme: Theme) => unknown;

/** What a mode that draws components adds. It must know whose each one is, and a confined one's cannot be waited for. */
export interface Drawing {
  /** `shared` as this extension is to have it. */
  ui(owner: Owner, shared: ExtensionUIContext): ExtensionUIContext;
  /** Lends the terminal to the user's editor, and rejects where that fails. */
  runEditor(file: string): Promise<void>;
  /** The rest turn a confined extension's functions, which answer late, into ones that answer at once. */
  renderer<TRenderer extends Renderer<never>>(owner: Owner, render: TRenderer): TRenderer;
  toolRenderers(owner: Owner, tool: ToolRenderers): ToolRenderers;
  toolResolver(owner: Owner, resolve: ToolRendererResolver): ToolRendererResolver;
  transformer(owner: Owner, transform: MarkdownTransformer): MarkdownTransformer;
}
