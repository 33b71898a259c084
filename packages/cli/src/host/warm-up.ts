// The entry of a process that loads a sample extension, to fill the shared code cache with what confined processes need.
// They cannot write there, and pi's own process may never compile anything.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cacheOwnCode, SHARED_FOLDER } from "@pi-market/core/base/code-cache";
import { moduleLoader } from "@pi-market/core/extensions/module-loader";
import { suppliedModules } from "./supplied-modules.ts";

/** V8 keeps the functions that have run, so this uses the syntax and the modules that most extensions do. */
const SAMPLE = {
  "index.ts": `
    import * as fs from "node:fs";
    import path, { join } from "node:path";
    import { StringEnum, Type as AiType } from "@earendil-works/pi-ai";
    import { type ExtensionAPI, getAgentDir } from "@earendil-works/pi-coding-agent";
    import { Text } from "@earendil-works/pi-tui";
    import { Type as OldType } from "@sinclair/typebox";
    import { Type } from "typebox";
    import "./size.ts";
    import { Counter, type Step } from "./counter.js";

    export default async function (pi?: ExtensionAPI): Promise<unknown> {
      const steps: Step[] = [];
      for (const each of [Type, OldType, AiType] as const) {
        const name = each.Optional(each.String({ description: \`in \${join(getAgentDir(), path.sep)}\` }));
        const size = each.Union([each.Number(), each.Boolean(), each.Literal("all")]);
        steps.push({ schema: each.Object({ name, sizes: each.Array(size), kind: StringEnum(["a"]) }) });
      }
      try {
        const { EOL = "", ...rest } = await import(\`node:os\`);
        return [new Text(EOL, 0, 0), new Counter(...steps).next?.(), rest, fs.existsSync(import.meta.dirname)];
      } catch (error) {
        throw error instanceof Error ? error : new Error(String(error));
      }
    }`,
  // Only Babel compiles an enum.
  "size.ts": 'import { sep } from "node:path"; export enum Size { Small = sep.length } export default (a: Size) => a;',
  "counter.ts": `
    export interface Step { schema: Record<string, unknown>; size?: 1 | 2 }
    export const LIMIT = /^\\d+$/.test("9") ? 9 : null;
    export class Counter<T extends Step> {
      private steps: T[];
      constructor(...steps: T[]) { this.steps = steps.filter((step) => !step.size); }
      next(): number {
        let at = 0;
        while (at < LIMIT!) if (this.steps[at++] === undefined) break;
        switch (at) { case 0: return -1; default: return at; }
      }
    }`,
};

async function loadSample(folder: string): Promise<void> {
  for (const [name, source] of Object.entries(SAMPLE)) writeFileSync(join(folder, name), source);
  const factory = await moduleLoader({ cacheDir: folder, supplied: suppliedModules() })(
    join(folder, "index.ts"),
    folder,
  );
  await (factory as () => Promise<unknown>)();
}

cacheOwnCode();
const folder = mkdtempSync(join(SHARED_FOLDER, "sample-"));
void loadSample(folder).finally(() => rmSync(folder, { recursive: true }));
