// The places that decide what runs outside, and that no mount can hold: git's configuration, which commands rightly
// change, and whatever is not there yet. They are read before a command, and compared after it.
import { basename, dirname, join, resolve, sep } from "node:path";
import { isInside, type Locations, resolveUserPath } from "@pi-market/core";
import { configLines } from "../../policy/git-config.ts";
import {
  CONFIG_FILES,
  configFilesOf,
  linkTargets,
  pathsNamedBy,
  smallFile,
  userConfigFiles,
} from "../../policy/git-folders.ts";
import { type PathRule, ruleAt } from "../../policy/rule.ts";
import { projectFolders, rootOf } from "../../policy/workplaces.ts";
import { findGitFolders } from "./repositories.ts";
import { allowedConfig } from "./safe-config.ts";
import { differences, type Entry, isSame, lstat, readTree, type Tree } from "./tree.ts";

/** What pi loads from a project. Extensions keep files of their own beside these, and may write them meanwhile. */
const LOADED =
  /^((settings\.(json|ya?ml)|pi-lock\.json|mcp\.json|(append_)?system\.md)$|(extensions|skills|prompts|themes|agents|hooks|commands|npm|git)(\/|$))/i;
/** The last two are an old way to name a remote. */
const FOLDERS = ["hooks", "remotes", "branches"];
const NOTHING: Tree = new Map();

export interface Place {
  path: string;
  kind: "project" | "hooks" | "config" | "named";
  /** What it may hold. */
  tree: Tree;
}

/** By a key that stays when a repository is moved. */
export type Places = Map<string, Place>;

export interface Change extends Place {
  key: string;
  found: Tree;
  /** The files or settings, for people to read. */
  names: string[];
}

export interface Surroundings {
  /** The session's, and first a child agent's where that works in a worktree of its own. */
  projects: Locations[];
  rules: readonly PathRule[];
  holdsMissingPaths: boolean;
  /** When pi started. */
  startedMs: number;
}

export const isWritable = (rules: readonly PathRule[], path: string): boolean => {
  const { access, checked } = ruleAt(rules, path);
  return access === "write" || checked === true;
};

export function readPlace({ path, kind }: Omit<Place, "tree">, rules: readonly PathRule[]): Tree {
  const opened = rules.filter((rule) => rule.access === "write" && rule.path.startsWith(path + sep));
  function counts(name: string): boolean {
    if (opened.some((rule) => isInside(rule.path, join(path, name)))) return false;
    return kind === "project" ? LOADED.test(name) : !name.endsWith(".sample");
  }
  return readTree(path, counts, (each) => isWritable(rules, each));
}

const idOf = (folder: string): string => {
  const stats = lstat(folder);
  return `${stats?.dev} ${stats?.ino} ${stats?.birthtimeMs}`;
};

function needsCheck(path: string, { rules, holdsMissingPaths }: Surroundings): boolean {
  if (!isWritable(rules, dirname(path))) return false;
  const rule = ruleAt(rules, path);
  // The user's settings open it.
  if (rule.path === path && rule.access === "write") return false;
  return isWritable(rules, path) || !(holdsMissingPaths || lstat(path));
}

function gitPlaces(gitFolders: Iterable<string>): [string, Omit<Place, "tree">][] {
  return [...gitFolders].flatMap((folder) => {
    const id = idOf(folder);
    return [...FOLDERS, ...CONFIG_FILES].map((name): [string, Omit<Place, "tree">] => [
      `${id} ${name}`,
      { path: join(folder, name), kind: FOLDERS.includes(name) ? "hooks" : "config" },
    ]);
  });
}

export const gitFoldersIn = ({ projects, rules }: Surroundings): Map<string, string> =>
  findGitFolders(projects.map(rootOf), (path) => isWritable(rules, path));

function namedBy(gitFolders: Map<string, string>, contentOf = smallFile): string[] {
  return [...gitFolders].flatMap(([folder, top]) => pathsNamedBy(configFilesOf(folder), top, contentOf));
}

/** All as it is now. */
export function readPlaces(around: Surroundings): Places {
  const gitFolders = gitFoldersIn(around);
  const inGit = gitPlaces(gitFolders.keys());
  const named = namedBy(gitFolders);
  const targets = linkTargets([...inGit.map(([, { path }]) => path), ...named]);
  const others = [...named, ...targets].filter((path) => !inGit.some(([, place]) => place.path === path));
  const all: typeof inGit = [
    ...inGit,
    ...others.map((path): (typeof inGit)[0] => [path, { path, kind: "named" }]),
    ...around.projects.flatMap(projectFolders).map((path): (typeof inGit)[0] => [path, { path, kind: "project" }]),
  ];
  return new Map(
    all.flatMap(([key, place]) =>
      needsCheck(place.path, around) ? [[key, { ...place, tree: readPlace(place, around.rules) }]] : [],
    ),
  );
}

/** The hooks that the user has git give each new repository. */
function templateHooks(found: Tree): Tree {
  const lines = userConfigFiles().flatMap((file) => configLines(smallFile(file)?.toString() ?? ""));
  const folder = process.env.GIT_TEMPLATE_DIR || lines.findLast(({ key }) => key === "init.templatedir")?.value;
  if (!folder || found.get("")?.kind !== "folder") return NOTHING;
  const isCopy = (name: string, { kind, content }: Entry): boolean =>
    kind === "file" && !!content && !!smallFile(join(resolveUserPath("/", folder), "hooks", name))?.equals(content);
  return new Map([...found].filter(([name, entry]) => name === "" || isCopy(name, entry)));
}

function allowedTree({ path, kind, tree }: Place, found: Tree): { tree: Tree; keys?: string[] } {
  const [before, now] = [tree.get(""), found.get("")];
  if (kind !== "config" || now?.kind !== "file" || !now.content || (before && before.kind !== "file")) return { tree };
  const textOf = (entry?: Entry): string => entry?.content?.toString("latin1") ?? "";
  if (textOf(before) === textOf(now) && now.links <= (before?.links ?? 1)) return { tree: found };
  const { text, refused } = allowedConfig(textOf(before), textOf(now), dirname(path));
  const entry = { ...now, links: before?.links ?? 1, content: Buffer.from(text, "latin1") };
  return { tree: new Map([["", entry]]), keys: refused };
}

/** Adds the repositories that are new, and follows those that have moved. */
export function addNewPlaces(places: Places, around: Surroundings): void {
  function add(key: string, place: Omit<Place, "tree">, allowedOf: (found: Tree) => Tree): void {
    if (!needsCheck(place.path, around)) return;
    const found = readPlace(place, around.rules);
    // One of the user's that a command has only named, as by cloning it.
    const isOlder = [...found.values()].every(({ changedMs }) => changedMs < around.startedMs);
    const isUsers = isOlder && !around.projects.some((each) => isInside(rootOf(each), place.path));
    places.set(key, { ...place, tree: isUsers ? found : allowedOf(found) });
  }
  const gitFolders = gitFoldersIn(around);
  for (const [key, place] of gitPlaces(gitFolders.keys())) {
    const known = places.get(key);
    if (known) known.path = place.path;
    else add(key, place, place.kind === "hooks" ? templateHooks : () => NOTHING);
  }

  // A relative `core.hooksPath` holds in each worktree, where the hooks that the user has may be checked out.
  const byPath = new Map([...places.values()].map((place) => [place.path, place]));
  const others = [...places.values()].filter(({ kind }) => kind === "named");
  const knownHooks = (found: Tree): Tree =>
    new Map([...found].filter(([name, entry]) => others.some(({ tree }) => isSame(tree.get(name), entry))));
  const allowedContent = (path: string): Buffer | undefined =>
    byPath.has(path) ? byPath.get(path)?.tree.get("")?.content : smallFile(path);
  // By the links that may be there: one that a command has planted could name any file of the user's.
  const linked = [...places.values()].flatMap(({ path, kind, tree }) =>
    [...(kind === "hooks" ? tree : [])].flatMap(([name, entry]) =>
      entry.kind === "link" ? resolve(dirname(join(path, name)), String(entry.content)) : [],
    ),
  );
  const named = namedBy(gitFolders, allowedContent);
  // In a new worktree, husky's scripts are plain files until its hooks are installed there.
  const isUnused = (script: string): boolean => {
    const hooks = join(dirname(script), "_");
    return named.includes(hooks) && !lstat(hooks);
  };
  for (const path of [...named, ...linked])
    if (!byPath.has(path) && lstat(path) && !isUnused(path)) add(path, { path, kind: "named" }, knownHooks);
}

/** Whether git's settings or hooks have only lost files, which runs nothing. */
export const isDeletion = ({ kind, tree, found }: Change): boolean =>
  (kind === "config" || kind === "hooks") && differences(tree, found).every((name) => !found.has(name));

/** What is not as it may be. Harmless changes become part of `places`. */
export function findChanges(places: Places, rules: readonly PathRule[]): Change[] {
  return [...places].flatMap(([key, place]) => {
    const { path, kind } = place;
    const isInGit = kind === "hooks" || kind === "config";
    // A command may delete a whole repository.
    if (isInGit ? key !== `${idOf(dirname(path))} ${basename(path)}` : !lstat(dirname(path))) return [];
    const found = readPlace(place, rules);
    const { tree, keys } = allowedTree(place, found);
    place.tree = tree;
    const names = differences(tree, found).map((name) => join(path, name));
    if (names.length === 0) return [];
    return { ...place, key, found, names: keys?.length ? [`${path} (${keys.join(", ")})`] : names };
  });
}
