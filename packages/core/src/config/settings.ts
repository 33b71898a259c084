import { join } from "node:path";
import { readBytes, readData } from "../base/files.ts";
import { parseJson } from "../base/json.ts";
import { isRecord } from "../base/record.ts";
import { checkShape } from "../base/shape.ts";
import { SETTINGS_FILES } from "./locations.ts";
import { type Settings, SettingsSchema } from "./settings-schema.ts";

export interface SettingsFile {
  /** The file that was read, or the one to create. */
  path: string;
  settings: Settings;
}

type Parse = (text: string, path: string) => unknown;

/** The first of a folder's settings files that exists. One that may not be read is an error, since it may name a guard. */
const settingsPath = (dir: string): string =>
  SETTINGS_FILES.map((name) => join(dir, name)).find((path) => readBytes(path)) ?? join(dir, "settings.json");

const read = (path: string, parse: Parse): SettingsFile => ({
  path,
  settings: checkShape(SettingsSchema, readData(path, parse) ?? {}, path),
});

/** Reads the settings in an agent folder or a project's `.pi`, as data only. */
export async function readSettings(dir: string): Promise<SettingsFile> {
  const path = settingsPath(dir);
  return read(path, path.endsWith(".json") ? parseJson : (await import("../base/yaml.ts")).parseYaml);
}

/** For a caller that cannot wait. It brings the YAML parser, which a start loads only where it is needed. */
export function readSettingsSync(dir: string, parseYaml: Parse): SettingsFile {
  const path = settingsPath(dir);
  return read(path, path.endsWith(".json") ? parseJson : parseYaml);
}

/** Objects merge key by key; any other value in `over` replaces, and `undefined` removes. */
export function mergeSettings(base: Settings, over: Settings): Settings {
  const merged = Object.entries(over).map(([key, value]) => {
    const under = base[key];
    return [key, isRecord(value) && isRecord(under) ? mergeSettings(under, value) : value];
  });
  const all = Object.entries({ ...base, ...Object.fromEntries(merged) });
  return Object.fromEntries(all.filter(([, value]) => value !== undefined));
}
