import type { ChildProcess } from "node:child_process";
import { existsSync, realpathSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { digest } from "../../../base/digest.ts";
import { makeFolder, requireWorkingFolder } from "../../../base/folders.ts";
import { realTarget } from "../../../base/real-target.ts";
import { accessAt } from "../../../sandbox/file-rules.ts";
import type { FilePermissions } from "../../../sandbox/permissions.ts";
import { createSandbox, type Sandbox } from "../../../sandbox/sandbox.ts";
import { openDataDir } from "../../data-dir.ts";
import { ownCode, runtimeCode } from "../../own-code.ts";
import { heapFlags } from "../heap-flags.ts";
import type { Confinement } from "../setup.ts";
import { startWarmUp } from "./start-warm-up.ts";

/** The heap has a limit of its own. This one is for Buffers, and counts the 0.5 GB that newer Nodes set aside. */
const MEMORY_MB = 2048;

export interface Launched {
  /** With pipes on descriptors 1 to 5. */
  child: ChildProcess;
  sandbox: Sandbox;
  /** For its compiled code. No other extension or version reads it. */
  cacheDir: string;
  dataDir: string;
  /** Starts another process like it, with the rights that the first had at its launch. */
  spawnAnother(cwd: string, stdin: "pipe" | "ignore"): ChildProcess;
}

/**
 * Node's list of paths goes wrong where one starts with another: a repeat aborts Node 20, and `a/b` or `ab` beside `a`
 * denies `a` itself. So a path stands for all that start with it. The guards in the child narrow that again.
 */
function pathPatterns(paths: readonly string[]): string[] {
  const stems = [...new Set(paths.map((path) => path.replace(/\*.*/s, "")))];
  const outermost = stems.filter((stem) => !stems.some((other) => other !== stem && stem.startsWith(other)));
  return outermost.map((stem) => {
    if (stem === sep) return "*";
    const sibling = paths.some((path) => path !== stem && path.startsWith(stem) && path[stem.length] !== sep);
    // What is missing may become a file or a folder.
    if (sibling || !existsSync(stem)) return `${stem}*`;
    return statSync(stem).isDirectory() ? `${stem}${sep}*` : stem;
  });
}

/** Never `--allow-worker`, `--allow-child-process` or `--allow-addons`: each undoes the rest. */
function nodeFlags({ rules, spellings }: FilePermissions): string[] {
  const known = process.allowedNodeEnvironmentFlags;
  // Node compares paths as they are written, so each place is listed under every name that it has.
  const places = [...rules, ...spellings.map((path) => ({ path, access: accessAt(rules, realTarget(path)) }))];
  const allow = (kind: string, ...accesses: string[]): string[] =>
    pathPatterns(places.flatMap(({ path, access }) => (accesses.includes(access) ? path : []))).map(
      (pattern) => `--allow-fs-${kind}=${pattern}`,
    );
  return [
    known.has("--permission") ? "--permission" : "--experimental-permission",
    ...allow("read", "read", "write"),
    ...allow("write", "write"),
    // SQLite opens files without asking the permission model.
    ...["--no-experimental-sqlite", "--disable-sigusr1"].filter((flag) => known.has(flag)),
    "--disable-warning=ExperimentalWarning",
    ...heapFlags(),
  ];
}

/** Starts an extension's Node process, in a sandbox of its own. */
export async function launch(
  { source, locations, settings, script }: Confinement,
  capabilities: readonly string[],
): Promise<Launched> {
  const { name } = source;
  requireWorkingFolder(locations.cwd);
  startWarmUp(script);
  const dataDir = openDataDir(locations, source.sourceInfo);
  const cacheKey = digest([dataDir, source.tree, source.capabilities]).slice(0, 40);
  const cacheDir = join(locations.agentDir, "cache", "confined", cacheKey);
  const privateFolders = [dataDir];
  try {
    makeFolder(cacheDir, 0o700);
    privateFolders.push(cacheDir);
  } catch {
    // A read-only agent folder costs the extension its cache, and not its start.
  }
  // Code that starts a child checks first that Node is there.
  const code = [...ownCode(source, locations), ...runtimeCode(script), process.execPath];
  const sandbox = await createSandbox({ name, capabilities, locations, code, privateFolders }, settings);
  try {
    const args = [...nodeFlags(sandbox.permissions), realpathSync(script)];
    const spawn = (cwd: string, stdin: "pipe" | "ignore", isMain = false): ChildProcess =>
      sandbox.spawn(process.execPath, args, {
        cwd,
        stdio: [stdin, "pipe", "pipe", "pipe", "pipe", "pipe"],
        isMain,
        memoryMb: MEMORY_MB,
      });
    return { child: spawn(locations.cwd, "ignore", true), sandbox, cacheDir, dataDir, spawnAnother: spawn };
  } catch (error) {
    sandbox.dispose();
    throw error;
  }
}
