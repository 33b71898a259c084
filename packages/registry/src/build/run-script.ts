import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, realpathSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import type { Report } from "@pi-market/core/base/diagnostic";
import { PiError } from "@pi-market/core/base/errors";
import { pathFolders, systemShell } from "@pi-market/core/base/helper-programs";
import { ancestors, isInside } from "@pi-market/core/base/paths";
import { printable } from "@pi-market/core/base/printable";
import type { Script } from "../store/lifecycle.ts";
import { packageJsonIn } from "../store/modules.ts";

const KEPT_CHARACTERS = 16_000;
const SHOWN_LINES = 40;
const NODE_GYP = "node_modules/node-gyp/bin/node-gyp.js";

export type Reporter = { progress(message: string): void; report: Report };

/** The folder of the npm beside this Node, or else of the one on the PATH. */
function findNpm(): string | undefined {
  const folders = [dirname(process.execPath), ...pathFolders()];
  return folders
    .flatMap((folder) => {
      const program = join(folder, "npm");
      const linked = existsSync(program) ? [join(realpathSync(program), "../..")] : [];
      return [join(folder, "../lib/node_modules/npm"), join(folder, "node_modules/npm"), ...linked];
    })
    .find((npm) => existsSync(join(npm, NODE_GYP)));
}

function environment(root: string, dir: string, { event, command }: Script): NodeJS.ProcessEnv {
  const { name, version } = packageJsonIn(dir);
  const npm = findNpm();
  const prefix = join(process.execPath, "../..");
  const path = [
    ...[...ancestors(dir)].filter((each) => isInside(root, each)).map((each) => join(each, "node_modules/.bin")),
    ...(npm ? [join(npm, "node_modules/@npmcli/run-script/lib/node-gyp-bin")] : []),
    // An addon must be built for the Node that will load it.
    dirname(process.execPath),
    process.env.PATH,
  ];
  return {
    // With the headers that came with this Node, node-gyp downloads none.
    ...(existsSync(join(prefix, "include/node/node_api.h")) && { npm_config_nodedir: prefix }),
    ...process.env,
    ...(npm && { npm_config_node_gyp: join(npm, NODE_GYP), npm_execpath: join(npm, "bin/npm-cli.js") }),
    PATH: path.filter(Boolean).join(delimiter),
    INIT_CWD: root,
    npm_node_execpath: process.execPath,
    npm_lifecycle_event: event,
    npm_lifecycle_script: command,
    npm_package_json: join(dir, "package.json"),
    npm_package_name: String(name ?? ""),
    npm_package_version: String(version ?? ""),
  };
}

/** Runs one script of the package `name` in `dir`, within the tree at `root`. Only a failure shows its output. */
export async function runScript(
  { root, dir, name }: { root: string; dir: string; name: string },
  script: Script,
  { progress, report }: Reporter,
): Promise<void> {
  progress(`Running the ${script.event} script of ${name}`);
  const env = environment(root, dir, script);
  const child = spawn(script.command, { cwd: dir, env, shell: systemShell(), stdio: ["ignore", "pipe", "pipe"] });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text: string) => {
      output = (output + text).slice(-KEPT_CHARACTERS);
    });
  }
  // A process that the script left running would hold the pipes open for good.
  const closePipes = () => child.stdio.map((pipe) => pipe?.destroy());
  // The immediate lets the event loop read what waits in the pipes, however late the timer fired.
  child.on("exit", () => setTimeout(setImmediate, 1000, closePipes).unref());
  const [code, signal] = await once(child, "close");
  if (code === 0) return;
  const ending = signal ?? `exit code ${code}`;
  const lines = printable(output).split("\n").filter(Boolean).slice(-SHOWN_LINES);
  for (const line of lines) report({ level: "info", message: `${name} | ${line}` });
  const hint = "Nothing has changed. Mend what its output names, or tell its author.";
  throw new PiError("SCRIPT_FAILED", `The ${script.event} script of ${name} failed (${ending})`, hint);
}
