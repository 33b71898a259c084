// A parent agent's answers, as its children get them.
import { projectsOf } from "@pi-market/core/config/locations";
import { isInOtherWorktree } from "@pi-market/core/resources/checkouts";
import type { Answer } from "@pi-market/core/trust/consent";
import type { TrustItem } from "@pi-market/core/trust/item";
import type { Workspace } from "@pi-market/core/trust/workspace";
import { type Item, type Verdict, withConsent } from "./items.ts";

export interface InheritedTrust {
  /** The `.pi` folders of the parent's projects. */
  projects: string[];
  /** The parent's `--approve` or `--no-approve`. */
  approve?: boolean;
  /** By content. What the parent left undecided it runs without, so that is a no. */
  answers: Record<string, Answer>;
  /** The grandparent's, where there is one. */
  above?: InheritedTrust;
}

const keyOf = ({ kind, id, digest }: TrustItem): string => `${kind} ${id} ${digest}`;

export function trustToInherit(
  { locations, verdicts }: Workspace & { verdicts: Verdict[] },
  approve: boolean | undefined,
  above?: InheritedTrust,
): InheritedTrust {
  const answers = withConsent(verdicts)
    .filter(({ scope }) => scope.kind === "project")
    .map(({ consent, answer = "no" }) => [keyOf(consent), answer]);
  const projects = projectsOf(locations).map(({ project }) => project.dir);
  return { projects, approve, answers: Object.fromEntries(answers), above };
}

/**
 * The answer that a child is held to, whatever its own `--approve` says: in its parent's projects, and for the same
 * content in their other worktrees. Other projects are not the parent's to answer for.
 */
export function inheritedAnswer(trust: InheritedTrust | undefined, item: Item, own?: Answer): Answer | undefined {
  if (!trust || !item.consent || item.scope.kind !== "project") return undefined;
  if (trust.approve === false) return "no";
  const { dir } = item.scope;
  const given = trust.answers[keyOf(item.consent)];
  if (given && trust.projects.some((each) => each === dir || isInOtherWorktree(dir, each))) return given;
  const above = inheritedAnswer(trust.above, item, own);
  return above ?? (trust.projects.includes(dir) ? (trust.approve ? "yes" : (own ?? "no")) : undefined);
}
