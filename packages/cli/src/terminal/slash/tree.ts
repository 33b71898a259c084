import type { NavigateOptions } from "@pi-market/core/extensions/types/context";
import { navigateTree } from "@pi-market/core/runtime/tree";
import { editText } from "../../ui/dialogs/ask-text.ts";
import { choose } from "../../ui/dialogs/choose.ts";
import { askLabel, nextFilter, TREE_FILTERS, treeList, treeRows } from "../../ui/dialogs/tree-list.ts";
import type { SlashContext } from "./context.ts";
import { emptySession, reportSessionChange } from "./session.ts";

/** `undefined` where the user turns back. */
async function askAboutSummary({ dialogs, runtime }: SlashContext): Promise<NavigateOptions | undefined> {
  const { branchSummary } = runtime.session.settings;
  if (branchSummary?.skipPrompt) return {};
  const answers = [
    { value: "no", label: "No summary" },
    { value: "yes", label: "Summarise" },
    { value: "custom", label: "Summarise, with instructions" },
  ];
  const answer = await dialogs.show(
    choose("Take along a summary of the branch you leave?", answers, { verbs: { cancel: "back" } }),
  );
  if (answer !== "custom") return answer === undefined ? undefined : { summarize: answer === "yes" };
  const customInstructions = await dialogs.show(editText("What should the summary keep?"));
  return customInstructions === undefined ? undefined : { summarize: true, customInstructions };
}

async function move(ctx: SlashContext<"editor">, id: string, options: NavigateOptions): Promise<void> {
  const { session } = ctx.runtime;
  await session.runner.abort();
  const before = session.log.getLeafId();
  if (options.summarize) ctx.report({ level: "info", message: "Summarising the branch…" });
  const { cancelled, aborted } = await session.runner.whenReady(() => navigateTree(session, id, options));
  if (aborted) return ctx.report({ level: "info", message: "Aborted; the session stays where it was" });
  if (!cancelled) ctx.editor.restoreEntry(session.log.requireEntry(id));
  reportSessionChange(
    ctx,
    !cancelled,
    session.log.getLeafId() === before ? "Already there" : "Moved. The branch you left stays in /tree",
  );
}

export async function tree(ctx: SlashContext<"editor">): Promise<void> {
  const { log, settings } = ctx.runtime.session;
  if (treeRows(log, "default").rows.length === 0) throw emptySession();
  let filter = TREE_FILTERS.find((each) => each === settings.treeFilterMode) ?? "default";
  for (let cursor: string | undefined; ; ) {
    const picked = await ctx.dialogs.show(treeList(log, filter, { cursor }));
    if (!picked) return;
    cursor = picked.value;
    if (picked.action === "filter") filter = nextFilter(filter);
    else if (cursor && picked.action === "label") {
      const label = await ctx.dialogs.show(askLabel(log.getLabel(cursor)));
      if (label !== undefined) log.appendLabelChange(cursor, label.trim() || undefined);
    } else if (cursor) {
      const kept = new Set(log.getBranch(cursor));
      const leavesMessages = log.getBranch().some((entry) => entry.type === "message" && !kept.has(entry));
      const options = leavesMessages ? await askAboutSummary(ctx) : {};
      if (options) return move(ctx, cursor, options);
    }
  }
}
