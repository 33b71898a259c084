import { join } from "node:path";
import { PiError } from "@pi-market/core/base/errors";
import { fromHome, resolveUserPath } from "@pi-market/core/base/paths";
import { printableLine } from "@pi-market/core/base/printable";
import { normalizeCapabilities } from "@pi-market/core/capabilities/capability";
import { allowingCommand } from "@pi-market/core/capabilities/grant";
import { CONFIG_DIR_NAME, findLocations, type Locations, projectOf } from "@pi-market/core/config/locations";
import type { Run } from "@pi-market/core/extensions/types/command-row";
import { pathType } from "@pi-market/core/resources/folder";
import { isPluginFolder } from "@pi-market/core/resources/plugin-marks";
import { describeCapability, type Machine } from "@pi-market/core/sandbox/describe-capability";
import type { ListedSandbox } from "@pi-market/core/sandbox/program-sandbox-types";
import { localPathOf } from "@pi-market/registry/installed/typed-source";
import { readState } from "@pi-market/registry/operations/commit";
import { notInstalled } from "@pi-market/registry/operations/find-entry";
import { sourceOf } from "@pi-market/registry/sources/source";
import { type FetchOptions, fetchContext } from "../host/consent/fetch-context.ts";
import { inspectMachine } from "../host/consent/screen.ts";
import {
  canInfer,
  changeGrants,
  FROM_WORDS,
  type Grantee,
  type Grants,
  readGrants,
  WHY_WORDS,
} from "../host/package-grants.ts";
import { findConfigured } from "../host/packages/find-configured.ts";
import { type OutputOptions, printOutcomes } from "../host/packages/outcomes.ts";
import { chosenScopes } from "../host/packages/scope.ts";
import { printJson } from "../io/print-json.ts";
import { style } from "../io/style.ts";
import { printWrapped } from "../io/wrap.ts";
import { changeSandbox, findSandbox, readSandboxGrants } from "./sandboxes.ts";

interface Options extends FetchOptions, OutputOptions {
  revoke?: boolean;
  ignore?: boolean;
  infer?: boolean;
  global?: boolean;
}

/** One that `pi ext call` and `dev` ask about. */
async function findFolder({ cwd, projectRoot, user }: Locations, text: string): Promise<Grantee | undefined> {
  const path = resolveUserPath(cwd, text);
  if (!/^[.~]|[/\\]/.test(text)) return undefined;
  if (pathType(join(path, "package.json")) !== "file" && !isPluginFolder(path)) return undefined;
  const scope = { ...user, kind: "project", dir: join(projectRoot, CONFIG_DIR_NAME) } as const;
  const held = await (await import("./ext/held-folder.ts")).holdFolder(path, {});
  return held && { ...held, name: fromHome(held.dir), source: held.dir, scope };
}

/** The one that would load here: the nearest project's, and else the user's own. */
async function findPackage(locations: Locations, text: string, global?: boolean): Promise<Grantee> {
  const scopes = chosenScopes(locations, { global });
  const found = await findConfigured(locations, scopes, text);
  if (found) return found;
  const [scope = locations.user] = scopes;
  const folder = await findFolder(locations, text);
  if (folder) return folder;
  throw await notInstalled({ locations, scope }, await readState(scope), text);
}

/** Into or out of full access, which is an install and has its consent screen. */
async function reinstall(found: Grantee, locations: Locations, options: Options): Promise<void> {
  const { name, scope, source, entry } = found;
  if (!entry)
    throw new PiError("USAGE", `${name} is not installed`, "Give `pi ext call` or `dev` a `--grant` instead.");
  const context = fetchContext(options.infer ? "Confine" : "Install", projectOf(locations, scope), scope, options);
  const { confinePackage } = await import("@pi-market/registry/operations/confine");
  const { installPackages } = await import("@pi-market/registry/operations/install");
  const outcomes = options.infer
    ? await confinePackage(context, localPathOf(scope, source) ?? source)
    : await installPackages({ ...context, grant: ["full"] }, [sourceOf(entry)]);
  printOutcomes(scope, outcomes, options);
}

function linesFor({ name, asks, capabilities, refused }: Grants, machine: Machine, about = "anything else"): string[] {
  const held = capabilities.map(({ capability }) => capability);
  const width = Math.min(32, Math.max(...[...capabilities, ...refused].map(({ capability }) => capability.length)));
  const row = (capability: string, note: string): string => {
    const { text, warning } = describeCapability(capability, machine, held);
    const line = `${warning ? "⚠" : " "} ${printableLine(capability).padEnd(width)}  ${printableLine(text)}`;
    return `${warning ? style("yellow", line, process.stdout) : line} ${style("dim", `(${note})`, process.stdout)}`;
  };
  return [
    `${style("bold", printableLine(name), process.stdout)} ${held.length > 0 ? "may:" : "has no capabilities."}`,
    ...capabilities.map(({ capability, from }) => row(capability, FROM_WORDS[from])),
    ...(refused.length > 0 ? ["It may not:"] : []),
    ...refused.map(({ capability, why }) => row(capability, WHY_WORDS[why])),
    ...(asks ? [`pi asks about ${about} at its first use.`] : []),
  ];
}

async function runForSandbox(found: ListedSandbox, locations: Locations, capabilities: string[], options: Options) {
  if (options.infer || capabilities.length > 0) await changeSandbox(found, locations, capabilities, options);
  const sandbox =
    (options.infer || options.revoke) && found.confine ? await findSandbox(found.name, locations, options) : found;
  const grants = await readSandboxGrants(sandbox ?? found, locations, options);
  const offer = sandbox?.confine ? [printableLine(`\`${allowingCommand(found.name, ["--infer"])}\` confines it.`)] : [];
  if (options.json) printJson(grants);
  else
    printWrapped(`${[...linesFor(grants, await inspectMachine(locations), "any other host"), ...offer].join("\n")}\n`);
  return 0;
}

export const run: Run<Options> = async ([name = "", ...typed], options) => {
  const { revoke, ignore, infer, global, json } = options;
  const capabilities = normalizeCapabilities(typed);
  if (infer ? typed.length > 0 : (revoke || ignore) && typed.length === 0) {
    const cause = infer ? "--infer takes no capability" : `--${revoke ? "revoke" : "ignore"} needs a capability`;
    throw new PiError("USAGE", cause, `\`${allowingCommand(name, [])}\` shows what it has.`);
  }
  const locations = findLocations();
  let found: Grantee;
  try {
    found = await findPackage(locations, name, global);
  } catch (error) {
    const sandbox = await findSandbox(name, locations, options);
    if (!sandbox) throw error;
    return runForSandbox(sandbox, locations, capabilities, options);
  }
  const change = revoke ? "revoked" : ignore ? "ignored" : "allowed";
  if (infer || (found.inferred && change === "allowed" && capabilities.includes("full"))) {
    await reinstall(found, locations, options);
    return 0;
  }
  if (capabilities.length > 0) await changeGrants(found, locations, change, capabilities);

  const grants = await readGrants(found, locations);
  const offer = canInfer(found) ? [printableLine(`\`${allowingCommand(found.name, ["--infer"])}\` confines it.`)] : [];
  if (json) printJson(grants);
  else printWrapped(`${[...linesFor(grants, await inspectMachine(locations)), ...offer].join("\n")}\n`);
  return 0;
};
