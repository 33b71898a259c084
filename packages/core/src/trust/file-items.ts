import { realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { digest } from "../base/digest.ts";
import type { Locations } from "../config/locations.ts";
import { SKILL_FILE } from "../resources/discover.ts";
import { typeOf } from "../resources/folder.ts";
import { type Loose, shortPath } from "../resources/loose.ts";
import { CodeCover } from "./cover-code.ts";
import { Fingerprint } from "./fingerprint.ts";
import type { TrustItem } from "./item.ts";

type Facts = NonNullable<TrustItem["facts"]>;

/** Says where a link leads, and which other files the answer covers. */
function factsOf(print: Fingerprint, path: string, shown: readonly string[]): Facts {
  const real = realpathSync(path);
  const link: Facts = real === path ? [] : [["Links to", print.nameOf(real)]];
  return [...link, ...print.includes(shown.map((file) => realpathSync(file)))];
}

function start(locations: Locations, path: string) {
  const print = new Fingerprint(locations, shortPath(locations.projectRoot, path));
  const id = print.nameOf(path) || ".";
  return { print, id, title: id === path ? shortPath(locations.projectRoot, path) : id };
}

function extensionItem(locations: Locations, { path, files, manifest }: Loose): TrustItem {
  const { print, id, title } = start(locations, path);
  const { capabilities = ["full"], undeclared, peer } = manifest ?? {};
  const folder = typeOf(path) === "folder" ? path : undefined;
  const cover = new CodeCover(print);
  const lister = folder && manifest?.trustItems && join(folder, manifest.trustItems);
  cover.add(lister && typeOf(lister) === "file" ? [...files, lister] : files, folder);
  // A `package.json` that declares nothing may be the project's own, which changes for other reasons.
  if (!folder && manifest && !undeclared) print.addFile(join(dirname(path), "package.json"));
  const entries = files.map((file) => print.nameOf(file));
  const facts = factsOf(print, path, files);
  if (folder) facts.unshift(["Runs", entries.join(", ")]);
  if (cover.computed) facts.push(["Note", "It works out some imports as it runs. A change to those may go unnoticed."]);
  const digest = print.digest({ entries, capabilities, peer });
  return {
    kind: "extension",
    id,
    title,
    digest,
    code: true,
    capabilities,
    undeclared,
    facts,
    content: print.content(path, entries),
  };
}

/** A file that instructs the model or styles the terminal. A skill's answer covers its whole folder. */
export function documentItem(locations: Locations, kind: string, file: string): TrustItem {
  const path = kind === "skill" && basename(file) === SKILL_FILE ? dirname(file) : file;
  const { print, id, title } = start(locations, path);
  for (const each of path === file ? [file] : print.filesIn(path)) print.addFile(each);
  const facts = factsOf(print, file, [file]);
  return { kind, id, title, digest: print.digest(), code: false, facts, content: print.content(path) };
}

/** Stands for an extension that cannot be read, so that it can be declined for as long as it fails in this way. */
export function unreadableItem(locations: Locations, path: string, { message }: Error): TrustItem {
  const { id, title } = start(locations, path);
  const fault = message.replaceAll(locations.projectRoot, ".");
  return { kind: "extension", id, title, digest: digest({ fault }), code: true, facts: [["Unreadable", fault]] };
}

export function looseItem(locations: Locations, loose: Loose): TrustItem {
  if (loose.kind === "extensions") return extensionItem(locations, loose);
  return documentItem(locations, loose.kind.slice(0, -1), loose.path);
}
