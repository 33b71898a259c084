// Asks git what a repository tracks, and never lets it read that repository's configuration, which can name programs.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { tryOrUndefined } from "../base/errors.ts";
import { readText } from "../base/files.ts";
import { findProgram } from "../base/helper-programs.ts";
import { ancestors } from "../base/paths.ts";

export interface Repository {
  root: string;
  /** Where its index is. */
  gitDir: string;
  /** What its worktrees share. */
  commonDir: string;
}

const textOf = (path: string): string | undefined => tryOrUndefined(() => readText(path))?.trim();

export function repositoryOf(path: string): Repository | undefined {
  const root = [...ancestors(dirname(path))].find((folder) => existsSync(join(folder, ".git")));
  if (!root) return undefined;
  const gitDir = resolve(root, textOf(join(root, ".git"))?.replace(/^gitdir: /, "") ?? ".git");
  return { root, gitDir, commonDir: resolve(gitDir, textOf(join(gitDir, "commondir")) ?? ".") };
}

const answers = new Map<string, { question: string; tracked: Map<string, string> }>();

/** `store` is a folder that no capability covers. Each function throws where git cannot say. */
export function gitIndex({ root, gitDir, commonDir }: Repository, store: string, path: readonly string[]) {
  const config = textOf(join(commonDir, "config")) ?? "";
  const index = join(gitDir, "index");
  function git(...args: string[]): Buffer {
    const format = /objectformat\s*=\s*sha256/i.test(config) ? "sha256" : "sha1";
    const empty = join(store, `git-${format}`);
    if (!existsSync(join(empty, "HEAD"))) {
      mkdirSync(join(empty, "refs"), { recursive: true });
      writeFileSync(join(empty, "config"), `[core]\nrepositoryformatversion=1\n[extensions]\nobjectformat=${format}\n`);
      writeFileSync(join(empty, "HEAD"), "ref: refs/heads/main\n");
    }
    const env = {
      GIT_DIR: empty,
      GIT_INDEX_FILE: index,
      GIT_OBJECT_DIRECTORY: join(commonDir, "objects"),
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_LITERAL_PATHSPECS: "1",
    };
    const options = { env, cwd: empty, stdio: "pipe", timeout: 10_000, maxBuffer: 64 * 1024 * 1024 } as const;
    return execFileSync(findProgram("git", [...path]) ?? "/usr/bin/git", args, options);
  }
  return {
    /** What a filter such as git-crypt stores is not what the file holds. */
    hasFilters: /^\s*\[filter\b/im.test(config),
    content: (hash: string): Buffer => git("cat-file", "blob", hash),
    /** The tracked files at or below `paths`, each with its content's hash. */
    tracked(paths: readonly string[]): Map<string, string> {
      const stats = statSync(index, { throwIfNoEntry: false });
      if (!stats) return new Map();
      const question = JSON.stringify([stats.ino, stats.ctimeMs, paths]);
      const known = answers.get(index);
      if (known?.question === question) return known.tracked;
      const listing = git("ls-files", "--stage", "-z", "--", ...paths.map((each) => relative(root, each))).toString();
      const entries = [...listing.matchAll(/(?:^|\0)100\d+ (\w+) \d\t([^\0]+)/g)];
      const tracked = new Map(entries.map(([, hash = "", name = ""]) => [join(root, name), hash]));
      answers.set(index, { question, tracked });
      return tracked;
    },
  };
}
