// One walk over a module's tree, which notes where each name gets its value and lists the nodes worth a look.
import { findParent, isCall, isCast, isClass, isFunction, isMember, type Node, nameOf, unwrap } from "./syntax.ts";

/** Where a value comes from, and the keys that destructuring then takes. `*` is any element. */
export type Origin = { keys: string[] } & (
  | { node: Node }
  | { specifier: string; at: Node }
  | { parameter: number; isRest: boolean }
);

export type Fields = Map<string, Node[]>;

export interface Binding {
  name: string;
  scope: Scope;
  /** The name of its declared type. */
  type?: string;
  origins: Origin[];
  /** What `name.key = …` and `name.push(…)` put into it. */
  fields?: Fields;
  pushed?: Node[];
}

export interface Scope {
  module: Module;
  parent?: Scope;
  /** The function that it is, or is inside. */
  fn?: Node;
  bindings?: Map<string, Binding>;
}

export interface Module {
  file: string;
  /** From the package's folder. */
  name: string;
  /** `import` and `export … from` declarations, other than those of types. */
  declarations: Node[];
  exports: Map<string, Origin[]>;
  /** Those of `export *` and `module.exports = …`. */
  exportsAll: Origin[];
  calls: Node[];
  members: Node[];
  /** Of objects, patterns and classes. */
  properties: Node[];
  /** Assignments, and uses of `delete` and `++`. */
  changes: Node[];
  /** Template literals and sums. */
  joinedTexts: Node[];
  returns: Map<Node, Node[]>;
  /** The functions with a `throw` of their own. */
  throwers: Set<Node>;
  /** What each class assigns to `this`. */
  instanceFields: Map<Node, Fields>;
  /** The identifiers outside types and imports. */
  usedNames: Set<string>;
}

export function addTo<TKey, TValue>(map: Map<TKey, TValue[]>, key: TKey, value: TValue): void {
  const list = map.get(key);
  if (list) list.push(value);
  else map.set(key, [value]);
}

export function bindingOf({ scope, name }: Node): Binding | undefined {
  for (let at: Scope | undefined = scope; at; at = at.parent) {
    const binding = at.bindings?.get(name);
    if (binding) return binding;
  }
  return undefined;
}

/** The class or object that `this` stands for. */
export function ownerOfThis(node: Node): Node | undefined {
  const isOwner = (above: Node): boolean => isClass(above) || (isFunction(above) && !/^(Arrow|Class)/.test(above.type));
  const found = findParent(node, isOwner);
  if (!found || isClass(found)) return found;
  const holder = found.type === "ObjectMethod" ? found.parent : found.parent?.parent;
  return holder?.type === "ObjectExpression" ? holder : undefined;
}

/** Calls `found` with each name in a pattern, and each origin of its value. */
function unpack(pattern: Node | null, origin: Origin | undefined, found: (id: Node, origin?: Origin) => void): void {
  const at = (key: string): Origin | undefined => origin && { ...origin, keys: [...origin.keys, key] };
  if (pattern?.type === "Identifier") found(pattern, origin);
  else if (pattern?.type === "TSParameterProperty") unpack(pattern.parameter, origin, found);
  else if (pattern?.type === "RestElement") unpack(pattern.argument, origin, found);
  else if (pattern?.type === "AssignmentPattern") {
    unpack(pattern.left, origin, found);
    if (pattern.left.type === "Identifier") found(pattern.left, { node: pattern.right, keys: [] });
  } else if (pattern?.type === "ArrayPattern") {
    pattern.elements.forEach((each, index) => void unpack(each, at(String(index)), found));
  } else if (pattern?.type === "ObjectPattern") {
    for (const each of pattern.properties) {
      if (each.type === "RestElement") unpack(each, origin, found);
      else unpack(each.value as Node, at(nameOf(each) ?? "*"), found);
    }
  }
}

function declare(scope: Scope, id: Node, origin?: Origin): void {
  scope.bindings ??= new Map();
  const type = id.typeAnnotation?.typeAnnotation?.typeName?.name;
  const binding = scope.bindings.get(id.name) ?? { name: id.name, scope, type, origins: [] };
  scope.bindings.set(id.name, binding);
  if (origin) binding.origins.push(origin);
}

function declareVariables(node: Node): void {
  let { scope } = node;
  if (node.kind === "var") while (scope.parent && scope.parent.fn === scope.fn) scope = scope.parent;
  const loop = node.parent?.type === "ForOfStatement" && node.parent.left === node ? node.parent : undefined;
  for (const { id, init } of node.declarations) {
    const origin = loop ? { node: loop.right, keys: ["*"] } : init && { node: init, keys: [] };
    unpack(id, origin ?? undefined, (name, from) => {
      declare(scope, name, from);
      if (node.parent?.type === "ExportNamedDeclaration") exportAs(scope.module, name.name, name);
    });
  }
}

const exportAs = ({ exports }: Module, name: string, node: Node): void => addTo(exports, name, { node, keys: [] });
export const specifierName = (node: Node): string => node.name ?? (node.value as string);

function noteDeclaration(module: Module, node: Node): void {
  const specifier = node.source?.value as string | undefined;
  if (specifier !== undefined) module.declarations.push(node);
  const from = (...keys: string[]): Origin => ({ specifier: specifier ?? "", at: node, keys });
  if (node.type === "ExportAllDeclaration") module.exportsAll.push(from());
  if (node.type === "ExportDefaultDeclaration") exportAs(module, "default", node.declaration);
  else if (node.declaration?.id) exportAs(module, node.declaration.id.name, node.declaration);
  for (const { type, local, imported, exported } of node.specifiers ?? []) {
    if (type === "ImportSpecifier") declare(node.scope, local, from(specifierName(imported)));
    else if (type === "ImportDefaultSpecifier") declare(node.scope, local, from("default"));
    else if (type === "ImportNamespaceSpecifier") declare(node.scope, local, from());
    else if (specifier === undefined) exportAs(module, specifierName(exported), local);
    else addTo(module.exports, specifierName(exported), local ? from(specifierName(local)) : from());
  }
}

function noteInstanceField(module: Module, at: Node, key: string, value: Node): void {
  const owner = ownerOfThis(at);
  if (!owner) return;
  if (!module.instanceFields.has(owner)) module.instanceFields.set(owner, new Map());
  addTo(module.instanceFields.get(owner) as Fields, key, value);
}

/** Once every name is declared, since an assignment can come before that. */
function noteAssignment(module: Module, node: Node): void {
  const left = unwrap(node.left);
  const value = node.operator === "+=" ? node : node.right;
  if (!isMember(left)) {
    unpack(left, { node: value, keys: [] }, (id, origin) => origin && bindingOf(id)?.origins.push(origin));
    return;
  }
  const [object, key] = [unwrap(left.object), nameOf(left) ?? "*"];
  const binding = object.type === "Identifier" ? bindingOf(object) : undefined;
  if (object.type === "ThisExpression") noteInstanceField(module, node, key, value);
  else if (binding) {
    binding.fields ??= new Map();
    addTo(binding.fields, key, value);
  } else if (nameOf(object) === "exports") exportAs(module, key, value);
  else if (object.name === "module" && key === "exports") {
    // A bundler passes its exports through a helper.
    const wholes = isCall(value) && value.arguments.length === 1 ? [value, ...value.arguments] : [value];
    for (const whole of wholes) module.exportsAll.push({ node: whole, keys: [] });
  }
}

/** A bundler writes a module's exports as `helper(exports, { name: () => value })`. */
function noteGetters({ scope, callee, arguments: [target, getters] }: Node): void {
  if (scope.fn || isMember(callee) || target?.type !== "Identifier" || getters?.type !== "ObjectExpression") return;
  const binding = bindingOf(target);
  for (const property of getters.properties) {
    const getter = property.value as Node | undefined;
    if (!binding || getter?.type !== "ArrowFunctionExpression" || getter.body.type !== "Identifier") return;
    binding.fields ??= new Map();
    addTo(binding.fields, nameOf(property) ?? "*", getter.body);
  }
}

function notePush({ callee, arguments: items }: Node): void {
  if (!isMember(callee) || !/^(push|unshift|add)$/.test(nameOf(callee) ?? "")) return;
  const binding = callee.object.type === "Identifier" ? bindingOf(callee.object) : undefined;
  if (!binding) return;
  binding.pushed ??= [];
  for (const item of items) binding.pushed.push(item);
}

/** Keeps every look upwards short. Only generated tables of text go deeper. */
const MAX_DEPTH = 400;
const OPENS_SCOPE = /^(BlockStatement|For(In|Of)?Statement|SwitchStatement|CatchClause)$/;
const KEPT_TYPESCRIPT = /^TS(ParameterProperty|Module(Declaration|Block))$/;

/** Gives the scope of the node's children. */
function visit(module: Module, node: Node): Scope {
  const { type, scope } = node;
  if (type === "Identifier") module.usedNames.add(node.name);
  else if (isMember(node)) module.members.push(node);
  else if (isCall(node)) module.calls.push(node);
  else if (type === "VariableDeclaration") declareVariables(node);
  else if (type === "ReturnStatement" && scope.fn && node.argument) addTo(module.returns, scope.fn, node.argument);
  else if (type === "ThrowStatement" && scope.fn) module.throwers.add(scope.fn);
  else if (type === "TemplateLiteral" || node.operator === "+") module.joinedTexts.push(node);
  else if (type === "AssignmentExpression" || type === "UpdateExpression" || node.operator === "delete")
    module.changes.push(node);
  else if (node.key) module.properties.push(node);
  else if (/^(Import|Export\w+)Declaration$/.test(type)) noteDeclaration(module, node);
  else if (OPENS_SCOPE.test(type)) return { module, parent: scope, fn: scope.fn };
  else if (type === "TSParameterProperty")
    unpack(node, undefined, (id) => noteInstanceField(module, node, id.name, id));

  if (!isFunction(node) && !isClass(node)) return scope;
  const inner: Scope = { module, parent: scope, fn: isClass(node) ? scope.fn : node };
  if (node.id) declare(type.endsWith("Declaration") ? scope : inner, node.id, { node, keys: [] });
  node.params?.forEach((pattern, parameter) => {
    const origin = { parameter, isRest: pattern.type === "RestElement", keys: [] };
    unpack(pattern, origin, (id, from) => declare(inner, id, from));
  });
  if (type === "ArrowFunctionExpression" && node.body.type !== "BlockStatement") addTo(module.returns, node, node.body);
  return inner;
}

const isErased = (node: Node): boolean =>
  node.importKind === "type" ||
  node.exportKind === "type" ||
  (node.type.startsWith("TS") && !isCast(node) && !KEPT_TYPESCRIPT.test(node.type));

function childrenOf(node: Node): Node[] {
  const children: Node[] = [];
  for (const value of Object.values(node)) {
    if (typeof value !== "object" || value === node.parent) continue;
    for (const child of Array.isArray(value) ? value : [value])
      if (child?.type && !isErased(child)) children.push(child);
  }
  return children;
}

export function indexModule(file: string, name: string, tree: Node | undefined): Module {
  const module: Module = {
    ...{ file, name, declarations: [], exports: new Map(), exportsAll: [], calls: [], members: [], properties: [] },
    ...{ changes: [], joinedTexts: [], returns: new Map(), instanceFields: new Map(), usedNames: new Set() },
    throwers: new Set(),
  };
  // A stack and no recursion, since a tree can be as deep as its author likes.
  const waiting = tree ? [Object.assign(tree, { scope: { module }, depth: 0 })] : ([] as Node[]);
  for (let node = waiting.pop(); node; node = waiting.pop()) {
    node.line = node.loc?.start.line ?? 0;
    // Half of a tree's memory.
    node.loc = undefined;
    const scope = visit(module, node);
    if (node.type === "ImportDeclaration" || node.depth > MAX_DEPTH) continue;
    for (const child of childrenOf(node).reverse()) {
      child.parent = node;
      child.scope = scope;
      child.depth = node.depth + 1;
      waiting.push(child);
    }
  }
  for (const node of module.changes) if (node.left) noteAssignment(module, node);
  for (const call of module.calls) {
    notePush(call);
    noteGetters(call);
  }
  return module;
}
