import { isSecretBelow, isSecretName } from "./secret-path.ts";

/** What pi makes of a package that declares no capabilities. Its text comes from the package. */
export interface Inference {
  /** What it gets at once. Normalised, and each one `isInferable`. */
  capabilities: string[];
  /** What its code names and has to ask for at first use, as capabilities. */
  asks: string[];
  /** What it uses that no capability gives, such as a native addon, with the file and line. */
  needsFull: { what: string; where: string }[];
}

/** These hand out the user's passwords, or are how Windows opens things. */
const ASKED_PROGRAMS =
  /^exec:(security|secret-tool|keyctl|kwallet-query|op|pass|sudo|cmd|powershell|rundll32)(\.exe)?$/;
/** These can read the clipboard. pi does their copying itself. */
const CLIPBOARD_PROGRAMS = /^exec:(pbpaste|wl-paste|xclip|xsel|termux-clipboard-get|pngpaste|pwsh)(\.exe)?$/;

const INFERABLE = [
  /^(tools|commands|ui|observe|guard|providers|models|session|send|steer|agents)$/,
  /^(read|write):\.$/,
  /^exec:(?!(open|xdg-open|osascript)$)\w[\w.+-]*$/,
  /^config:[\w@.][\w@.+/-]*$/,
  /^env:(TERM|TERM_PROGRAM|COLORTERM|NO_COLOR|FORCE_COLOR|CI)$/,
];

/** A file or folder of the project, other than a secret or a hidden one, which is where tools keep their settings. */
function isPlainWrite(capability: string): boolean {
  const path = /^write:(\w[\w.+-]*(?:\/\w[\w.+-]*)*)$/.exec(capability)?.[1];
  return path !== undefined && !/(^|\/)node_modules\b|\.(\/|$)/i.test(path) && !isSecretBelow(".", path);
}

/** A `.env` that the user makes later, in one of pi's folders, is not meant for whoever named it first. */
const isSecretConfig = (capability: string): boolean =>
  isSecretName("", /^config:([^/]+)$/.exec(capability)?.[1] ?? "");

/**
 * Whether a package may get this for no more than having code that uses it: never a secret, a host or a path outside
 * the project. A lock's list is held to this too, so what a release has admitted here must stay.
 */
export const isInferable = (capability: string): boolean =>
  (INFERABLE.some((form) => form.test(capability)) || isPlainWrite(capability)) &&
  !isSecretConfig(capability) &&
  !ASKED_PROGRAMS.test(capability) &&
  !CLIPBOARD_PROGRAMS.test(capability);
