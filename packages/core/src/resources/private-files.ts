// Instruction files need no consent, so a cloned repository must not be able to point one at the user's secrets.
import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { dirname, join } from "node:path";
import ignore from "ignore";
import { readText } from "../base/files.ts";
import { helperEnv, programPath } from "../base/helper-programs.ts";
import { ancestors, isInside, portablePath } from "../base/paths.ts";
import { withinTimeLimit } from "../base/time-limit.ts";
import { isSecretBelow } from "../capabilities/secret-path.ts";

const PROSE = /\.(md|mdc|mdx|markdown)$|(^|\/)\.\w+rules$/i;
const SAMPLE = /\.(example|sample|template)$/i;
const SECRET =
  /(^|\/)(\.env[^/]*|\.(npmrc|yarnrc\.yml|netrc|pypirc|pgpass|htpasswd|dev\.vars|ssh|aws|gnupg|kube|docker)|id_(rsa|dsa|ecdsa|ed25519)|auth\.json)(\/|$)|(secret|credential)s?(\/|$|\.(json|ya?ml|toml|txt|ini|properties)$)|\.(env|pem|key|p12|pfx|tfvars|tfstate)$/i;

function askGit(root: string, path: string): boolean | undefined {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^GIT_(?!CONFIG_)/.test(name)));
  const args = ["-C", root, "-c", "core.fsmonitor=", "check-ignore", "--quiet", "--", `./${portablePath(root, path)}`];
  try {
    execFileSync(programPath("git"), args, {
      env: { ...helperEnv(env), GIT_ALLOW_PROTOCOL: "none", GIT_NO_LAZY_FETCH: "1" },
      stdio: "ignore",
      timeout: 5000,
    });
    return true;
  } catch (error) {
    return (error as { status?: number }).status === 1 ? false : undefined;
  }
}

/** Git knows what is tracked, and the user's own rules. Where it cannot say, any `.gitignore` on the way decides. */
export function isIgnored(root: string, path: string): boolean {
  const folders = [...ancestors(dirname(path))].filter((folder) => isInside(root, folder));
  const end = statSync(path).isDirectory() ? "/" : "";
  const hides = (folder: string): boolean => {
    const rules = ignore({ allowRelativePaths: true }).add(readText(join(folder, ".gitignore")) ?? "");
    return withinTimeLimit(folder, () => rules.ignores(portablePath(folder, path) + end));
  };
  return askGit(root, path) ?? folders.some(hides);
}

/** Why a file inside `root` is not to be sent, if it is not. Names count too: the repository writes `.gitignore`. */
export function whyPrivate(root: string, path: string): string | undefined {
  const name = portablePath(root, path);
  if (/(^|\/)\.git(\/|$)/i.test(name)) return "which is git's own";
  // A package that can write the project and see the system prompt must get no more than its grants show.
  const isSecret = (SECRET.test(name) && !SAMPLE.test(name)) || isSecretBelow(root, path);
  if (isSecret && !PROSE.test(name)) return "which may hold secrets";
  return isIgnored(root, path) ? "which git ignores" : undefined;
}
