import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, join, relative, sep } from "node:path";
import { INSTALLATION } from "../base/installation.ts";
import { ancestors, isInside, resolveUserPath } from "../base/paths.ts";
import { containsHome, realTarget, tryRealTarget } from "../base/real-target.ts";
import { parseCapability } from "../capabilities/capability.ts";
import { INSTALLED_CODE, isSecretBelow } from "../capabilities/secret-path.ts";
import { CONFIG_DIR_NAME, type Locations } from "../config/locations.ts";
import { policyPlaces } from "../config/system-policy.ts";
import { accessAt, type FileRule, hasProtectedName, PROTECTED_NAMES, ruleAt } from "./file-rules.ts";

export interface SandboxDescription {
  /** What denials call it. */
  name: string;
  capabilities: readonly string[];
  locations: Locations;
  /** Files and folders that it runs from. It may read them with no capability. */
  code: readonly string[];
  /** Secret files inside `code` are left out, as they are from a grant. */
  hidesSecretsInCode?: boolean;
  /** Loopback ports, as `net:` capabilities, about which a program that knows of no proxy is asked too. */
  askedPorts?: readonly string[];
  /** It may write these with no capability. */
  privateFolders: readonly string[];
}

/** The files that the programs in one sandbox may use. */
export interface FilePermissions {
  rules: FileRule[];
  /** The same places as they were named, before links were followed. */
  spellings: string[];
  /** The working and home folders, and every folder above those or above something that it may read. */
  parents: string[];
  projectRoot: string;
  /** The home folder by its real path, and as `HOME` names it. */
  homes: string[];
  /** Grants from the project root, where that is the home folder, above it, or a credential folder. They cover nothing. */
  voidGrants: { capability: string; path: string }[];
}

/** Whether a path from the project root lies in a credential folder that it does not name, as `.` does in `~/.kube`. */
function leadsIntoSecrets(target: string, { projectRoot, gitRoot }: Locations): boolean {
  // A repository far down in one, such as a worktree in `.pi`, is a project like any other.
  const from = gitRoot ? dirname(dirname(gitRoot)) : "/";
  return isSecretBelow(from, join(projectRoot, target, "file")) && !isSecretBelow(".", join(target, "file"));
}

function grantAt(named: string, writes: boolean, { projectRoot, project }: Locations): FileRule | undefined {
  const path = tryRealTarget(named);
  if (!path) return undefined;
  const inProject = project !== undefined && isInside(projectRoot, named);
  // A repository chooses where its links lead, so one cannot turn `docs` into the whole project or a folder outside it.
  if (inProject && named !== projectRoot && (path === projectRoot || !isInside(projectRoot, path))) return undefined;
  // Nor can it stand for a secret that the grant does not name: a package's own program may have made the link.
  const isAlias = inProject && path !== named && !isSecretBelow(projectRoot, named);
  if (isAlias && isSecretBelow(projectRoot, path)) return undefined;
  const guarded =
    isInside(INSTALLATION, path) || [named, path].some((each) => hasProtectedName(relative(projectRoot, each)));
  return {
    path,
    access: writes && !guarded ? "write" : "read",
    granted: true,
    secretsBelow: isAlias ? projectRoot : path,
  };
}

export function resolvePermissions({
  capabilities,
  locations,
  code,
  hidesSecretsInCode,
  privateFolders,
}: SandboxDescription): FilePermissions {
  const { agentDir, projectRoot, gitRoot = projectRoot } = locations;
  // The default agent folder keeps its keys when a variable names another. /proc shows other processes' variables.
  const hidden = [agentDir, join(homedir(), CONFIG_DIR_NAME, "agent"), "/proc"].flatMap(
    (each) => tryRealTarget(each) ?? [],
  );
  const spellings: string[] = [];
  const home = tryRealTarget(homedir()) ?? homedir();
  const voidGrants: FilePermissions["voidGrants"] = [];

  const grants = capabilities.map(parseCapability).flatMap(({ kind, target }) => {
    if (kind !== "read" && kind !== "write") return [];
    const named = resolveUserPath(projectRoot, target);
    const isRelative = !isAbsolute(target) && !target.startsWith("~");
    if (isRelative && ([projectRoot, named].some(containsHome) || leadsIntoSecrets(target, locations))) {
      voidGrants.push({ capability: `${kind}:${target}`, path: named });
      return [];
    }
    const grant = grantAt(named, kind === "write", locations);
    if (!grant || hidden.some((folder) => isInside(folder, grant.path))) return [];
    spellings.push(named);
    if (home !== homedir() && isInside(home, named)) spellings.push(join(homedir(), relative(home, named)));
    return grant;
  });

  const rules: FileRule[] = [];
  const widen = (rule: FileRule): void => {
    const held = accessAt(rules, rule.path) === "none" ? "none" : ruleAt(rules, rule.path)?.access;
    if (held !== "write" && held !== rule.access) rules.push(rule);
  };
  for (const grant of grants.sort((a, b) => a.path.length - b.path.length)) widen(grant);

  const folders = [...ancestors(locations.cwd), gitRoot, homedir(), ...grants.map(({ path }) => path)];
  const guarded = folders.flatMap((folder) => PROTECTED_NAMES.map((name) => join(folder, name)));
  for (const named of new Set([...guarded, ...policyPlaces(), INSTALLATION])) {
    const path = tryRealTarget(named);
    const known = path && (path !== named || existsSync(path));
    const rule = known ? ruleAt(rules, path) : undefined;
    if (path && rule?.access === "write") rules.push({ path, access: "read", secretsBelow: rule.secretsBelow });
  }
  for (const path of new Set(hidden)) rules.push({ path, access: "none" });

  for (const named of code) {
    const path = tryRealTarget(named);
    if (!path || hidden.includes(path)) continue;
    spellings.push(named);
    // A broad grant leaves out the data files of loose extensions, and these are its own.
    const isLoose = ruleAt(rules, path)?.secretsBelow && path.split(sep).includes(CONFIG_DIR_NAME);
    const hides = hidesSecretsInCode && !path.split(sep).some((name) => INSTALLED_CODE.includes(name));
    if (isLoose || accessAt(rules, path) === "none")
      rules.push({ path, access: "read", ...(hides && { secretsBelow: path }) });
  }
  for (const named of [...privateFolders, "/dev/null"]) {
    spellings.push(named);
    rules.push({ path: realTarget(named), access: "write" });
  }
  const lastOfEach = new Map(rules.map((rule) => [rule.path, rule]));
  const readable = [...rules.flatMap(({ path, access }) => (access === "none" ? [] : path)), ...spellings];
  const lowest = new Set([locations.cwd, home, homedir(), ...readable.map((path) => dirname(path))]);
  const parents = [...new Set([...lowest].flatMap((folder) => [...ancestors(folder)]))];
  return { rules: [...lastOfEach.values()], spellings, parents, projectRoot, homes: [home, homedir()], voidGrants };
}
