// Which uses are one missing thing to the user, and what would allow them all.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { posix } from "node:path";
import { isInside, resolveUserPath } from "@pi-market/core/base/paths";
import { parseCapability } from "@pi-market/core/capabilities/capability";
import { allows } from "@pi-market/core/capabilities/compare";
import { ownerOf } from "@pi-market/core/config/file-owners";
import type { ExtensionSource } from "@pi-market/core/resources/types";
import { describeCapability, type Machine } from "@pi-market/core/sandbox/describe-capability";
import { inferCapabilities } from "../infer/on-demand.ts";

export const MODEL_KEYS = "model keys";

export interface Wider {
  /** Completes "Always allow …". */
  what: string;
  capabilities: string[];
}

/** Code tries one of these after another, so a no to one is a no to the others that the same call tries. */
export const isProbed = (capability: string): boolean => /^(env|read|write):/.test(capability);

/** Model keys stand apart, since a no to those says nothing of a package's own setting. */
export function familyOf(capability: string, machine: Machine): string {
  const { kind } = parseCapability(capability);
  return kind === "env" && describeCapability(capability, machine).warning ? MODEL_KEYS : kind;
}

/** The variables that a package's code names. */
export async function namedVariables(
  { sourceInfo, entries, tree }: ExtensionSource,
  agentDir: string,
): Promise<string[]> {
  const { rememberedInference } = await import("@pi-market/registry/operations/infer");
  // Reading a large package takes seconds, and is needed only where it came from a teammate's lock.
  const inference =
    (tree ? rememberedInference(agentDir, tree) : undefined) ??
    (await inferCapabilities(sourceInfo.baseDir ?? "", entries).catch(() => undefined));
  return inference?.asks.filter((each) => /^env:\w+$/.test(each)) ?? [];
}

/** One who has used the package before has several of the files that it names, and they are one missing thing. */
function ownFilesIn(folder: string, { projectRoot, agentDir }: Machine, held: readonly string[]): string[] {
  return held.flatMap((each) => {
    const { kind, target } = parseCapability(each);
    const path = kind === "config" && resolveUserPath(projectRoot, `${folder}/${target}`);
    const isUnclaimed = path && existsSync(path) && !ownerOf(agentDir, path);
    return isUnclaimed && !held.includes(`write:${folder}/${target}`) ? `write:${folder}/${target}` : [];
  });
}

function widerPath(kind: string, target: string, machine: Machine, held: readonly string[]): Wider | undefined {
  const { projectRoot, agentDir } = machine;
  const folder = posix.dirname(target);
  // Neither the whole project nor the home folder is offered for one file's sake.
  if (folder === "." || isInside(resolveUserPath(projectRoot, folder), homedir())) return undefined;
  // There each file is some package's, and is granted by its own name.
  if (folder.split("/").includes(".pi") || isInside(agentDir, resolveUserPath(projectRoot, folder))) {
    const files = [...new Set([`${kind}:${target}`, ...ownFilesIn(folder, machine, held)])];
    return files.length > 1 ? { what: `all ${files.length} files`, capabilities: files } : undefined;
  }
  const capabilities = [`${kind}:${folder}`];
  // A folder leaves out its secret files.
  return allows(capabilities, `${kind}:${target}`) ? { what: `the folder ${folder}`, capabilities } : undefined;
}

/** `variables` are those that its code names and that it could still be given. */
export function widerThan(
  capability: string,
  machine: Machine,
  variables: readonly string[],
  held: readonly string[],
): Wider | undefined {
  const { kind, target = "" } = parseCapability(capability);
  if (kind === "read" || kind === "write") return widerPath(kind, target, machine, held);
  if (kind === "net" && allows(["net:*"], capability)) return { what: "any public host", capabilities: ["net:*"] };
  if (kind !== "env") return undefined;
  const family = familyOf(capability, machine);
  const isSet = (each: string): boolean => Object.hasOwn(process.env, each.slice("env:".length));
  const others = variables.filter((each) => each !== capability && isSet(each) && familyOf(each, machine) === family);
  const what = `all ${others.length + 1} ${family === "env" ? "variables" : family}`;
  return others.length > 0 ? { what, capabilities: [capability, ...others] } : undefined;
}
