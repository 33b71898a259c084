// Where ordinary work writes: the repository, temporary folders and package managers' caches.

import { existsSync, lstatSync, readdirSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { ancestors, CONFIG_DIR_NAME, containsHome, isInside, type Locations, tryOrUndefined } from "@pi-market/core";
import { caches } from "./caches.ts";
import {
  CONFIG_FILES,
  commonFolderOf,
  gitFolderOf,
  isGitFolder,
  pathsNamedBy,
  sharedFolderOf,
  userConfigFiles,
} from "./git-folders.ts";
import { covers, type PathRule, ruleAt, ruleFor } from "./rule.ts";

const RUNS_LATER = { why: "decides what runs outside the sandbox" };
const CHECKED = { ...RUNS_LATER, checked: true };
const START_UP_FILES = `.profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .zshrc .zshenv .zprofile
  .zlogin .config/fish`.split(/\s+/);

/** Found once: a command could put a link in such a folder's place, or have `.git` name another repository. */
const fixed = new Map<string, PathRule[]>();

export const rootOf = ({ gitRoot, projectRoot, cwd }: Locations): string =>
  // A home folder that is a repository of dotfiles does not make every folder in it read-only.
  [gitRoot, projectRoot].find((folder) => folder && !containsHome(folder)) ?? cwd;

function writableFolders(root: string): PathRule[] {
  const home = ruleFor(homedir(), "read");
  // The home folder holds start-up files, even where it lies in a temporary one.
  const rules =
    process.platform === "win32" ? home : [...["/tmp", "/var/tmp"].flatMap((each) => ruleFor(each, "write")), ...home];
  const add = (folder: string | undefined): void => {
    // What lies in a writable folder already may be a link that an earlier session left.
    if (!folder || containsHome(folder) || ruleAt(rules, folder).access === "write") return;
    rules.push(...ruleFor(folder, "write"));
  };
  if (!containsHome(root)) rules.push({ path: root, access: "write" });
  add(tmpdir());
  if (!containsHome(root)) add(sharedFolderOf(root));
  for (const { path } of caches()) add(path);
  return rules;
}

/** Each `.pi` that a session in the working folder would load, were it there. */
export function projectFolders(locations: Locations): string[] {
  const upwards = [...ancestors(locations.cwd)];
  const folders = locations.gitRoot ? upwards.slice(0, upwards.indexOf(locations.gitRoot) + 1) : upwards;
  return folders.map((folder) => join(folder, CONFIG_DIR_NAME));
}

/** A submodule's name may have slashes, and it may have submodules itself. */
function submoduleHooks(folder: string): string[] {
  if (isGitFolder((name) => existsSync(join(folder, name))))
    return [join(folder, "hooks"), ...hooksBelow(join(folder, "modules"))];
  return hooksBelow(folder);
}

const hooksBelow = (folder: string): string[] =>
  (tryOrUndefined(() => readdirSync(folder, { withFileTypes: true })) ?? []).flatMap((entry) =>
    entry.isDirectory() ? submoduleHooks(join(folder, entry.name)) : [],
  );

/** Found once, so that a command can remove a submodule that an earlier one added. */
const submodules = new Map<string, string[]>();

function gitRules(root: string): PathRule[] {
  const own = existsSync(join(root, ".git")) ? gitFolderOf(root) : undefined;
  const common = own && commonFolderOf(own);
  const configs = [common, own].flatMap((folder) => (folder ? CONFIG_FILES.map((name) => join(folder, name)) : []));
  const hooks = common && join(common, "hooks");
  if (!submodules.has(root)) submodules.set(root, own ? hooksBelow(join(own, "modules")) : []);
  return [
    ...(submodules.get(root) ?? []).flatMap((path) => (existsSync(path) ? ruleFor(path, "read", RUNS_LATER) : [])),
    // `git init` must be able to make one that is missing.
    ...(hooks && lstatSync(hooks, { throwIfNoEntry: false }) ? ruleFor(hooks, "read", RUNS_LATER) : []),
    // git rewrites its configuration to track a branch, and husky its hooks at each install.
    ...[...configs, ...pathsNamedBy([...userConfigFiles(), ...configs], root)].flatMap((path) =>
      ruleFor(path, "read", CHECKED),
    ),
  ];
}

/** They matter where they lie in a writable folder, as when they are links into a repository of dotfiles. */
function startUpRules(root: string): PathRule[] {
  const homes = [homedir(), ...(process.env.ZDOTDIR ? [process.env.ZDOTDIR] : [])];
  const files = [...homes.flatMap((home) => START_UP_FILES.map((name) => join(home, name))), ...userConfigFiles()];
  const programs = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  const rulesOf = (paths: string[]): PathRule[] =>
    paths.filter((path) => existsSync(path)).flatMap((path) => ruleFor(path, "read", RUNS_LATER));
  // A project's own programs, such as those of its virtual environment, are for its installs to change.
  return [...rulesOf(files), ...rulesOf(programs).filter(({ path }) => !isInside(root, path))];
}

export function workplaceRules(locations: Locations): PathRule[] {
  const root = rootOf(locations);
  const key = `${root}\0${homedir()}`;
  const writable = fixed.get(key) ?? writableFolders(root);
  fixed.set(key, writable);
  const kept = [
    ...projectFolders(locations).flatMap((folder) => ruleFor(folder, "read", RUNS_LATER)),
    ...gitRules(root),
    ...startUpRules(root),
  ];
  const isAround = (path: string): boolean =>
    writable.some((rule) => rule.access === "write" && covers(path, rule.path));
  return [...writable, ...kept.filter(({ path }) => ruleAt(writable, path).access === "write" && !isAround(path))];
}

const GLOBAL_CODE = {
  access: "read",
  why: "is pi's or a global extension's code, and runs outside the sandbox",
} as const;

/** Makes pi's and global extensions' code read-only, even where it is the whole project. */
export function withCodeKept(rules: PathRule[], code: readonly string[]): PathRule[] {
  const paths = code.filter((path) => !containsHome(path));
  const isOpenCode = ({ path, access }: PathRule): boolean =>
    access === "write" && paths.some((each) => isInside(each, path));
  const rest = rules.map((rule) => (isOpenCode(rule) ? { ...rule, ...GLOBAL_CODE } : rule));
  const exposed = paths.filter((path) => ruleAt(rest, path).access === "write");
  return [...rest, ...exposed.map((path) => ({ path, ...GLOBAL_CODE }))];
}
