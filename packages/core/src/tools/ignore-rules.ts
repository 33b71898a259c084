// What git ignores, by the `.gitignore` files and `.git/info/exclude` that apply in a folder.
import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import ignore, { type Ignore } from "ignore";
import { ancestors } from "../base/paths.ts";
import { usePinnedSync } from "../base/pinned-path.ts";
import { decodeText } from "../base/text.ts";
import { withinTimeLimit } from "../base/time-limit.ts";
import { openToRead } from "./file-access.ts";

/** The rules of one ignore file, which speak of paths from `base`. */
export interface Rules {
  base: string;
  rules: Ignore;
  /** Matches each name in the folder at hand that a rule can match, and few others. */
  names: RegExp;
  /** Matches the folders in which that is any name, as for `logs/*`. */
  folderPaths: RegExp;
}

/** `portablePath` for a real path inside `base`, at a tenth of the cost. */
const below = (base: string, path: string): string =>
  path.slice(base.length + (base.endsWith(sep) ? 0 : 1)).replaceAll(sep, "/");

const ANY = /^/;

const noRules = (): Ignore => ignore({ ignorecase: false, allowRelativePaths: true });

const longestText = (pattern: string): string =>
  pattern.match(/[\w.~-]+/g)?.toSorted((a, b) => b.length - a.length)[0] ?? "";

const anyOf = (texts: string[]): RegExp =>
  new RegExp(texts.map((text) => `(?:${text.replaceAll(".", "\\.")})`).join("|") || "^$");

/** An entry matches a rule only if it has the rule's plain text, so one test of its name spares a test of each rule. */
function quickTests(text: string): Pick<Rules, "names" | "folderPaths"> {
  const [inNames, inFolders]: [string[], string[]] = [[], []];
  for (const line of text.split(/\r?\n/)) {
    if (/^#|^ *$/.test(line)) continue;
    const rule = line.replace(/\/ *$/, "");
    // Only simple brackets are read here. A rule with others, or with an escape, is tried on every entry.
    const plain = /\\|\[[^\]]*\/|\[[!^]?\]|\[:/.test(rule) ? "" : rule.replace(/\[[^\]]*\]?/g, "*");
    const nameStart = plain.lastIndexOf("/") + 1;
    const [inName, inFolder] = [longestText(plain.slice(nameStart)), longestText(plain.slice(0, nameStart))];
    if (inName || !inFolder) inNames.push(inName);
    else inFolders.push(inFolder);
  }
  return { names: anyOf(inNames), folderPaths: anyOf(inFolders) };
}

export function readRules(base: string, name: string): Rules[] {
  try {
    const file = join(base, name);
    if (!statSync(file).isFile()) return [];
    const text = decodeText(usePinnedSync(openToRead(file), (pinned) => readFileSync(pinned)));
    return [{ base, rules: noRules().add(text), ...quickTests(text) }];
  } catch {
    return [];
  }
}

/** For an entry of `folder`. As in git, the deepest file that has a say decides. */
function isIgnored(stack: Rules[], folder: string, name: string, isFolder: boolean): boolean {
  for (let at = stack.length - 1; at >= 0; at--) {
    const { base, rules, names } = stack[at] as Rules;
    if (!names.test(name)) continue;
    const { ignored, unignored } = rules.test(below(base, join(folder, name)) + (isFolder ? "/" : ""));
    if (ignored || unignored) return ignored;
  }
  return false;
}

/** Those of `names` in `folder` that no rule ignores. In most folders one quick test settles it for all. */
export function notIgnored(stack: Rules[], folder: string, names: string[], areFolders: boolean): string[] {
  const all = names.join("/");
  if (!stack.some((rules) => rules.names.test(all))) return names;
  return names.filter((name) => !isIgnored(stack, folder, name, areFolders));
}

/**
 * For a folder that is entered although `rules` ignore it, because a deeper file lets it back in or it was asked for by
 * name. Left as they are, they would hide all that it holds.
 */
function withFolderUnignored(rules: Ignore, folder: string): Ignore {
  let [admitted, path] = [rules, ""];
  for (const name of folder.split("/")) {
    path += `${name}/`;
    if (admitted.ignores(path))
      admitted = noRules()
        .add(admitted)
        .add(`!/${path.replace(/[\\*?[\]]/g, "\\$&")}`);
  }
  return admitted;
}

/** The rules of outer folders, as they apply inside `folder`. Its `name` spares a test, where the one above was entered. */
export function rulesInside(stack: Rules[], folder: string, name?: string): Rules[] {
  return stack.map(({ base, rules, names, folderPaths }) => {
    const path = below(base, folder);
    const isShut = (name === undefined || names.test(name)) && rules.ignores(`${path}/`);
    return {
      base,
      rules: isShut ? withFolderUnignored(rules, path) : rules,
      names: folderPaths.test(path) ? ANY : names,
      folderPaths,
    };
  });
}

/** The rules that reach `root` from the folders above it in its repository. */
export function rulesAbove(root: string): Rules[] {
  const folders = [...ancestors(root)];
  const top = folders.findIndex((folder) => existsSync(join(folder, ".git")));
  if (top < 1) return [];
  const above = folders.slice(1, top + 1).reverse();
  const excluded = readRules(above[0] as string, ".git/info/exclude");
  const stack = [...excluded, ...above.flatMap((folder) => readRules(folder, ".gitignore"))];
  // A rule may ignore it through any folder on the way, whatever its own name.
  const inFull = stack.map((each) => ({ ...each, names: ANY }));
  // Whoever names an ignored folder wants what is in it, and a rule such as `dist/**` would hide that.
  return withinTimeLimit(root, () =>
    isIgnored(inFull, dirname(root), basename(root), true) ? [] : rulesInside(stack, root),
  );
}
