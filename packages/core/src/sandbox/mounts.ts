import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { tryOrUndefined } from "../base/errors.ts";
import { ancestors, isInside } from "../base/paths.ts";
import type { LaunchPlan, Mask } from "./backend.ts";
import { type FileRule, ruleAt } from "./file-rules.ts";

/** Every namespace of its own, and no privilege in them even for root. */
const ISOLATION = ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL"];

// Not the whole of /usr or /etc: projects live in /usr/src, and secrets in /etc.
const LIBRARIES = [
  ..."/lib /lib64 /usr/lib /usr/lib64 /usr/share /nix/store".split(" "),
  ..."/etc/ld.so.cache /etc/localtime /etc/passwd /etc/nsswitch.conf".split(" "),
  // A distribution's Node has no root certificates of its own.
  ..."/etc/ssl/certs /etc/ssl/cert.pem /usr/local/share/ca-certificates /etc/ca-certificates/extracted".split(" "),
  ..."/etc/pki/tls/cert.pem /etc/pki/ca-trust/extracted".split(" "),
];
export const SYSTEM_PROGRAMS = [
  ..."/bin /sbin /usr/bin /usr/sbin /usr/libexec /usr/include".split(" "),
  ..."/usr/local/bin /usr/local/lib /usr/local/libexec /usr/local/share".split(" "),
  ..."/etc/alternatives /etc/group".split(" "),
];

/** Node and what it loads. Wherever it is installed, this process has the same libraries mapped. */
export function nodeFiles(): string[] {
  const libraries = readFileSync("/proc/self/maps", "utf8").match(/ \/.*\.so(\.\d+)*$/gm) ?? [];
  const folders = [...new Set(libraries)].map((line) => dirname(line.slice(1)));
  return [...LIBRARIES, ...new Set(folders), process.execPath];
}

/** Adds each link that is passed on the way to `path`, with its target, and returns the real path. */
export function followLinks(path: string, links: Map<string, string>): string {
  if (path === "/") return path;
  const place = join(followLinks(dirname(path), links), path.slice(dirname(path).length));
  if (!lstatSync(place, { throwIfNoEntry: false })?.isSymbolicLink()) return place;
  links.set(place, readlinkSync(place));
  return followLinks(resolve(dirname(place), readlinkSync(place)), links);
}

export const isRealPath = (path: string): boolean => tryOrUndefined(() => realpathSync.native(path)) === path;

/** A back end shows these in its own way. */
export const isVirtual = (path: string): boolean => isInside("/proc", path) || isInside("/dev", path);

/** Without its graphics card, a program would fall back on the processor and say nothing. */
function shellDevices(): string[] {
  const cards = readdirSync("/dev").filter((name) => /^(dri|kfd|dxg|nvidia.*)$/.test(name));
  return ["--tmpfs", "/dev/shm", ...cards.flatMap((name) => ["--dev-bind-try", `/dev/${name}`, `/dev/${name}`])];
}

/** The copy of a git folder has a config with no secret, which git must be able to replace. */
export const unstagedSecrets = ({ secrets = [], binds = [] }: LaunchPlan): Mask[] =>
  secrets.filter(({ path }) => !binds.some((each) => each.source && join(each.path, "config") === path));

/** For a file system that holds only what the plan names, each part at its usual path. */
function mountOptions(plan: LaunchPlan, hasProc: boolean): string[] {
  const { rules, spellings, system, folders, staged = [], binds = [] } = plan;
  const secrets = unstagedSecrets(plan);
  const mounts = rules.filter(({ path }) => !isVirtual(path));
  const present = system.filter((path) => existsSync(path));
  for (const path of present.map((each) => realpathSync.native(each)).sort()) {
    if (!ruleAt(mounts, path) && !isVirtual(path)) mounts.push({ path, access: "read" });
  }
  // A folder can be renamed with a mount inside it, which would uncover that at the next launch. A mount point cannot.
  for (const { path } of mounts.filter(({ access }) => access !== "write")) {
    for (const folder of [...ancestors(dirname(path))].reverse()) {
      const rule = ruleAt(mounts, folder);
      if (rule?.access === "write" && rule.path !== folder) mounts.push({ path: folder, access: "write" });
    }
  }

  const shows = (path: string): boolean => (ruleAt(mounts, path)?.access ?? "none") !== "none";
  // A staged folder hides what the real one showed, so each entry is put back.
  const restored: string[] = [];
  for (const { path: folder } of staged.filter(({ path }) => shows(path))) {
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      const path = join(folder, entry.name);
      if (entry.isSymbolicLink()) tryOrUndefined(() => restored.push("--symlink", readlinkSync(path), path));
      else if (ruleAt(mounts, path)?.path !== path) mounts.push({ path, access: "read" });
    }
  }
  const all: (FileRule & { scratch?: string })[] = [
    ...mounts,
    ...staged.map((each) => ({ ...each, access: "write" as const })),
    ...binds.map(({ path, source, access }) => ({ path, access, scratch: source })),
    ...secrets.map(({ path, source }): FileRule & { scratch?: string } => ({
      path,
      access: source ? "read" : "none",
      scratch: source,
    })),
  ];
  const ordered = all.toSorted((a, b) => a.path.length - b.path.length);
  const masks = ordered.filter(({ path, access }) => access === "none" && shows(dirname(path))).map(({ path }) => path);
  // A file such as a lock may be gone before it is mounted. Only a mount in a writable folder guards anything.
  const optional = new Set(mounts.filter(({ path }) => ruleAt(mounts, dirname(path))?.access !== "write"));
  const options = ordered.flatMap((mount) => {
    const { path, access, scratch = path } = mount;
    if (access === "none") return masks.includes(path) ? ["--tmpfs", path] : [];
    return [`${access === "write" ? "--bind" : "--ro-bind"}${optional.has(mount) ? "-try" : ""}`, scratch, path];
  });

  const links = new Map<string, string>();
  const real = (path: string): string => (existsSync(path) ? followLinks(path, links) : path);
  for (const path of [...present, ...spellings]) real(path);
  const empty = folders.map(real).filter((path) => !shows(path) && !isVirtual(path));
  return [
    ...options,
    ...restored,
    ...[...links].flatMap(([link, target]) => (shows(link) || isVirtual(link) ? [] : ["--symlink", target, link])),
    ...empty.flatMap((path) => ["--dir", path]),
    // A rule for the root would bring the machine's own along.
    ...(hasProc ? ["--proc", "/proc"] : ["--tmpfs", "/proc", "--remount-ro", "/proc"]),
    ...["--dev", "/dev"],
    ...(plan.isShell ? shellDevices() : []),
    // Otherwise a write outside the grants would seem to succeed, and be lost.
    ...[...masks, "/dev", ...(shows("/") ? [] : ["/"])].flatMap((path) => ["--remount-ro", path]),
  ];
}

/**
 * Keeps each folder above a secret from being renamed, as to `node_modules`, where the next search would miss it. A mount
 * point stays one when a later mount hides it, so these come first, and files still move in and out of such a folder.
 */
function pinOptions({ rules, secrets = [] }: LaunchPlan): string[] {
  const [roots, pinned] = [new Set<string>(), new Set<string>()];
  for (const folder of secrets.flatMap(({ path }) => [...ancestors(dirname(path))])) {
    const rule = ruleAt(rules, folder);
    if (rule?.access !== "write" || rule.path === folder) continue;
    roots.add(rule.path);
    pinned.add(folder);
  }
  return [
    ...[...roots].sort().flatMap((path) => ["--ro-bind", path, path]),
    ...[...pinned].sort((a, b) => b.length - a.length).flatMap((path) => ["--tmpfs", path]),
  ];
}

export function bubblewrapOptions(plan: LaunchPlan, hasProc = true): string[] {
  const variables = { ...plan.variables };
  // A staged repository root may lie on another file system than its folders.
  if (plan.staged?.length) variables.GIT_DISCOVERY_ACROSS_FILESYSTEM = "1";
  const settings = Object.entries(variables).flatMap(([name, value]) =>
    value === undefined ? ["--unsetenv", name] : ["--setenv", name, value],
  );
  const network = plan.network ? ["--share-net"] : [];
  return [...ISOLATION, ...network, ...pinOptions(plan), ...mountOptions(plan, hasProc), ...settings];
}
