// Finds and reads the modules of a package, within a limit that is the same on every machine.
import { realpathSync, statSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join, relative, resolve } from "node:path";
import { tryOrUndefined } from "@pi-market/core/base/errors";
import { readText } from "@pi-market/core/base/files";
import { readPackageJson } from "@pi-market/core/base/json";
import { ancestors, isInside, portablePath } from "@pi-market/core/base/paths";
import { isRecord } from "@pi-market/core/base/record";
import { pathType } from "@pi-market/core/resources/folder";
import { isSuppliedPackage } from "@pi-market/core/resources/supplied-names";
import { candidatesFor } from "@pi-market/core/trust/import-closure";
import { indexModule, type Module } from "./module.ts";
import { CODE, parseModule } from "./syntax.ts";

/** A tree's size follows its punctuation and lines, not its bytes. A bundle of 4 MB has under half of this. */
const MAX_MARKS = 1_500_000;
/** For the scripts that a package starts. Whatever they need can be asked for, and may be a second copy of it all. */
const MAX_SCRIPT_MARKS = 50_000;
const MAX_BYTES = 32 * 2 ** 20;
const MAX_MODULES = 5000;

export const isRelative = (specifier: string): boolean => /^\.\.?(\/|$)/.test(specifier);
export const packageOf = (specifier: string): string =>
  specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");

interface Package {
  dir: string;
  json: Record<string, unknown>;
}

const packageAt = (dir: string): Package => ({ dir, json: tryOrUndefined(() => readPackageJson(dir)) ?? {} });
const namesIn = ({ json }: Package, ...fields: string[]): string[] =>
  fields.flatMap((field) => Object.keys(Object(json[field])));

/** Only a library that is written for pi calls its API. What others use is asked for at first use. */
const isForPi = (library: Package): boolean =>
  isRecord(library.json.pi) ||
  namesIn(library, "dependencies", "peerDependencies").some((name) => isSuppliedPackage(name) && !/typebox/.test(name));

const ADDON_LOADERS = /^(bindings|nan|node-addon-api|node-gyp-build|prebuild-install|@mapbox\/node-pre-gyp)$/;

/** Judged by package.json alone, since which binaries are installed depends on the machine. */
const hasAddon = (library: Package): boolean =>
  Boolean(library.json.gypfile ?? library.json.napi) ||
  namesIn(library, "dependencies").some((name) => ADDON_LOADERS.test(name));

function findLibrary(from: Package, name: string): Package | undefined {
  const folders = [...ancestors(from.dir)].map((folder) => join(folder, "node_modules", name));
  const dir = folders.find((folder) => pathType(folder) === "folder");
  return dir ? packageAt(realpathSync(dir)) : undefined;
}

/** The target of an entry of `exports` or `imports`, under the conditions that Node has. */
function targetOf(entry: unknown): string | undefined {
  if (!isRecord(entry)) return [entry].flat().find((each) => typeof each === "string");
  const condition = Object.keys(entry).find((key) => /^(node|import|require|default)$/.test(key));
  return condition && targetOf(entry[condition]);
}

function resolveSubpath(map: unknown, wanted: string): string | undefined {
  for (const [key, entry] of Object.entries(Object(map))) {
    const [start = "", end] = key.split("*");
    if (key === wanted) return targetOf(entry);
    if (end !== undefined && wanted.startsWith(start) && wanted.endsWith(end))
      return targetOf(entry)
        ?.split("*")
        .join(wanted.slice(start.length, wanted.length - end.length));
  }
  return wanted === "." ? targetOf(map) : undefined;
}

export class Modules {
  /** In the order in which they were reached. It grows as imports are followed. */
  readonly all: Module[] = [];
  readonly syntaxErrors: string[] = [];
  /** The first module that was past the limit. */
  unread: string | undefined;
  readonly #root: Package;
  readonly #byFile = new Map<string, Module | undefined>();
  readonly #packages = new Map<Module, Package>();
  readonly #imports = new Map<string, Module | undefined>();
  readonly #scripts = new Set<Module>();
  #marks = 0;
  #scriptMarks = 0;
  #bytes = 0;
  /** Set where its dependencies may not be there yet: the ones that were looked for, and whether a path led among them. */
  readonly #passedOver?: { names: Set<string>; hasPath?: boolean };

  /** With `isBare` nothing in `node_modules` is looked at. */
  constructor(dir: string, { isBare = false } = {}) {
    this.#root = packageAt(realpathSync(dir));
    if (isBare) this.#passedOver = { names: new Set() };
  }

  /** Whether the dependencies, as they are now, would have changed nothing of what was read. */
  missedNothing(): boolean {
    const { names = [], hasPath } = this.#passedOver ?? {};
    const libraries = [...names].flatMap((name) => findLibrary(this.#root, name) ?? []);
    return !hasPath && !libraries.some((each) => isForPi(each) || hasAddon(each));
  }

  /** Whether it is the package's own, and no library's. */
  isOwn = (module: Module): boolean => this.#packages.get(module) === this.#root;

  /** `path` is absolute, or from the package's folder. */
  open(path: string, within = this.#root, isScript = false): Module | undefined {
    const wanted = resolve(within.dir, path);
    if (this.#passedOver && /node_modules/i.test(relative(within.dir, wanted))) {
      this.#passedOver.hasPath = true;
      return undefined;
    }
    const file = tryOrUndefined(() => realpathSync(candidatesFor(wanted)[0] ?? "\0"));
    if (!file || !CODE.test(file) || !isInside(within.dir, file)) return undefined;
    if (isScript && this.#scriptMarks > MAX_SCRIPT_MARKS) return this.#byFile.get(file);
    if (!this.#byFile.has(file)) this.#byFile.set(file, this.#read(file, within, isScript));
    return this.#byFile.get(file);
  }

  openScript(path: string): void {
    this.open(path, this.#root, true);
  }

  imported(from: Module, specifier: string): Module | undefined {
    const key = `${dirname(from.file)}\0${specifier}`;
    if (!this.#imports.has(key)) this.#imports.set(key, this.#resolve(from, specifier));
    return this.#imports.get(key);
  }

  isAddon(from: Module, specifier: string): boolean {
    if (specifier.endsWith(".node")) return true;
    const library = this.#library(from, specifier);
    return library !== undefined && hasAddon(library);
  }

  #resolve(from: Module, specifier: string): Module | undefined {
    const own = this.#packages.get(from) ?? this.#root;
    if (isRelative(specifier)) return this.open(resolve(dirname(from.file), specifier), own, this.#scripts.has(from));
    if (specifier.startsWith("#")) return this.open(resolveSubpath(own.json.imports, specifier) ?? specifier, own);
    const name = packageOf(specifier);
    const library = name === own.json.name ? own : this.#library(from, specifier);
    if (!library || (library !== own && !isForPi(library))) return undefined;
    const path = `.${specifier.slice(name.length)}`;
    const main = path === "." ? targetOf(library.json.main) : undefined;
    return this.open(resolveSubpath(library.json.exports, path) ?? main ?? path, library);
  }

  /** Only a listed dependency is sure to be in the package's tree, and not something else that this machine has. */
  #library(from: Module, specifier: string): Package | undefined {
    const [own, name] = [this.#packages.get(from) ?? this.#root, packageOf(specifier)];
    if (isBuiltin(specifier) || isSuppliedPackage(name) || !/^\w|^@\w[^/]*\/\w/.test(name)) return undefined;
    if (!namesIn(own, "dependencies").includes(name)) return undefined;
    this.#passedOver?.names.add(name);
    return this.#passedOver ? undefined : findLibrary(own, name);
  }

  #read(file: string, within: Package, isScript: boolean): Module | undefined {
    const path = portablePath(within.dir, file);
    const name = within === this.#root ? path : `node_modules/${within.json.name}/${path}`;
    this.#bytes += statSync(file).size;
    const source = this.#bytes > MAX_BYTES ? undefined : (readText(file) ?? "");
    const marks = source?.replace(/[\w \t]+/g, "").length ?? 0;
    this.#marks += marks;
    if (isScript) this.#scriptMarks += marks;
    if (source === undefined || this.#marks > MAX_MARKS || this.all.length >= MAX_MODULES) {
      this.unread ??= name;
      return undefined;
    }
    const { tree, fault } = parseModule(name, source);
    if (fault && within === this.#root) this.syntaxErrors.push(fault);
    const module = indexModule(file, name, tree);
    this.all.push(module);
    if (isScript) this.#scripts.add(module);
    this.#packages.set(module, within);
    return module;
  }
}
