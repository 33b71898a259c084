import type { Model } from "@pi-market/core/ai/types";
import { PiError } from "@pi-market/core/base/errors";
import { discoverModels } from "@pi-market/core/runtime/live-providers";
import { saveSetting } from "../../host/save-setting.ts";
import { modelList, thinkingList } from "../../ui/dialogs/model-lists.ts";
import type { SlashContext } from "./context.ts";
import { modelName, thinkingLevels } from "./table.ts";

const noModel = (): PiError => new PiError("NO_MODEL", "No model has an API key", "/login adds one.");

function pickModel({ runtime, dialogs }: SlashContext, models: Model[], filter: string) {
  return dialogs.show(modelList(models, { current: runtime.session.selection.model, filter }), { trigger: "harmless" });
}

export async function model(ctx: SlashContext, wanted: string): Promise<void> {
  const { session } = ctx.runtime;
  await discoverModels(session);
  const models = session.models.getOffered();
  if (models.length === 0) throw noModel();
  const named = models.filter((each) =>
    [modelName(each), each.id].some((name) => name.toLowerCase() === wanted.toLowerCase()),
  );
  const { value, action } =
    named.length === 1 ? { value: named[0], action: undefined } : ((await pickModel(ctx, models, wanted)) ?? {});
  if (!value) return;
  await session.selection.setModel(value);
  const saved = action && (await saveSetting(session, { defaultProvider: value.provider, defaultModel: value.id }));
  ctx.report({ level: "info", message: `${saved ? "Default model" : "Model"}: ${modelName(value)}` });
}

export async function cycleModel(
  { runtime: { session }, report }: SlashContext,
  direction: "forward" | "backward",
): Promise<void> {
  if (await session.selection.cycleModel(direction)) return;
  if (!session.selection.model) throw noModel();
  report({ level: "info", message: "There is no other model to switch to" });
}

function requireThinkingModel({ runtime }: SlashContext): void {
  const { model } = runtime.session.selection;
  if (!model) throw noModel();
  if (!model.reasoning)
    throw new PiError("USAGE", `${modelName(model)} has no thinking levels`, "/model shows which models think.");
}

export async function cycleThinking(ctx: SlashContext): Promise<void> {
  requireThinkingModel(ctx);
  await ctx.runtime.session.selection.cycleThinkingLevel();
}

export async function thinking(ctx: SlashContext, wanted: string): Promise<void> {
  requireThinkingModel(ctx);
  const { session } = ctx.runtime;
  const levels = thinkingLevels(session);
  const named = levels.find((level) => level === wanted.toLowerCase());
  if (wanted && !named)
    throw new PiError("USAGE", `This model has no thinking level "${wanted}"`, `Use one of ${levels.join(", ")}.`);
  const picker = thinkingList(levels, session.selection.thinkingLevel);
  const { value, action } = named
    ? { value: named, action: undefined }
    : ((await ctx.dialogs.show(picker, { trigger: "harmless" })) ?? {});
  if (!value) return;
  await session.selection.setThinkingLevel(value);
  const saved = action && (await saveSetting(session, { defaultThinkingLevel: value }));
  ctx.report({ level: "info", message: `${saved ? "Default thinking level" : "Thinking level"}: ${value}` });
}
