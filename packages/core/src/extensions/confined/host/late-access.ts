import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { tryOrUndefined } from "../../../base/errors.ts";
import type { Allowance } from "../../../capabilities/allowance.ts";
import { fileRefusal, isWriting } from "../../../sandbox/file-refusal.ts";
import { ruleAt } from "../../../sandbox/file-rules.ts";
import type { Sandbox } from "../../../sandbox/sandbox.ts";
import type { ServedLateAccess } from "../setup.ts";
import { realPathFor } from "./checked-paths.ts";
import { variableRefusal } from "./withheld.ts";

/** Asks about the files and variables that a running process lacks. The question is worded here, never by the process. */
export function lateAccess(sandbox: Sandbox, allowance: Allowance): ServedLateAccess {
  return {
    grantFor(use, given, mayAsk) {
      const named = resolve(String(given));
      // An error from following it would tell what lies outside the grants.
      const path = tryOrUndefined(() => realPathFor(use, named)) ?? named;
      const refusal = () => fileRefusal(sandbox.name, sandbox.permissions, use, path);
      const isWorthAsking = mayAsk === true && use !== "probe write" && (isWriting(use) || existsSync(path));
      return allowance.after(
        () => (isWorthAsking ? refusal() : undefined),
        () => (refusal() ? undefined : ruleAt(sandbox.permissions.rules, path)?.path),
      );
    },
    variable(given) {
      const name = String(given);
      return allowance.after(
        () => variableRefusal(sandbox, name),
        () => (Object.hasOwn(sandbox.env, name) ? sandbox.env[name] : undefined),
      );
    },
  };
}
