import { execFile } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { writeFiles } from "./scratch.ts";
import { CHECKOUT } from "./user.ts";

/** The environment of whoever runs the tests, for its registry and cache, less what `npm test` itself added. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(npm_(?!config_(registry|cafile|userconfig|.*proxy)$)|INIT_CWD$)/.test(name),
    ),
  ),
  // As variables, so that they reach the `npm ci` of a build too.
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
  npm_config_fund: "false",
};

export const npm = (args: string[], cwd: string) => promisify(execFile)("npm", args, { cwd, env });
export const npmInstall = (args: string[], cwd: string) => npm(["install", ...args], cwd);

/** Copies parts of the checkout, without the code cache, which other tests are writing. */
export function copyBuilt(paths: string[], folder: string): void {
  const filter = (path: string) => !path.endsWith("/dist/code-cache");
  for (const path of paths) cpSync(join(CHECKOUT, path), join(folder, path), { recursive: true, filter });
}

/** Packs the checkout as it is built, installs the tarball below `folder`, and returns the folder of its commands. */
export async function installPacked(folder: string): Promise<string> {
  // A copy without the scripts, since `prepare` would build again under the other tests' feet.
  const { scripts: _, ...manifest } = JSON.parse(readFileSync(join(CHECKOUT, "package.json"), "utf8"));
  const copy = writeFiles(join(folder, "copy"), { "package.json": manifest });
  copyBuilt(
    manifest.files.filter((path: string) => !path.startsWith("!")),
    copy,
  );
  // As in a checkout that has been run.
  writeFiles(copy, { "packages/cli/dist/code-cache/kept": "" });
  await npm(["pack", "--pack-destination", folder], copy);
  const prefix = join(folder, "a prefix");
  await npmInstall(["-g", "--prefix", prefix, join(folder, `pi-market-${manifest.version}.tgz`)], folder);
  return join(prefix, "bin");
}
