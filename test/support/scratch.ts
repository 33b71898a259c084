import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { onTestFinished, vi } from "vitest";

/** File contents by relative path. Anything but a string or bytes is written as JSON. */
export type Files = Record<string, string | Uint8Array | object>;

export function writeFiles(folder: string, files: Files): string {
  mkdirSync(folder, { recursive: true });
  for (const [name, content] of Object.entries(files)) {
    const raw = typeof content === "string" || content instanceof Uint8Array;
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), raw ? content : `${JSON.stringify(content, null, 2)}\n`);
  }
  return folder;
}

/** A folder that lasts for the running test. */
export function scratch(files: Files = {}): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "pi-test-")));
  // A pi whose terminal has just closed still writes as it ends, and `maxRetries` does not look for new files.
  onTestFinished(() => vi.waitFor(() => rmSync(folder, { recursive: true, force: true }), { timeout: 30_000 }));
  return writeFiles(folder, files);
}

function readAll(folder: string): Record<string, string> {
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    // Node 22 and later write this at every run.
    .filter((path) => !path.includes("/node-compile-cache/"));
  return Object.fromEntries(paths.sort().map((path) => [relative(folder, path), readFileSync(path, "utf8")]));
}

/** Every file below a folder with its text, for showing that nothing changed. */
export function contentsOf(folder: string): Record<string, string> {
  for (let attempt = 1; ; attempt++) {
    try {
      return readAll(folder);
    } catch (error) {
      // A sandbox's temporary folder can be deleted just after pi has ended.
      if ((error as NodeJS.ErrnoException).code !== "ENOENT" || attempt === 20) throw error;
    }
  }
}
