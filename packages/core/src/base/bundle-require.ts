// Loads the bundle's files through the code cache, and without Node's search, which takes a third of their time. Each
// goes into `require.cache` under its own path, so it runs once, whoever asks first.
import { readFileSync } from "node:fs";
import Module from "node:module";
import { sep } from "node:path";
import { loadCached } from "./code-cache.ts";

/** The build puts it before a file that uses `import()`, which cached code cannot. */
const USES_IMPORT = "/* import() */";

/** A pack's copies of other files, by name. */
type Packed = Record<string, (module: Module, require: (name: string) => unknown) => void>;

/** What a file of the bundle uses in place of `require`, which is Node's for `entry`. */
export function bundleRequire(entry: Module, require: NodeJS.Require, packed: Packed = {}): NodeJS.Require {
  function runFile(module: Module): void {
    const content = readFileSync(module.id);
    if (content.toString("latin1", 0, USES_IMPORT.length) === USES_IMPORT)
      (module as Module & { _compile(source: string, path: string): void })._compile(content.toString(), module.id);
    else loadCached({ path: module.id, content, module, require: load });
  }
  function load(name: string): unknown {
    if (!name.startsWith("./")) return process.getBuiltinModule(name) ?? require(name);
    const id = import.meta.dirname + sep + name.slice(2);
    const known = require.cache[id];
    if (known) return known.exports;
    const module = Object.assign(new Module(id), { filename: id, paths: entry.paths, require: load });
    require.cache[id] = module;
    try {
      (packed[name] ?? runFile)(module, load);
    } catch (error) {
      delete require.cache[id];
      throw error;
    }
    module.loaded = true;
    return module.exports;
  }
  return Object.assign(load, require);
}
