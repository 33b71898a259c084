import { PiError } from "@pi-market/core/base/errors";
import type { Pin, RegistryClient } from "../npm/client.ts";
import { tooYoung, tooYoungError } from "../policy/release-age.ts";
import { personOf } from "../search/summary.ts";
import { packageJsonIn } from "../store/modules.ts";
import type { Staging } from "../store/staging.ts";
import { unpack } from "../store/unpack.ts";
import { candidateVersions, MAX_TARBALLS, needsPeer, unmetPeer } from "./versions.ts";

export interface NpmRequest {
  name: string;
  /** A version, range or tag. */
  selector?: string;
  /** Taken in place of the newest, if it is in range and fits. */
  prefer?: string;
}

export interface Choice {
  pin: Pin;
  /** The package, unpacked without its dependencies. */
  dir: string;
  deprecated?: string;
  publisher?: string;
  /** The newest version in range, where it was not taken. */
  passedOver?: { version: string; peer: string };
}

/** The newest version in range that is old enough and whose `pi.peer` fits. */
export async function chooseVersion(
  client: RegistryClient,
  staging: Pick<Staging, "newPath">,
  source: NpmRequest,
): Promise<Choice> {
  const { name, selector } = source;
  const listing = await client.listing(name);
  const matching = candidateVersions(listing, selector, client.options.before);
  if (matching.length === 0) {
    const cause = `The registry ${client.describe(name)} has no version of ${name} that matches ${selector ?? "latest"}`;
    const newest = candidateVersions(listing, "*").slice(0, 5).join(", ") || "none";
    const tags = Object.keys(listing["dist-tags"] ?? {}).join(", ") || "none";
    throw new PiError("VERSION_NOT_FOUND", cause, `Newest versions: ${newest}. Tags: ${tags}.`);
  }

  const held = matching.flatMap((version) => tooYoung(listing, version, client.minimumReleaseAge) ?? []);
  const candidates = matching.filter((version) => !held.some((each) => each.version === version));
  const [youngest] = held;
  if (youngest && candidates.length === 0) throw tooYoungError(name, held.at(-1) ?? youngest);

  // The listing only spares downloads. What a version needs is read from its verified tarball.
  const worthOpening = candidates.filter((version, index) => index === 0 || !unmetPeer(listing.versions?.[version]));
  worthOpening.sort((a, b) => Number(b === source.prefer) - Number(a === source.prefer));
  let passedOver: Choice["passedOver"];
  for (const version of worthOpening.slice(0, MAX_TARBALLS)) {
    const pin = await client.pin(name, version);
    const dir = staging.newPath();
    unpack(await client.tarball(pin), dir, `${name}@${version}`);
    const peer = unmetPeer(packageJsonIn(dir));
    const { deprecated, _npmUser } = listing.versions?.[version] ?? {};
    if (!peer && youngest && matching.indexOf(youngest.version) < matching.indexOf(version)) {
      client.report({
        level: "info",
        message: `Taking ${name}@${version}: the newer ${youngest.version} ${youngest.reason}`,
      });
    }
    if (!peer)
      return {
        pin,
        dir,
        passedOver,
        publisher: personOf(_npmUser),
        deprecated: deprecated ? String(deprecated) : undefined,
      };
    if (version !== source.prefer || version === candidates[0]) passedOver ??= { version, peer };
  }
  const newest = `${name}@${passedOver?.version} ${needsPeer(passedOver?.peer)}`;
  const older = worthOpening.length > MAX_TARBALLS ? `; nor do the ${MAX_TARBALLS - 1} versions before it fit` : "";
  const cause = newest + (older || (candidates.length > 1 ? "; no older version in range fits either" : ""));
  throw new PiError("PEER_MISMATCH", cause, "Use a pi that fits it, or ask for a version that fits this one.");
}
