import { allThemes, findTheme } from "../theme/current.ts";
import { choose, type ListMaker } from "./choose.ts";

type QueueMode = "one-at-a-time" | "all";

/** What the list of settings shows. One that is `undefined` has no row. */
export interface ListedSettings {
  currentTheme: string;
  hideThinkingBlock: boolean;
  autoCompact: boolean;
  autoRetry: boolean;
  steeringMode: QueueMode;
  followUpMode: QueueMode;
  enableSkillCommands: boolean;
  doubleEscapeAction: "tree" | "fork" | "none";
}
export type SettingName = keyof ListedSettings;
/** All but the theme, which has a list of its own. */
export type CycledName = Exclude<SettingName, "currentTheme">;

const LABELS: Record<SettingName, string> = {
  currentTheme: "Theme",
  hideThinkingBlock: "Show thinking",
  autoCompact: "Auto-compact",
  autoRetry: "Auto-retry",
  steeringMode: "Steering",
  followUpMode: "Follow-ups",
  enableSkillCommands: "Skill commands",
  doubleEscapeAction: "Double Escape",
};

export function nextValue<K extends CycledName>(name: K, value: ListedSettings[K]): ListedSettings[K] {
  const words = name === "doubleEscapeAction" ? ["tree", "fork", "none"] : ["one-at-a-time", "all"];
  const values: unknown[] = typeof value === "boolean" ? [true, false] : words;
  return values[(values.indexOf(value) + 1) % values.length] as ListedSettings[K];
}

export function settingsList(values: Partial<ListedSettings>, selected?: SettingName): ListMaker<SettingName> {
  const names = (Object.keys(LABELS) as SettingName[]).filter((name) => values[name] !== undefined);
  const choices = names.map((name) => {
    const value = name === "hideThinkingBlock" ? !values[name] : values[name];
    const label = typeof value === "boolean" ? (value ? "on" : "off") : String(value);
    return { value: name, prefix: LABELS[name].padEnd(17), label };
  });
  const verbs = { confirm: "change", cancel: "close" };
  return choose("Settings", choices, { selected: selected && names.indexOf(selected), verbs });
}

const themeNames = (current: string): string[] =>
  [...new Set(["system", ...allThemes().map(({ name }) => name), current])].filter(findTheme);

export function themeList(
  current: string,
  onMove?: (name: string) => void,
  names = themeNames(current),
): ListMaker<string> {
  const choices = names.map((value) => ({
    value,
    label: value,
    description: value === "system" ? "light or dark, as the terminal is" : undefined,
  }));
  return choose("Theme", choices, { current: names.indexOf(current), onMove });
}
