import { existsSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve, sep } from "node:path";
import { tryOrUndefined } from "../base/errors.ts";
import { readPackageJson } from "../base/json.ts";
import { ancestors, isInside } from "../base/paths.ts";
import { containsHome } from "../base/real-target.ts";
import type { Locations } from "../config/locations.ts";
import { scanImports } from "../resources/scan-imports.ts";
import type { ExtensionSource } from "../resources/types.ts";
import { candidatesFor } from "../trust/import-closure.ts";
import { jitiFolder } from "./jiti-folder.ts";

const DEPENDENCIES = ["dependencies", "optionalDependencies", "peerDependencies"];
const PACKAGE_NAME = /^(@[\w~-][\w.~-]*\/)?[\w~-][\w.~-]*$/;

/** What the child itself runs on: pi's built files, the manifest that makes them modules, and the compiler. */
export function runtimeCode(script: string): string[] {
  const dist = dirname(script);
  const manifest = [...ancestors(dist)].map((folder) => join(folder, "package.json")).find(existsSync);
  return [dist, manifest ?? [], jitiFolder(script)].flat();
}

/** Not data: an import must be no way to read a file of settings or keys. */
const CODE = /\.[cm]?[jt]sx?$|[/\\]package\.json$/;

/** The repository or project that holds `root`, or else the folder beside it. Never the whole home folder. */
function enclosingProject(root: string): string {
  const folders = [...ancestors(root)].filter((folder) => !containsHome(folder));
  const holding = (name: string): string | undefined =>
    folders.find((folder) => existsSync(join(folder, name)) && (name === ".git" || folder !== root));
  return holding(".git") ?? holding(".pi") ?? holding("package.json") ?? folders[1] ?? root;
}

/** The modules that an editable extension imports by a relative path, such as `../shared.ts`. */
export function importedCode(root: string, entries: readonly string[]): string[] {
  const top = enclosingProject(root);
  const modules = new Set(entries.map((entry) => realpathSync(entry)));
  for (const file of modules) {
    const relative = scanImports(readFileSync(file, "utf8")).specifiers.filter((name) => /^\.\.?(\/|$)/.test(name));
    for (const path of relative.flatMap((name) => candidatesFor(resolve(dirname(file), name)))) {
      const real = realpathSync(path);
      if (CODE.test(real) && isInside(top, real)) modules.add(real);
    }
  }
  return [...modules].filter((file) => isInside(top, file));
}

/** An extension's folder, what it imports beside that, and wherever Node would find its dependencies: hoisted above it, or behind links. */
export function ownCode(
  source: Pick<ExtensionSource, "sourceInfo" | "entries" | "tree">,
  locations: Locations,
): string[] {
  const root = source.sourceInfo.baseDir ?? dirname(source.sourceInfo.path);
  // A stored tree holds all of its dependencies.
  if (source.tree) return [root];

  const { gitRoot, projectRoot } = locations;
  const repository = gitRoot && !containsHome(gitRoot) ? gitRoot : projectRoot;
  // Anyone who can commit can make a link, so a repository's links lead only to its own files and installed packages.
  const committed = source.sourceInfo.scope === "project" && isInside(repository, root);
  const mayFollow = (real: string): boolean =>
    !committed || isInside(repository, real) || real.split(sep).includes("node_modules");
  // A package.json in the home folder does not make that an extension's own.
  const folders = containsHome(root) ? [] : [root];
  const reached = folders.map((folder) => realpathSync(folder));
  const isReached = (real: string): boolean => reached.some((folder) => isInside(folder, real));
  const found = [...folders, ...source.entries.filter((entry) => mayFollow(realpathSync(entry)))];
  found.push(...importedCode(realpathSync(root), source.entries).filter((file) => !isReached(file)));
  const add = (path: string): boolean => {
    const real = realpathSync(path);
    if (isReached(real) || !mayFollow(real) || containsHome(real)) return false;
    found.push(path);
    reached.push(real);
    return true;
  };

  function addDependencies(folder: string, fields: string[]): void {
    const places = [...ancestors(folder)].map((above) => join(above, "node_modules")).filter(existsSync);
    for (const place of places) if (basename(realpathSync(place)) === "node_modules") add(place);
    // Node reports a damaged one, should the package ever be imported.
    const manifest = tryOrUndefined(() => readPackageJson(folder)) ?? {};
    for (const name of fields.flatMap((field) => Object.keys(Object(manifest[field])))) {
      const path = PACKAGE_NAME.test(name) && places.map((place) => join(place, name)).find(existsSync);
      if (path && existsSync(join(path, "package.json")) && add(path))
        addDependencies(realpathSync(path), DEPENDENCIES);
    }
  }
  addDependencies(realpathSync(root), [...DEPENDENCIES, "devDependencies"]);
  return found;
}
