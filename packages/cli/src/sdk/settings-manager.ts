import { join } from "node:path";
import type { ThinkingLevel } from "@pi-market/core/ai/types";
import { readText } from "@pi-market/core/base/files";
import { parseJson } from "@pi-market/core/base/json";
import { checkShape } from "@pi-market/core/base/shape";
import { parseYaml } from "@pi-market/core/base/yaml";
import { type Locations, locate, SETTINGS_FILES } from "@pi-market/core/config/locations";
import { mergeSettings } from "@pi-market/core/config/settings";
import { type Settings, SettingsSchema } from "@pi-market/core/config/settings-schema";
import { readGrants } from "@pi-market/core/trust/grants";
import { settingItems } from "@pi-market/core/trust/setting-items";
import { changeUserSettings } from "../modes/save-setting.ts";

/** Upstream's callers expect settings at once, and `readSettings` is asynchronous. */
function readNow(dir: string): Settings {
  for (const path of SETTINGS_FILES.map((name) => join(dir, name))) {
    const text = readText(path);
    if (text === undefined) continue;
    return checkShape(SettingsSchema, (path.endsWith(".json") ? parseJson : parseYaml)(text, path) ?? {}, path);
  }
  return {};
}

function consented(locations: Locations): Settings {
  if (!locations.project) return {};
  const grants = readGrants(locations, locations.project);
  const items = settingItems(locations, readNow(locations.project.dir));
  return items
    .filter(({ item }) => grants.answer(item) === "yes")
    .map(({ settings }) => settings)
    .reduce(mergeSettings, {});
}

/** The user's settings under those of the project that have consent. Its setters change the user's. */
export class SettingsManager {
  readonly #locations: Locations | undefined;
  #user: Settings;
  #project: Settings;
  #overrides: Settings = {};
  #writes: Promise<void> = Promise.resolve();
  #errors: { scope: "global"; error: unknown }[] = [];

  private constructor(locations: Locations | undefined, user: Settings) {
    this.#locations = locations;
    this.#user = user;
    this.#project = locations ? consented(locations) : {};
  }

  static create(cwd?: string, agentDir?: string): SettingsManager {
    const locations = locate(cwd, agentDir);
    return new SettingsManager(locations, readNow(locations.agentDir));
  }

  static inMemory(settings: Settings = {}): SettingsManager {
    return new SettingsManager(undefined, structuredClone(settings));
  }

  getSettings(): Settings {
    return structuredClone([this.#project, this.#overrides].reduce(mergeSettings, this.#user));
  }

  getGlobalSettings(): Settings {
    return structuredClone(this.#user);
  }

  getProjectSettings(): Settings {
    return structuredClone(this.#project);
  }

  /** For this object alone. Nothing is written. */
  applyOverrides(overrides: Settings): void {
    this.#overrides = mergeSettings(this.#overrides, overrides);
  }

  /** Changes the user's settings. The write goes on in the background: see `flush` and `drainErrors`. */
  update(changes: Settings): void {
    this.#user = mergeSettings(this.#user, changes);
    const locations = this.#locations;
    if (!locations) return;
    this.#writes = this.#writes
      .then(() => changeUserSettings(locations, changes))
      .catch((error) => void this.#errors.push({ scope: "global", error }));
  }

  flush(): Promise<void> {
    return this.#writes;
  }

  drainErrors(): { scope: "global"; error: unknown }[] {
    return this.#errors.splice(0);
  }

  async reload(): Promise<void> {
    await this.flush();
    if (!this.#locations) return;
    this.#user = readNow(this.#locations.agentDir);
    this.#project = consented(this.#locations);
  }

  getDefaultProvider(): string | undefined {
    return this.getSettings().defaultProvider;
  }

  getDefaultModel(): string | undefined {
    return this.getSettings().defaultModel;
  }

  getDefaultThinkingLevel(): ThinkingLevel | undefined {
    return this.getSettings().defaultThinkingLevel;
  }

  getEnabledModels(): string[] | undefined {
    return this.getSettings().enabledModels;
  }

  getTheme(): string | undefined {
    return this.getSettings().theme;
  }

  getShellPath(): string | undefined {
    return this.getSettings().shellPath;
  }

  getShellCommandPrefix(): string | undefined {
    return this.getSettings().shellCommandPrefix;
  }

  getCompactionEnabled(): boolean {
    return this.getSettings().compaction?.enabled ?? true;
  }

  setDefaultModelAndProvider(defaultProvider: string, defaultModel: string): void {
    this.update({ defaultProvider, defaultModel });
  }

  setDefaultThinkingLevel(defaultThinkingLevel: ThinkingLevel): void {
    this.update({ defaultThinkingLevel });
  }

  setTheme(theme: string): void {
    this.update({ theme });
  }
}
