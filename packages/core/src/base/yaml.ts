// Imported whole, so that the bundle can put off loading it (cli/scripts/deferred.js).
import yaml, { type Document, type Node } from "yaml";
import { changesBetween } from "./data-changes.ts";
import { messageOf } from "./errors.ts";
import { syntaxError } from "./json.ts";

function open(text: string, path: string): Document {
  const document = yaml.parseDocument(text, { prettyErrors: false });
  const [error] = document.errors;
  if (error) throw syntaxError(path, text, error.pos[0], error.message);
  return document;
}

/** The library finds a fault in an alias only here, and does not say where. */
function dataOf(document: Document, text: string, path: string): unknown {
  try {
    return document.toJS() ?? undefined;
  } catch (error) {
    yaml.visit(document, {
      Alias(_key, alias) {
        if (alias.resolve(document)) return;
        throw syntaxError(path, text, alias.range?.[0] ?? 0, "a value that starts with * needs quotes");
      },
    });
    throw syntaxError(path, text, 0, messageOf(error));
  }
}

/** A file with no value gives `undefined`. */
export function parseYaml(text: string, path: string): unknown {
  return dataOf(open(text, path), text, path);
}

/** The library hangs comments on a node and those inside it, and would drop them with it. */
function commentsIn(node: unknown): string[] {
  const found: (string | null | undefined)[] = [];
  if (yaml.isNode(node)) yaml.visit(node, { Node: (_key, each) => void found.push(each.commentBefore, each.comment) });
  return found.flatMap((comment) => comment || []);
}

/** Gives `node` the comments of the one that it replaces, as when a list's item goes from a string to a map. */
function inPlaceOf(old: unknown, node: Node): Node {
  if (!yaml.isNode(old)) return node;
  const beside = commentsIn(old).slice(old.commentBefore ? 1 : 0);
  const first = yaml.isMap(node) ? node.items[0]?.value : undefined;
  (yaml.isScalar(first) ? first : node).comment = beside.join("\n") || undefined;
  return Object.assign(node, { commentBefore: old.commentBefore, spaceBefore: old.spaceBefore });
}

/** Rewrites YAML text to hold `next`, keeping its comments and line ends. */
export function editYaml(text: string, next: unknown, path: string): string {
  const document = open(text, path);
  if (yaml.isScalar(document.contents) && document.contents.value === null) document.contents = null;
  for (const change of changesBetween(dataOf(document, text, path) ?? {}, next)) {
    const old = document.getIn(change.path, true);
    if (change.value === undefined) {
      const parent = change.path.slice(0, -1);
      const holder = document.getIn(parent, true) as { comment?: string | null };
      const notes = [holder.comment, ...commentsIn(old)].filter(Boolean);
      if (notes.length > 0) holder.comment = notes.join("\n");
      document.deleteIn(change.path);
    } else {
      const plain = typeof change.value !== "object" && !yaml.isCollection(old);
      document.setIn(change.path, plain ? change.value : inPlaceOf(old, document.createNode(change.value)));
    }
  }
  const edited = document.toString({ lineWidth: 0, flowCollectionPadding: false });
  return text.includes("\r\n") ? edited.replace(/\r?\n/g, "\r\n") : edited;
}
