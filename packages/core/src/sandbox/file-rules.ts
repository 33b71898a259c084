import { sep } from "node:path";
import { isInside } from "../base/paths.ts";
import { isSecretBelow } from "../capabilities/secret-path.ts";

type FileAccess = "none" | "read" | "write";

/** What a confined process may do at and below a real path. Where rules nest, the deepest one holds. */
export interface FileRule {
  path: string;
  access: FileAccess;
  /** It comes from a capability, so the protected names hold below it. */
  granted?: boolean;
  /** The folder that was granted. Secret files below that are left out. */
  secretsBelow?: string;
  /** The agent makes the process's calls there. See `served-paths.ts`. */
  served?: boolean;
  /** Nothing lies below it. */
  isFile?: boolean;
  /** What would allow more here. `why` completes "which …". */
  lack?: { capability: string; why?: string };
}

/** What these hold decides which code runs later, outside any confinement. No grant may write to them. */
export const PROTECTED_NAMES = [".pi", ".git", ".npmrc"];

/** Some file systems ignore case, and Windows drops a last dot or space. */
export const hasProtectedName = (path: string): boolean =>
  path.split(/[/\\]/).some((name) => PROTECTED_NAMES.includes(name.toLowerCase().replace(/[. ]+$/, "")));

/** `isInside`, quicker for the many paths that are far from `folder`. */
const covers = (folder: string, path: string): boolean =>
  sep === "/"
    ? path.startsWith(folder) && (folder === "/" || (path[folder.length] ?? "/") === "/")
    : isInside(folder, path);

/** Of two rules for one path, the later holds. */
export function ruleAt(rules: readonly FileRule[], path: string): FileRule | undefined {
  let deepest: FileRule | undefined;
  for (const rule of rules) {
    if (covers(rule.path, path) && rule.path.length >= (deepest?.path.length ?? 0)) deepest = rule;
  }
  return deepest;
}

export function accessAt(rules: readonly FileRule[], path: string): FileAccess {
  const rule = ruleAt(rules, path);
  if (rule?.secretsBelow && isSecretBelow(rule.secretsBelow, path)) return "none";
  if (rule?.isFile && path !== rule.path) return "none";
  if (rule?.access === "write" && (rule.granted || rule.served) && hasProtectedName(path.slice(rule.path.length)))
    return "read";
  return rule?.access ?? "none";
}
