import { createRequire } from "node:module";
import type { highlightCode as Highlight } from "./coding-agent.highlight.ts";

export { getLanguageFromPath } from "../../ui/theme/languages.ts";
export * from "./coding-agent.base.ts";
export * from "./coding-agent.compaction.ts";
export * from "./coding-agent.context-files.ts";
export * from "./coding-agent.dialogs.ts";
export * from "./coding-agent.diff.ts";
export * from "./coding-agent.footer.ts";
export * from "./coding-agent.frontmatter.ts";
export * from "./coding-agent.images.ts";
export * from "./coding-agent.login.ts";
export * from "./coding-agent.mcp.ts";
export * from "./coding-agent.message-views.ts";
export * from "./coding-agent.misc.ts";
export * from "./coding-agent.model-selectors.ts";
export * from "./coding-agent.models.ts";
export * from "./coding-agent.rpc-client.ts";
export * from "./coding-agent.runtime.ts";
export * from "./coding-agent.sdk.ts";
export * from "./coding-agent.session.ts";
export * from "./coding-agent.session-selector.ts";
export * from "./coding-agent.settings-selectors.ts";
export * from "./coding-agent.skills.ts";
export * from "./coding-agent.summaries.ts";
export * from "./coding-agent.theme.ts";
export * from "./coding-agent.theme-class.ts";
export * from "./coding-agent.tool-definitions.ts";
export * from "./coding-agent.tool-execution.ts";
export * from "./coding-agent.tools.ts";
export * from "./coding-agent.tree-selectors.ts";
export * from "./coding-agent.trust.ts";
export * from "./coding-agent.views.ts";

/** A dependency's `import` loads this file whole, so the highlighter waits for its first call. */
export const highlightCode: typeof Highlight = (...args) =>
  createRequire(import.meta.url)("./supplied-coding-agent.highlight.cjs").highlightCode(...args);
