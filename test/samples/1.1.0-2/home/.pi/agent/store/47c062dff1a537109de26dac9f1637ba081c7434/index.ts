import { formatIssue } from "@acme/jira-format";
import type { ExtensionAPI } from "@pi-market/core";
import { Type } from "@sinclair/typebox";

export default (pi: ExtensionAPI) => {
  pi.registerTool({
    name: "jira_issue",
    label: "Jira issue",
    description: "Look up a Jira issue by its key",
    parameters: Type.Object({ key: Type.String() }),
    async execute(_id, { key }) {
      return { content: [{ type: "text", text: formatIssue(key, "Login fails on Safari") }], details: {} };
    },
  });
};
