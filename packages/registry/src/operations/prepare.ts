import { cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PiError } from "@pi-market/core/base/errors";
import { isRecord } from "@pi-market/core/base/record";
import { partsOf } from "@pi-market/core/plugins/parts";
import { describePackage } from "@pi-market/core/plugins/read";
import { checkPeer, type Manifest } from "@pi-market/core/resources/manifest";
import { MissingExtensionError, readManifest } from "@pi-market/core/resources/package-files";
import { hasPrograms } from "@pi-market/core/resources/part";
import { isPluginFolder } from "@pi-market/core/resources/plugin-marks";
import { chooseVersion } from "../fetch/choose-version.ts";
import { fetchDependency, fetchRoot } from "../fetch/fetch-root.ts";
import { awaitBoth, type Fetcher } from "../fetch/fetcher.ts";
import { stageTree } from "../fetch/stage-tree.ts";
import { oneForEachCause } from "../npm/held-back.ts";
import { dependencyTables, runtimeNeeds } from "../npm/runtime-needs.ts";
import { workspacesFor } from "../npm/workspaces.ts";
import { checkDependencySource, readPolicy } from "../policy/policy.ts";
import { verifyResolved } from "../provenance/verify-tree.ts";
import type { RemoteSource } from "../sources/dependency-source.ts";
import { formatSource, type NpmSource } from "../sources/source.ts";
import {
  checkPins,
  type FetchedPackage,
  fetchedManifest,
  type Pins,
  requireResources,
} from "../store/describe-tree.ts";
import { treeDir } from "../store/layout.ts";
import { INSTALL_EVENTS, PREPARE_EVENTS, scriptsIn } from "../store/lifecycle.ts";
import { packageJsonIn } from "../store/modules.ts";
import type { InstallContext } from "./context.ts";
import { prefetchAdvisories } from "./known-advisories.ts";
import { type Request, scriptsAllowedIn } from "./requests.ts";
import { refuseServer } from "./server-error.ts";
import { workAhead } from "./work-ahead.ts";

const LOCK_FILES = ["package-lock.json", "npm-shrinkwrap.json", "bun.lock", "bun.lockb"];

/** A plugin's `package.json` is often its website's or its tests'. It counts where a program could need it. */
function needsNpmDependencies(dir: string, { plugin }: Manifest): boolean {
  return !plugin || hasPrograms(partsOf(plugin)) || LOCK_FILES.some((name) => existsSync(join(dir, name)));
}

/** Many packages need nothing, and then arborist need not even load. */
function needsResolving(dir: string, forBuild: boolean): boolean {
  const needs = runtimeNeeds(packageJsonIn(dir), forBuild);
  const hasDependencies = dependencyTables(needs).some((table) => Object.keys(table).length > 0);
  return hasDependencies || Boolean(needs.os || needs.cpu || needs.libc);
}

/** `root` is the package as fetched, where it is not from a registry and so may have workspaces. */
async function resolve(
  fetcher: Fetcher,
  dir: string,
  { label, root, integrity }: { label: string; root?: string; integrity: string },
  context: InstallContext,
  forBuild = false,
) {
  const workspaces = root ? await workspacesFor(root, packageJsonIn(dir), forBuild) : [];
  if (workspaces.length === 0 && !needsResolving(dir, forBuild)) return {};
  context.progress(`Resolving the dependencies of ${label}`);
  const fetchSource = async (source: RemoteSource) => {
    checkDependencySource(await readPolicy(context.locations), formatSource(source));
    context.progress(`Fetching ${source.name}`);
    return fetchDependency(fetcher, source);
  };
  const { resolveDependencies } = await import("../npm/resolve-dependencies.ts");
  const options = { fetchSource, forBuild, workspaces, integrity };
  return resolveDependencies(await fetcher.client(), dir, fetcher.staging.newPath(), label, options);
}

/** A folder whose manifest is that of the package in `dir`, and needs its dev dependencies too. */
function withDevDependencies({ staging }: Fetcher, dir: string): string {
  const manifest = packageJsonIn(dir);
  const dependencies = Object.assign({}, ...[manifest.devDependencies, manifest.dependencies].filter(isRecord));
  const [copy, bundled] = [staging.newPath(), join(dir, "node_modules")];
  mkdirSync(copy);
  if (existsSync(bundled)) cpSync(bundled, join(copy, "node_modules"), { recursive: true });
  writeFileSync(join(copy, "package.json"), JSON.stringify({ ...manifest, dependencies }));
  return copy;
}

async function fromRegistry(fetcher: Fetcher, source: NpmSource, context: InstallContext) {
  const { progress, report, prefer, notBelow } = context;
  const client = await fetcher.client();
  progress(`Fetching ${source.name} from ${fetcher.offline ? "the download cache" : client.describe(source.name)}`);
  const request = { ...source, prefer, notBelow };
  const choice = await chooseVersion(client, fetcher.staging, request);
  if (!choice) return undefined;
  const { pin, dir, heldBack, drawbacks } = choice;
  const label = `${pin.name}@${pin.version}`;
  for (const { version, reason } of oneForEachCause(heldBack)) {
    report({ level: "info", message: `Taking ${label}: the newer ${version} ${reason}` });
  }
  for (const drawback of drawbacks) report({ level: "warning", message: `${label} ${drawback}` });
  fetchedManifest(dir, pin);
  return choice;
}

/** Where a package lacks the files that a script of its own would make, that is the thing to say. */
function withBuildHint(error: unknown, name: string): unknown {
  if (!(error instanceof MissingExtensionError || (error instanceof PiError && error.code === "NO_RESOURCES")))
    return error;
  return new PiError(error.code, error.message, `It may need a build: \`--allow-scripts ${name}\` runs its scripts.`);
}

/** A commit that leaves a folder as it was changes neither the lock nor anyone's consent. The stored tree vouches for the old one. */
function withKeptCommit({ locations }: InstallContext, { source, pinned }: Request, pin: FetchedPackage["pin"]) {
  const isSame = source.kind === "git" && source.folder && pinned?.integrity === pin.integrity;
  return isSame && existsSync(treeDir(locations.agentDir, pinned)) ? { ...pin, commit: pinned.commit } : pin;
}

/** A catalogue may list a pi package too, and that stays one unless the entry gives it parts. */
function entryFor({ entry }: Request, dir: string): Request["entry"] {
  const hasParts = Object.keys(entry ?? {}).some((key) => !["name", "version", "description"].includes(key));
  return hasParts || isPluginFolder(dir) || !packageJsonIn(dir).pi ? entry : undefined;
}

/** The package's own files, with the lock entry of its whole tree. It must not be stored. */
async function stageBare(fetcher: Fetcher, { dependencies = {}, ...own }: Pins, { unpacked }: FetchedPackage) {
  const staged = await stageTree(fetcher, own, undefined, unpacked);
  return Object.keys(dependencies).length > 0 ? { ...staged, locked: { ...staged.locked, dependencies } } : staged;
}

/** Turns a source into a verified, staged tree, or nothing where `notBelow` leaves no version. None of its code runs. */
export async function preparePackage(fetcher: Fetcher, request: Request, context: InstallContext) {
  const { source, isServer } = request;
  if (source.kind === "link") throw new Error("A link is never fetched");
  const prefer = context.prefer ?? (context.grant || context.infer ? request.pinned?.version : undefined);
  if (source.kind !== "npm") context.progress(`Fetching ${source.name}`);
  const describe: typeof describePackage = (dir, options) =>
    describePackage(dir, { ...options, entry: entryFor(request, dir) });
  const fetched: FetchedPackage | undefined =
    source.kind === "npm"
      ? await fromRegistry(fetcher, source, { ...context, prefer })
      : await fetchRoot(
          fetcher,
          { ...source, selector: request.commit ?? source.selector },
          context.scope.dir,
          undefined,
          describe,
        );
  if (!fetched) return undefined;
  if (source.kind === "npm" && !isServer && !request.isListed && !request.plugin) refuseServer(source, fetched);
  const { dir } = fetched;
  const pin = withKeptCommit(context, request, fetched.pin);
  const entry = entryFor(request, dir);
  if (entry) pin.entry = entry;
  const label = `${pin.name}@${pin.version}`;
  const manifest = isServer ? readManifest(dir) : describePackage(dir, { name: pin.name, entry: pin.entry });
  checkPeer(label, manifest.peer);
  const mayBuild = scriptsAllowedIn(request, pin, dir)?.includes(pin.name);
  const hasPrepare = source.kind === "git" && scriptsIn(dir, PREPARE_EVENTS).length > 0;
  const needsBuild = !mayBuild && (hasPrepare || scriptsIn(dir, INSTALL_EVENTS).length > 0);
  try {
    // A manifest may name files of its dependencies. Without one, a mistyped name is refused before they are fetched.
    if (!isServer && !manifest.resources && !mayBuild) await requireResources(dir, manifest, label);
    const inferBegun = await workAhead(fetcher, request, context, fetched, manifest);
    const root = source.kind === "npm" ? undefined : dir;
    const own = { label, root, integrity: pin.integrity };
    const isResolved = !root || mayBuild || needsNpmDependencies(dir, manifest);
    const pins: Pins = {
      ...pin,
      ...(isServer && { bin: {} }),
      ...(manifest.plugin && { parts: [] }),
      dependencies: isResolved ? await resolve(fetcher, dir, own, context, isServer) : {},
    };
    if (mayBuild && hasPrepare) {
      pins.buildDependencies = await resolve(fetcher, withDevDependencies(fetcher, dir), own, context, true);
    }
    const allowScripts = scriptsAllowedIn(request, pins, dir);
    const checked = checkPins({ ...pins, ...(allowScripts && { allowScripts }) });
    prefetchAdvisories(context, fetcher, checked, !root);
    const namesDependency = JSON.stringify(manifest.resources ?? {}).includes("node_modules");
    const isBare = context.dryRun && context.pinsOnly && !root && !namesDependency;
    const [staged, origin] = await awaitBoth(
      isBare ? stageBare(fetcher, checked, fetched) : stageTree(fetcher, checked, root, fetched.unpacked),
      verifyResolved(fetcher, checked, !root, request.previous),
    );
    const provenance = origin.attestation?.provenance;
    return {
      dir: staged.dir,
      locked: { ...staged.locked, ...(provenance && { provenance }) },
      manifest,
      staged,
      origin,
      inferBegun,
    };
  } catch (error) {
    throw needsBuild ? withBuildHint(error, pin.name) : error;
  }
}
