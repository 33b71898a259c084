import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { tryOrUndefined } from "../../base/errors.ts";
import { readJson } from "../../base/json.ts";
import { realTarget } from "../../base/real-target.ts";
import { recordOf } from "../../base/record.ts";
import { ownedPaths, ownerLabel, ownerOf } from "../../config/file-owners.ts";
import { type Locations, projectsOf, SETTINGS_FILES } from "../../config/locations.ts";
import type { Settings } from "../../config/settings-schema.ts";
import type { SourceInfo } from "../../resources/types.ts";
import { isPiKey, settingsView } from "../../sandbox/settings-view.ts";
import { openDataDir } from "../data-dir.ts";

function codeIn(folder: string): string[] {
  return (tryOrUndefined(() => readdirSync(folder, { withFileTypes: true })) ?? []).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return /^(node_modules$|\.)/.test(entry.name) ? [] : codeIn(path);
    return entry.isFile() && /\.[cm]?[jt]sx?$/.test(entry.name) ? path : [];
  });
}

/** A section that a package made is recorded as its files are. */
export const sectionRecord = (folder: string, key: string): string => `${join(folder, "settings.json")}#${key}`;

/** Returns a function that gives the extension's view of the settings in some folders, by their real paths. */
export function settingsViewFor(locations: Locations, sourceInfo: SourceInfo) {
  const id = basename(openDataDir(locations, sourceInfo));
  const owned = ownedPaths(locations.agentDir, id);
  const mentioned = new Map<string, boolean>();
  function mentions(key: string): boolean {
    if (!mentioned.has(key)) {
      const word = new RegExp(`(\\.|["'\`]|[{,]\\s*)${key.replace(/\W/g, "\\$&")}(?![\\w-])`);
      const files = sourceInfo.baseDir ? codeIn(sourceInfo.baseDir) : [sourceInfo.path];
      mentioned.set(
        key,
        files.some((file) => tryOrUndefined(() => word.test(readFileSync(file, "utf8")))),
      );
    }
    return mentioned.get(key) === true;
  }
  return (folders: readonly string[]) =>
    settingsView({
      label: ownerLabel(id),
      mentions,
      made: (key) => folders.length > 0 && folders.every((folder) => owned.has(sectionRecord(folder, key))),
      isAnothers: (key) =>
        folders.some((folder) => (ownerOf(locations.agentDir, sectionRecord(folder, key)) ?? id) !== id),
    });
}

/** An extension's view of the merged settings. */
export function mergedSettingsView(locations: Locations, sourceInfo: SourceInfo) {
  const viewIn = settingsViewFor(locations, sourceInfo);
  const folders = [realTarget(locations.agentDir), ...projectsOf(locations).map(({ project }) => project.dir)];
  // Making a section in one file must not open the section of that name in another.
  function mayHold(folder: string, key: string): boolean {
    if (SETTINGS_FILES.slice(1).some((name) => existsSync(join(folder, name)))) return true;
    return tryOrUndefined(() => key in recordOf(readJson(join(folder, "settings.json")))) ?? true;
  }
  const each = (settings: Settings) =>
    Object.entries(settings).map(([key, value]) => ({
      view: viewIn(isPiKey(key) ? [] : folders.filter((folder) => mayHold(folder, key))),
      section: { [key]: value },
    }));
  return {
    of: (settings: Settings): Settings =>
      Object.assign({}, ...each(settings).map(({ view, section }) => view.of(section))),
    lacksPart: (settings: Settings): boolean => each(settings).some(({ view, section }) => view.lacksPart(section)),
  };
}
