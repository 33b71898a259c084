import {
  canonicalHost,
  isAddress,
  isLocalhost,
  matchesHost,
  urlsInVariable,
  type Zone,
  zonesOfGrant,
} from "../../capabilities/host-name.ts";
import { zoneOf } from "./addresses.ts";

export interface Target {
  /** In its canonical spelling. */
  host: string;
  /** Absent for a lookup, which a grant of any port allows. */
  port?: number;
}

interface HostRule {
  /** A host, `*` or `*.` and a domain. */
  pattern: string;
  port: number | undefined;
  /** Where the addresses of the hosts that it names may lie. */
  zones: Zone[];
}

const DEFAULT_PORTS: Record<string, number> = {
  "http:": 80,
  "https:": 443,
  "ws:": 80,
  "wss:": 443,
  "postgres:": 5432,
  "postgresql:": 5432,
  "mysql:": 3306,
  "redis:": 6379,
  "rediss:": 6379,
  "mongodb:": 27017,
};

function rulesOfUrl(value: string | undefined): HostRule[] {
  return urlsInVariable(value).flatMap((url) => {
    const pattern = canonicalHost(url.hostname);
    const port = Number(url.port) || DEFAULT_PORTS[url.protocol];
    return pattern && port ? [{ pattern, port, zones: zonesOfGrant("$") }] : [];
  });
}

function rulesOfHost(target: string): HostRule[] {
  const [host = "", port] = target.split(/:(?=\d+$)/);
  const pattern = host.startsWith("*") ? host : canonicalHost(host);
  return pattern ? [{ pattern, port: port ? Number(port) : undefined, zones: zonesOfGrant(pattern) }] : [];
}

/** The capability that names a target. The web's two ports are left out of a name's, as authors leave them out. */
export function netCapability({ host, port }: Target): string {
  const usual = (port === 80 || port === 443) && !isAddress(host) && !isLocalhost(host);
  return port === undefined || usual ? `net:${host}` : `net:${host}:${port}`;
}

/** Says what `net:` capabilities allow. It looks nothing up and dials nothing. */
export class NetRules {
  readonly #rules: HostRule[];

  constructor(capabilities: readonly string[], variables: Record<string, string | undefined>) {
    this.#rules = capabilities
      .flatMap((each) => (each.startsWith("net:") ? each.slice(4) : []))
      .flatMap((target) => (target.startsWith("$") ? rulesOfUrl(variables[target.slice(1)]) : rulesOfHost(target)));
  }

  /** Whether the target may be tried at all. A name that passes is still judged by its addresses. */
  allows(target: Target): boolean {
    const { host } = target;
    if (isAddress(host)) return this.allowsAddress(target, host);
    if (isLocalhost(host)) return this.#matching(target).some(({ zones }) => zones.includes("loopback"));
    return this.#matching(target).length > 0;
  }

  /** Whether the target's host may lead to this canonical address. */
  allowsAddress(target: Target, address: string): boolean {
    const zone = zoneOf(address);
    if (this.#matching(target).some(({ zones }) => zones.includes(zone))) return true;
    return this.#matching({ ...target, host: address }).some(({ pattern }) => pattern === address);
  }

  /** The ports on this machine that are granted by number. */
  loopbackTargets(): Required<Target>[] {
    return this.#rules.flatMap(({ pattern: host, port }) => {
      const isLoopback = isAddress(host) ? zoneOf(host) === "loopback" : host === "localhost";
      return isLoopback && port ? { host, port } : [];
    });
  }

  #matching({ host, port }: Target): HostRule[] {
    const anyPort = (rule: HostRule): boolean => rule.port === undefined || port === undefined;
    return this.#rules.filter((rule) => matchesHost(rule.pattern, host) && (anyPort(rule) || rule.port === port));
  }
}
