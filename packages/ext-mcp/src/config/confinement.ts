// What holds a local server: its entry's list, or else the default one.

import { basename, join } from "node:path";
import {
  containsHome,
  digest,
  type Locations,
  normalizeCapabilities,
  pathCapability,
  resolveUserPath,
  unconfinableLauncher,
} from "@pi-market/core";
import type { Confinement } from "../server.ts";
import { type Definition, startsInOwnFolder } from "./endpoint.ts";
import { nameKey } from "./entry.ts";
import { launcherNeeds } from "./launchers.ts";
import { type CommandLine, type NamedPaths, namedPaths } from "./named-paths.ts";
import { namesProgram, resolveDottedArgs } from "./paths.ts";
import { packagingOf } from "./server-package.ts";
import { expand, fromEnvironment } from "./variables.ts";

/** What such a command runs is in any of its arguments. */
const GENERAL = /^((ba|z|da)?sh|env|npm|pnpm|yarn|uv|pipx|go|cargo|java|dotnet|ruby|php|make)$/;

const withoutVersion = (word: string): string => word.replace(/(?<=^[@\w][\w./-]*)(@|==)[\w.^~*+-]+$/, "");

export function commandLineOf(definition: Definition, locations: Locations): CommandLine {
  const { command = "", args = [], env = {}, cwd = "." } = expand(definition.entry, locations, fromEnvironment);
  const line = {
    command,
    args: args.map(String),
    written: (definition.entry.args ?? []).map(String),
    env: env as Record<string, string>,
  };
  if (startsInOwnFolder(definition)) return { ...line, args: resolveDottedArgs(command, line.args, locations.cwd) };
  return { ...line, cwd: resolveUserPath(definition.scope === "project" ? locations.projectRoot : locations.cwd, cwd) };
}

function whyUnconfined({ entry }: Definition, { command, args }: CommandLine, predatesSandbox: boolean) {
  if (entry.capabilities?.includes("full")) return "its entry says so";
  if (process.platform === "win32") return "pi confines no server on Windows";
  const launcher = !entry.capabilities && unconfinableLauncher([command, ...args]);
  if (launcher) return `no sandbox can hold what ${launcher} starts`;
  return predatesSandbox ? "you agreed to it before pi confined servers" : undefined;
}

/** Another server under the same name gets neither its answers nor its home. A new version of this one keeps both. */
function keysOf({ name, scope, origin, entry }: Definition, { projectRoot }: Locations) {
  const { command = "", cwd } = entry;
  const args = (entry.args ?? []).map(String);
  const whose = [scope, scope === "extension" ? origin : "", command];
  const isGeneral = GENERAL.test(basename(command));
  const program = args.filter(
    (arg, at) => !arg.startsWith("-") && (isGeneral || namesProgram(command, args, at) || args[at - 1] === "-m"),
  );
  return {
    answers: digest([whose, args.map(withoutVersion), cwd]),
    // Its data is not lost over another folder to serve.
    home: digest([nameKey(name), whose, scope === "project" && projectRoot, program.map(withoutVersion)]),
  };
}

function defaultList(line: CommandLine, locations: Locations): NamedPaths {
  const { capabilities, notes } = namedPaths(line, locations);
  const folder = line.cwd && !containsHome(line.cwd) && pathCapability("read", line.cwd, locations);
  const reads = ["read:.", ...(folder && /^read:[~/]/.test(folder) ? [folder] : [])];
  const all = [...reads, ...capabilities];
  return {
    capabilities: all.filter((each) => !all.includes(each.replace(/^read:/, "write:")) || !each.startsWith("read:")),
    notes,
  };
}

/** `locations` are those of the project that defines it. Nothing for a remote server. */
export function confinementOf(
  definition: Definition,
  locations: Locations,
  predatesSandbox = false,
): Confinement | undefined {
  const { name, scope, origin, entry } = definition;
  if (entry.command === undefined) return undefined;
  const line = commandLineOf(definition, locations);
  const whyFull = whyUnconfined(definition, line, predatesSandbox);
  const ceiling = whyFull ? ["full"] : entry.capabilities;
  const { capabilities, notes } = ceiling ? { capabilities: ceiling, notes: [] } : defaultList(line, locations);
  const packaging = packagingOf(entry, locations, scope === "project" ? scope : "user");
  const isRegistered = scope === "extension";
  // One that runs from the store starts no launcher.
  const launcher = packaging.package && !packaging.unlocked && !isRegistered ? undefined : launcherNeeds(line);
  const keys = keysOf(definition, locations);
  return {
    grant: {
      name: `mcp:${name}`,
      capabilities: normalizeCapabilities([...capabilities, ...(launcher?.capabilities ?? [])]),
      answers: ceiling ? undefined : { key: keys.answers },
      howToAllow: (capability) => `To allow that, add "${capability}" to "capabilities" in its entry, in ${origin}.`,
      projectRoot: locations.projectRoot,
      isListed: !isRegistered,
    },
    locations,
    whyFull,
    whyUnlocked: isRegistered && packaging.package ? "an extension registers it" : undefined,
    notes,
    home: join(
      locations.agentDir,
      "data",
      `mcp-${name.replace(/[^\w.-]/g, "_").slice(0, 60)}-${keys.home.slice(0, 20)}`,
    ),
    startsInHome: startsInOwnFolder(definition),
    code: launcher?.files ?? [],
    env: launcher?.env ?? {},
    starts: launcher?.starts ?? [],
  };
}
