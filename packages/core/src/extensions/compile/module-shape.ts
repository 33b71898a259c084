// Takes a module's import and export statements out of its text, and says what they were.
import type {
  ExportDefaultDeclaration,
  ExportNamedDeclaration,
  Identifier,
  ImportDeclaration,
  Program,
  StringLiteral,
} from "@babel/types";
import { type Edits, endOf, NeedsBabel, startOf } from "./edits.ts";
import { boundNames } from "./find-uses.ts";

/** One export of another module, or without a `name` all of it. */
export interface Imported {
  from: string;
  name?: string;
}

export interface ModuleShape {
  /** In order. Where a statement has `locals`, TypeScript drops it unless one of them is used as a value. */
  requests: { from: string; locals?: string[] }[];
  /** By local name. */
  imports: Map<string, Imported>;
  /** By exported name: a local name, or what is passed on. */
  exports: Map<string, string | Imported>;
  exportsAllOf: Set<string>;
  /** Names that were imported with `type`. */
  typeNames: string[];
}

const nameOf = (node: Identifier | StringLiteral): string => (node.type === "Identifier" ? node.name : node.value);

function takeImport(shape: ModuleShape, { source, specifiers, importKind }: ImportDeclaration): void {
  const from = source.value;
  const locals: string[] = [];
  for (const each of specifiers) {
    const isNamed = each.type === "ImportSpecifier";
    if (importKind === "type" || (isNamed && each.importKind === "type")) shape.typeNames.push(each.local.name);
    else {
      const name = isNamed ? nameOf(each.imported) : each.type === "ImportDefaultSpecifier" ? "default" : undefined;
      shape.imports.set(each.local.name, { from, name });
      locals.push(each.local.name);
    }
  }
  if (importKind !== "type") shape.requests.push({ from, locals: specifiers.length > 0 ? locals : undefined });
}

function takeExportList(shape: ModuleShape, { source, specifiers, exportKind }: ExportNamedDeclaration): void {
  if (exportKind === "type") return;
  const values = specifiers.filter((each) => each.type !== "ExportSpecifier" || each.exportKind !== "type");
  if (source && (values.length > 0 || specifiers.length === 0)) shape.requests.push({ from: source.value });
  for (const each of values) {
    const name = each.type === "ExportSpecifier" ? nameOf(each.local) : undefined;
    shape.exports.set(nameOf(each.exported), source ? { from: source.value, name } : `${name}`);
  }
}

/** Returns the local name of the value. */
function takeDefault(edits: Edits, node: ExportDefaultDeclaration, spareName: string): string {
  const { declaration } = node;
  const [name] = declaration.type.endsWith("Declaration") ? boundNames(declaration) : [];
  const isStatement = name || declaration.type === "FunctionDeclaration";
  edits.replace(startOf(node), startOf(declaration), isStatement ? "" : `const ${spareName} =`);
  if (!isStatement) edits.insert(endOf(node), ";");
  else if (!name)
    edits.insert(edits.after(/(async\s+)?function(\s*\*|(?=\s*[(<]))/y, startOf(declaration)), ` ${spareName}`);
  return name ?? spareName;
}

/** `spareName` is for a default export that has none. `isType` tells of a name that was erased with the types. */
export function takeModuleShape(
  edits: Edits,
  program: Program,
  spareName: string,
  isType: (name: string) => boolean,
): ModuleShape {
  const shape: ModuleShape = {
    requests: [],
    imports: new Map(),
    exports: new Map(),
    exportsAllOf: new Set(),
    typeNames: [],
  };
  let defaultName = "";
  for (const node of program.body.filter((each) => edits.has(each))) {
    if (node.type === "ExportDefaultDeclaration") {
      if (node.declaration.type === "Identifier") defaultName = node.declaration.name;
      shape.exports.set("default", takeDefault(edits, node, spareName));
    } else if (node.type === "ExportNamedDeclaration" && node.declaration) {
      edits.replace(startOf(node), startOf(node.declaration));
      for (const name of boundNames(node.declaration)) shape.exports.set(name, name);
    } else if (/^(Import|Export)/.test(node.type)) {
      edits.erase(node, ";");
      if (node.type === "ImportDeclaration") takeImport(shape, node);
      if (node.type === "ExportNamedDeclaration") takeExportList(shape, node);
      if (node.type === "ExportAllDeclaration" && node.exportKind !== "type") {
        shape.requests.push({ from: node.source.value });
        shape.exportsAllOf.add(node.source.value);
      }
    }
  }
  // Whether it is a value too is not known yet.
  if (isType(defaultName) || shape.typeNames.includes(defaultName)) throw new NeedsBabel();
  return shape;
}
