import { codeOf } from "@pi-market/core/base/errors";
import { report } from "../../io/report.ts";
import { type ChildRole, childRole } from "../children/child.ts";
import { PARENT_ENDED } from "../children/parent.ts";
import { findOrigin } from "./find-parent.ts";

function hangUp(): void {
  report({ level: "error", message: `${PARENT_ENDED}, so this one stops` });
  process.emit("SIGHUP", "SIGHUP");
}

/** For a `pi` that another started. A `task` is one that runs its prompts and exits. */
export async function roleOfProcess(kind: "task" | "rpc" | "terminal"): Promise<ChildRole | undefined> {
  const origin = await findOrigin().catch((error) => {
    // A terminal that an extension opened can long outlast its pi, and whoever types there is nobody's child.
    if (kind === "terminal" && codeOf(error) === "SESSION_STATE") return undefined;
    throw error;
  });
  return origin && childRole({ ...origin, since: kind === "task" ? origin.since : undefined }, hangUp);
}
