import { posix } from "node:path";
import { PiError } from "../base/errors.ts";
import { nearest } from "../base/nearest.ts";
import { isConfigName } from "./config-name.ts";
import { canonicalHost } from "./host-name.ts";

export const PLAIN_CAPABILITIES = [
  "tools",
  "commands",
  "ui",
  "observe",
  "guard",
  "providers",
  "models",
  "session",
  "send",
  "steer",
  "desktop",
  "agents",
  "listen",
  "new-sessions",
  "credentials",
  "full",
] as const;

/** Commits and pushes. No wider grant includes it. */
export const WRITE_GIT = "write:.git";

export type PlainCapability = (typeof PLAIN_CAPABILITIES)[number];
export type TargetKind = "net" | "env" | "read" | "write" | "exec" | "config";
export type Capability = { kind: PlainCapability; target?: undefined } | { kind: TargetKind; target: string };

const HOST = /^(\*|(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\])(:\d{1,5})?$/;

/** The consent screen and policies must see `2130706433` as the 127.0.0.1 that it is. */
function cleanHost(target: string): string | undefined {
  const [, written, , , port] = HOST.exec(target.toLowerCase()) ?? [];
  const host = written?.startsWith("*") ? written : canonicalHost(written ?? "");
  const number = Number(port?.slice(1));
  if (!host || number > 65535) return undefined;
  return port ? `${host}:${number}` : host;
}

function cleanPath(path: string): string | undefined {
  const home = /^~(\/|$)/.test(path);
  const rest = posix.normalize(home ? `.${path.slice(1)}` : path).replace(/(?<=.)\/$/, "");
  if (/[*?\\\p{C}]/u.test(path) || /^(\.\.(\/|$)|~)/.test(rest)) return undefined;
  if (!home) return rest;
  return rest === "." ? "~" : `~/${rest}`;
}

const PATH = {
  clean: cleanPath,
  form: "a path from the project root, ~/… or absolute, with no wildcard or leading ..",
};

/** `clean` gives a target's one spelling, or nothing where it is malformed. */
const TARGETS: Record<TargetKind, { clean(target: string): string | undefined; form: string }> = {
  net: {
    clean: (host) => (/^\$[A-Za-z_]\w*$/.test(host) ? host : cleanHost(host)),
    form: "a host such as api.example.com, *.example.com or 127.0.0.1:8080, a $VARIABLE that holds a URL, or *",
  },
  env: { clean: (name) => /^(\*|[A-Za-z_]\w*\*?)$/.exec(name)?.[0], form: "a variable's name, or a prefix and *" },
  read: PATH,
  write: PATH,
  config: {
    clean: (name) => (isConfigName(name) ? name : undefined),
    form: "the name of one file or folder that is not pi's own, or a data file such as extensions/NAME/config.json",
  },
  exec: { clean: (program) => /^[^*?\p{C}]+$/u.exec(program)?.[0], form: "one program's name or path" },
};

export function parseCapability(text: string): Capability {
  const plain = PLAIN_CAPABILITIES.find((name) => name === text);
  if (plain) return { kind: plain };

  const [kind = "", ...parts] = text.split(":");
  const written = parts.join(":");
  if (!Object.hasOwn(TARGETS, kind)) {
    const guess = nearest(kind.toLowerCase(), parts.length > 0 ? Object.keys(TARGETS) : PLAIN_CAPABILITIES);
    const known = [...PLAIN_CAPABILITIES, ...Object.keys(TARGETS).map((name) => `${name}:…`)].join(", ");
    const hint = guess ? `Did you mean "${[guess, ...parts].join(":")}"?` : `The capabilities are ${known}.`;
    throw new PiError("CAPABILITY_UNKNOWN", `Unknown capability ${JSON.stringify(text)}`, hint);
  }
  const { clean, form } = TARGETS[kind as TargetKind];
  const target = written && clean(written);
  if (!target) {
    const hint = `After "${kind}:" write ${form}.`;
    throw new PiError("CAPABILITY_UNKNOWN", `Malformed capability ${JSON.stringify(text)}`, hint);
  }
  return { kind: kind as TargetKind, target };
}

/** Checks a declared list and gives its one spelling: cleaned, sorted, without repeats. */
export function normalizeCapabilities(declared: readonly string[]): string[] {
  const spelled = declared.map(parseCapability).map(({ kind, target }) => (target ? `${kind}:${target}` : kind));
  return spelled.includes("full") ? ["full"] : [...new Set(spelled)].sort();
}
