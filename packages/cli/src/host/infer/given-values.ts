// What is known of the things that Node and pi give to a package.
import { posix } from "node:path";
import { isSuppliedPackage } from "@pi-market/core/resources/supplied-names";
import { packageOf } from "./modules.ts";
import type { Node } from "./syntax.ts";
import {
  AGENT_DIR,
  combine,
  HOME,
  hasRoot,
  isFixed,
  named,
  PACKAGE,
  PRIVATE,
  PROJECT,
  textsOf,
  UNKNOWN,
  VARIABLE,
  type Value,
} from "./value.ts";

/** Other names for the same thing. `supplied` is any of pi's modules. */
const ALIASES: [RegExp, string][] = [
  [/^(globalThis|global)\.|^node:|\.default$/, ""],
  [/^(fs[./]promises|fs-extra|graceful-fs)$/, "fs"],
  [/^path[./]posix$/, "path"],
  [/^cross-spawn(\.spawn|\.sync)?$|^execa\.execa(Sync)?$|^execa$/, "child_process.spawn"],
  [/^child_process\.spawn\.(spawn|sync|execa|execaSync)$/, "child_process.spawn"],
  [/^(node-fetch|undici\.(fetch|request)|axios(\.(get|post|put|delete))?)$/, "fetch"],
  [/^ctx\.(ui|sessionManager|modelRegistry)$/, "$1"],
];

export const BUILT_IN_TOOLS = ["read", "write", "edit", "bash", "grep", "find", "ls"];

const CONSTANTS = new Map([
  ["ctx.cwd", PROJECT],
  ["pi.dataDir", PRIVATE],
  ["process.env.HOME", HOME],
  ["process.env.USERPROFILE", HOME],
  ["process.env.PWD", PROJECT],
  ["process.env.TMPDIR", PRIVATE],
  ["process.env.XDG_CONFIG_HOME", `${HOME}/.config`],
  ["process.env.PI_CODING_AGENT_DIR", AGENT_DIR],
  ["supplied.CONFIG_DIR_NAME", ".pi"],
  ["path.sep", "/"],
  ...BUILT_IN_TOOLS.map((name): [string, string] => [`tool:${name}.name`, name]),
]);

const given = new Map<string, Value>();

export function givenValue(written: string): Value {
  let value = given.get(written);
  if (value === undefined) {
    const name = ALIASES.reduce((text, [other, usual]) => text.replace(other, usual), written);
    value = CONSTANTS.get(name) ?? (name.split(".").length > 6 ? UNKNOWN : named(name));
    given.set(written, value);
  }
  return value;
}

export const givenModule = (specifier: string): Value =>
  givenValue(isSuppliedPackage(packageOf(specifier)) ? "supplied" : specifier);

const USUAL_NAMES: [RegExp, Value][] = [
  [/^(_?pi|ExtensionAPI)$/, named("pi")],
  [/^_?ctx\d*$|Ctx$|^Extension(Command|Tool)?Context$/, named("ctx")],
  ...["ui", "sessionManager", "modelRegistry"].map((name): [RegExp, Value] => [new RegExp(`^${name}$`), named(name)]),
  [/^ExtensionUIContext$/, named("ui")],
  [/^(cwd|(project|repo|workspace)(Root|Dir))\d*$/, PROJECT],
  [/^agentDir\d*$/, AGENT_DIR],
  [/^home(Dir)?\d*$/, HOME],
];

/** What a variable, field or type of this name usually is, for a value that cannot be followed to its source. */
export const usualValue = (name: string): Value | undefined => USUAL_NAMES.find(([form]) => form.test(name))?.[1];

export function withUsual(values: Value[], name: string): Value[] {
  const usual = usualValue(name);
  return usual ? [...values.filter((value) => value !== UNKNOWN), usual] : values;
}

/** `__dirname`, `import.meta.url` and their like. */
export function ownPath({ scope }: Node, name: string | undefined): string | undefined {
  const file = `${PACKAGE}/${scope.module.name}`;
  if (/^(url|(__)?filename)$/.test(name ?? "")) return file;
  return /^(__)?dirname$/.test(name ?? "") ? posix.dirname(file) : undefined;
}

function joinPaths(left: string, right: string): string {
  const joined = posix.join(left, right);
  // `..` has led out of a folder whose place is not known.
  return isFixed(left[0] ?? "") || joined[0] === left[0] ? joined : UNKNOWN;
}

/** A variable names a place of the user's choosing. Other text is taken to be relative, where a base is given. */
const resolvePaths = (left: string, right: string): string =>
  hasRoot(right) || right.startsWith(VARIABLE) ? right : joinPaths(left, right);

const fromProject = (path: string): string => (path.startsWith(UNKNOWN) ? path : resolvePaths(PROJECT, path));

const parentOf = (path: string): string => (path.includes("/") ? posix.dirname(path) : UNKNOWN);

const RESULTS = new Map<string, Value>([
  ["os.homedir", HOME],
  ["os.tmpdir", PRIVATE],
  ["process.cwd", PROJECT],
  ["sessionManager.getCwd", PROJECT],
  ["supplied.getAgentDir", AGENT_DIR],
  ["module.createRequire", named("require")],
]);

const RETURNS_ARGUMENT = new RegExp(
  "^(util\\.promisify|url\\.(fileURLToPath|pathToFileURL)|path\\.normalize|fs\\.(realpath|mkdtemp)(Sync)?(\\.native)?" +
    "|String|Proxy|Set|Array\\.from|Promise\\.resolve|Object\\.(freeze|create)|supplied\\.defineTool)$",
);

/** What a call of something given returns. Each of `args` works out one argument. */
export function givenResult(name: string, args: (() => Value[])[]): Value[] {
  // An empty start of a path is only what something holds until it is set.
  const texts = (): string[][] =>
    args.map((argument, at) => textsOf(argument().filter((each) => at > 0 || each !== "")));
  if (RETURNS_ARGUMENT.test(name)) return args[0]?.() ?? [];
  const tool = /^supplied\.create(Read|Write|Edit|Bash|Grep|Find|Ls)Tool/.exec(name)?.[1];
  if (tool) return [named(`tool:${tool.toLowerCase()}`)];
  if (name === "Object.assign") return args.flatMap((argument) => argument());
  if (name === "path.join") return combine(texts(), joinPaths);
  if (name === "path.resolve") return combine(texts(), resolvePaths).map(fromProject);
  if (name === "path.dirname") return texts()[0]?.map(parentOf) ?? [];
  if (name === "URL" || name === "url.URL") {
    const [paths = [], bases] = texts();
    const from = (base: string, path: string): string =>
      /^\w+:\/\/[^/]/.test(base) ? `${base}/${UNKNOWN}` : joinPaths(parentOf(base), path);
    return bases ? combine([bases, paths], from) : paths;
  }
  if (/^(input\b|process\.env\.)/.test(name)) return [named(name.replace(/\.\w+$/, ""))];
  // What these return is pi's, and nothing that the package made.
  return [RESULTS.get(name) ?? (/^(pi|ctx|ui|console)\./.test(name) ? named("result") : UNKNOWN)];
}
