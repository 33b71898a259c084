// A loader's extensions as upstream lists them. Here they load with the session, so until then they have no tools.
import type { ToolDefinition } from "@pi-market/core/extensions/types/tool";
import type { ExtensionSource, SourceInfo } from "@pi-market/core/resources/types";
import type { Session } from "@pi-market/core/runtime/session";

export interface ListedExtension {
  path: string;
  resolvedPath: string;
  sourceInfo: SourceInfo;
  readonly tools: Map<string, { definition: Omit<ToolDefinition, "execute">; sourceInfo: SourceInfo }>;
}

export interface ExtensionRuntime {
  flagValues: Map<string, boolean | string>;
}

export interface LoadExtensionsResult {
  extensions: ListedExtension[];
  errors: { path: string; error: string }[];
  runtime: ExtensionRuntime;
}

/** For the `getExtensions` of a loader of one's own. */
export const createExtensionRuntime = (): ExtensionRuntime => ({ flagValues: new Map() });

/** @internal `current` gives the session that has loaded them, once there is one. */
export function listExtension({ sourceInfo }: ExtensionSource, current: () => Session | undefined): ListedExtension {
  const { path } = sourceInfo;
  return {
    path,
    resolvedPath: path,
    sourceInfo,
    get tools() {
      const tools = current()?.tools;
      const own = (tools?.describe() ?? []).flatMap(({ name }) => {
        const tool = tools?.get(name);
        return tool?.owner?.sourceInfo.path === path ? [[name, { definition: tool.value, sourceInfo }] as const] : [];
      });
      return new Map(own);
    },
  };
}
