import { basename } from "node:path";
import { isInside, resolveUserPath } from "@pi-market/core/base/paths";
import { parseCapability, type TargetKind } from "@pi-market/core/capabilities/capability";
import { allows, includesKind } from "@pi-market/core/capabilities/compare";
import { canonicalHost, matchesHost, urlsInVariable } from "@pi-market/core/capabilities/host-name";

const eitherCovers = (kind: TargetKind, a: string, b: string): boolean =>
  allows([`${kind}:${a}`], `${kind}:${b}`) || allows([`${kind}:${b}`], `${kind}:${a}`);

function hostAndPort(target: string): (string | undefined)[] {
  const [url] = target.startsWith("$") ? urlsInVariable(process.env[target.slice(1)]) : [];
  return url?.hostname ? [canonicalHost(url.hostname)] : target.split(/:(?=\d+$)/);
}

function hostsOverlap(a: string, b: string): boolean {
  const [[hostA = "", portA], [hostB = "", portB]] = [hostAndPort(a), hostAndPort(b)];
  return (!portA || !portB || portA === portB) && (matchesHost(hostA, hostB) || matchesHost(hostB, hostA));
}

function pathsOverlap(a: string, b: string, projectRoot: string): boolean {
  const [first, second] = [resolveUserPath(projectRoot, a), resolveUserPath(projectRoot, b)];
  return isInside(first, second) || isInside(second, first);
}

const OVERLAPS: Record<TargetKind, (a: string, b: string, projectRoot: string) => boolean> = {
  net: hostsOverlap,
  env: (a, b) => eitherCovers("env", a, b),
  read: pathsOverlap,
  write: pathsOverlap,
  config: (a, b) => a.toLowerCase() === b.toLowerCase(),
  exec: (a, b) => basename(a) === basename(b),
};

/** A rule is a capability, or a kind with no target (or `*`), which stands for all of that kind. */
export function parseRule(rule: string): { kind: string; target?: string } {
  const kind = rule.replace(/:\*$/, "");
  return Object.hasOwn(OVERLAPS, kind) ? { kind } : parseCapability(rule);
}

/** Whether `capability` allows any of what `rule` denies. */
export function breaksRule(capability: string, rule: string, projectRoot: string): boolean {
  const [held, denied] = [parseCapability(capability), parseRule(rule)];
  if (held.kind === "full") return true;
  if (!includesKind(held.kind, denied.kind)) return false;
  if (held.target === undefined || denied.target === undefined) return true;
  return OVERLAPS[held.kind](held.target, denied.target, projectRoot);
}
