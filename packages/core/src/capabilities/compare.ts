import { parseCapability, type TargetKind, WRITE_GIT } from "./capability.ts";
import { matchesHost, zonesOfGrant } from "./host-name.ts";
import { isSecretBelow } from "./secret-path.ts";

function hostCovers(granted: string, wanted: string): boolean {
  const split = (target: string): (string | undefined)[] => target.split(/:(?=\d+$)/);
  const [[host = "", port], [wantedHost = "", wantedPort]] = [split(granted), split(wanted)];
  if (port !== undefined && port !== wantedPort) return false;
  return matchesHost(host, wantedHost) && zonesOfGrant(wantedHost).every((zone) => zonesOfGrant(host).includes(zone));
}

function pathCovers(granted: string, wanted: string): boolean {
  if (isSecretBelow(granted, wanted)) return false;
  if (granted === "/") return true;
  if (granted === ".") return !/^[/~]/.test(wanted);
  return wanted === granted || wanted.startsWith(`${granted}/`);
}

const TARGET_COVERS: Record<TargetKind, (granted: string, wanted: string) => boolean> = {
  net: hostCovers,
  env: (granted, wanted) => (granted.endsWith("*") ? wanted.startsWith(granted.slice(0, -1)) : granted === wanted),
  read: pathCovers,
  write: pathCovers,
  config: (granted, wanted) => granted === wanted,
  exec: (granted, wanted) => granted === wanted,
};

/** Whether a capability of the kind `held` brings the narrower kind `wanted` with it. */
export const includesKind = (held: string, wanted: string): boolean =>
  held === wanted || (held === "write" && wanted === "read") || (held === "steer" && wanted === "send");

/** Whether holding `granted` allows all that `wanted` does, on any machine. */
export function allows(granted: readonly string[], wanted: string): boolean {
  const need = parseCapability(wanted);
  return granted.map(parseCapability).some(({ kind, target }) => {
    if (kind === "full") return true;
    if (!includesKind(kind, need.kind)) return false;
    if (wanted === WRITE_GIT) return target === need.target;
    return target === undefined || TARGET_COVERS[kind](target, need.target ?? "");
  });
}

/** The capabilities in `next` that `previous` did not already allow. */
export function addedCapabilities(previous: readonly string[], next: readonly string[]): string[] {
  return next.filter((capability) => !allows(previous, capability));
}
