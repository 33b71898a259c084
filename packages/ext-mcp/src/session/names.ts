import { digest } from "@pi-market/core";

const MAX_LENGTH = 64;
const HASH_LENGTH = 8;
/** A longer server name would leave no room to tell its tools apart. */
const MAX_SERVER_LENGTH = 36;

/** Something that a server offers, under the server's own name for it. */
export interface Offer {
  server: string;
  name: string;
}

const legal = (text: string): string => text.replace(/\W/g, "_");

export const namespaceOf = (server: string): string => `mcp__${legal(server)}`;
export const prefixOf = (server: string): string => `${namespaceOf(server)}__`;

function hashed({ server, name }: Offer, round: number): string {
  const start = `${prefixOf(server.slice(0, MAX_SERVER_LENGTH))}${legal(name)}`;
  return `${start.slice(0, MAX_LENGTH - HASH_LENGTH - 1)}_${digest([server, name, round]).slice(0, HASH_LENGTH)}`;
}

/**
 * The name in pi of each of several distinct offers: `mcp__<server>__<name>` where that is legal and nobody else's,
 * and otherwise with a hash. Order has no part in it, and neither has any offer that does not collide.
 */
export function piNames(offers: readonly Offer[]): string[] {
  const names = offers.map((offer) => {
    const plain = prefixOf(offer.server) + legal(offer.name);
    // A name in another script turns into underscores, which its next neighbour would share.
    return plain.length > MAX_LENGTH || /[^ -~]/.test(offer.server + offer.name) ? hashed(offer, 0) : plain;
  });
  for (let round = 0; new Set(names).size < names.length; round++) {
    const counts = new Map<string, number>();
    for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
    for (const [at, offer] of offers.entries()) {
      if (counts.get(names[at] ?? "") !== 1) names[at] = hashed(offer, round);
    }
  }
  return names;
}
