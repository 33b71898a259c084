import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";

/** Later imports belong to the extensions that a test writes. */
const END_OF_IMPORTS = /^(?!import |export (?:type )?[{*]|[} /]|$)/m;
const IMPORT = /^(?:import|export) (?!type )[^"]*"([^"]+)";$/gm;
/** These replace nothing global, unlike Sigstore's mock, which takes over HTTP. */
const HARMLESS = /^(node:.*|vitest|fast-check|tar|semver|esbuild|@pi-market\/core\/base\/file-lock)$/;
const OTHER_TEST_CODE = /^\.(?!\.\/(\.\.\/)+packages\/)/;
/** Any use of `vi` that may outlast the file. */
const CHANGES_GLOBALS = /\bvi\s*\.(?!waitFor\b|waitUntil\b|setConfig\b|fn\b)\w/;

function changesProcess(file: string, seen = new Set<string>()): boolean {
  if (seen.has(file) || !existsSync(file)) return false;
  seen.add(file);
  const source = readFileSync(file, "utf8");
  if (CHANGES_GLOBALS.test(source)) return true;
  return [...source.split(END_OF_IMPORTS, 1)[0]!.matchAll(IMPORT)]
    .map((match) => match[1]!)
    .some((name) =>
      OTHER_TEST_CODE.test(name) ? changesProcess(join(dirname(file), name), seen) : !HARMLESS.test(name),
    );
}

/**
 * The end-to-end files that need a worker of their own: they, or what they import, replace something global, or load
 * the product or a library that is not known to be harmless. The others can share workers.
 */
export const isolatedFiles = (root: string): string[] =>
  readdirSync(join(root, "test"), { recursive: true, encoding: "utf8" })
    .map((path) => join(root, "test", path))
    .filter((file) => file.endsWith(".test.ts") && changesProcess(file))
    .map((file) => relative(root, file).replaceAll(sep, "/"));
