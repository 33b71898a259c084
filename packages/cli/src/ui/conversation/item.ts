import { Container } from "@earendil-works/pi-tui";
import type { Block } from "./block.ts";
import type { Look } from "./messages.ts";

/** An item of the conversation with a look of its own, for an extension that places it itself. */
export class ConversationItem extends Container {
  protected readonly look: Look;
  protected readonly block: Block;

  constructor(look: Partial<Look>, makeBlock: (look: Look) => Block) {
    super();
    this.look = { expanded: false, outputPad: 1, transformers: [], settings: {}, draw() {}, ...look };
    this.block = makeBlock(this.look);
    this.addChild(this.block);
  }

  setExpanded(expanded: boolean): void {
    this.changeLook({ expanded });
  }

  setOutputPad(outputPad: number): void {
    this.changeLook({ outputPad });
  }

  protected changeLook(change: Partial<Look>): void {
    Object.assign(this.look, change);
    this.block.markStale();
  }
}
