// jiti's public entry fixes how it imports and compiles, and we replace both. Its version is pinned for this reason.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { Jiti, JitiOptions, TransformOptions, TransformResult } from "jiti";
import { loadCached, runCached } from "../base/code-cache.ts";
import { once } from "../base/lazy.ts";
import { jitiFolder } from "./jiti-folder.ts";

interface Platform {
  onError(error: unknown): never;
  nativeImport(id: string): Promise<unknown>;
  createRequire: typeof createRequire;
}

interface JitiParts {
  version: string;
  createJiti(id: string, options: JitiOptions, platform: Platform): Jiti;
  transform(input: TransformOptions): TransformResult;
}

const load = createRequire(import.meta.url);

/** jiti asks for these as it loads, and seldom uses them. Together they take longer to load than it does. */
const SELDOM_USED = ["node:assert", "node:crypto", "node:v8"];

function builtinForJiti(id: string): unknown {
  if (id === "node:vm") {
    return { runInThisContext: (source: string, { filename }: { filename: string }) => runCached(source, filename) };
  }
  // It times its work for a log that is off.
  if (id === "node:perf_hooks") return { performance: Date };
  if (!SELDOM_USED.includes(id)) return load(id);
  return new Proxy({}, { get: (_, key) => (key === "__esModule" ? undefined : load(id)[key]) });
}

export const loadJiti = once((): JitiParts => {
  const folder = jitiFolder(import.meta.url);
  // Babel is large, and is needed only for what `quickCompile` leaves to it.
  const babel = once(
    () =>
      loadCached({ path: join(folder, "dist/babel.cjs"), require: load, isSharedOnly: true }) as JitiParts["transform"],
  );
  return {
    version: JSON.parse(readFileSync(join(folder, "package.json"), "utf8")).version,
    createJiti: loadCached({ path: join(folder, "dist/jiti.cjs"), require: builtinForJiti }) as JitiParts["createJiti"],
    transform: (input) => babel()(input),
  };
});
