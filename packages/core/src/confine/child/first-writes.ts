import fs from "node:fs";
import { dirname, resolve } from "node:path";
import { isInside } from "../../base/paths.ts";
import { isRecord } from "../../base/record.ts";
import { isPlaceholder } from "../sandbox/placeholder.ts";
import type { Reach } from "../sandbox/reach.ts";
import { pathOf } from "./file-check.ts";
import { type AnyFunction, replace } from "./replace.ts";

function unexclusive(flags: unknown): unknown {
  if (typeof flags === "number") return flags & ~fs.constants.O_EXCL;
  if (typeof flags === "string") return flags.replace(/^([wa])x/, "$1");
  return isRecord(flags) ? { ...flags, flag: unexclusive(flags.flag) } : flags;
}

/** Lets the usual steps before a first write work, although pi has made the granted path and the folders above it. */
export function mendFirstWrites({ rules }: Reach): void {
  const grants = rules.flatMap(({ path, granted, access }) => (granted && access === "write" ? path : []));
  if (grants.length === 0) return;
  const placeOf = (path: unknown): string => resolve(pathOf(path) ?? "");
  const isUnwritten = (path: unknown): boolean => {
    const stats = grants.includes(placeOf(path)) && fs.statSync(placeOf(path), { throwIfNoEntry: false });
    return stats ? isPlaceholder(stats) : false;
  };

  // Code that finds a file expects its own content there.
  replace(fs, "existsSync", (original) => (path) => original(path) && !isUnwritten(path));
  for (const [method, at] of Object.entries({ open: 1, writeFile: 2 })) {
    const creating =
      (original: AnyFunction): AnyFunction =>
      (...args) =>
        original(...(at in args && isUnwritten(args[0]) ? args.with(at, unexclusive(args[at])) : args));
    replace(fs, method, creating);
    replace(fs, `${method}Sync`, creating);
    replace(fs.promises, method, creating);
  }

  const unlessAboveGrant =
    (succeed: AnyFunction) =>
    (original: AnyFunction): AnyFunction =>
    (path, options, ...rest) => {
      const isThere =
        isRecord(options) && options.recursive && grants.some((each) => isInside(placeOf(path), dirname(each)));
      return isThere ? succeed(...rest) : original(path, options, ...rest);
    };
  replace(
    fs,
    "mkdirSync",
    unlessAboveGrant(() => undefined),
  );
  replace(
    fs,
    "mkdir",
    unlessAboveGrant((done) => process.nextTick(done as AnyFunction, null)),
  );
  replace(
    fs.promises,
    "mkdir",
    unlessAboveGrant(async () => undefined),
  );
}
