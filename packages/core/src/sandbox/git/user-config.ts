// The user's git settings as a program gets them: who they are and how they work, and nothing that is secret or runs code.
import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { join } from "node:path";
import { tryOrUndefined } from "../../base/errors.ts";
import { readText } from "../../base/files.ts";
import { fromHome } from "../../base/paths.ts";

export type Setting = [key: string, value: string];

const IDENTITY = /^(user|author|committer)\.(name|email)$/;
const HARMLESS = new RegExp(
  `^(${[
    "core\\.(autocrlf|eol|safecrlf|quotepath|ignorecase|precomposeunicode|longpaths|symlinks|whitespace|abbrev|commentchar)",
    "init\\.defaultbranch|safe\\.directory|user\\.useconfigonly|i18n\\.\\w+|checkout\\.defaultremote|remote\\.pushdefault",
    "push\\.(default|autosetupremote|followtags)|pull\\.(rebase|ff)|fetch\\.prune(tags)?|merge\\.(ff|conflictstyle)",
    "branch\\.(autosetupmerge|autosetuprebase|sort)|tag\\.sort|rebase\\.(autostash|autosquash|updaterefs)",
    "diff\\.(algorithm|renames|renamelimit)|status\\.showuntrackedfiles|http\\.(postbuffer|version|sslbackend)",
  ].join("|")})$`,
);
const FORGES = ["github.com", "gitlab.com", "bitbucket.org", "codeberg.org"];
const NO_SSH = "pi gives a confined program no ssh keys or agent. Use an https remote, with a token that you grant.";

const OWN: Setting[] = [
  // It would go on in the background, and be ended half way.
  ["gc.auto", "0"],
  ["maintenance.auto", "false"],
  ["core.sshcommand", `echo '${NO_SSH}' >&2; false`],
  ["ssh.variant", "ssh"],
  ...FORGES.flatMap((host) =>
    [`git@${host}:`, `ssh://git@${host}/`].map((ssh): Setting => [`url.https://${host}/.insteadof`, ssh]),
  ),
  // As gh does it. The variables are there only where they are granted.
  [
    "credential.https://github.com.helper",
    `!f() { t=\${GH_TOKEN:-$GITHUB_TOKEN}; [ "$1" != get ] || [ -z "$t" ] || printf 'username=x-access-token\\npassword=%s\\n' "$t"; }; f`,
  ],
];

function isHarmless([key, value]: Setting): boolean {
  if (IDENTITY.test(key) || HARMLESS.test(key)) return true;
  // Without it, a large file would be committed whole.
  if (key.startsWith("filter.lfs.")) return /^(true|git-lfs [\w %-]+)$/.test(value);
  return /^url\.https?:\/\/[^@?]*\.(push)?insteadof$/.test(key) && !/:\/\/(?!git@).*@/.test(value);
}

/** Reads one entry of `git config --list -z`. A key with no value is true. */
export function settingOf(entry: string): Setting {
  const end = entry.indexOf("\n");
  return end < 0 ? [entry, "true"] : [entry.slice(0, end), entry.slice(end + 1)];
}

export function configText(settings: Setting[]): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const lines = settings.map(([key, value]) => {
    const [section, ...rest] = key.split(".");
    const name = rest.pop();
    return `[${section}${rest.length > 0 ? ` ${quoted(rest.join("."))}` : ""}]\n\t${name} = ${quoted(value)}\n`;
  });
  return lines.join("");
}

/** git itself follows the includes, those that depend on `folder` too. */
function listSettings(git: string, folder: string): Promise<{ scope: string; setting: Setting }[]> {
  return new Promise((resolve) => {
    execFile(git, ["config", "--list", "--show-scope", "-z"], { cwd: folder, timeout: 10_000 }, (_error, output) => {
      const entries = [...output.matchAll(/([^\0]*)\0([^\0]*)\0/g)];
      resolve(entries.map(([, scope = "", entry = ""]) => ({ scope, setting: settingOf(entry) })));
    });
  });
}

export interface UserConfig {
  settings: Setting[];
  /** By setting, the text of the file that it names. */
  files: Record<string, string>;
  /** The file of `http.sslCAInfo`. */
  authorities: string | undefined;
}

export async function readUserConfig(git: string | undefined, folder: string): Promise<UserConfig> {
  const listed = git ? await listSettings(git, folder) : [];
  // A repository's own settings are read where they lie, but its identity may be in an include that is not shown.
  const users = listed.flatMap(({ scope, setting }) =>
    !["local", "worktree"].includes(scope) || IDENTITY.test(setting[0]) ? [setting] : [],
  );
  const pathAt = (key: string): string | undefined => {
    const value = users.findLast((each) => each[0] === key)?.[1];
    return value && fromHome(value);
  };
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git");
  const files = Object.entries({ "core.excludesfile": "ignore", "core.attributesfile": "attributes" }).map(
    ([key, name]) => [key, tryOrUndefined(() => readText(pathAt(key) ?? join(usual, name))) ?? ""],
  );
  const fromVariables = Object.entries(process.env).flatMap(([name, value]): Setting[] => {
    const key = /^GIT_(\w+)_(\w+)$/.exec(name)?.slice(1).join(".").toLowerCase() ?? "";
    return value && IDENTITY.test(key) ? [[key, value]] : [];
  });
  return {
    settings: [...users.filter(isHarmless), ...fromVariables, ...OWN],
    files: Object.fromEntries(files),
    authorities: pathAt("http.sslcainfo"),
  };
}
