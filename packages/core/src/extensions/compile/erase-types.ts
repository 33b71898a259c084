// Blanks out TypeScript's syntax. Imports and exports are left to module-shape.ts.
import type { ArrowFunctionExpression, Class, ClassMethod, Identifier, Node, Program } from "@babel/types";
import { type Edits, endOf, NeedsBabel, startOf } from "./edits.ts";

const TYPE_KEYS = new Set(["typeAnnotation", "returnType", "typeParameters", "superTypeParameters"]);
const TYPE_DECLARATIONS = new Set([
  ...["TSInterfaceDeclaration", "TSTypeAliasDeclaration", "TSDeclareFunction"],
  ...["TSDeclareMethod", "TSIndexSignature"],
]);
const MODIFIERS = /\b(public|private|protected|readonly|override)\b/g;

function isTypeOnly(node: Node): boolean {
  if (node.type === "ExportNamedDeclaration" || node.type === "ExportDefaultDeclaration")
    return !!node.declaration && isTypeOnly(node.declaration);
  if (node.type === "ClassProperty" && node.abstract) return true;
  return TYPE_DECLARATIONS.has(node.type) || ("declare" in node && node.declare === true);
}

function eraseModifiers(edits: Edits, start: number, end: number): void {
  for (const { index, 0: word } of edits.source.slice(start, end).matchAll(MODIFIERS))
    edits.replace(start + index, start + index + word.length);
}

/** Its range takes in its `?`, its `!` and its type. */
function eraseAfterName(edits: Edits, node: Identifier): void {
  if (!node.optional && !node.typeAnnotation) return;
  if (!edits.source.startsWith(node.name, startOf(node))) throw new NeedsBabel();
  edits.replace(startOf(node) + node.name.length, endOf(node));
  if (node.typeAnnotation) edits.skip(node.typeAnnotation);
}

/** No line break may come before the arrow, or after a `return` or an `async` in front. */
function eraseArrowTypes(edits: Edits, { typeParameters, returnType }: ArrowFunctionExpression): void {
  if (typeParameters) edits.erase(typeParameters, "(", undefined, edits.after(/\s*\(/y, endOf(typeParameters)));
  if (!returnType) return;
  edits.after(/(?<=\) *)/y, startOf(returnType));
  edits.erase(returnType, "=>", undefined, edits.after(/\s*=>/y, endOf(returnType)));
}

function eraseClassHead(edits: Edits, node: Class): void {
  if ("abstract" in node && node.abstract) edits.replace(startOf(node), edits.after(/abstract/y, startOf(node)));
  const last = node.implements?.at(-1);
  if (!last) return;
  const before = node.superTypeParameters ?? node.superClass ?? node.typeParameters ?? node.id;
  edits.replace(before ? endOf(before) : edits.after(/class/y, startOf(node)), endOf(last));
  for (const each of node.implements ?? []) edits.skip(each);
}

const callsSuper = (node: Node): boolean =>
  node.type === "ExpressionStatement" &&
  node.expression.type === "CallExpression" &&
  node.expression.callee.type === "Super";

/** `constructor(private a) {}` sets `this.a`. */
function assignParameters(edits: Edits, { params, body }: ClassMethod, isDerived: boolean): void {
  const assignments = params.flatMap((each) => {
    if (each.type !== "TSParameterProperty") return [];
    eraseModifiers(edits, startOf(each), startOf(each.parameter));
    const { name } = (each.parameter.type === "Identifier" ? each.parameter : each.parameter.left) as Identifier;
    return `this.${name} = ${name};`;
  });
  if (assignments.length === 0) return;
  const call = body.body.find(callsSuper);
  const hasOtherCall = edits.source.slice(startOf(body), endOf(body)).split(/\bsuper\b(?!\.)/).length > 2;
  if (isDerived && (!call || hasOtherCall)) throw new NeedsBabel();
  edits.insert(call ? endOf(call) : startOf(body) + 1, `;${assignments.join("")}`);
}

/** Returns the names that the module's top level declares as types, or with `declare`. */
export function eraseTypes(edits: Edits, program: Program): Set<string> {
  const typeNames = new Set<string>();
  function noteNames(node: Node): void {
    if ("declaration" in node && node.declaration) noteNames(node.declaration);
    else if (node.type === "VariableDeclaration") node.declarations.forEach(noteNames);
    else if ("id" in node && node.id?.type === "Identifier") typeNames.add(node.id.name);
  }

  function eraseIn(node: Node, parent: Node): void {
    switch (node.type) {
      case "Identifier":
        eraseAfterName(edits, node);
        return;
      case "TSAsExpression":
      case "TSSatisfiesExpression":
        // Without the cast, `a + b as T * c` would be read otherwise.
        if (parent.type === "BinaryExpression" && /^(Binary|Unary|Await|TSAs|TSSatisfies)/.test(node.expression.type))
          throw new NeedsBabel();
        edits.erase(node.typeAnnotation, "", endOf(node.expression), endOf(node));
        break;
      case "TSNonNullExpression":
        edits.replace(endOf(node) - 1, endOf(node));
        break;
      case "ArrowFunctionExpression":
        eraseArrowTypes(edits, node);
        break;
      case "ClassDeclaration":
      case "ClassExpression":
        eraseClassHead(edits, node);
        for (const each of node.body.body)
          if (each.type === "ClassMethod" && each.kind === "constructor")
            assignParameters(edits, each, !!node.superClass);
        break;
      case "ClassMethod":
      case "ClassPrivateMethod":
      case "ClassProperty":
      case "ClassPrivateProperty":
        eraseModifiers(edits, startOf(node), startOf(node.key));
        if (node.optional || ("definite" in node && node.definite)) {
          const end = edits.after(/[\s\]]*[?!]/y, endOf(node.key));
          edits.replace(end - 1, end);
        }
        break;
      case "TSParameterProperty":
      case "TSInstantiationExpression":
        break;
      default:
        // Enums, namespaces, `import a = b` and the like make code.
        if (node.type.startsWith("TS") || (node.type.endsWith("Pattern") && "optional" in node && node.optional))
          throw new NeedsBabel();
    }
    edits.forEachChild(node, (child, key) => {
      if (TYPE_KEYS.has(key)) edits.erase(child);
      else if (key === "params" && child.type === "Identifier" && child.name === "this")
        edits.erase(child, "", undefined, edits.after(/\s*(,|(?=\)))/y, endOf(child)));
      else if (!isTypeOnly(child)) eraseIn(child, node);
      else {
        if (node === program) noteNames(child);
        edits.erase(child, ";");
      }
    });
  }
  eraseIn(program, program);
  return typeNames;
}
