import type { Report } from "@pi-market/core/base/diagnostic";
import { resolveUserPath } from "@pi-market/core/base/paths";
import type { ResourceKind, SourceInfo } from "@pi-market/core/resources/types";
import { LoadedResources } from "@pi-market/core/runtime/loaded-resources";
import type { ResourceLoaderOptions } from "../resource-loader.ts";
import { listExtensions, namedSource, resourcesAt } from "./extensions.ts";
import { agentService } from "./service.ts";

/** What a loader finds in a confined process: what the parent runs with, and the files that its options name. */
export async function discover(options: ResourceLoaderOptions, report: Report) {
  const { cwd = ".", approve, noSkills, noPromptTemplates, noContextFiles } = options;
  const found = await (await agentService()).discover();
  const kept = <T extends { sourceInfo: SourceInfo }>(all: T[], isOff?: boolean): T[] =>
    isOff ? [] : all.filter(({ sourceInfo }) => approve !== false || sourceInfo.scope !== "project");
  async function named(kind: ResourceKind, given: string[] = []): Promise<SourceInfo[]> {
    const paths = given.map((each) => resolveUserPath(cwd, each));
    return (await resourcesAt(kind, paths)).map(({ path }) => namedSource(path));
  }
  const loaded = new LoadedResources(report, {
    skills: kept(found.skills, noSkills),
    templates: kept(found.templates, noPromptTemplates),
  });
  await loaded.add({
    skills: await named("skills", options.additionalSkillPaths),
    prompts: await named("prompts", options.additionalPromptTemplatePaths),
    themes: [],
  });
  return {
    ...found,
    extensions: await listExtensions(found.extensions, options),
    skills: [...loaded.skills.values()],
    templates: [...loaded.templates.values()],
    contextFiles: noContextFiles ? [] : found.contextFiles,
  };
}
