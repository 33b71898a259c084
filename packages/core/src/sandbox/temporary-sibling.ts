import { basename, dirname, join } from "node:path";

const RANDOM = "(?:[.-](?=[a-z]*\\d)[a-z\\d]+|(?<=[a-f\\d]{4})-[a-f]{4})";
const SIBLING = new RegExp(
  `^(.+?)(?:${RANDOM}*[.-](?:tmp|temp)(?:${RANDOM}|[.-][a-z]{6,})*|(?<=\\.\\w+)(?:\\.lock|\\.bak|\\.\\d{6,}))$`,
  "i",
);

/** The file that a name such as `a.json.123.tmp` or `a.json.lock` stands beside. A first dot may or may not be its own. */
export function filesBeside(path: string): string[] {
  const name = SIBLING.exec(basename(path))?.[1];
  if (!name) return [];
  const names = /^\.[^.]+\./.test(name) ? [name.slice(1), name] : [name, name.replace(/^\./, "")];
  return [...new Set(names)].filter((each) => /[^.]/.test(each)).map((each) => join(dirname(path), each));
}
