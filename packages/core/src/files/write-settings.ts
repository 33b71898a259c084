// Every write to a scope's settings, and to the files beside them, goes through here.
import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { PiError } from "../base/errors.ts";
import { withLock } from "../base/file-lock.ts";
import { readJson } from "../base/json.ts";
import { isInside } from "../base/paths.ts";
import { realTarget } from "../base/real-target.ts";
import { checkShape } from "../base/shape.ts";
import { LOCK_FILE, type Locations, type Scope, SETTINGS_FILES } from "../config/locations.ts";
import { mergeSettings, readSettings } from "../config/settings.ts";
import { type Settings, SettingsSchema } from "../config/settings-schema.ts";
import { writeDataFile } from "./data-file.ts";

/** The folder of claims to a scope's file lock, whichever settings file the scope has. */
const SCOPE_CLAIMS = "settings.json.writers";

/** A repository chooses where its links lead. The user's own links, as to a dotfiles folder, are followed. */
export function refuseLinksOut({ gitRoot, projectRoot }: Locations, scope: Scope, paths: readonly string[]): void {
  if (scope.kind === "user") return;
  const root = gitRoot ?? projectRoot;
  for (const path of paths) {
    const target = realTarget(path);
    if (!isInside(root, target) || isInside(join(root, ".git"), target))
      throw linkError(path, `out of the project, to ${target}`);
  }
}

function linkError(path: string, where: string): PiError {
  const cause = `${path} is a link ${where}, so pi will not write through it`;
  return new PiError("FILE_ACCESS", cause, "Remove the link, or replace it with a copy of what it points to.");
}

/** Runs `work` while no other pi can write the scope's files. */
function withScopeLock<T>(locations: Locations, scope: Scope, work: () => Promise<T>): Promise<T> {
  refuseLinksOut(locations, scope, [scope.dir, ...[...SETTINGS_FILES, LOCK_FILE].map((name) => join(scope.dir, name))]);
  // Taking the file lock clears that folder of whatever is not a live claim.
  const claims = join(scope.dir, SCOPE_CLAIMS);
  if (scope.kind === "project" && lstatSync(claims, { throwIfNoEntry: false })?.isSymbolicLink())
    throw linkError(claims, "where pi keeps its lock claims");
  return withLock(join(scope.dir, "settings.json"), work);
}

/** Gives `work` a scope's settings under its file lock, and a `save` that merges one change into them. */
export function editSettings<T>(
  locations: Locations,
  scope: Scope,
  work: (settings: Settings, save: (change: Settings) => Promise<void>) => Promise<T>,
): Promise<T> {
  return withScopeLock(locations, scope, async () => {
    const { path, settings } = await readSettings(scope.dir);
    return work(settings, (change) =>
      writeDataFile(path, checkShape(SettingsSchema, mergeSettings(settings, change), path), { from: settings }),
    );
  });
}

/** Changes another of a scope's JSON files. The caller holds the file lock, and has refused a link out. */
export function writeScopeFile(scope: Scope, path: string, from: unknown, to: unknown): Promise<void> {
  // The user's own files are where keys belong.
  const mode = scope.kind === "user" && !existsSync(path) ? 0o600 : undefined;
  return writeDataFile(path, to, { from: from ?? {}, mode });
}

export function editScopeFile(locations: Locations, scope: Scope, path: string, edit: (data: unknown) => unknown) {
  refuseLinksOut(locations, scope, [path]);
  return withScopeLock(locations, scope, () => {
    const data = readJson(path);
    return writeScopeFile(scope, path, data, edit(structuredClone(data)));
  });
}
