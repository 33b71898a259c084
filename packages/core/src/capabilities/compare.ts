import { type Capability, parseCapability, type TargetKind, WRITE_GIT } from "./capability.ts";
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

/** Whether holding `held` allows all that `need` does, on any machine. */
export function covers({ kind, target }: Capability, need: Capability): boolean {
  if (kind === "full") return true;
  if (!includesKind(kind, need.kind)) return false;
  if (`${need.kind}:${need.target}` === WRITE_GIT) return target === need.target;
  return target === undefined || TARGET_COVERS[kind](target, need.target ?? "");
}

/** The same of a list, as it is written. */
export const allows = (granted: readonly string[], wanted: string): boolean =>
  addedCapabilities(granted, [wanted]).length === 0;

/** The capabilities in `next` that `previous` did not already allow. */
export function addedCapabilities(previous: readonly string[], next: readonly string[]): string[] {
  const held = next.length > 0 ? previous.map(parseCapability) : [];
  return next.filter((capability) => {
    const need = parseCapability(capability);
    return !held.some((each) => covers(each, need));
  });
}
