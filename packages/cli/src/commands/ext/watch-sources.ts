import { stat } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { readText } from "@pi-market/core/base/files";
import { packageFiles, readManifest } from "@pi-market/core/resources/package-files";
import { scanImports } from "@pi-market/core/resources/scan-imports";
import { candidatesFor } from "@pi-market/core/trust/import-closure";
import { isRelative } from "../../host/infer/modules.ts";
import { CODE } from "../../host/infer/syntax.ts";

const POLL_MS = 200;

/** What pi loads from a package, by path. */
export type SourceTexts = Map<string, string | undefined>;

export interface SourceWatcher {
  first: SourceTexts;
  /** Resolves when they have changed, and then held still. */
  next(): Promise<SourceTexts>;
}

/** A manifest that is broken for the moment leaves only itself to watch. */
async function listedFiles(dir: string): Promise<string[]> {
  const listed = async (): Promise<string[]> => Object.values(await packageFiles(dir, readManifest(dir))).flat();
  return [join(dir, "package.json"), ...(await listed().catch(() => []))];
}

function withImports(listed: readonly string[]): SourceTexts {
  const texts: SourceTexts = new Map(listed.map((file) => [file, undefined]));
  for (const file of texts.keys()) {
    const text = readText(file);
    texts.set(file, text);
    for (const specifier of CODE.test(file) ? scanImports(text ?? "").specifiers.filter(isRelative) : []) {
      for (const path of candidatesFor(resolve(dirname(file), specifier)))
        if (!texts.has(path)) texts.set(path, undefined);
    }
  }
  return texts;
}

/** Folders are stamped too, for a file that is imported before it exists. */
async function stampOf(files: readonly string[]): Promise<string> {
  const paths = new Set(files.flatMap((file) => [file, dirname(file)]));
  const stamp = async (path: string): Promise<string> => `${path} ${(await stat(path).catch(() => {}))?.ctimeMs}`;
  return (await Promise.all([...paths].map(stamp))).join("\n");
}

/**
 * Other files do not count, or an extension that writes a log would reload for ever. Polling survives editors that
 * save by renaming, and never walks `node_modules`.
 */
export async function watchSources(dir: string): Promise<SourceWatcher> {
  let texts = withImports(await listedFiles(dir));
  let readStamp = "";
  async function next(): Promise<SourceTexts> {
    for (let last = ""; ; await sleep(POLL_MS)) {
      const listed = await listedFiles(dir);
      const stamp = await stampOf([...listed, ...texts.keys()]);
      const isStill = stamp === last;
      last = stamp;
      if (!isStill || stamp === readStamp) continue;
      const before = texts;
      readStamp = stamp;
      texts = withImports(listed);
      if (!isDeepStrictEqual(texts, before)) return texts;
    }
  }
  return { first: texts, next };
}
