import { mergeSettings } from "@pi-market/core/config/settings";
import type { Settings } from "@pi-market/core/config/settings-schema";
import { saveSetting } from "../../host/save-setting.ts";
import {
  type CycledName,
  type ListedSettings,
  nextValue,
  type SettingName,
  settingsList,
  themeList,
} from "../../ui/dialogs/settings-list.ts";
import { currentTheme, findTheme, setConfiguredTheme, useTheme } from "../../ui/theme/current.ts";
import type { SlashContext, SlashServices } from "./context.ts";

type SettingsContext = SlashContext<"screen" | "transcript" | "flags">;

function showTheme(ctx: Pick<SlashServices, "screen">, name: string): void {
  setConfiguredTheme(name);
  const theme = findTheme(name);
  // An extension's choice outranks the setting, but not the user's own.
  if (theme && theme !== currentTheme()) useTheme(theme);
  ctx.screen.redraw();
}

async function pickTheme(ctx: SlashContext<"screen" | "flags">, configured: string): Promise<Settings | undefined> {
  const before = currentTheme();
  const theme = await ctx.dialogs.show(
    themeList(configured, (name) => showTheme(ctx, name)),
    { trigger: "harmless" },
  );
  if (theme) {
    showTheme(ctx, theme);
    ctx.flags.useTheme = undefined;
    return { theme };
  }
  setConfiguredTheme(configured);
  if (currentTheme() !== before) useTheme(before);
  ctx.screen.redraw();
  return undefined;
}

function listedSettings({ runtime, flags, transcript }: SettingsContext): ListedSettings {
  const { settings, recovery, queues } = runtime.session;
  return {
    currentTheme: flags.useTheme ?? settings.theme ?? "system",
    hideThinkingBlock: transcript.hideThinking,
    autoCompact: recovery.autoCompaction,
    autoRetry: recovery.autoRetry,
    steeringMode: queues.steer.mode,
    followUpMode: queues.followUp.mode,
    enableSkillCommands: settings.enableSkillCommands !== false,
    doubleEscapeAction: settings.doubleEscapeAction ?? "tree",
  };
}

/** Applies a setting's next value, and returns what to save. */
function cycle(ctx: SettingsContext, name: CycledName): Settings {
  const { recovery, queues } = ctx.runtime.session;
  const values = listedSettings(ctx);
  switch (name) {
    case "hideThinkingBlock":
      ctx.transcript.hideThinking = !values[name];
      ctx.screen.redraw();
      return { hideThinkingBlock: ctx.transcript.hideThinking };
    case "autoCompact":
      recovery.autoCompaction = !values[name];
      return { compaction: { enabled: recovery.autoCompaction } };
    case "autoRetry":
      recovery.autoRetry = !values[name];
      return { retry: { enabled: recovery.autoRetry } };
    case "steeringMode":
    case "followUpMode": {
      const queue = name === "steeringMode" ? queues.steer : queues.followUp;
      queue.mode = nextValue(name, queue.mode);
      return { [name]: queue.mode };
    }
    default:
      return { [name]: nextValue(name, values[name]) };
  }
}

export async function settings(ctx: SettingsContext): Promise<void> {
  const { session } = ctx.runtime;
  // The list is back before a save is over, so that the next key does not land in the editor.
  let saved = Promise.resolve();
  for (let selected: SettingName | undefined; ; ) {
    const values = listedSettings(ctx);
    selected = await ctx.dialogs.show<SettingName>(settingsList(values, selected), { trigger: "harmless" });
    if (selected === undefined) return saved;
    const change = selected === "currentTheme" ? await pickTheme(ctx, values.currentTheme) : cycle(ctx, selected);
    if (!change) continue;
    Object.assign(session.settings, mergeSettings(session.settings, change));
    saved = saved.then(async () => void (await saveSetting(session, change)));
    session.track(saved);
  }
}
