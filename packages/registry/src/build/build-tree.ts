import { existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { digest } from "@pi-market/core/base/digest";
import { PiError } from "@pi-market/core/base/errors";
import binLinks from "bin-links";
import type { StagedTree } from "../fetch/stage-tree.ts";
import type { LockedPackage } from "../lock/schema.ts";
import { contentDigest } from "../store/content-digest.ts";
import { requireResources } from "../store/describe-tree.ts";
import { dependencyNames, INSTALL_EVENTS, inDependencyOrder, PREPARE_EVENTS, scriptsIn } from "../store/lifecycle.ts";
import { lockedManifest } from "../store/locked-manifest.ts";
import { packageJsonIn } from "../store/modules.ts";
import { type Reporter, runScript } from "./run-script.ts";

/** Links every program, and runs the allowed scripts: those of the dependencies, then the package's own `events`. */
async function runScripts(
  root: string,
  { name, allowScripts = [] }: LockedPackage,
  dependencies: LockedPackage["dependencies"],
  events: readonly string[],
  reporter: Reporter,
): Promise<void> {
  const names = dependencyNames(root, dependencies);
  const run = async (dir: string, owner: string, wanted: readonly string[]): Promise<void> => {
    if (!allowScripts.includes(owner)) return;
    for (const script of scriptsIn(dir, wanted)) await runScript({ root, dir, name: owner }, script, reporter);
  };
  for (const location of inDependencyOrder(root, [...names.keys()])) {
    const path = join(root, location);
    await run(path, names.get(location) ?? "", INSTALL_EVENTS);
    await binLinks({ path, pkg: packageJsonIn(path), top: false, global: false });
  }
  await run(root, name, events);
}

/** `prepare` sees the dev dependencies, which then make way for the ones that the package runs with. */
async function prepare({ dir, locked }: StagedTree, tools: string, reporter: Reporter): Promise<void> {
  const [modules, aside] = [join(dir, "node_modules"), join(tools, "aside")];
  const move = (from: string, to: string): void => void (existsSync(from) && renameSync(from, to));
  move(modules, aside);
  move(join(tools, "node_modules"), modules);
  await runScripts(dir, locked, locked.buildDependencies, PREPARE_EVENTS, reporter);
  rmSync(modules, { recursive: true, force: true });
  move(aside, modules);
  // It links a path once in a process, and these are to be linked anew. Other builds forget theirs too, so only here.
  binLinks.resetSeen();
}

/** Links a staged tree's programs, and runs the scripts that its lock entry allows. The caller has consent. */
export async function buildTree(tree: StagedTree, reporter: Reporter): Promise<StagedTree> {
  const { dir, locked, tools } = tree;
  const before = lockedManifest(dir, locked);
  if (tools) await prepare(tree, tools, reporter);
  await runScripts(dir, locked, locked.dependencies, INSTALL_EVENTS, reporter);
  if (locked.bin) return { dir, locked, content: contentDigest(dir) };
  const after = lockedManifest(dir, locked);
  if (digest([before.capabilities, before.peer]) !== digest([after.capabilities, after.peer])) {
    const cause = `A script changed the capabilities or peer that ${locked.name} declares`;
    throw new PiError("SCRIPT_FAILED", cause, "It is not installed. Tell its author.");
  }
  await requireResources(dir, after);
  return { dir, locked, content: contentDigest(dir) };
}
