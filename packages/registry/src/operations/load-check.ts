import { basename, join } from "node:path";
import { digest } from "@pi-market/core/base/digest";
import { PiError, tryOrUndefined } from "@pi-market/core/base/errors";
import { readText, replaceFile } from "@pi-market/core/base/files";
import { portablePath } from "@pi-market/core/base/paths";
import { shellWord } from "@pi-market/core/base/shell-word";
import { VERSION } from "@pi-market/core/base/version";
import { lockedVersion } from "@pi-market/core/capabilities/activity";
import type { PackageEntry } from "@pi-market/core/config/settings-schema";
import { missingOptions, optionStatuses } from "@pi-market/core/extensions/config-status";
import { openDataDir } from "@pi-market/core/extensions/data-dir";
import { packageFiles } from "@pi-market/core/resources/package-files";
import { claimListedNames } from "@pi-market/core/sandbox/served-paths";
import { Type } from "@sinclair/typebox";
import { Errors } from "@sinclair/typebox/errors";
import { storedValues } from "../installed/config.ts";
import { filtersOf } from "../installed/configured.ts";
import { installTarget } from "../installed/grant.ts";
import { heldCapabilities } from "../lock/inferred.ts";
import { isLink } from "../plan/plan.ts";
import { sourceOf } from "../sources/source.ts";
import { treeDir } from "../store/layout.ts";
import type { InstallContext, Registrations } from "./context.ts";
import type { UnpackedPackage } from "./find-local.ts";

const Passed = Type.Object({ tools: Type.Array(Type.String()), commands: Type.Array(Type.String()) });

function readPassed(path: string): Registrations | undefined {
  const data: unknown = tryOrUndefined(() => JSON.parse(readText(path) ?? ""));
  return Errors(Passed, data).First() ? undefined : (data as Registrations);
}

/** Loads a package's extensions, unless this pi on this Node has seen the same ones of the same tree load. */
export async function checkPackageLoads(
  { checkLoads, progress, report, scope, locations, allowScripts = [], afterWidening }: InstallContext,
  { source, dir, locked, manifest, grant: granted }: UnpackedPackage & { source: string; grant?: string[] },
  entry: PackageEntry | undefined,
): Promise<Registrations | undefined> {
  const { extensions } = await packageFiles(dir, manifest, filtersOf(entry ?? source));
  if (!checkLoads || extensions.length === 0) return undefined;
  const entries = extensions.map((path) => portablePath(dir, path));
  const capabilities = heldCapabilities(locked, granted);
  const sourceInfo = { path: dir, source, scope: scope.kind, origin: "package", baseDir: dir } as const;
  if (capabilities.some((each) => each.startsWith("config:")))
    claimListedNames(locations, basename(openDataDir(locations, sourceInfo)), capabilities);
  const key = digest([VERSION, process.version, process.platform, process.arch, locked, capabilities, entries]);
  // A link's files can change at any time.
  const memo = isLink(source) ? undefined : join(locations.agentDir, "cache/loads", key);
  const passed = memo && readPassed(memo);
  if (passed) return passed;

  const { name } = locked;
  const target = [
    ...installTarget(scope, source, entry !== undefined && sourceOf(entry) === source),
    ...allowScripts.flatMap((each) => ["--allow-scripts", each]),
  ];
  const grant = granted && { granted, declared: locked.capabilities, target, afterWidening };
  progress(`Checking that ${name} loads`);
  const tree = memo && basename(treeDir(locations.agentDir, locked));
  const inferred = locked.inferred !== undefined;
  const { config } = manifest;
  const configuration = storedValues(locations, { scope, source, dir }, config);
  const unset = missingOptions(optionStatuses(config ?? [], configuration, capabilities));
  const loading = checkLoads({
    name,
    version: isLink(source) ? undefined : lockedVersion(locked),
    entries: extensions,
    capabilities,
    inferred,
    grant,
    sourceInfo,
    tree,
    config,
    configuration,
  });
  const result = await loading.catch((error: unknown) => {
    // It cannot be configured until it is installed.
    if (error instanceof PiError && unset.some((key) => error.message.includes(key)))
      return void report({ level: "warning", message: error.message, hint: "It is installed, to be configured." });
    if (!inferred || !(error instanceof PiError)) throw error;
    const command = ["pi", "install", ...target, "--grant", "full"].map(shellWord).join(" ");
    const hint = `It was tried confined. If it needs full access, and you trust its author: \`${command}\`. --no-check installs it untried.`;
    throw new PiError(error.code, error.message, hint);
  });
  if (!result) return undefined;
  const { stoppedAt, ...registered } = result;
  if (stoppedAt) {
    const message = `${name} does not load without "${stoppedAt}", so it was not checked further`;
    report({ level: "warning", message, hint: "It will ask for that when pi starts." });
    return undefined;
  }
  if (memo) await replaceFile(memo, JSON.stringify(registered));
  return registered;
}
