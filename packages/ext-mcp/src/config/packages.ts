// The bridge's files as the package manager sees them.
import { join } from "node:path";
import {
  type EntryChange,
  isRecord,
  type ListedServer,
  type Locations,
  PiError,
  type Report,
  readJson,
  type Scope,
  type ServerEdit,
  type ServerFiles,
} from "@pi-market/core";
import { withServer } from "./edit.ts";
import { nameKey, parseEntry } from "./entry.ts";
import { type NamedEntry, PROJECT_FILES, readProjectServers, readUserServers, userFile } from "./files.ts";
import { packagesOf } from "./plugin-packages.ts";
import { judgeEntry } from "./policy.ts";
import { packagingOf } from "./server-package.ts";
import { entriesOf, tablesOf } from "./tables.ts";
import { trustItemOf } from "./trust-items.ts";

export const serverKeys = (data: unknown, path: string): string[][] =>
  tablesOf(data, path).flatMap(({ at, entries }) => Object.keys(entries).map((name) => [...at, name]));

const readServers = (locations: Locations, { kind }: Scope, report: Report): NamedEntry[] =>
  (kind === "user" ? readUserServers : readProjectServers)(locations, report);

const pathsOf = (locations: Locations, { kind }: Scope): string[] =>
  kind === "user" ? [userFile(locations)] : PROJECT_FILES.map((file) => join(locations.projectRoot, file));

export function listedServer(listed: NamedEntry, locations: Locations, { kind }: Scope): ListedServer {
  const { package: wanted, unlocked } = packagingOf(listed.entry, locations, kind);
  return {
    name: listed.name,
    enabled: listed.entry.enabled !== false,
    package: wanted,
    unlocked,
    item: trustItemOf(listed, locations),
  };
}

export function listServers(locations: Locations, scope: Scope, report: Report): ListedServer[] {
  return readServers(locations, scope, report)
    .map((listed) => listedServer(listed, locations, scope))
    .filter((each) => each.package || each.unlocked);
}

const entryIn = (data: unknown, path: string, name: string) =>
  entriesOf(data, path).find(([each]) => nameKey(each) === nameKey(name));

/** From both of a project's files: the second's entry would otherwise take the place of the first's. */
export function removal(locations: Locations, scope: Scope, name: string): EntryChange {
  const without = (data: unknown, path: string): unknown =>
    entryIn(data, path, name)
      ? without(JSON.parse(JSON.stringify(withServer(data, path, name, () => undefined))), path)
      : data;
  return {
    paths: pathsOf(locations, scope).filter((path) => entryIn(readJson(path), path, name)),
    edit: without,
    entriesIn: serverKeys,
  };
}

/** `io.github.acme/server-notes` gives `notes`, or a longer name where that one is taken. */
function freeName(mcpName: string, taken: ReadonlySet<string>): string {
  const [last = "", owner = ""] = mcpName
    .slice(-200)
    .split("/")
    .reverse()
    .map((part) =>
      part
        .replace(/.*\./, "")
        .replace(/[^\w-]+/g, "-")
        .slice(0, 40),
    );
  const plain = last
    .split("-")
    .filter((word) => word && !/^(mcp|server)$/i.test(word))
    .join("-");
  const stem = (plain || owner || "server").replace(/^[-_]+/, "").toLowerCase() || "server";
  let name = stem;
  for (let count = 2; taken.has(nameKey(name)); count++) name = `${stem}-${count}`;
  return name;
}

/** An entry as its file has it, with one word of its command replaced. */
function withSpec(raw: unknown, from: string, to: string): unknown {
  if (typeof raw === "string")
    return ` ${raw} `.replace(new RegExp(`(?<=[ =])${from.replace(/[^\w@/ -]/g, "\\$&")}(?= )`), () => to).slice(1, -1);
  if (Array.isArray(raw)) {
    const at = raw.findIndex((each) => withSpec(each, from, to) !== each);
    return at < 0 ? raw : raw.with(at, withSpec(raw[at], from, to));
  }
  if (!isRecord(raw)) return raw;
  const fields = ["command", "args", "arguments", "transport"].filter((field) => field in raw);
  return { ...raw, ...Object.fromEntries(fields.map((field) => [field, withSpec(raw[field], from, to)])) };
}

function editServer(
  locations: Locations,
  scope: Scope,
  edit: ServerEdit,
): { server: ListedServer; change: EntryChange } {
  const paths = pathsOf(locations, scope);
  const files = paths.map((path) => ({ path, data: readJson(path) }));
  const taken = new Set(files.flatMap(({ data, path }) => entriesOf(data, path).map(([each]) => nameKey(each))));
  const name = edit.name ?? freeName(edit.mcpName ?? "", taken);
  const old = readServers(locations, scope, () => {}).find((each) => each.name === name);
  const oldSpec = old && packagingOf(old.entry, locations, scope.kind).spec;
  const spec = edit.source.replace(/^npm:/, "");
  const fields = JSON.parse(JSON.stringify({ allowScripts: edit.allowScripts, capabilities: edit.capabilities }));
  const edited = (raw: unknown): Record<string, unknown> => {
    if (!old) return { command: "npx", args: ["-y", spec], ...fields };
    if (raw === undefined) {
      const cause = `The MCP server "${name}" was removed by another command since this one began`;
      throw new PiError("FILE_BUSY", cause, "That change stands. `pi mcp list` shows what you have.");
    }
    return { ...Object(oldSpec && edit.source.startsWith("npm:") ? withSpec(raw, oldSpec, spec) : raw), ...fields };
  };
  // An entry that only adjusts the server may stand in the first file, and its command in the second.
  const defines = ({ data, path }: (typeof files)[number]): boolean => {
    const found = entryIn(data, path, name);
    return found !== undefined && parseEntry(name, found[1], path).command !== undefined;
  };
  const path = (old ? files.find(defines) : files[0])?.path;
  if (!path)
    throw new PiError(
      "USAGE",
      `The MCP server "${name}" is in no file that pi writes`,
      "Change it where it is defined.",
    );
  const file = old?.file ?? (scope.kind === "user" ? path : PROJECT_FILES[0]);
  const entry = parseEntry(name, edited(old?.entry), path);
  return {
    server: listedServer({ name, entry, file }, locations, scope),
    change: { paths: [path], edit: (data) => withServer(data, path, name, edited), entriesIn: serverKeys },
  };
}

export const serverFiles: ServerFiles<EntryChange> = {
  list: listServers,
  judge: (locations, scope, report, policy) =>
    readServers(locations, scope, report)
      .filter(({ entry }) => entry.enabled !== false)
      .map(({ name, entry, file }) => judgeEntry({ name, entry, scope: scope.kind, origin: file }, locations, policy)),
  ofPlugin: packagesOf,
  edit: editServer,
  remove: removal,
};
