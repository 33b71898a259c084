import { homedir } from "node:os";
import { basename, sep } from "node:path";
import type { Locations } from "@pi-market/core";
import type { Entry } from "./entry.ts";

/** Where a text stands in an entry. `key` is its variable or header, or the argument before it. */
export interface Place {
  field: "command" | "args" | "cwd" | "url" | "env" | "headers" | "oauth";
  key?: string;
}

/** Gives a variable's value. `fallback` is what follows `:-`. */
export type Lookup = (name: string, fallback: string | undefined) => string;

const BRACED = String.raw`\$\{(?:env:)?(?<name>[A-Za-z_]\w*|/|[a-z]+:[\w.-]+)(?::-(?<fallback>(?:\$\{\w+\}|[^}])*))?\}`;
// An argument may be a shell script, whose own `$NAME` must reach the shell.
const IN_WORDS = new RegExp(String.raw`\$(?<escaped>\$(?=\{))|${BRACED}`, "g");
const IN_VALUES = new RegExp(String.raw`\$(?<escaped>[$!])|${BRACED}|\$(?<bare>[A-Za-z_]\w*)`, "g");

/** These follow the rules of a key in `models.json`: `$NAME` counts too, and a leading `!` makes a command. */
export const isValue = ({ field, key }: Place): boolean =>
  field === "env" || field === "headers" || (field === "oauth" && key === "clientSecret");

export const isCommand = (text: string, place: Place): boolean => isValue(place) && text.startsWith("!");

/** An entry with each text that may hold a variable replaced. */
export function mapTexts(entry: Entry, map: (text: string, place: Place) => string): Entry {
  const next = { ...entry };
  for (const field of ["command", "cwd", "url"] as const) {
    if (entry[field] !== undefined) next[field] = map(entry[field], { field });
  }
  const { args, oauth } = entry;
  if (args) next.args = args.map((arg, at) => map(String(arg), { field: "args", key: args[at - 1]?.toString() }));
  for (const field of ["env", "headers"] as const) {
    const pairs = Object.entries(entry[field] ?? {}).map(([key, value]) => [key, map(String(value), { field, key })]);
    if (entry[field]) next[field] = Object.fromEntries(pairs);
  }
  const settings = Object.entries(oauth ?? {}).map(([key, value]) => [
    key,
    typeof value === "string" ? map(value, { field: "oauth", key }) : value,
  ]);
  if (oauth) next.oauth = Object.fromEntries(settings);
  return next;
}

export function textsOf(entry: Entry): [text: string, place: Place][] {
  const texts: [string, Place][] = [];
  mapTexts(entry, (text, place) => {
    texts.push([text, place]);
    return text;
  });
  return texts;
}

/** The names that editors give values of their own. */
function placesOf({ projectRoot }: Locations): Map<string, string> {
  return new Map([
    ["workspaceFolder", projectRoot],
    ["workspaceFolderBasename", basename(projectRoot)],
    ["CLAUDE_PROJECT_DIR", projectRoot],
    ["userHome", homedir()],
    ["pathSeparator", sep],
    ["/", sep],
  ]);
}

/** Replaces the variables of an entry, once: a value is never read for more. A `!command` stays as it is. */
export function expand(entry: Entry, locations: Locations, lookup: Lookup): Entry {
  const places = placesOf(locations);
  const fill = (text: string, pattern: RegExp): string =>
    text.replace(pattern, (...match) => {
      const { escaped, bare, name = bare ?? "", fallback }: Record<string, string | undefined> = match.at(-1);
      const nested = fallback?.replace(/\$\{(\w+)\}/g, (_, inner) => places.get(inner) ?? lookup(inner, ""));
      return escaped ?? places.get(name) ?? lookup(name, nested);
    });
  return mapTexts(entry, (text, place) => {
    if (isCommand(text, place)) return text;
    const isPath = ["command", "args", "cwd"].includes(place.field) && /^~([/\\]|$)/.test(text);
    return (isPath ? homedir() : "") + fill(text.slice(Number(isPath)), isValue(place) ? IN_VALUES : IN_WORDS);
  });
}

/** An empty variable counts as unset: that is how CI passes a secret that it lacks. */
const variable = (name: string): string | undefined =>
  (Object.hasOwn(process.env, name) && process.env[name]) || undefined;

export const fromEnvironment: Lookup = (name, fallback) => variable(name) ?? fallback ?? "";

/** The variables that an entry takes, and those of them that it needs and that are unset. */
export function variablesOf(entry: Entry, locations: Locations): { taken: string[]; missing: string[] } {
  const [taken, missing] = [new Set<string>(), new Set<string>()];
  expand(entry, locations, (name, fallback) => {
    taken.add(name);
    if (fallback === undefined && !variable(name)) missing.add(name);
    return "";
  });
  return { taken: [...taken], missing: [...missing] };
}
