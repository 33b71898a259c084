import type { ExtensionHost } from "../extensions/host.ts";
import type { InlineExtension } from "../extensions/types/api.ts";
import type { ExtensionSource } from "../resources/types.ts";
import type { Workspace } from "../trust/workspace.ts";
import type { RuntimeOptions } from "./options.ts";

interface HostedExtension {
  source: ExtensionSource;
  host: ExtensionHost;
  yieldsTo?: string;
}

export const inlineName = ({ name, builtin }: { name: string; builtin?: boolean }): string =>
  builtin ? `builtin:${name}` : `<inline:${name}>`;

export function hostInline(inline: InlineExtension, at: number): HostedExtension {
  const named = typeof inline === "function" ? { name: `${at + 1}`, factory: inline } : inline;
  const { factory, builtin, yieldsTo } = named;
  const path = inlineName(named);
  const sourceInfo = { path, source: builtin ? "builtin" : "inline", scope: "temporary", origin: "top-level" } as const;
  return {
    source: { name: path, entries: [], capabilities: ["full"], sourceInfo },
    host: { start: async (_, api) => factory(api) },
    yieldsTo,
  };
}

/** Every extension of a session with its host. The later of two registrations wins, so built-in ones come first. */
export function loadOrder(workspace: Workspace, options: RuntimeOptions): HostedExtension[] {
  const inline = (options.extensionFactories?.(workspace) ?? []).map(hostInline);
  const isBuiltin = ({ source }: HostedExtension): boolean => source.sourceInfo.source === "builtin";
  const all = [
    ...inline.filter(isBuiltin),
    ...workspace.resources.extensions.map((source) => ({ source, host: options.hostFor(source, workspace) })),
    ...inline.filter((each) => !isBuiltin(each)),
  ];
  const arranged = options.arrangeExtensions?.(all.map(({ source }) => source));
  return arranged?.flatMap((source) => all.filter((each) => each.source === source)) ?? all;
}
