// Rewrites an ES module as the body of a function of jiti's. As in Babel's output, an import is read where it is used,
// which lets modules import each other and supplied ones load lazily.
import { dirname } from "node:path";
import { pathToFileURL } from "node:url";
import type { Identifier, Program } from "@babel/types";
import { type Edits, endOf, NeedsBabel, startOf } from "./edits.ts";
import { findUses, type Uses } from "./find-uses.ts";
import { type Imported, takeModuleShape } from "./module-shape.ts";

export interface LinkOptions {
  filename: string;
  isAsync: boolean;
  /** Absent for JavaScript. */
  typeNames?: ReadonlySet<string>;
}

/**
 * What the module's code calls. As with Babel, an export that is not yet set reads as `undefined`, and another module may
 * replace it.
 */
const HELPERS = `{
  define(name, read) {
    const usual = { enumerable: true, configurable: true };
    const set = (value) => Object.defineProperty(exports, name, { ...usual, value, writable: true });
    Object.defineProperty(exports, "__esModule", { value: true });
    Object.defineProperty(exports, name, { ...usual, set, get() { try { return read(); } catch (error) { if (error?.name !== "ReferenceError") throw error; } } });
  },
  defineAll(other) {
    for (const name of Object.keys(other))
      if (name !== "default" && name !== "__esModule" && !Object.hasOwn(exports, name)) this.define(name, () => other[name]);
  },
  whole: (other) => (other?.__esModule ? other : { __proto__: null, ...(typeof other === "object" && other), default: other }),
  import(specifier) { return Promise.resolve().then(() => jitiImport(\`\${specifier}\`)).then(this.whole); },
}`.replace(/\n\s*/g, " ");

/** The output needs these, so a module with its own is left to Babel. */
const RESERVED = ["exports", "module", "Object", "Promise", "jitiImport", "jitiESMResolve"];

const quote = JSON.stringify;

/** Makes names that the source has nowhere. They are like Babel's, since errors show them. */
function nameMaker(source: string): (hint: string) => string {
  const taken = new Set(source.match(/\b_[\w$]*/g));
  const counts = new Map<string, number>();
  return (hint) => {
    const stem = `_${hint.replace(/\W+(.?)/g, (_, next) => next.toUpperCase()).replace(/^[_\d]+/, "")}`;
    let [name, count] = [stem, counts.get(stem) ?? 1];
    while (taken.has(name)) name = stem + ++count;
    counts.set(stem, count);
    taken.add(name);
    return name;
  };
}

function replaceMeta(edits: Edits, { metaMembers }: Uses, filename: string): void {
  const known = new Map([
    ["url", quote(pathToFileURL(filename).href)],
    ["dirname", quote(dirname(filename))],
    ["filename", quote(filename)],
    ["resolve", "jitiESMResolve"],
  ]);
  for (const member of metaMembers) {
    const text = known.get((member.property as Identifier).name);
    if (!text) throw new NeedsBabel();
    edits.replace(startOf(member), endOf(member), text);
  }
}

export function linkModule(edits: Edits, program: Program, { filename, isAsync, typeNames }: LinkOptions): string {
  const newName = nameMaker(edits.source);
  const [helpers, whole, spareName] = [newName("link"), newName("whole"), newName("default")];
  const shape = takeModuleShape(edits, program, spareName, (name) => typeNames?.has(name) === true);
  const uses = findUses(edits, program, shape.imports);
  const hides = (name: string): boolean => uses.declared.has(name);
  if ([...shape.imports.keys(), ...RESERVED].some(hides)) throw new NeedsBabel();
  if (!isAsync && hides("require")) throw new NeedsBabel();

  const used = new Set<unknown>([...uses.references.map(({ node }) => node.name), ...shape.exports.values()]);
  const variables = new Map<string, string>();
  for (const { from, locals } of shape.requests) {
    if (variables.has(from) || (typeNames && locals && !locals.some((name) => used.has(name)))) continue;
    variables.set(from, newName(from.replace(/^.*\/|\.\w+$/g, "")));
  }
  const wanted = new Set<string>();
  function accessOf({ from, name }: Imported): string {
    if (name === undefined || name === "default") wanted.add(from);
    const variable = `${variables.get(from)}`;
    if (name === undefined) return variable;
    return /^[A-Za-z_$][\w$]*$/.test(name) ? `${variable}.${name}` : `${variable}[${quote(name)}]`;
  }

  for (const { node, role } of uses.references) {
    if (role === "assigned") throw new NeedsBabel();
    const value = accessOf(shape.imports.get(node.name) as Imported);
    const text = { value, callee: `(0, ${value})`, shorthand: `${node.name}: ${value}` }[role];
    edits.replace(startOf(node), endOf(node), text);
  }
  for (const keyword of uses.dynamicImports) edits.replace(startOf(keyword), endOf(keyword), `${helpers}.import`);
  replaceMeta(edits, uses, filename);
  // A line that now starts with a bracket, or ends sooner, would otherwise join its neighbour.
  for (const node of uses.unterminated) edits.insert(endOf(node), ";");

  // `Object.values` of a module goes by the order of the names.
  const sorted = [...shape.exports].sort(([a], [b]) => (a < b ? -1 : 1));
  const head = sorted.flatMap(([name, local]) => {
    const imported = typeof local === "string" ? shape.imports.get(local) : local;
    // Any other name is a type's.
    if (!imported && local !== spareName && !hides(`${local}`)) return [];
    return `${helpers}.define(${quote(name)}, () => ${imported ? accessOf(imported) : local});`;
  });
  for (const [from, variable] of variables) {
    const module = `${isAsync ? "await jitiImport" : "require"}(${quote(from)})`;
    head.push(`var ${variable} = ${wanted.has(from) ? `${whole}(${module})` : module};`);
    if (shape.exportsAllOf.has(from)) head.push(`${helpers}.defineAll(${variable});`);
  }
  // In a block, the module may declare its own `require` and `__dirname`.
  return `"use strict"; const ${helpers} = ${HELPERS}, ${whole} = ${helpers}.whole; { ${head.join(" ")} ${edits}\n}`;
}
