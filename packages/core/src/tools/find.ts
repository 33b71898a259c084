import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { type Static, Type } from "@sinclair/typebox";
import type { AgentTool } from "../agent/types.ts";
import { portablePath } from "../base/paths.ts";
import { resolveToolPath } from "./resolve-path.ts";
import { countOr, listResult, skippedNote } from "./result.ts";
import type { TruncationResult } from "./truncate.ts";

const DEFAULT_LIMIT = 1000;

const parameters = Type.Object({
  pattern: Type.String({ description: "Glob, such as *.ts or src/**/*.json" }),
  path: Type.Optional(Type.String({ description: "Folder; the working folder by default" })),
  limit: Type.Optional(Type.Number({ description: `Most results; ${DEFAULT_LIMIT} by default` })),
});

export type FindToolInput = Static<typeof parameters>;

export interface FindToolDetails {
  truncation?: TruncationResult;
  resultLimitReached?: number;
}

export interface FindOperations {
  exists(absolutePath: string): Promise<boolean> | boolean;
  /** Its paths are absolute, or start from `cwd`. */
  glob(pattern: string, cwd: string, options: { ignore: string[]; limit: number }): Promise<string[]> | string[];
}

interface Found {
  paths: string[];
  more: boolean;
  skipped: string[];
}

async function findLocally(root: string, glob: string, limit: number, signal?: AbortSignal): Promise<Found> {
  const { pathsOf, walk } = await import("./walk.ts");
  const paths: string[] = [];
  const skipped: string[] = [];
  const onSkipped = (path: string, why: string): void => void skipped.push(`${path} (${why})`);
  for await (const batch of walk(root, { glob, signal, onSkipped })) {
    for (const path of batch.flatMap(pathsOf)) paths.push(path);
    if (paths.length > limit) break;
  }
  return { paths: paths.slice(0, limit).sort(), more: paths.length > limit, skipped };
}

async function findThrough(operations: FindOperations, root: string, glob: string, limit: number): Promise<Found> {
  const found = await operations.glob(glob, root, { ignore: ["**/node_modules/**", "**/.git/**"], limit });
  const paths = found.slice(0, limit).map((path) => (isAbsolute(path) ? portablePath(root, path) : path));
  return { paths, more: found.length >= limit, skipped: [] };
}

export function createFindTool(
  cwd: string,
  { operations }: { operations?: FindOperations } = {},
): AgentTool<typeof parameters, FindToolDetails | undefined> {
  return {
    name: "find",
    label: "find",
    description: "Find files and folders by a glob, at any depth. Skips what .gitignore lists.",
    promptSnippet: "Find files by name",
    parameters,
    async execute(_id, input, signal) {
      const root = await resolveToolPath(cwd, input.path || ".", (path) =>
        operations ? operations.exists(path) : existsSync(path),
      );
      const limit = countOr(input.limit, DEFAULT_LIMIT);
      const { paths, more, skipped } = operations
        ? await findThrough(operations, root, input.pattern, limit)
        : await findLocally(root, input.pattern, limit, signal);
      return listResult<FindToolDetails>(
        paths.length > 0 ? paths : ["No files found"],
        more ? { resultLimitReached: limit } : {},
        more && `Stopped at ${limit} results. Raise limit or narrow the pattern.`,
        skippedNote(skipped),
      );
    },
  };
}
