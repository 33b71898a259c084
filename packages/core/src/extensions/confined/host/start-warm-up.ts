import { spawn } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { cachesOwnCode, SHARED_FOLDER } from "../../../base/code-cache.ts";
import { tryOrUndefined } from "../../../base/errors.ts";

/** Has the shared code cache filled for confined processes, once for each release of Node. `script` is their program. */
export function startWarmUp(script: string): void {
  const mark = join(SHARED_FOLDER, `warm-node${Number.parseInt(process.versions.node, 10)}`);
  if (!cachesOwnCode() || tryOrUndefined(() => readFileSync(mark, "utf8")) === process.version) return;
  try {
    mkdirSync(SHARED_FOLDER, { recursive: true });
    writeFileSync(mark, process.version);
  } catch {
    return;
  }
  const cwd = dirname(script);
  const env = { ...process.env, NODE_OPTIONS: undefined };
  spawn(process.execPath, [join(cwd, "warm-up.cjs")], { cwd, env, stdio: "ignore", detached: true, windowsHide: true })
    .on("error", () => {})
    .unref();
}
