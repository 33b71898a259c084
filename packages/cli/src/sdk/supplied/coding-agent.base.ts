import { UPSTREAM_PACKAGE } from "@pi-market/core/base/child-environment";

export { CONFIG_DIR_NAME, getAgentDir } from "@pi-market/core/config/locations";
export { isToolCallEventType, isToolResultEventType } from "@pi-market/core/extensions/events/narrowing";
export { defineTool } from "@pi-market/core/extensions/types/tool";
export { formatSize } from "@pi-market/core/files/file-kind";
export { parseSkillBlock } from "@pi-market/core/prompt/skills";
export { convertToLlm } from "@pi-market/core/session/messages";
export { withFileMutationQueue } from "@pi-market/core/tools/mutation-queue";
export * from "@pi-market/core/tools/truncate";
export { copyToClipboard } from "../../io/clipboard.ts";
export { formatReadLineRange } from "../../ui/components/line-range.ts";

/** The upstream release whose API these modules follow. */
export const VERSION = "1.11.0";

/** pi in the shape of upstream's package: a `package.json` of that name, the program, the README and the docs. */
export function getPackageDir(): string {
  return UPSTREAM_PACKAGE;
}

const isOf =
  (name: string) =>
  ({ toolName }: { toolName: string }): boolean =>
    toolName === name;

export const isBashToolResult = isOf("bash");
export const isEditToolResult = isOf("edit");
export const isFindToolResult = isOf("find");
export const isGrepToolResult = isOf("grep");
export const isLsToolResult = isOf("ls");
export const isPowerShellToolResult = isOf("powershell");
export const isReadToolResult = isOf("read");
export const isWriteToolResult = isOf("write");
