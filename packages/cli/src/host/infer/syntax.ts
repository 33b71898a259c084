// Parses a module with Babel's parser, which reads all that jiti compiles. Nothing of it runs.
import { type ParserPlugin, parse } from "@babel/parser";
import { messageOf } from "@pi-market/core/base/errors";
import type { Scope } from "./module.ts";

type Child = "object" | "property" | "callee" | "key" | "id" | "init" | "left" | "right" | "body" | "source" | "local";
type MoreChild = "argument" | "expression" | "consequent" | "alternate" | "declaration" | "imported" | "exported";
type RareChild = "superClass" | "parameter" | "typeAnnotation" | "typeName" | "meta" | "tag" | "quasi" | "test";
type Children = "arguments" | "params" | "properties" | "elements" | "expressions" | "quasis" | "specifiers";

/** The little that we use of Babel's nodes. Which fields one has depends on its type. */
export interface Node extends Record<Child | MoreChild | RareChild, Node>, Record<Children | "declarations", Node[]> {
  type: string;
  name: string;
  value: unknown;
  kind: string;
  operator: string;
  computed?: boolean;
  importKind?: string;
  exportKind?: string;
  start: number;
  loc?: { start: { line: number } };
  /** These four are set by `indexModule`. */
  parent: Node | undefined;
  scope: Scope;
  line: number;
  depth: number;
}

export const CODE = /(?<!\.d)\.[cm]?[jt]sx?$/;
export const TYPESCRIPT = /\.[cm]?tsx?$/;

/** `fault` is a sentence about the first syntax error. There may be a tree all the same. */
export function parseModule(name: string, source: string): { tree?: Node; fault?: string } {
  const plugins: ParserPlugin[] = ["decorators-legacy", "deprecatedImportAssert", "explicitResourceManagement"];
  if (TYPESCRIPT.test(name)) plugins.push("typescript");
  if (!/\.[cm]?ts$/.test(name)) plugins.push("jsx");
  const faultOf = (error: unknown): string => {
    const line = (error as { loc?: { line: number } }).loc?.line;
    return `${name}${line ? `:${line}` : ""} does not compile: ${messageOf(error).replace(/ \(\d+:\d+\)$/, "")}`;
  };
  try {
    const { program, errors } = parse(source, {
      sourceType: "unambiguous",
      plugins,
      errorRecovery: true,
      attachComment: false,
      allowAwaitOutsideFunction: true,
      allowReturnOutsideFunction: true,
      allowUndeclaredExports: true,
    });
    return { tree: program as unknown as Node, fault: errors?.[0] && faultOf(errors[0]) };
  } catch (error) {
    return { fault: faultOf(error) };
  }
}

const isOneOf = (...types: string[]) => {
  const all = new Set(types);
  return (node: Node | undefined): boolean => !!node && all.has(node.type);
};

export const isMember = isOneOf("MemberExpression", "OptionalMemberExpression");
export const isCall = isOneOf("CallExpression", "OptionalCallExpression", "NewExpression");
export const isClass = isOneOf("ClassDeclaration", "ClassExpression");
export const isFunction = isOneOf(
  ...["FunctionDeclaration", "FunctionExpression", "ArrowFunctionExpression"],
  ...["ObjectMethod", "ClassMethod", "ClassPrivateMethod"],
);
export const isCast = isOneOf(
  ...["TSAsExpression", "TSNonNullExpression", "TSSatisfiesExpression", "TSTypeAssertion"],
  "TSInstantiationExpression",
);

/** Looks through casts, and the `(0, f)` that compilers write. */
export function unwrap(given: Node): Node {
  let node = given;
  while (isCast(node) || node.type === "SequenceExpression") node = node.expressions?.at(-1) ?? node.expression;
  return node;
}

/** A string that is written out whole. */
export function literalText(node: Node | undefined): string | undefined {
  if (node?.type === "StringLiteral") return node.value as string;
  return node?.type === "TemplateLiteral" && node.quasis.length === 1 ? fixedParts(node)[0] : undefined;
}

export const fixedParts = (template: Node): string[] =>
  template.quasis.map(({ value }) => (value as { cooked?: string }).cooked ?? "");

/** `b` for `b`, `a.b`, `a["b"]` and the property `b: …`. */
export function nameOf(given: Node): string | undefined {
  const node = unwrap(given);
  if (node.type === "Identifier") return node.name;
  const key: Node | undefined = isMember(node) ? node.property : node.key;
  if (key?.type === "PrivateName") return `#${key.id.name}`;
  return key?.type === "Identifier" && !node.computed ? key.name : literalText(key);
}

/** Written out, since what the prototypes have depends on the version of Node. */
const BUILT_IN_METHODS = new Set(
  "at push pop shift unshift slice splice concat map flatMap flat filter find findLast findIndex forEach some every"
    .concat(" includes indexOf lastIndexOf sort reverse reduce keys values entries has trim trimStart trimEnd split")
    .concat(" replace replaceAll startsWith endsWith toLowerCase toUpperCase toString toFixed padStart padEnd repeat")
    .concat(" match test localeCompare stringify isArray then catch finally bind call apply")
    .split(" "),
);

/** Most calls are of these, and to trace their objects would be most of the work. */
export const callsBuiltInMethod = ({ callee }: Node): boolean =>
  isMember(callee) && BUILT_IN_METHODS.has(callee.property.name);

export function findParent(node: Node, test: (above: Node) => boolean): Node | undefined {
  let above = node.parent;
  while (above && !test(above)) above = above.parent;
  return above;
}
