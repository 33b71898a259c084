// A child's extensions: some of those that the parent runs, and the package's own code, which stays in this process.
import { resolveUserPath } from "@pi-market/core/base/paths";
import type { ExtensionFactory, InlineExtension } from "@pi-market/core/extensions/types/api";
import type { ToolInfo } from "@pi-market/core/extensions/types/tool";
import { isBuiltinEntry, type LooseResource, looseResourcesAt } from "@pi-market/core/resources/loose";
import type { ResourceKind, SourceInfo } from "@pi-market/core/resources/types";
import { hostInline } from "@pi-market/core/runtime/load-order";
import type { Discovery } from "../../host/session/confined-children/service.ts";
import type { ListedExtension } from "../extension-list.ts";
import type { ResourceLoaderOptions } from "../resource-loader.ts";
import { link } from "./service.ts";

export interface ChildExtension extends ListedExtension {
  /** Absent for another's, which the host loads. */
  factory?: ExtensionFactory;
  /** Set once a session has loaded it. */
  listTools?(): ToolInfo[];
}

export const namedSource = (path: string): SourceInfo => ({
  path,
  source: "cli",
  scope: "temporary",
  origin: "top-level",
});

/** What these files and folders hold, as far as the package may read them. */
export async function resourcesAt(kind: ResourceKind, paths: string[]): Promise<LooseResource[]> {
  const fail = (_: unknown, error: unknown): never => {
    throw error;
  };
  return (await Promise.all(paths.map((path) => looseResourcesAt(kind, path, fail)))).flat();
}

function listed(sourceInfo: SourceInfo, factory?: ExtensionFactory): ChildExtension {
  const { path } = sourceInfo;
  const extension: ChildExtension = {
    path,
    resolvedPath: path,
    sourceInfo,
    factory,
    get tools() {
      const tools = extension.listTools?.() ?? [];
      return new Map(
        tools.map((tool) => [tool.name, { definition: { ...tool, label: tool.name }, sourceInfo }] as never),
      );
    },
  } as ChildExtension;
  return extension;
}

export const inlineExtension = (inline: InlineExtension, at: number): ChildExtension =>
  listed(hostInline(inline, at).source.sourceInfo, typeof inline === "function" ? inline : inline.factory);

export async function listExtensions(
  found: Discovery["extensions"],
  options: ResourceLoaderOptions,
): Promise<ChildExtension[]> {
  const { cwd = ".", noExtensions, approve, additionalExtensionPaths = [], extensionFactories = [] } = options;
  const { source, runFactories } = link();
  const named = additionalExtensionPaths
    .filter((each) => !isBuiltinEntry(each))
    .map((each) => resolveUserPath(cwd, each));
  const isNamed = (
    { entries, sourceInfo: { path, baseDir } }: Discovery["extensions"][number],
    given: string,
  ): boolean => [path, baseDir, ...entries].includes(given);
  const isFound = (scope: string): boolean => !noExtensions && (approve !== false || scope !== "project");
  const running = found
    .filter((each) => isFound(each.sourceInfo.scope) || named.some((path) => isNamed(each, path)))
    .map(({ sourceInfo, entries }) =>
      listed(sourceInfo, sourceInfo.path === source.sourceInfo.path ? (pi) => runFactories(entries, pi) : undefined),
    );
  const others = [...new Set(named)].filter((path) => !found.some((each) => isNamed(each, path)));
  const files = (await resourcesAt("extensions", others)).map(({ path, files }) =>
    listed(namedSource(path), (pi) => runFactories(files, pi)),
  );
  return [...running, ...files, ...extensionFactories.map(inlineExtension)];
}
