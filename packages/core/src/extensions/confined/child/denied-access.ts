// Which of a process's tries to read beyond its capabilities are the extension's own. The agent hears of those alone.
import { basename, dirname, sep } from "node:path";
import type { ChildSetup } from "../setup.ts";

/** Libraries ask these what system they are on. */
const SYSTEM_FILES = /^\/(proc|sys)(\/|$)|^\/(\.dockerenv|run\/\.containerenv|etc\/(os|alpine)-release)$/;
/** Libraries ask these about the terminal, the shell, debugging and proxies. */
const AMBIENT_VARIABLES = new RegExp(
  `^(${[
    "(COLOR)?TERM(_\\w+|INAL_EMULATOR)?|(NO|FORCE)_(COLOR|HYPERLINKS?)|COLORFGBG|COLUMNS|LINES|TMUX|VTE_VERSION|WT_SESSION",
    "CI|GITHUB_ACTIONS|GITLAB_CI|PATH(EXT)?|SHELL|COMSPEC|OSTYPE|USER(NAME)?|LOGNAME|TE?MP|EDITOR|VISUAL|PAGER",
    // Node reads this for each ES module.
    "WATCH_REPORT_DEPENDENCIES",
    "DEBUG(_\\w+)?|(NODE|JITI|BABEL)_\\w+|\\w+_PROXY",
  ].join("|")})$`,
  "i",
);

const ownFolder = dirname(process.argv[1] ?? "") + sep;
const isPiFrame = (frame: string): boolean => frame.includes(ownFolder);
const isLoaderFrame = (frame: string): boolean => /node:internal\/modules\/|[/\\]jiti[/\\]dist[/\\]/.test(frame);
export const isNodeFrame = (frame: string): boolean => /[( ]node:/.test(frame);

/** The frames above `called` that have a file, nearest first. */
export function callersOf(called: (...args: never[]) => unknown): string[] {
  const { stackTraceLimit, prepareStackTrace } = Error;
  Object.assign(Error, { stackTraceLimit: 30, prepareStackTrace: undefined });
  const trace = { stack: "" };
  Error.captureStackTrace(trace, called);
  const frames = trace.stack.split("\n").filter((line) => /:\d+:\d+/.test(line));
  Object.assign(Error, { stackTraceLimit, prepareStackTrace });
  return frames;
}

/** Not the search for a package or a manifest, which an import makes in every folder up to the root. */
export function isExtensionAccess(path: string): boolean {
  if (SYSTEM_FILES.test(path) || path.split(sep).includes("node_modules")) return false;
  if (basename(path) !== "package.json") return true;
  const caller = callersOf(isExtensionAccess).find(
    (frame) => isLoaderFrame(frame) || !(isPiFrame(frame) || isNodeFrame(frame)),
  );
  return !caller || !isLoaderFrame(caller);
}

export function watchVariables({ reporter, late }: ChildSetup): void {
  const reported = new Set<string>();
  const trap = <T>(pass: (target: object, key: string | symbol) => T, found: (value: string) => T) =>
    function access(target: object, key: string | symbol): T {
      if (typeof key === "string" && !(key in target) && !reported.has(key) && !AMBIENT_VARIABLES.test(key)) {
        const [caller = ""] = callersOf(access);
        if (!isNodeFrame(caller) && !isPiFrame(caller) && !isLoaderFrame(caller)) {
          // It is not kept, since it may be allowed only once.
          const value = late?.variable(key);
          if (value !== undefined) return found(value);
          // For this task alone: the next may be a guard's, or may be allowed.
          if (reported.size === 0) queueMicrotask(() => reported.clear());
          reported.add(key);
          reporter.onVariable(key);
        }
      }
      return pass(target, key);
    };
  // Only a name that the process lacks gets as far as the prototype.
  const traps = { get: trap(Reflect.get, (value) => value), has: trap(Reflect.has, () => true) };
  Object.setPrototypeOf(process.env, new Proxy(Object.getPrototypeOf(process.env), traps));
}
