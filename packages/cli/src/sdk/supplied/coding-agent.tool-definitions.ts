import type { ToolDefinition } from "@pi-market/core/extensions/types/tool";
import { toolViews } from "../../ui/components/tool-views.ts";
import * as tools from "./coding-agent.tools.ts";

function withViews<TOptions>(create: (cwd: string, options?: TOptions) => ToolDefinition): typeof create {
  return (cwd, options) => {
    const tool = create(cwd, options);
    return { ...tool, ...toolViews(tool.name) };
  };
}

export const createBashToolDefinition = withViews(tools.createBashTool);
export const createEditToolDefinition = withViews(tools.createEditTool);
export const createFindToolDefinition = withViews(tools.createFindTool);
export const createGrepToolDefinition = withViews(tools.createGrepTool);
export const createLsToolDefinition = withViews(tools.createLsTool);
export const createReadToolDefinition = withViews(tools.createReadTool);
export const createWriteToolDefinition = withViews(tools.createWriteTool);
