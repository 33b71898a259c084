import type { Diagnostic } from "@pi-market/core/base/diagnostic";
import { fromHome } from "@pi-market/core/base/paths";
import type { Locations, Scope } from "@pi-market/core/config/locations";
import type { Answer } from "@pi-market/core/trust/consent";
import type { ConsentEntry } from "@pi-market/core/trust/item";
import type { InstallContext } from "@pi-market/registry/operations/context";
import type { Decision, Question } from "../trust/answers.ts";

/** How questions reach the user: as lines on a plain terminal, or as dialogs. Each gives no answer if the user leaves. */
export interface ConsentUi {
  /** Set under `--yes`, which answers for what is shown and for nothing else. */
  unattended?: boolean;
  confirm(heading: string, entries: readonly ConsentEntry[], question: string): Promise<Answer | undefined>;
  /** All, none, or one by one. */
  decide(
    heading: string,
    entries: readonly ConsentEntry[],
    verb: string,
    question: Question,
  ): Promise<Decision | undefined>;
  /** Runs a registry operation, and shows how far it is. `verb` heads its consent screen. */
  runInstall<T>(
    verb: string,
    place: { locations: Locations; scope: Scope },
    work: (context: InstallContext) => Promise<T>,
  ): Promise<T>;
  notify(line: string): void;
  report(diagnostic: Diagnostic, code?: string): void;
}

export const NPMRC_HEADING = "This repository has npm settings of its own";
export const NPMRC_QUESTION = "Use them? With a no, pi uses only yours.";

export const headingFor = (verb: string, { projectRoot }: Locations, { kind }: Scope): string =>
  kind === "user" ? `${verb} for all your projects` : `${verb} in ${fromHome(projectRoot)}`;
