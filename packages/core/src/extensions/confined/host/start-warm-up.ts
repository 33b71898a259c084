import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { cachesOwnCode, makeSharedFolder, SHARED_FOLDER } from "../../../base/code-cache.ts";
import { tryOrUndefined } from "../../../base/errors.ts";

/** Has the shared code cache filled for confined processes, once for each release of Node. `script` is their program. */
export function startWarmUp(script: string): void {
  const mark = join(SHARED_FOLDER, `warm-node${Number.parseInt(process.versions.node, 10)}`);
  if (!cachesOwnCode() || tryOrUndefined(() => readFileSync(mark, "utf8")) === process.version) return;
  const cwd = dirname(script);
  const env = { ...process.env, NODE_OPTIONS: undefined };
  // A start goes on without it.
  tryOrUndefined(() => {
    makeSharedFolder();
    writeFileSync(mark, process.version, { mode: 0o644 });
    spawn(process.execPath, [join(cwd, "warm-up.cjs")], {
      cwd,
      env,
      stdio: "ignore",
      detached: true,
      windowsHide: true,
    })
      .on("error", () => {})
      .unref();
  });
}
