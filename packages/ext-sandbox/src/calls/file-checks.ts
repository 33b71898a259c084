// The file tools run in pi's own process, so they are held by asking the policy about each real path.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { ancestors, fromHome, PiError, type ToolEnvironment } from "@pi-market/core";
import { isInGitFolder, isNamedByGit } from "../policy/git-folders.ts";
import { covers, type PathRule, ruleAt } from "../policy/rule.ts";

type Use = "read" | "write";

/** A command has a /proc of its own. This one has pi's memory and variables. */
const PROCESS_FILES = /^\/proc\/(\d+|kcore)(\/|$)/;

/** Why `use` is refused, as the end of a sentence about the path. */
export function refusalAt(rules: readonly PathRule[], path: string, use: Use): string | undefined {
  const { access, why, isNamed } = ruleAt(rules, path);
  if (PROCESS_FILES.test(path) && !isNamed) return "belongs to another process";
  if (access === "none") {
    // As for a command, a hidden folder can be crossed to what is open in it.
    const leadsOn = use === "read" && rules.some((rule) => rule.access !== "none" && covers(path, rule.path));
    return leadsOn ? undefined : (why ?? "is hidden");
  }
  if (use === "read") return undefined;
  if (access === "read") return why ?? "is outside the project and the temporary folders";
  const isGits = isInGitFolder(path) && !(isNamed && isInGitFolder(ruleAt(rules, path).path));
  return isGits || (!isNamed && isNamedByGit(path)) ? "is git's own" : undefined;
}

/** For the activity log. The model may spell anything in a path, so only the part that exists is named. */
export const refusedPath = (use: Use, path: string): string =>
  `${use}:${fromHome([...ancestors(path)].find((each) => existsSync(each)) ?? "/")}`;

/** Those of `rules` that bear on a path. A search asks about thousands in one folder, which mostly holds no rule. */
function nearbyRules(rules: () => readonly PathRule[]): (path: string) => readonly PathRule[] {
  let plain: { folder: string; rules: PathRule[] } | undefined;
  return (path) => {
    if (plain && covers(plain.folder, path)) return plain.rules;
    const holdsSome = (folder: string): boolean => rules().some((rule) => covers(folder, rule.path));
    let folder = dirname(path);
    if (holdsSome(folder)) return rules();
    while (dirname(folder) !== folder && !holdsSome(dirname(folder))) folder = dirname(folder);
    plain = { folder, rules: rules().filter((rule) => covers(rule.path, folder)) };
    return plain.rules;
  };
}

const isSecret = ({ access, redact }: PathRule): boolean => access === "none" || redact !== undefined;

export function fileChecks(
  rules: () => readonly PathRule[],
  advice: string,
  onRefused: (what: string) => void = () => {},
): Pick<ToolEnvironment, "check" | "isHidden" | "hidesSomeOf" | "redactorOf"> {
  const near = nearbyRules(rules);
  return {
    check(path, use) {
      const why = refusalAt(near(path), path, use);
      if (!why) return;
      onRefused(refusedPath(use, path));
      const message = `The sandbox does not let you ${use} ${fromHome(path)}, which ${why}. ${advice}`;
      throw new PiError("CAPABILITY_DENIED", message, `The setting sandbox.${use} allows it.`);
    },
    isHidden: (path) => refusalAt(near(path), path, "read") !== undefined,
    hidesSomeOf: (folder) =>
      covers(folder, "/proc") ||
      covers("/proc", folder) ||
      isSecret(ruleAt(rules(), folder)) ||
      rules().some((rule) => covers(folder, rule.path) && isSecret(rule)),
    redactorOf: (path) => ruleAt(near(path), path).redact,
  };
}
