import module from "node:module";
import { cacheCodeIn, saveCode } from "../../base/code-cache.ts";
import { isInside } from "../../base/paths.ts";
import { noteGrant, onDenial } from "../../capabilities/denial.ts";
import { runFactories } from "../../extensions/in-process-host.ts";
import type { SuppliedModules } from "../../extensions/supplied-module.ts";
import type { ExtensionAPI } from "../../extensions/types/api.ts";
import type { Stage } from "../link/stage-call.ts";
import { installNetwork } from "../network/child/install.ts";
import { ruleAt } from "../sandbox/file-rules.ts";
import type { ChildSetup } from "../setup.ts";
import { connectToHost } from "./connect.ts";
import { guardChild } from "./guard.ts";

const codeCache = module as { enableCompileCache?(folder: string): unknown; flushCompileCache?(): void };

/** The whole of a confined process. Inside it, the extension is loaded as any other is. */
export function runConfined(supplied: SuppliedModules, stage: Stage): void {
  async function load(setup: ChildSetup, api: ExtensionAPI): Promise<void> {
    noteGrant(setup.source);
    onDenial(({ capability, use }) => setup.reportDenial(capability, use));
    installNetwork(setup.source.name, setup.network);
    // Its own code may lie inside a grant, but always below a hidden folder: only what is in the store is recorded.
    const granted = setup.reach.rules.filter((rule) => rule.granted || rule.access === "none");
    let watching = true;
    guardChild(setup, (path) => {
      if (!watching || !(ruleAt(granted, path)?.granted || isInside(setup.dataDir, path))) return;
      watching = false;
      setup.reportFileUse();
    });
    // Only now, since the extension can write there and the guards must not come from it. Node 20 lacks the first.
    codeCache.enableCompileCache?.(setup.loader.cacheDir);
    cacheCodeIn(setup.loader.cacheDir);
    await runFactories(setup.source, api, { ...setup.loader, supplied });
    watching = false;
    // The process is killed, not left to exit, so Node would never write it.
    codeCache.flushCompileCache?.();
    saveCode();
  }
  connectToHost(load, stage);
}
