// The files that a grant of a folder above them leaves out.
import { isConfigName, SHARED_NAMES } from "./config-name.ts";

const oneOf = (...patterns: string[]): RegExp => new RegExp(`^(${patterns.join("|")})$`, "i");
const names = (list: string): string => list.replaceAll(".", "\\.").replaceAll(" ", "|");

const FILES = oneOf(
  "\\.env(rc)?([._-].*)?|.+\\.env|\\.dev\\.vars(\\..+)?|.+\\.(pem|key|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate(\\.backup)?)",
  "id_(rsa|dsa|ecdsa|ed25519)([_-][\\w-]+)?|\\.\\w+_history|\\.?credentials(\\.(json|toml|ya?ml))?|\\.?secrets\\.(json|toml|ya?ml)",
  "service[-_]?account.*\\.json|client_secret.*\\.json",
  names(
    ".npmrc .yarnrc.yml .netrc _netrc .pypirc .pgpass .my.cnf .git-credentials .htpasswd .vault-token .s3cfg .boto",
  ),
  names(".dockercfg .terraformrc .claude.json"),
);
/** Samples, code and certificates. */
const PUBLIC =
  /(^|[._-])(example|sample|template|dist)([._-]|$)|\.[cm]?[jt]s$|(cert|chain|bundle|pub(lic)?|^ca)\.pem$/i;
const FOLDERS = oneOf(
  names(".ssh .gnupg .aws .azure .kube .password-store .secrets .terraform.d .oci .mozilla .thunderbird .pki"),
);
/** With the folder that holds each. */
const NESTED = oneOf(
  "\\.config/(gh|hub|glab-cli|gcloud|op|rclone|sops|doctl|github-copilot|google-chrome|chromium|BraveSoftware)",
  names(".docker/config.json containers/auth.json .codex/auth.json opencode/auth.json .composer/auth.json"),
  names(".m2/settings.xml .gradle/gradle.properties huggingface/token .gemini/oauth_creds.json"),
  names("share/keyrings Library/Keychains Library/Cookies etc/shadow"),
);
/** Installed code has keys for its tests, and nobody's own. */
export const INSTALLED_CODE = ["node_modules", "site-packages"];
const OPEN_IN_PI = [...SHARED_NAMES, "pi-lock.json", ".gitignore"].map((name) => name.toLowerCase());

/** Settings, servers and every package's own files may hold tokens. */
function isSecretInPi([name, ...rest]: string[]): boolean {
  if (name?.toLowerCase() === "extensions") return isConfigName(["extensions", ...rest].join("/"));
  return name !== undefined && !OPEN_IN_PI.includes(name.toLowerCase());
}

/** A remote's address there may hold a password. */
export const isGitConfig = (path: string): boolean => /(^|[/\\])\.git[/\\](modules[/\\].+[/\\])?config$/i.test(path);

const isSecretFile = (name: string): boolean => FILES.test(name) && !PUBLIC.test(name);
const holdsSecrets = (parent: string | undefined, name: string): boolean =>
  FOLDERS.test(name) || NESTED.test(`${parent}/${name}`);

/** By its own name and its folder's alone. */
export const isSecretName = (parent: string, name: string): boolean => isSecretFile(name) || holdsSecrets(parent, name);

/** Whether a grant of `folder` leaves out `path`, which lies in it. What the grant itself spells out does not count. */
export function isSecretBelow(folder: string, path: string): boolean {
  const split = (text: string): string[] => text.split(/[/\\]/).filter((part) => part !== "" && part !== ".");
  const [parts, from] = [split(path), split(folder).length];
  for (let at = from; at < parts.length; at++) {
    const name = parts[at] as string;
    if (INSTALLED_CODE.includes(name)) return false;
    if (holdsSecrets(parts[at - 1], name)) return true;
    if (name.toLowerCase() === ".pi" && isSecretInPi(parts.slice(at + 1))) return true;
  }
  return parts.length > from && (isSecretFile(parts.at(-1) as string) || isGitConfig(path));
}
