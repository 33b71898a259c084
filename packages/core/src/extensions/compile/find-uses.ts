// One walk over a module, for what link-module.ts has to rewrite in it.
import type { Identifier, MemberExpression, Node, Program } from "@babel/types";
import { type Edits, NeedsBabel, startOf } from "./edits.ts";

/** A call must not get the imported module as its `this`, and `{ a }` must keep its key. */
type Role = "value" | "callee" | "shorthand" | "assigned";

export interface Uses {
  /** Of imported names, where no inner declaration hides them. */
  references: { node: Identifier; role: Role }[];
  /** The top level's own names. */
  declared: Set<string>;
  /** The keyword of each `import()`. */
  dynamicImports: Node[];
  /** Each `import.meta.NAME`. */
  metaMembers: MemberExpression[];
  /** Statements and fields that end with no semicolon. */
  unterminated: Node[];
}

interface Scope {
  names: Set<string>;
  parent?: Scope;
  /** A `var` goes no further up. */
  holdsVar?: boolean;
}

const words = (text: string): Set<string> => new Set(text.split(/\s+/));
const FUNCTIONS = words(`FunctionDeclaration FunctionExpression ArrowFunctionExpression
  ObjectMethod ClassMethod ClassPrivateMethod`);
const BLOCKS = words(`BlockStatement StaticBlock SwitchStatement CatchClause ClassExpression
  ForStatement ForInStatement ForOfStatement`);
const TERMINATED = words(`ExpressionStatement VariableDeclaration ReturnStatement ThrowStatement BreakStatement
  ContinueStatement DoWhileStatement DebuggerStatement Directive ClassProperty ClassPrivateProperty`);
const ASSIGNERS = words("UpdateExpression ArrayPattern ObjectPattern RestElement");
/** What an expression can be wrapped in and still be called as it is. */
const WRAPPERS = words(`ParenthesizedExpression TSAsExpression TSSatisfiesExpression TSNonNullExpression
  TSInstantiationExpression`);

/** The names that a declaration or a pattern binds. */
export function boundNames(node: Node | null | undefined): string[] {
  switch (node?.type) {
    case "Identifier":
      return [node.name];
    case "VariableDeclaration":
      return node.declarations.flatMap(({ id }) => boundNames(id));
    case "FunctionDeclaration":
    case "FunctionExpression":
    case "ClassDeclaration":
    case "ClassExpression":
      return boundNames(node.id);
    case "ObjectPattern":
      return node.properties.flatMap((each) => boundNames(each.type === "RestElement" ? each : each.value));
    case "ArrayPattern":
      return node.elements.flatMap(boundNames);
    case "AssignmentPattern":
      return boundNames(node.left);
    case "RestElement":
      return boundNames(node.argument);
    case "TSParameterProperty":
      return boundNames(node.parameter);
    default:
      return [];
  }
}

/** Nothing where an identifier is only a name, as after a dot. */
function roleIn(parent: Node, key: string, outer: Role): Role | undefined {
  if (key === "property" || key === "key") return "computed" in parent && parent.computed ? "value" : undefined;
  if (key === "label" || parent.type === "PrivateName") return undefined;
  if (key === "tag" || (key === "callee" && parent.type !== "NewExpression")) return "callee";
  if (parent.type === "ObjectProperty") return parent.shorthand && outer !== "assigned" ? "shorthand" : outer;
  if (ASSIGNERS.has(parent.type) || (key === "left" && /^(Assignment|For)/.test(parent.type))) return "assigned";
  return WRAPPERS.has(parent.type) ? outer : "value";
}

/** A declaration's own identifier counts as a use too, and is dropped with all else that it hides. */
export function findUses(edits: Edits, program: Program, imported: ReadonlyMap<string, unknown>): Uses {
  const top: Scope = { names: new Set(), holdsVar: true };
  const candidates: { node: Identifier; role: Role; scope: Scope }[] = [];
  const uses: Uses = { references: [], declared: top.names, dynamicImports: [], metaMembers: [], unterminated: [] };

  function declare(scope: Scope, node: Node | null | undefined): void {
    for (const name of boundNames(node)) scope.names.add(name);
  }

  /** Declares the node's names, and returns the scope of its children. */
  function enter(node: Node, parent: Node, outer: Scope): Scope {
    if (node.type === "VariableDeclaration") {
      if (node.kind.endsWith("using")) throw new NeedsBabel();
      let scope = outer;
      while (node.kind === "var" && !scope.holdsVar) scope = scope.parent ?? top;
      declare(scope, node);
    } else if (node.type === "FunctionDeclaration" || node.type === "ClassDeclaration") declare(outer, node);
    if (!FUNCTIONS.has(node.type) && !BLOCKS.has(node.type)) return outer;
    const holdsVar = node.type === "StaticBlock" || (node.type === "BlockStatement" && FUNCTIONS.has(parent.type));
    const scope: Scope = { names: new Set(), parent: outer, holdsVar };
    if (node.type.endsWith("Expression")) declare(scope, node);
    if (node.type === "CatchClause") declare(scope, node.param);
    if ("params" in node) for (const each of node.params) declare(scope, each);
    return scope;
  }

  function visit(node: Node, parent: Node, key: string, outer: Scope, outerRole: Role): void {
    if (node.type === "Identifier") {
      // Spelt with an escape, it could be one of the names that the output makes up.
      if (!edits.source.startsWith(node.name, startOf(node))) throw new NeedsBabel();
      const role = imported.has(node.name) && roleIn(parent, key, outerRole);
      if (role) candidates.push({ node, role, scope: outer });
      return;
    }
    // In a script, which the output is, this starts a comment.
    if (node.type === "UnaryExpression" && edits.source.startsWith("<!--", startOf(node) - 1)) throw new NeedsBabel();
    if (node.type === "Import") uses.dynamicImports.push(node);
    if (node.type === "MetaProperty") {
      if (node.meta.name !== "import") return;
      if (parent.type !== "MemberExpression" || parent.computed) throw new NeedsBabel();
      uses.metaMembers.push(parent);
      return;
    }
    const isInLoopHead = key === "init" || key === "left";
    if (TERMINATED.has(node.type) && !isInLoopHead && edits.source[(node.end ?? 0) - 1] !== ";")
      uses.unterminated.push(node);
    const scope = enter(node, parent, outer);
    const passesRole = WRAPPERS.has(node.type) || node.type === "ObjectProperty";
    const role = (passesRole && roleIn(parent, key, outerRole)) || "value";
    // A method's computed key and the value of a `switch` lie outside the scope that their node opens.
    edits.forEachChild(node, (child, name) =>
      visit(child, node, name, name === "key" || name === "discriminant" ? outer : scope, role),
    );
  }
  visit(program, program, "", top, "value");

  uses.references = candidates.filter(({ node, scope }) => {
    for (let at: Scope | undefined = scope; at; at = at.parent) if (at.names.has(node.name)) return false;
    return true;
  });
  return uses;
}
