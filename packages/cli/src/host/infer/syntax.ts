// Parses an extension's module with the Babel inside jiti, which is what will compile it. Nothing of it runs.
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { readText } from "@pi-market/core/base/files";
import { portablePath } from "@pi-market/core/base/paths";

/** The little that we use of Babel's nodes and paths. */
interface SyntaxNode {
  type: string;
  name?: string;
  value?: unknown;
  computed?: boolean;
  loc?: { start: { line: number } };
  typeAnnotation?: SyntaxNode;
  typeName?: SyntaxNode;
}

export interface Path {
  type: string;
  node: SyntaxNode;
  key: string | number;
  parentPath: Path;
  scope: { getBinding(name: string): { path: Path; identifier: SyntaxNode; constant: boolean } | undefined };
  get(key: "arguments" | "properties" | "quasis" | "params"): Path[];
  get(key: string): Path;
  isFunction(): boolean;
  findParent(test: (path: Path) => boolean): Path | null;
  getFunctionParent(): Path | null;
  traverse(visitor: Visitor): void;
}

export type Visitor = Record<string, (path: Path) => void>;

type Transform = (options: object) => { code: string; error?: { message: string; loc?: { line: number } } };

const load = createRequire(import.meta.url);

export const CODE = /\.[cm]?[jt]sx?$/;

/**
 * `written` visits the source, and `compiled` what is left when types are gone and imports are calls. `fault` is a
 * sentence about a syntax error, with the file's path from `dir`.
 */
export function parseModule(
  dir: string,
  file: string,
  written: Visitor = {},
  compiled: Visitor = {},
): { code: string; fault?: string } {
  const transform: Transform = load(join(dirname(load.resolve("jiti/package.json")), "dist/babel.cjs"));
  const plugin = {
    pre: ({ path }: { path: Path }) => path.traverse(written),
    post: ({ path }: { path: Path }) => path.traverse(compiled),
    visitor: {},
  };
  const source = readText(file) ?? "";
  const { code, error } = transform({
    source,
    filename: file,
    ts: /\.[cm]?tsx?$/.test(file),
    async: true,
    babel: { plugins: [plugin] },
  });
  if (!error) return { code };
  const reason = error.message.split("\n")[0]?.replace(/^\S*: | \(\d+:\d+\)$/g, "");
  return {
    code,
    fault: `${portablePath(dir, file)}${error.loc ? `:${error.loc.line}` : ""} does not compile: ${reason}`,
  };
}

export const isMember = ({ type }: Path): boolean => /^(Optional)?MemberExpression$/.test(type);

/** Looks through casts and constants, to the expression that gives the value. */
export function resolveExpression(path: Path, depth = 0): Path {
  if (/^TS(As|NonNull|Satisfies)Expression$/.test(path.type)) return resolveExpression(path.get("expression"), depth);
  const binding = path.type === "Identifier" && depth < 8 ? path.scope.getBinding(path.node.name ?? "") : undefined;
  if (!binding?.constant) return path;
  if (binding.path.isFunction()) return binding.path;
  const isPlain = binding.path.type === "VariableDeclarator" && binding.path.get("id").type === "Identifier";
  return isPlain && binding.path.get("init").node ? resolveExpression(binding.path.get("init"), depth + 1) : path;
}

/** The fixed start of a string, and whether that is all of it. */
export function textStart(given: Path | undefined): { text: string; whole: boolean } {
  const path = given?.node && resolveExpression(given);
  if (path?.type === "StringLiteral") return { text: String(path.node.value), whole: true };
  if (path?.type !== "TemplateLiteral") return { text: "", whole: false };
  const parts = path.get("quasis").map(({ node }) => (node.value as { cooked: string }).cooked);
  const first = parts[0] || parts.length === 1 ? undefined : resolveExpression(path.get("expressions.0"));
  const text = first?.type === "StringLiteral" ? `${first.node.value}${parts[1]}` : (parts[0] ?? "");
  return { text, whole: parts.length === 1 };
}

export function textOf(path: Path | undefined): string | undefined {
  const { text, whole } = textStart(path);
  return whole ? text : undefined;
}

/** `b` for `b`, `a.b`, `a["b"]` and the property `b: …`. */
export function nameOf(path: Path): string | undefined {
  if (path.type === "Identifier") return path.node.name;
  if (/^TS(As|NonNull)Expression$/.test(path.type)) return nameOf(path.get("expression"));
  if (!isMember(path) && !/^Object(Property|Method)$/.test(path.type)) return undefined;
  const key = path.get(isMember(path) ? "property" : "key");
  return key.type === "Identifier" && !path.node.computed ? key.node.name : textOf(key);
}
