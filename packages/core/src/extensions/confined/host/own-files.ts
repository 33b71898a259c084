import { basename } from "node:path";
import { tryOrUndefined } from "../../../base/errors.ts";
import { readPackageJson } from "../../../base/json.ts";
import { recordOf } from "../../../base/record.ts";
import type { ExtensionSource } from "../../../resources/types.ts";
import type { Sandbox } from "../../../sandbox/sandbox.ts";
import { type ServedPaths, servedPaths } from "../../../sandbox/served-paths.ts";
import { openDataDir } from "../../data-dir.ts";

const known = new WeakMap<Sandbox, ServedPaths>();

/** From the manifest itself, since a trial load runs under a list that nobody has declared. */
function declares({ inferred, grant, sourceInfo: { baseDir } }: ExtensionSource, capability: string): boolean {
  if (inferred) return false;
  const manifest = baseDir && tryOrUndefined(() => recordOf(readPackageJson(baseDir).pi).capabilities);
  return [manifest, grant?.granted].some((list) => Array.isArray(list) && list.includes(capability));
}

/** One for all the processes and programs of a sandbox. */
export function servedPathsOf(sandbox: Sandbox, source: ExtensionSource): ServedPaths {
  const served =
    known.get(sandbox) ??
    servedPaths(sandbox, {
      id: basename(openDataDir(sandbox.locations, source.sourceInfo)),
      inferred: source.inferred === true,
      declares: (name) => declares(source, `config:${name}`),
    });
  known.set(sandbox, served);
  sandbox.servedRules = served.programRules;
  return served;
}
