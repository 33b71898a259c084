import type { Report } from "@pi-market/core/base/diagnostic";
import { PiError } from "@pi-market/core/base/errors";
import type { Inference } from "@pi-market/core/capabilities/inference";
import type { PluginPackage } from "@pi-market/core/extensions/types/server-files";
import type { Plugin } from "@pi-market/core/resources/plugin";
import type { ExtensionSource } from "@pi-market/core/resources/types";
import type { ConsentEntry } from "@pi-market/core/trust/item";
import type { PackageDiff } from "../diff/package-diff.ts";
import type { Marketplaces } from "../marketplace/marketplaces.ts";
import type { ClientOptions } from "../npm/client.ts";
import type { Change } from "../plan/plan.ts";
import type { ScopeContext } from "./commit.ts";
import type { KnownAdvisories } from "./known-advisories.ts";

export interface Registrations {
  tools: string[];
  commands: string[];
  /** What it was refused before it failed to load, where a session would have asked the user. */
  stoppedAt?: string;
}

export type Infer = (dir: string, entries: readonly string[]) => Promise<Inference>;

/** Where an install works, and how it reaches the user. Text passed to these functions may come from a package. */
export interface InstallContext extends ScopeContext, Omit<ClientOptions, "scope"> {
  /** Fails where settings and the lock disagree. */
  frozen?: boolean;
  /** The packages whose lifecycle scripts are to run, besides those that settings already name. */
  allowScripts?: readonly string[];
  /** Sets or clears `required` in the entries of the packages named. */
  required?: boolean;
  /** Normalised. It takes the place of the grant in settings, and `full` sets no limit. */
  grant?: string[];
  /** Gives a package that declares nothing inferred capabilities, whatever it had. */
  infer?: boolean;
  /** In a dry run, resolves a package's dependencies without fetching them, where its lock entry allows. */
  pinsOnly?: boolean;
  /** Set under `--yes`, where nobody reads the consent screen. */
  unattended?: boolean;
  /** Set where someone sees the consent screen or the outcome. */
  showsAdvisories?: boolean;
  /** Shows the entries, and says whether the user agrees. In a dry run it only shows them. */
  askConsent(entries: ConsentEntry[]): Promise<boolean>;
  /** Is given what each update would change, whether or not that needs consent. */
  onDiff?(diff: PackageDiff): void;
  /** The files and folders to compare, in place of all. */
  diffOnly?: readonly string[];
  /** The version to take of an npm package, if it is in range and fits. */
  prefer?: string;
  /** The version in use of an npm package, where no older one is wanted. With no other, an install has no outcome. */
  notBelow?: string;
  /** Resolves an exact version's dependencies as they are today, though the store has a tree of it. */
  afresh?: boolean;
  /** What to do after widening a grant under which a package does not load. */
  afterWidening?: string;
  /** Leaves out the plugins that a plugin needs. */
  withoutNeeded?: boolean;
  /** Stores the trees, and leaves settings, the lock and consent as they are. */
  unrecorded?: boolean;
  /** Shared by the steps of one command, so that it fetches each catalogue once. */
  marketplaces?: Marketplaces;
  /** Reads the source of a package that declares nothing, and runs none of it. */
  inferCapabilities: Infer;
  /** Starts on that in another thread, before the dependencies are there. Gives what to call in its place once they are. */
  inferAhead?(dir: string, entries: readonly string[], ended: AbortSignal): Promise<Infer | undefined>;
  /** The packages that a plugin's servers run, as their commands name them. */
  serverPackages(plugin: Plugin): Promise<PluginPackage[]>;
  /** Adds what a load in the sandbox shows it to need. Absent under `--no-check`. */
  widenByTrial?(source: ExtensionSource, found: Inference): Promise<Inference>;
  /** Loads the extensions in a throwaway process, and throws where that fails. Absent under `--no-check`. */
  checkLoads?(source: ExtensionSource): Promise<Registrations>;
  /** Says that `checkLoads` is likely to be called, once a download has ended. */
  expectCheck?(isConfined: boolean): Promise<void>;
  progress(message: string): void;
  report: Report;
}

/** Fails the operation unless the user agrees. */
export async function requireConsent(
  context: Pick<InstallContext, "askConsent">,
  entries: ConsentEntry[],
): Promise<void> {
  if (entries.length === 0 || (await context.askConsent(entries))) return;
  throw new PiError("CONSENT_DECLINED", "You did not agree, so nothing has changed", "Run it again to be asked again.");
}

/** A package that a command went on without. */
export type Failure = { name: string; error: PiError };

/** What a command did to one package, or would do. */
export interface Outcome extends Omit<Change, "action">, Partial<Registrations> {
  /** `restore` fetches what is already recorded. */
  action: Change["action"] | "restore";
  skippedScripts?: string[];
  advisories?: KnownAdvisories;
  /** Says which signatures could not be checked. */
  unchecked?: string;
}
