import { isDeepStrictEqual } from "node:util";
import { parseYaml } from "@pi-market/core/base/yaml";
import { effectiveSettings } from "@pi-market/core/config/effective-settings";
import { findLocations, getAgentDir, type Locations, projectsOf } from "@pi-market/core/config/locations";
import { mergeSettings, readSettingsSync } from "@pi-market/core/config/settings";
import type { Settings } from "@pi-market/core/config/settings-schema";
import { agentsLink } from "@pi-market/core/extensions/confined/agents-link";
import { changeUserSettings } from "../host/save-setting.ts";
import { readAnswers } from "../host/trust/answers.ts";
import { decide, fallbackOf } from "../host/trust/decide.ts";
import type { OpenWorkspace } from "../host/trust/gate.ts";
import type { Verdict } from "../host/trust/items.ts";
import { settingsOf } from "../host/trust/load.ts";
import { scanSettings } from "../host/trust/scan.ts";
import { projectAnswers } from "./project-answers.ts";
import { SettingsAccessors } from "./settings-accessors.ts";

type Options = { projectTrusted?: boolean };

const settingsIn = (dir: string): Settings => readSettingsSync(dir, parseYaml).settings;

const projectSettings = (verdicts: readonly Verdict[]): Settings =>
  settingsOf(verdicts.filter(({ scope }) => scope.kind === "project"));

/** Upstream's callers expect settings at once, so this takes the gate's steps for the settings alone. */
function readProjectSettings(nearest: Locations, own: Settings): Settings {
  const effective = effectiveSettings.read?.();
  if (effective) {
    const written = projectsOf(nearest)
      .map(({ project }) => settingsIn(project.dir))
      .reduce(mergeSettings, {});
    const merged = mergeSettings(own, written);
    return Object.fromEntries(
      Object.entries(written).filter(([key]) => isDeepStrictEqual(merged[key], effective[key])),
    );
  }
  const items = projectsOf(nearest).flatMap((locations) =>
    scanSettings({ locations, scope: locations.project }, settingsIn(locations.project.dir)),
  );
  return projectSettings(decide(items, readAnswers(), () => undefined, { fallback: fallbackOf(own) }));
}

/** The user's settings under those of the project that have consent. Its setters change the user's. */
export class SettingsManager extends SettingsAccessors {
  readonly #locations: Locations | undefined;
  #user: Settings;
  #project: Settings = {};
  #usesProject: boolean;
  #overrides: Settings = {};
  #writes: Promise<void> = Promise.resolve();
  #errors: { scope: "global"; error: unknown }[] = [];

  private constructor(locations: Locations | undefined, user: Settings, options?: Options) {
    super();
    this.#usesProject = options?.projectTrusted !== false;
    this.#locations = locations;
    this.#user = user;
    this.#readProject();
  }

  static create(cwd?: string, agentDir?: string, options?: Options): SettingsManager {
    // A confined process has a view of the user's settings, and cannot know which of a project's have consent.
    if (agentsLink()) return new SettingsManager(undefined, settingsIn(agentDir ?? getAgentDir()), options);
    const locations = findLocations(cwd, agentDir);
    return new SettingsManager(locations, settingsIn(locations.agentDir), options);
  }

  static inMemory(settings: Settings = {}, options?: Options): SettingsManager {
    return new SettingsManager(undefined, structuredClone(settings), options);
  }

  getSettings(): Settings {
    return structuredClone([this.#project, this.#overrides].reduce(mergeSettings, this.#user));
  }

  /** @internal A session has verdicts of its own, in which its `approve` and `askTrust` have had a say. */
  settingsFor({ locations, verdicts, settings }: OpenWorkspace, approve: boolean | undefined): Settings {
    if (!this.#locations) return this.getSettings();
    const isElsewhere = locations.projectRoot !== this.#locations.projectRoot && approve !== false;
    const project = isElsewhere || !this.#usesProject ? this.#project : projectSettings(verdicts);
    // The gate has turned the paths in `extensions` into resources.
    return [project, { extensions: settings.extensions }, this.#overrides].reduce(
      mergeSettings,
      structuredClone(this.#user),
    );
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
    this.#user = settingsIn(this.#locations.agentDir);
    this.#readProject();
  }

  /** Whether the project's every item has consent. Nothing here can give it. */
  isProjectTrusted(): boolean {
    if (!this.#usesProject || !this.#locations) return this.#usesProject;
    return projectAnswers(this.#locations).statuses.every((status) => status === "trusted");
  }

  /** With false, the project's settings are left out. With true, those that have consent count again. */
  setProjectTrusted(trusted: boolean): void {
    this.#usesProject = trusted;
    this.#readProject();
  }

  #readProject(): void {
    this.#project = this.#locations && this.#usesProject ? readProjectSettings(this.#locations, this.#user) : {};
  }
}
