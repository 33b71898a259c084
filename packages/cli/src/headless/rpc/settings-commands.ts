import { supportedThinkingLevels } from "@pi-market/core/ai/thinking";
import { THINKING_LEVELS } from "@pi-market/core/ai/types";
import { PiError } from "@pi-market/core/base/errors";
import type { Settings } from "@pi-market/core/config/settings-schema";
import { discoverModels } from "@pi-market/core/runtime/live-providers";
import type { Session } from "@pi-market/core/runtime/session";
import { Type } from "@sinclair/typebox";
import { command, HOLDS_BACK, oneOf, type RpcCommand } from "./command.ts";

async function save(session: Session, change: Settings): Promise<void> {
  await (await import("../../host/save-setting.ts")).saveSetting(session, change);
}

const queueMode = (queue: "steer" | "followUp", key: "steeringMode" | "followUpMode"): RpcCommand =>
  command(
    { mode: oneOf(["all", "one-at-a-time"]) },
    ({ session }, { mode }) => {
      session.queues[queue].mode = mode;
      return save(session, { [key]: mode });
    },
    HOLDS_BACK,
  );

const automatic = (name: "autoCompaction" | "autoRetry", key: "compaction" | "retry"): RpcCommand =>
  command(
    { enabled: Type.Boolean() },
    ({ session }, { enabled }) => {
      session.recovery[name] = enabled;
      return save(session, { [key]: { enabled } });
    },
    HOLDS_BACK,
  );

/** The commands that choose the model, or change another setting. */
export const settingsCommands: Record<string, RpcCommand> = {
  get_available_models: command({}, async ({ session }) => {
    await discoverModels(session);
    return { models: session.models.getOffered() };
  }),
  set_model: command(
    { provider: Type.String(), modelId: Type.String() },
    async ({ session }, { provider, modelId }) => {
      await discoverModels(session, [provider]);
      const model = session.models.getOffered().find((each) => each.provider === provider && each.id === modelId);
      if (!model) throw new PiError("NO_MODEL", `Model not found: ${provider}/${modelId}`, "See get_available_models.");
      await session.selection.setModel(model);
      return model;
    },
    HOLDS_BACK,
  ),
  cycle_model: command({}, async ({ session }) => (await session.selection.cycleModel()) ?? null),
  cycle_thinking_level: command({}, async ({ session }) => {
    const level = await session.selection.cycleThinkingLevel();
    return level ? { level } : null;
  }),
  get_available_thinking_levels: command({}, ({ session: { selection } }) => ({
    levels: selection.model ? supportedThinkingLevels(selection.model) : ["off"],
  })),
  set_thinking_level: command({ level: oneOf(THINKING_LEVELS) }, ({ session }, { level }) =>
    session.selection.setThinkingLevel(level),
  ),
  set_steering_mode: queueMode("steer", "steeringMode"),
  set_follow_up_mode: queueMode("followUp", "followUpMode"),
  set_auto_compaction: automatic("autoCompaction", "compaction"),
  set_auto_retry: automatic("autoRetry", "retry"),
};
