import { homedir } from "node:os";
import { isAbsolute, join, relative, resolve, sep } from "node:path";

/** A path for people to read, from `~` where it lies in their home folder. */
export function fromHome(path: string): string {
  return isInside(homedir(), path) ? `~/${portablePath(homedir(), path)}` : path;
}

/** Resolves a path as users write it: absolute, from `~`, or from `base`. */
export function resolveUserPath(base: string, path: string): string {
  return path === "~" || /^~[/\\]/.test(path) ? join(homedir(), path.slice(1)) : resolve(base, path);
}

/** Whether `path` is `folder` or lies below it, by name alone: symbolic links are not followed. */
export function isInside(folder: string, path: string): boolean {
  const rest = relative(folder, path);
  return rest !== ".." && !rest.startsWith(`..${sep}`) && !isAbsolute(rest);
}

/** The path from `folder` to `path` with forward slashes, as stored files and patterns spell it. */
export function portablePath(folder: string, path: string): string {
  return relative(folder, path).split(sep).join("/");
}

/** `folder`, then each of its parents up to the file system's root. */
export function* ancestors(folder: string): Generator<string> {
  for (let at = resolve(folder); ; at = resolve(at, "..")) {
    yield at;
    if (at === resolve(at, "..")) return;
  }
}
