import { createRequire, isBuiltin } from "node:module";
import { isAbsolute, sep } from "node:path";
import { fileURLToPath } from "node:url";
import type { JitiOptions, TransformOptions, TransformResult } from "jiti";
import { UPSTREAM_PATHS } from "../base/child-environment.ts";
import { isInside } from "../base/paths.ts";
import { realTarget } from "../base/real-target.ts";
import { VERSION } from "../base/version.ts";
import { quickCompile } from "./compile/quick-compile.ts";
import { cached } from "./compile-cache.ts";
import { loadJiti } from "./load-jiti.ts";
import { supplyToImport, supplyToRequire } from "./native-imports.ts";
import { lazyModule, missingImports, type SuppliedModules } from "./supplied-module.ts";

export interface ModuleLoaderOptions {
  /** Where compiled output is kept. It is reused while the source is unchanged. */
  cacheDir: string;
  supplied: SuppliedModules;
  /** Hears of each name that a file imports from a supplied module which lacks it. Such a name is `undefined`. */
  onMissingImport?(missing: { file: string; specifier: string; name: string }): void;
}

const load = createRequire(import.meta.url);

/** Returns a function that evaluates an extension's entry afresh, with its own helpers, and gives its default export. */
export function moduleLoader({
  cacheDir,
  supplied,
  onMissingImport,
}: ModuleLoaderOptions): (entry: string, root: string) => Promise<unknown> {
  const { createJiti, transform, version } = loadJiti();
  function compileAnew(input: TransformOptions): TransformResult {
    const code = quickCompile(input);
    return code === undefined ? transform(input) : { code };
  }
  const compile = cached(compileAnew, cacheDir, `pi ${VERSION} jiti ${version}`);
  const options: JitiOptions = {
    fsCache: false,
    moduleCache: false,
    tryNative: false,
    tsconfigPaths: false,
    alias: UPSTREAM_PATHS,
    virtualModules: new Proxy(Object.assign(Object.create(null), supplied), {
      get: (modules, specifier) => modules[specifier] && lazyModule(modules[specifier]),
    }),
    transform(input: TransformOptions): TransformResult {
      const result = compile(input);
      if (onMissingImport) {
        for (const each of missingImports(result.code, supplied))
          onMissingImport({ file: `${input.filename}`, ...each });
      }
      return result;
    },
  };

  return (entry, named) => {
    // Node knows modules by their real paths. Only the entry may keep a link in its own.
    const root = realTarget(named);
    const isDependency = (path: string): boolean => {
      const folder = [root, named].find((each) => isInside(each, path)) ?? "";
      return path.slice(folder.length).split(sep).includes("node_modules");
    };
    for (const path of Object.keys(load.cache)) {
      if (isInside(root, path) && !isDependency(path)) delete load.cache[path];
    }
    supplyToRequire(root, supplied);
    const jiti = createJiti(entry, options, {
      createRequire,
      onError(error) {
        throw error;
      },
      // Node would keep the extension's own JavaScript for ever, and resolve its imports without us. Refusing makes
      // jiti compile it, so it is fresh on reload and gets the supplied modules.
      nativeImport(id) {
        // An `import()` would load all that a built-in offers lazily, which for node:http is the whole of fetch.
        if (isBuiltin(id)) return Promise.resolve(id).then(load);
        const path = id.startsWith("file:") ? fileURLToPath(id) : id;
        if (!isAbsolute(path)) return import(id);
        if (/\.[cm]?js$/.test(path) && !isDependency(path)) return Promise.reject(new Error("Left to jiti"));
        supplyToRequire(path, supplied);
        if (!supplyToImport(path, supplied)) return Promise.reject(new Error("Left to jiti"));
        return import(id);
      },
    });
    return jiti.import(entry, { default: true });
  };
}
