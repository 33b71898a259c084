// What a confined server must be able to read in order to load, and how its runtime finds that from a private home.

import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, join, resolve, sep } from "node:path";
import {
  ancestors,
  containsHome,
  isInside,
  type Locations,
  pathCapability,
  programPath,
  readText,
  tryOrUndefined,
} from "@pi-market/core";
import { isScript, namesProgram } from "../config/paths.ts";
import type { StdioEndpoint } from "../server.ts";

const MANIFESTS = "package.json pyproject.toml setup.py requirements.txt deno.json go.mod Gemfile composer.json".split(
  " ",
);
/** Each takes a mount. */
const MAX_SIBLINGS = 200;
/** Where tools keep what they have installed, from the home folder, by the variable that tells them. */
const INSTALLED = {
  PYTHONUSERBASE: ".local",
  VOLTA_HOME: ".volta",
  ASDF_DATA_DIR: ".asdf",
  MISE_DATA_DIR: ".local/share/mise",
  RUSTUP_HOME: ".rustup",
};

const real = (path: string): string | undefined => tryOrUndefined(() => realpathSync.native(path));
const isFolder = (path: string): boolean => tryOrUndefined(() => statSync(path).isDirectory()) ?? false;
const namesIn = (folder: string): string[] => tryOrUndefined(() => readdirSync(folder)) ?? [];
/** A link under such a name could lead to anything. */
const isWhatItSays = (path: string): boolean => basename(real(path) ?? "") === basename(path);

function importsSibling(script: string): boolean {
  const source = (script.endsWith(".py") && tryOrUndefined(() => readText(script))) || "";
  const names = [...source.matchAll(/^\s*(?:import|from) +(\w+)/gm)].flatMap(([, name]) => [
    `${name}.py`,
    `${name}/__init__.py`,
  ]);
  return names.some((name) => existsSync(join(dirname(script), name)));
}

/** `path` is a real one: a script, a virtual environment or a folder to run. */
function codeAround(path: string, locations: Locations): string[] {
  const parts = path.split(sep);
  if (parts.includes("node_modules")) return [parts.slice(0, parts.indexOf("node_modules") + 1).join(sep)];
  const folders = [...ancestors(isFolder(path) ? path : dirname(path))];
  const [own = path] = folders;
  const installed = folders.flatMap((folder) => [join(folder, "node_modules"), join(folder, "package.json")]);
  const packaged = folders.find((folder) => MANIFESTS.some((name) => existsSync(join(folder, name))));
  // Python finds a module by listing its folder.
  const root = packaged ?? (importsSibling(path) ? own : undefined);
  // Reading the project is a capability, which a list may leave out.
  const isPackage = (folder: string): boolean =>
    !containsHome(folder) && !isInside(folder, locations.projectRoot) && !!pathCapability("read", folder, locations);
  const siblings = (): string[] =>
    namesIn(own)
      .map((name) => join(own, name))
      .filter((each) => (isScript(each) ? !isFolder(each) : existsSync(join(each, "__init__.py"))))
      .slice(0, MAX_SIBLINGS);
  const around = root && isPackage(root) ? [root] : [...(isFolder(path) ? [] : [path]), ...siblings()];
  return [...around, ...installed].filter(isWhatItSays);
}

function pathsRun({ command, args, cwd }: StdioEndpoint): string[] {
  const program = real(resolve(cwd, tryOrUndefined(() => programPath(command)) ?? command));
  const environment = command.includes("/") && resolve(cwd, command, "../..");
  const isShell = /^(ba|z|da)?sh$/.test(basename(command));
  const words = args.flatMap((arg, at) => {
    if (isShell) return [arg, ...arg.split(/[\s"';&|]+/)].filter(isScript);
    return namesProgram(command, args, at) && !arg.startsWith("-") ? arg : [];
  });
  const named = words.flatMap((word) => {
    const path = real(resolve(cwd, word));
    return path && (isFolder(path) ? !containsHome(path) : isScript(path)) ? path : [];
  });
  return [
    ...(program && isScript(program) ? [program] : []),
    // A package that is installed there for editing lies around it.
    ...(environment && existsSync(join(environment, "pyvenv.cfg")) ? [real(environment) ?? []].flat() : []),
    ...named,
  ];
}

/** The Pythons that uv has installed for the user. It would otherwise download each again. */
function uvPythons(): string[] {
  const data = process.env.XDG_DATA_HOME || join(homedir(), ".local/share");
  const folder = process.env.UV_PYTHON_INSTALL_DIR || join(data, "uv/python");
  const newestFirst = namesIn(folder).sort((a, b) => b.localeCompare(a, "en", { numeric: true }));
  return newestFirst.map((name) => join(folder, name)).filter((each) => existsSync(join(each, "bin")));
}

export function serverCode(endpoint: StdioEndpoint, home: string, locations: Locations) {
  const { command, args, cwd } = endpoint;
  const code = pathsRun(endpoint).flatMap((path) => codeAround(path, locations));
  const env: Record<string, string> = {};
  for (const [variable, usual] of Object.entries(INSTALLED)) {
    const folder = process.env[variable] || join(homedir(), usual);
    if (existsSync(folder)) env[variable] = folder;
  }
  if (env.PYTHONUSERBASE) {
    const lib = join(env.PYTHONUSERBASE, "lib");
    code.push(...namesIn(lib).flatMap((name) => (name.startsWith("python") ? join(lib, name, "site-packages") : [])));
  }
  const searched = ["PYTHONPATH", "NODE_PATH"].flatMap((name) => endpoint.env[name]?.split(delimiter) ?? []);
  for (const folder of searched.flatMap((each) => real(resolve(cwd, each)) ?? []))
    if (isFolder(folder) && !containsHome(folder)) code.push(...codeAround(folder, locations));
  if (/^uvx?$/.test(basename(command))) {
    const pythons = uvPythons();
    code.push(...pythons);
    env.PATH = [...pythons.map((each) => join(each, "bin")), process.env.PATH].join(delimiter);
    // The project's own environment cannot be written, unless an argument names its folder.
    if (!args.some((arg) => /^--(directory|project|no-sync)\b/.test(arg)))
      env.UV_PROJECT_ENVIRONMENT = join(home, "venv");
  }
  return { code, env };
}
