import fs from "node:fs";
import { basename, dirname, isAbsolute, join, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { codeOf } from "../../base/errors.ts";
import { isInside } from "../../base/paths.ts";
import { type Denial, denialError, deny } from "../../capabilities/denial.ts";
import { accessAt, capabilityFor, hasProtectedName, ruleAt } from "../sandbox/file-rules.ts";
import type { ChildSetup } from "../setup.ts";

/** A probe only asks about a path. `replace` changes the entry itself, and not what it links to, with all below it. */
export type Use = "probe" | "probe entry" | "probe write" | "read" | "write" | "replace";

// Taken before the guards replace them.
const [realpath, readlink] = [fs.realpathSync.native, fs.readlinkSync];
const MAX_LINKS = 40;

/** What `fs` would take for a path. A descriptor was checked when it was opened. */
export function pathOf(value: unknown): string | undefined {
  if (typeof value === "string") return value;
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  return (value as URL | null | undefined)?.href ? fileURLToPath(value as URL) : undefined;
}

/** Where the system would end up, as far as Node's flags let that be seen. `a/link/..` is not `a`, so nothing is tidied. */
function landing(path: string, follow: boolean, links = 0): string {
  const name = basename(path);
  if (follow || name === "" || name === ".." || name === "." || path.endsWith(sep)) {
    try {
      return realpath(path);
    } catch (error) {
      if (codeOf(error) === "ERR_ACCESS_DENIED" || dirname(path) === path) return resolve(path);
    }
  }
  const place = join(landing(dirname(path), true, links), name);
  if ((!follow && !path.endsWith(sep)) || links > MAX_LINKS) return place;
  let target: string;
  try {
    target = readlink(place);
  } catch {
    return place;
  }
  return landing(isAbsolute(target) ? target : dirname(place) + sep + target, true, links + 1);
}

/** Returns a function that gives the error for a use of a path that the extension may not make, or else nothing. */
export function fileCheck(
  { source: { name }, reach, staleGrants }: ChildSetup,
  onUse: (path: string) => void,
): (use: Use, value: unknown) => Error | undefined {
  const { rules, projectRoot } = reach;
  const grants = rules.filter((rule) => rule.granted);

  function refusal(use: Use, path: string): Denial | undefined {
    const writes = use.endsWith("write") || use === "replace";
    const access = accessAt(rules, path);
    const doing = `${writes ? "changing" : "reading"} ${path}`;
    const beyondGrants = (why: string): Denial => ({ name, capability: "full", use: `${doing}, which ${why}` });
    if (access === "write" && use === "replace") {
      const guarded = rules.find((rule) => rule.access !== "write" && isInside(path, rule.path));
      return guarded && beyondGrants(`holds ${guarded.path}`);
    }
    if (access === "write" || (access === "read" && !writes)) return undefined;
    const hidden = rules.some((rule) => rule.access === "none" && isInside(rule.path, path));
    const inProject = isInside(projectRoot, path) ? path.slice(projectRoot.length) : path;
    if (hidden || (writes && hasProtectedName(inProject))) return beyondGrants("no grant reaches");
    const shielded = writes && ruleAt(grants, path)?.access === "write";
    if (shielded) return beyondGrants("no grant reaches");
    return { name, capability: capabilityFor(writes ? "write" : "read", path, reach), use: doing };
  }

  let stale: string[] | undefined;

  /** The process would read what is no longer there, or write where nobody looks. */
  function staleError(use: Use, path: string): Error | undefined {
    const grant = ruleAt(rules, path);
    if (!staleGrants || !grant?.granted || use.startsWith("probe")) return undefined;
    // A wider grant shows the new one.
    if (use === "read" && ruleAt(grants, dirname(grant.path))) return undefined;
    if (!stale) queueMicrotask(() => (stale = undefined));
    stale ??= staleGrants();
    if (!stale.includes(grant.path)) return undefined;
    const message = `${grant.path} was replaced after ${name} started, which can use it again after /reload`;
    return Object.assign(new Error(message), { code: "ESTALE", path });
  }

  return (use, value) => {
    const given = pathOf(value);
    // Node has its own errors for these.
    if (!given || given.includes("\0")) return undefined;
    const absolute = sep !== "/" ? resolve(given) : isAbsolute(given) ? given : `${process.cwd()}/${given}`;
    const path = landing(absolute, use !== "replace" && use !== "probe entry");
    const denial = refusal(use, path);
    if (!denial) {
      onUse(path);
      return staleError(use, path);
    }
    if (!use.startsWith("probe")) return deny(denial);
    // Libraries look for files in every folder up to the root, and take only this code for "not here".
    const { message, hint } = denialError(denial);
    return Object.assign(new Error(message), { code: "ENOENT", errno: -2, path: given, hint });
  };
}
