import { delimiter } from "node:path";
import { allows } from "../capabilities/compare.ts";
import type { Denial } from "../capabilities/denial.ts";
import type { ProgramRequest } from "./running-program.ts";
import type { Sandbox } from "./sandbox.ts";

/** Setting one of these makes any program, or the shell before it, run other code. */
const LOADS_CODE = /^(ENV|BASH_\w+|ZDOTDIR|SHELLOPTS|PS4|IFS|GCONV_PATH|NODE_OPTIONS|(LD|DYLD)_\w+)$/i;
/** These do so for some programs, by naming a command, a module or a file of settings. */
const NAMES_CODE = new RegExp(
  `^(${[
    "HOME|XDG_CONFIG_\\w+|SHELL|BROWSER|VISUAL|\\w*(EDITOR|PAGER|ASKPASS)|LESS(OPEN|CLOSE)",
    "GIT_(SSH\\w*|CONFIG(?!_NOSYSTEM)\\w*|EXEC_PATH|EXTERNAL_DIFF|PROXY_COMMAND|TEMPLATE_DIR)",
    "NODE_PATH|PYTHON(PATH|HOME|STARTUP|USERBASE|WARNINGS)|PERL5?(OPT|LIB|DB)|RUBY(OPT|LIB)|\\w*JAVA_\\w*OPTIONS|CLASSPATH",
    "\\w+_(CONFIG_(PATH|FILE|DIR)|WRAPPER|COMMAND)|npm_config_\\w*(shell|options|config|git)|OPENSSL_\\w+|TAR_OPTIONS",
  ].join("|")})$`,
  "i",
);
/** What code sets to switch a pager or a prompt off, or to give Node more memory. */
const SWITCHES_OFF = /^(|cat|true|false|echo|:|\/dev\/null)$/;
const NODE_TUNING =
  /^(\s*--(max[-_](old|semi)[-_]space[-_]size=\d+|no-warnings|no-deprecation|enable-source-maps))*\s*$/;

/** Whether the sandbox may run whatever code it likes, so that no variable could give it more. */
const runsAnyCode = ({ kernel, capabilities }: Sandbox): boolean =>
  kernel !== undefined || ["sh", "bash", "node"].some((name) => allows(capabilities, `exec:${name}`));

/** Below the `kernel` level, a grant of one program must not become that of any by way of a variable. */
export function variableDenial(sandbox: Sandbox, env: ProgramRequest["env"] = {}): Denial | undefined {
  if (runsAnyCode(sandbox)) return undefined;
  for (const [variable, value] of Object.entries(env)) {
    if (value === undefined || value === sandbox.env[variable]) continue;
    const denial = { name: sandbox.name, use: `setting ${variable} for a program` };
    if (LOADS_CODE.test(variable) || /[%()]/.test(variable)) {
      const isHarmless = value === "" || (variable === "NODE_OPTIONS" && NODE_TUNING.test(value));
      if (!isHarmless) return { ...denial, capability: variable === "NODE_OPTIONS" ? "exec:node" : "exec:sh" };
    } else if (NAMES_CODE.test(variable) && !SWITCHES_OFF.test(value)) {
      const capability = `env:${variable}`;
      if (!allows(sandbox.capabilities, capability)) return { ...denial, capability };
    }
  }
  return undefined;
}

/** The PATH that a request sets itself. Windows spells the name in any case. */
export function ownPath(sandbox: Sandbox, { env = {} }: ProgramRequest): string[] | undefined {
  const path = env.PATH ?? (process.platform === "win32" ? env.Path : undefined);
  return path === undefined || path === sandbox.env.PATH ? undefined : path.split(delimiter);
}

/** The folders where a program finds other programs. `trusted` is the user's PATH. */
export function searchPath(sandbox: Sandbox, request: ProgramRequest, trusted: string[]): string[] {
  const own = ownPath(sandbox, request);
  if (!own || runsAnyCode(sandbox)) return own ?? trusted;
  const kept = own.filter((folder) => trusted.includes(folder) || /^(\/usr(\/local)?)?\/s?bin$/.test(folder));
  // An empty PATH means the working folder.
  return kept.length > 0 ? kept : trusted;
}
