import type { TUI } from "@earendil-works/pi-tui";
import type { AgentToolResult } from "@pi-market/core/agent/types";
import type { Settings } from "@pi-market/core/config/settings-schema";
import type { ToolRenderers } from "@pi-market/core/extensions/types/registrations";
import { ConversationItem } from "../../ui/conversation/item.ts";
import { ToolRow } from "../../ui/conversation/tool-row.ts";

interface ToolExecutionOptions {
  showImages?: boolean;
  imageWidthCells?: number;
  outputPad?: number;
}

/** A tool call and its result, as the conversation shows them. */
export class ToolExecutionComponent extends ConversationItem {
  readonly #row: ToolRow;

  constructor(
    name: string,
    id: string,
    args: Record<string, unknown>,
    { outputPad = 1, ...images }: ToolExecutionOptions = {},
    renderers: ToolRenderers | undefined,
    tui: Pick<TUI, "requestRender">,
    cwd: string,
  ) {
    let row!: ToolRow;
    super({ outputPad, settings: { terminal: images }, draw: () => tui.requestRender() }, (look) => {
      const chosen = { renderers, owner: { name, full: true } };
      row = new ToolRow({ look: () => look, cwd: () => cwd, renderers: () => chosen }, { id, name, args });
      return row.block;
    });
    this.#row = row;
  }

  updateArgs(args: Record<string, unknown>): void {
    this.#row.update({ args });
  }

  setArgsComplete(): void {
    this.#row.update({ argsComplete: true });
    this.look.draw();
  }

  markExecutionStarted(): void {
    this.#row.update({ started: true });
    this.look.draw();
  }

  updateResult(result: AgentToolResult & { isError?: boolean; durationMs?: number }, isPartial = false): void {
    const { content, details, isError, durationMs } = result;
    const state = isPartial ? "running" : isError ? "failed" : "done";
    this.#row.update({ result: { content, details }, durationMs, state });
  }

  setShowImages(showImages: boolean): void {
    this.#changeImages({ showImages });
  }

  setImageWidthCells(imageWidthCells: number): void {
    this.#changeImages({ imageWidthCells });
  }

  #changeImages(change: Settings["terminal"]): void {
    this.changeLook({ settings: { terminal: { ...this.look.settings.terminal, ...change } } });
  }
}
