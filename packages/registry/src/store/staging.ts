import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { makeFolder } from "@pi-market/core/base/folders";
import { ownPrefix, removeLeftovers } from "@pi-market/core/base/leftovers";
import { storeDir } from "./layout.ts";

const PREFIX = ".staging-";

/** One command's working folder. It lies in the store, so that a finished tree moves into place by a rename. */
export class Staging {
  readonly #root: string;
  #count = 0;

  constructor(agentDir: string) {
    const store = storeDir(agentDir);
    makeFolder(store);
    removeLeftovers(store, PREFIX);
    this.#root = realpathSync(mkdtempSync(join(store, ownPrefix(PREFIX))));
  }

  /** A path where nothing is yet. */
  newPath(): string {
    return join(this.#root, String(this.#count++));
  }

  discard(): void {
    rmSync(this.#root, { recursive: true, force: true, maxRetries: 3 });
  }
}
