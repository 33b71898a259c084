// The advisories that an install or an update shows. A registry that has none, fails or is slow stops no install.
import { abortable } from "@pi-market/core/base/async";
import { messageOf } from "@pi-market/core/base/errors";
import type { TrustItem } from "@pi-market/core/trust/item";
import type { Fetcher } from "../fetch/fetcher.ts";
import type { LockedPackage } from "../lock/schema.ts";
import type { AdvisoryAnswer } from "../npm/advisories.ts";
import { type Advisory, covers, worstFirst } from "../npm/advisory.ts";
import type { Lookup } from "../npm/lookup.ts";
import { type Component, componentsOf, type LockedTree, labelOf, withServerTrees } from "../store/components.ts";
import type { Pins } from "../store/describe-tree.ts";
import { listDependencies } from "../store/modules.ts";
import type { InstallContext } from "./context.ts";

/** `isNew` is set where the version in use does not have it, or none is in use. */
type FoundAdvisory = Advisory & { name: string; version: string; isNew: boolean };

export interface KnownAdvisories {
  /** The worst first. */
  found: FoundAdvisory[];
  /** Why some of the tree could not be checked. */
  unchecked: string[];
}

export interface Installing extends LockedTree {
  /** The version in use. */
  before?: LockedPackage;
  /** What fetched it just now, and has asked already. */
  fetcher?: Fetcher;
  /** It comes from others' lock and has no consent, so a registry that it names is not asked. */
  isUndecided?: boolean;
}

type Asking = Pick<InstallContext, "locations" | "scope" | "offline" | "showsAdvisories">;

const PATIENCE_MS = 3000;
const MAX_ROWS = 5;

/** The packages that come during one request share the next. */
const prefetches = new WeakMap<Fetcher, { waiting: Pick<Pins, "name" | "version">[]; asked: Promise<unknown> }>();

/** Asks while the tree downloads, so that the answer is there when the consent screen is drawn. */
export function prefetchAdvisories(context: InstallContext, fetcher: Fetcher, pins: Pins, isFromRegistry: boolean) {
  const dependencies = listDependencies(pins.dependencies).filter(({ source }) => !source);
  const releases = [...(isFromRegistry ? [pins] : []), ...dependencies];
  if (!context.showsAdvisories || releases.length === 0) return;
  const { waiting = [], asked } = prefetches.get(fetcher) ?? {};
  waiting.push(...releases);
  const next = Promise.all([import("../npm/advisories.ts"), fetcher.client(), asked])
    .then(([{ fetchAdvisories }, client]) => fetchAdvisories(client, waiting.splice(0)))
    .catch(() => {});
  prefetches.set(fetcher, { waiting, asked: next });
}

/** `via` is a fetcher, or else the registry that takes the place of the default one. */
async function lookUp(
  context: Asking,
  via: Fetcher | string | undefined,
  components: Component[],
  patience: AbortSignal,
) {
  const unchecked = (reason: string): AdvisoryAnswer[] => components.map(() => ({ advisories: [], gap: { reason } }));
  if (context.offline) return unchecked("pi is offline");
  const { advisoriesOf, withLookup } = await import("../npm/lookup.ts");
  const ask = (lookup: Lookup) => abortable(patience, advisoriesOf(lookup, components));
  try {
    if (typeof via === "object") return await ask({ client: await via.client() });
    return await withLookup({ ...context, registry: via, askAboutNpmrc: undefined }, ask);
  } catch (error) {
    return unchecked(patience.aborted ? "the registry did not answer in time" : messageOf(error));
  }
}

function summarize({ source, before }: Installing, components: Component[], answers: Map<Component, AdvisoryAnswer>) {
  if (components.every((each) => each.source)) return undefined;
  const earlier = before ? withServerTrees({ source, locked: before }).flatMap(componentsOf) : [];
  const found = new Map<string, FoundAdvisory>();
  for (const component of components) {
    const { name, version } = component;
    for (const advisory of answers.get(component)?.advisories ?? []) {
      const isNew = !earlier.some((each) => each.name === name && covers(advisory, each.version));
      found.set(`${advisory.id} ${labelOf(component)}`, { name, version, ...advisory, isNew });
    }
  }
  const unchecked = new Set(components.flatMap((each) => answers.get(each)?.gap?.reason ?? []));
  const elsewhere = components.filter((each) => each.source).map(({ name }) => name);
  if (elsewhere.length > 0) unchecked.add(`not from a registry: ${elsewhere.join(", ")}`);
  return { found: worstFirst([...found.values()]), unchecked: [...unchecked] };
}

async function lookUpAll(
  context: Asking,
  packages: readonly (Installing | undefined)[],
  patience: AbortSignal,
): Promise<(KnownAdvisories | undefined)[]> {
  if (!context.showsAdvisories) return [];
  const answers = new Map<Component, AdvisoryAnswer>();
  const batches = new Map<Fetcher | string | undefined, Component[]>();
  const enlist = (each: Installing, tree: LockedTree): Component[] => {
    const components = componentsOf(tree);
    const asked = components.filter(({ source }) => !source);
    const via = (tree === each && each.fetcher) || tree.registry;
    if (tree.registry && each.isUndecided) {
      const gap = { reason: "its server names a registry of its own" };
      for (const component of asked) answers.set(component, { advisories: [], gap });
    } else if (asked.length > 0) batches.set(via, [...(batches.get(via) ?? []), ...asked]);
    return components;
  };
  const lists = packages.map((each) => (each ? withServerTrees(each).flatMap((tree) => enlist(each, tree)) : []));
  await Promise.all(
    [...batches].map(async ([via, components]) => {
      for (const [at, answer] of (await lookUp(context, via, components, patience)).entries())
        answers.set(components[at] as Component, answer);
    }),
  );
  return packages.map((each, at) => each && summarize(each, lists[at] ?? [], answers));
}

/** Asks now, and gives the function that waits for the answer. Only that wait is limited, so downloads use none of it up. */
export function askForAdvisories(
  context: Asking,
  packages: readonly (Installing | undefined)[],
  patience = new AbortController(),
) {
  const answer = lookUpAll(context, packages, patience.signal);
  return () => {
    const timer = setTimeout(() => patience.abort(), PATIENCE_MS);
    return answer.finally(() => clearTimeout(timer));
  };
}

/** One result for each package, its servers included. Nothing for one with no part that is from a registry. */
export const knownAdvisories = (context: Asking, packages: readonly (Installing | undefined)[]) =>
  askForAdvisories(context, packages)();

/** One line for each of the worst few. */
export function advisoryLines(found: readonly FoundAdvisory[] = []): string[] {
  const lines = found
    .slice(0, MAX_ROWS)
    .map((each) => `Advisory (${each.severity}) for ${labelOf(each)}: ${each.title} ${each.url ?? ""}`.trim());
  return found.length > MAX_ROWS ? [...lines, `${found.length - MAX_ROWS} more advisories, none worse`] : lines;
}

export const uncheckedAdvisories = (known: KnownAdvisories | undefined): string | undefined =>
  known?.unchecked.length ? `Advisories unchecked: ${known.unchecked.join("; ")}` : undefined;

/** The item as the consent screen is to show it. A new advisory is a warning, and so makes an update ask. */
export function withAdvisories(item: TrustItem, known: KnownAdvisories | undefined): TrustItem {
  if (!known) return item;
  const { found, unchecked } = known;
  const kept = advisoryLines(found.filter(({ isNew }) => !isNew));
  const facts = [...(item.facts ?? []), ...kept.map((line): [string, string] => ["As before", line])];
  if (unchecked.length > 0) facts.push(["Advisories", `unchecked: ${unchecked.join("; ")}`]);
  else if (found.length === 0) facts.push(["Advisories", "none known"]);
  const warnings = [...advisoryLines(found.filter(({ isNew }) => isNew)), ...(item.warnings ?? [])];
  return { ...item, facts, warnings };
}
