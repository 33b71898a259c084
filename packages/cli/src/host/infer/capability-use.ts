import type { Needs } from "@pi-market/core/extensions/owner";
import type { Node } from "./syntax.ts";

/** Something in the source that takes a capability. */
export interface CapabilityUse {
  /** Any one will do, the mildest first. `net:` and its like stand for a target that the source does not spell out. */
  needs: Needs;
  /** A `sure` one is reported where undeclared. A `likely` one is inferred too. A `possible` one only excuses a declaration. */
  certainty: "sure" | "likely" | "possible";
  what: string;
  /** File and line. */
  where: string;
  /** Set where `tools` is enough for an extension that minds only its own tools. */
  ownTools?: boolean;
  /** Set for a use of `full` that a start can get by without. */
  optional?: boolean;
}

export type RecordUse = (
  at: Node,
  certainty: CapabilityUse["certainty"],
  needs: Needs,
  what: string,
  ownTools?: boolean,
) => void;
