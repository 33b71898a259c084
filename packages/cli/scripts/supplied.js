// The modules that extensions import by name at run time. Each is a `library` as it is, or src/sdk/supplied/NAME.ts.
// There, NAME.PART.ts is a part of a module that loads by itself, when one of its exports is first used.
import { readdirSync } from "node:fs";
import { parse } from "node:path";

const withSubpaths = (name, subpaths = []) => [name, ...subpaths.map((subpath) => `${name}/${subpath}`)];
const upstream = (name, subpaths) =>
  ["@earendil-works", "@mariozechner"].flatMap((scope) => withSubpaths(`${scope}/${name}`, subpaths));

const MODULES = [
  { name: "coding-agent", specifiers: upstream("pi-coding-agent") },
  { name: "agent-core", specifiers: upstream("pi-agent-core") },
  { name: "ai", specifiers: upstream("pi-ai", ["compat", "models", "oauth", "providers/all", "session-resources"]) },
  { name: "tui", specifiers: upstream("pi-tui"), library: "@earendil-works/pi-tui" },
  { name: "core", specifiers: ["@pi-market/core"], library: "@pi-market/core" },
  ...[
    ...withSubpaths("@sinclair/typebox", ["compiler", "errors", "system", "type", "value"]),
    ...withSubpaths("typebox", ["compile", "error", "format", "guard", "schema", "system", "type", "value"]),
  ].map((library) => ({ name: library.replace("@", "").replaceAll("/", "-"), specifiers: [library], library })),
];

/** Names that start a mode lie with the commands, where a module's file adds them to the one of the same name. */
const sources = new Map(
  ["src/sdk/supplied", "src/commands/supplied"].flatMap((folder) =>
    readdirSync(new URL(`../${folder}`, import.meta.url)).map((file) => [parse(file).name, `${folder}/${file}`]),
  ),
);

export const suppliedEntryPoints = [
  ...MODULES.flatMap(({ name, library }) => (library ? { in: library, out: `supplied-${name}` } : [])),
  ...[...sources].map(([name, source]) => ({ in: source, out: `supplied-${name}` })),
];

/** What host/supplied-modules.ts reads. `exportsOf` maps each built entry to its exports. */
export function suppliedTable(exportsOf) {
  return MODULES.map(({ name, specifiers }) => {
    // A part sorts after its module, and so takes over the names that it has.
    const files = [...exportsOf.keys()].filter((file) => file.split(".")[0] === `supplied-${name}`).sort();
    return { name, specifiers, parts: Object.fromEntries(files.map((file) => [file, exportsOf.get(file)])) };
  });
}
