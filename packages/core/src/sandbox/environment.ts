import { homedir } from "node:os";
import { delimiter, isAbsolute, sep } from "node:path";
import { PARENT_VARIABLE } from "../base/child-environment.ts";
import { isInside } from "../base/paths.ts";
import type { Locations } from "../config/locations.ts";

/** The host goes through the proxy for the child, which needs neither its address nor its password. */
const PROXY = /^(npm_config_(https?_)?|(https?|wss?|ftp|all)_)proxy$/i;

/** The variables of this process that the capabilities grant. */
export function grantedVariables(capabilities: readonly string[]): Record<string, string | undefined> {
  // Each start asks this for every package, so the environment is listed only for a wildcard.
  const names = capabilities.flatMap((each) => {
    if (!each.startsWith("env:")) return [];
    const name = each.slice("env:".length);
    if (name.endsWith("*")) return Object.keys(process.env).filter((one) => one.startsWith(name.slice(0, -1)));
    return Object.hasOwn(process.env, name) ? name : [];
  });
  const plain = names.filter((name) => /^[A-Za-z_]\w*$/.test(name) && !PROXY.test(name) && name !== PARENT_VARIABLE);
  return Object.fromEntries(plain.map((name) => [name, process.env[name]]));
}

/** These say how to show text and times, which editor to ask pi for, and where programs and Node's libraries are. */
const HARMLESS = /^(PATH|LANG|LC_[A-Z]+|TZ|EDITOR|VISUAL|LD_LIBRARY_PATH|SystemRoot)$/i;
/** Node acts on these before any guard is in place. */
const STEERS_NODE = /^NODE_(OPTIONS|PATH|CHANNEL_\w+|UNIQUE_ID|COMPILE_CACHE|V8_COVERAGE|REDIRECT_WARNINGS)$/i;

/** What every confined process has. HOME is the real one, so that `~` means the same in code as in a grant. */
export function baseVariables(): NodeJS.ProcessEnv {
  const harmless = Object.entries(process.env).filter(([name]) => HARMLESS.test(name));
  return { ...Object.fromEntries(harmless), HOME: homedir() };
}

export function confinedVariables(capabilities: readonly string[], tmpDir: string): NodeJS.ProcessEnv {
  const granted = Object.entries(grantedVariables(capabilities)).filter(([name]) => !STEERS_NODE.test(name));
  const temporary = process.platform === "win32" ? { TEMP: tmpDir, TMP: tmpDir } : { TMPDIR: tmpDir };
  return { ...baseVariables(), ...Object.fromEntries(granted), ...temporary };
}

/** The user's PATH without the folders that a repository or a package fills, as `npm run` and direnv add them. */
export function trustedPath({ project, projectRoot, gitRoot }: Locations): string[] {
  return (process.env.PATH ?? "").split(delimiter).filter((folder) => {
    if (!isAbsolute(folder) || folder.split(sep).includes("node_modules")) return false;
    const repository = gitRoot ?? projectRoot;
    // Where pi runs in / or /usr, the system's own programs are no repository's.
    return !project || isInside(repository, "/usr/bin") || !isInside(repository, folder);
  });
}
