import { PiError } from "../base/errors.ts";
import { shellWord } from "../base/shell-word.ts";
import { normalizeCapabilities } from "./capability.ts";
import { allows } from "./compare.ts";

/** How the user has held a package to less than it would have by itself. */
export interface Grant {
  /** Normalised, as its settings entry has them. */
  granted: string[];
  /** What it would have without the grant. */
  declared: string[];
  /** The words after `pi install` that name it. */
  target: string[];
  /** What the user is to do once they have widened it, such as "update again". */
  afterWidening?: string;
}

/** A grant is a ceiling: a package gets what both its manifest and the grant allow. Declaring nothing asks for all. */
export function withinGrant(declared: string[], granted: readonly string[] | undefined): string[] {
  if (!granted) return declared;
  const both = [
    ...declared.filter((each) => allows(granted, each)),
    ...granted.filter((each) => allows(declared, each)),
  ];
  return normalizeCapabilities(both);
}

/** Reads the values of `--grant`. A comma within a path is written `\,`. */
export function parseGrant(values: readonly string[]): string[] {
  const names = values.flatMap((value) => value.split(/(?<!\\),/)).map((name) => name.trim().replaceAll("\\,", ","));
  if (names.includes("")) {
    const hint =
      "Join them with commas and no spaces, as in `--grant commands,session`. `--grant none` allows nothing.";
    throw new PiError("USAGE", "--grant lacks a capability", hint);
  }
  return normalizeCapabilities(names.filter((name) => name !== "none"));
}

/** The command, ready for a shell, that sets a package's grant. */
function grantCommand(target: readonly string[], capabilities: readonly string[]): string {
  const list = capabilities.map((each) => each.replaceAll(",", "\\,")).join(",") || "none";
  return ["pi", "install", ...target, "--grant", list].map(shellWord).join(" ");
}

/** The command that gives more to a package whose capabilities are inferred. */
export const allowingCommand = (name: string, wanted: readonly string[]): string =>
  ["pi", "grant", name, ...wanted].map(shellWord).join(" ");

/** The command that adds `wanted` to a grant, where it is the grant that withholds them and not the manifest. */
export function wideningCommand({ granted, declared, target }: Grant, wanted: readonly string[]): string | undefined {
  try {
    if (!wanted.every((each) => allows(declared, each))) return undefined;
    return grantCommand(target, normalizeCapabilities([...withinGrant(declared, granted), ...wanted]));
  } catch {
    // What a confined process asks for need not be a capability at all.
    return undefined;
  }
}
