// Dependencies run as Node loads them, not through jiti. This gives those the supplied modules too.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import Module from "node:module";
import { basename, dirname, join, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { UPSTREAM_PATHS } from "../base/child-environment.ts";
import { tryOrUndefined } from "../base/errors.ts";
import { ancestors, isInside } from "../base/paths.ts";
import { isSuppliedPackage } from "../resources/supplied-names.ts";
import { lazyModule, type SuppliedModules } from "./supplied-module.ts";

const MODULES = `${sep}node_modules${sep}`;

/** Only code below these is served, so a program that embeds pi keeps its own copies. */
const trees = new Set<string>();
const scanned = new Set<string>();
const needsSupply = new Map<string, boolean>();

type Load = (request: string, parent?: { filename?: string }, ...rest: unknown[]) => unknown;

const isServed = (file: string | undefined): boolean => !!file && [...trees].some((tree) => isInside(tree, file));

/** Serves `require` to the code below `path`, and to the packages installed beside it. */
export function supplyToRequire(path: string, supplied: SuppliedModules): void {
  if (trees.size === 0) {
    const internals = Module as unknown as { _load: Load; _resolveFilename: Load };
    const original = internals._load;
    internals._load = (request, parent, ...rest) => {
      const module = Object.hasOwn(supplied, request) && supplied[request];
      if (module && isServed(parent?.filename)) return lazyModule(module);
      return original.call(Module, request, parent, ...rest);
    };
    const resolve = internals._resolveFilename;
    internals._resolveFilename = (request, parent, ...rest) =>
      Object.hasOwn(UPSTREAM_PATHS, request) && isServed(parent?.filename)
        ? UPSTREAM_PATHS[request]
        : resolve.call(Module, request, parent, ...rest);
  }
  trees.add(path.includes(MODULES) ? join(path.slice(0, path.indexOf(MODULES)), "node_modules") : path);
}

/** The supplied packages that each package names, from `folder` down through its dependencies. */
function findSuppliedDependencies(
  folder: string,
  seen: Set<string>,
  found = new Map<string, string[]>(),
): Map<string, string[]> {
  if (seen.has(folder)) return found;
  seen.add(folder);
  // Node reports a damaged one, should the package ever be imported.
  const manifest = tryOrUndefined(() => JSON.parse(readFileSync(join(folder, "package.json"), "utf8")));
  const { dependencies, peerDependencies, optionalDependencies } = manifest ?? {};
  for (const name of Object.keys({ ...dependencies, ...peerDependencies, ...optionalDependencies })) {
    if (isSuppliedPackage(name)) {
      found.set(folder, [...(found.get(folder) ?? []), name]);
      continue;
    }
    const installed = [...ancestors(folder)].map((above) => join(above, "node_modules", name)).find(existsSync);
    if (installed) findSuppliedDependencies(realpathSync(installed), seen, found);
  }
  return found;
}

const hasModuleSyntax = (file: string): boolean =>
  /\.m?js$/.test(file) && /(^|[;}])\s*(import|export)\b|\bimport\(/m.test(readFileSync(file, "utf8"));

const HOOK = `let folders, urls;
export const initialize = (data) => void ({ folders, urls } = data);
export const resolve = (specifier, context, next) =>
  Object.hasOwn(urls, specifier) && folders.some((folder) => context.parentURL?.startsWith(folder))
    ? { url: urls[specifier], format: "module", shortCircuit: true }
    : next(specifier, context);`;

/**
 * Serves `import` to the dependency that holds `file`, and to its own. A resolve hook costs a thread and slows every
 * later import, so there is one only where a manifest names a supplied package. A confined process may start no
 * thread: there this returns false for an ES module that needs the hook, and the caller has to compile it.
 */
export function supplyToImport(file: string, supplied: SuppliedModules): boolean {
  const isPackage = (folder: string): boolean => {
    const parent = dirname(folder);
    if (basename(folder).startsWith("@")) return false;
    return basename(basename(parent).startsWith("@") ? dirname(parent) : parent) === "node_modules";
  };
  const folder = [...ancestors(dirname(file))].find(isPackage);
  if (!folder) return true;
  if ("permission" in process) {
    if (!needsSupply.has(folder)) needsSupply.set(folder, findSuppliedDependencies(folder, new Set()).size > 0);
    return !needsSupply.get(folder) || !hasModuleSyntax(file);
  }
  const found = findSuppliedDependencies(folder, scanned);
  if (found.size === 0) return true;

  const packages = [...found.values()].flat();
  const wanted = Object.entries(supplied).filter(([name]) =>
    packages.some((each) => `${name}/`.startsWith(`${each}/`)),
  );
  const urls = Object.fromEntries(wanted.map(([name, module]) => [name, pathToFileURL(module.file).href]));
  const folders = [...found.keys()].map((each) => pathToFileURL(each + sep).href);
  Module.register(`data:text/javascript,${encodeURIComponent(`${HOOK}//${scanned.size}`)}`, {
    data: { folders, urls },
  });
  return true;
}
