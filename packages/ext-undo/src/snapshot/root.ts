import { dirname, join, relative, sep } from "node:path";
import { containsHome, type Locations } from "@pi-market/core";
import { childOf, textOf, toBytePath } from "../disk/paths.ts";
import { IgnoreRules } from "./ignore-rules.ts";
import { textIn } from "./repository.ts";

/** On Windows, the root of a drive need not contain the home folder. */
export const isTooWide = (folder: string): boolean => dirname(folder) === folder || containsHome(folder);

function isIgnored(root: string, folder: string): boolean {
  let rules = new IgnoreRules("", textIn(join(root, ".git/info/exclude")));
  let path = "";
  for (const name of relative(root, folder).split(sep)) {
    rules = new IgnoreRules(path, textIn(join(root, textOf(path), ".gitignore")), rules);
    path = childOf(path, toBytePath(name));
  }
  return rules.ignores(path, true);
}

/** The folders that snapshots may be of. The first is the one for now, and a prompt may have been run with another. */
export function rootsFor({ cwd, gitRoot, projectRoot }: Locations): [string, ...string[]] {
  const outer = gitRoot ?? projectRoot;
  if (outer === cwd) return [cwd];
  return isTooWide(outer) || isIgnored(outer, cwd) ? [cwd, outer] : [outer, cwd];
}
