import { closeSync, constants, fstatSync, openSync, readlinkSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { systemError } from "../../../base/errors.ts";
import { realTarget } from "../../../base/real-target.ts";
import { type Denial, deny } from "../../../capabilities/denial.ts";
import { type FileUse, fileRefusal, followsLinks, isWriting, probesParent } from "../../../sandbox/file-refusal.ts";
import { ruleAt } from "../../../sandbox/file-rules.ts";
import type { Sandbox } from "../../../sandbox/sandbox.ts";
import type { AccessReporter } from "../setup.ts";

/** Linux's, which Node does not name. It holds a file without opening it. */
const O_PATH = 0o10000000;

export const realPathFor = (use: FileUse, named: string): string =>
  followsLinks(use) ? realTarget(named) : join(realTarget(dirname(named)), basename(named));

/** The only ways in which the agent touches a path for a confined process. Each throws where the grants forbid the use. */
export function checkedPaths(sandbox: Sandbox, reporter: AccessReporter) {
  const { name, kernel } = sandbox;
  function refusal(use: FileUse, path: string): Denial | undefined {
    // Its private folders, and /dev/null, are its to fill and not to change.
    const rule = ruleAt(sandbox.permissions.rules, path);
    if (isWriting(use) && rule?.path === path && !rule.granted) throw systemError("EBUSY");
    return fileRefusal(name, sandbox.permissions, use, path);
  }

  /** The real path. */
  function check(use: FileUse, given: unknown): string {
    const named = resolve(String(given));
    const real = (): string => realPathFor(use, named);
    if (probesParent(sandbox.permissions, use, named)) return real();
    // An error from following it would tell what lies outside the grants.
    const path = refusal(use, named) ? named : real();
    const denial = refusal(use, path);
    if (!denial) return path;
    const probes = use.startsWith("probe");
    if (!isWriting(use)) reporter.onFile(path, probes);
    throw probes ? systemError("ENOENT") : deny(denial);
  }

  /** One of its programs could swap a link into a checked path. So what is there is held, and then asked where it lies. */
  function withPathHeld<T>(path: string, act: (held: string) => T): T {
    if (!kernel) return act(path);
    const fd = openSync(path, O_PATH | constants.O_NOFOLLOW);
    try {
      const held = `/proc/self/fd/${fd}`;
      if (readlinkSync(held) !== path || fstatSync(fd).isSymbolicLink()) throw systemError("ELOOP");
      return act(held);
    } finally {
      closeSync(fd);
    }
  }

  return {
    check,
    /** For a call that follows links, on something that exists. */
    atTarget: <T>(use: FileUse, given: unknown, act: (held: string) => T): T => withPathHeld(check(use, given), act),
    /** For a call on a name in its folder, which must not follow a link of that name. */
    atEntry<T>(use: FileUse, given: unknown, act: (entry: string, real: string) => T): T {
      const real = check(use, given);
      return withPathHeld(dirname(real), (folder) => act(`${folder}/${basename(real)}`, real));
    },
  };
}
