import type { Report } from "@pi-market/core/base/diagnostic";
import { codeOf, systemError } from "@pi-market/core/base/errors";
import { Check } from "@sinclair/typebox/value";
import { type NpmOptions, registryFor } from "./config.ts";
import type { DownloadCache } from "./download-cache.ts";
import { showRegistry } from "./failure.ts";
import { type Listing, ListingSchema } from "./listing.ts";
import { jsonIn, request } from "./request.ts";

const MAX_MEGABYTES = 256;
const UNREACHABLE = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENETUNREACH|EHOSTUNREACH|ECONNECTIONTIMEOUT)$/;

function parse(bytes: Buffer): Listing {
  const listing = jsonIn(bytes);
  if (!Check(ListingSchema, listing)) throw systemError("EBADLISTING");
  return listing as Listing;
}

/**
 * The full listing, since the abbreviated one drops the `pi` field. A cached copy is revalidated, so that a version
 * published a moment ago is seen.
 */
export async function fetchListing(
  options: NpmOptions,
  cache: DownloadCache,
  name: string,
  report: Report,
): Promise<Listing> {
  const registry = registryFor(options, name);
  const url = registry + name.replace("/", "%2f");
  const cached = cache.listing(url);
  if (cached && (options.offline || options.preferOffline)) return parse(cached.bytes);

  const known = cached?.etag;
  const headers = { accept: "application/json", ...(known && { "if-none-match": known }) };
  try {
    const subject = `the listing of ${name}`;
    const { status, etag, bytes } = await request(options, {
      url,
      name,
      subject,
      headers,
      maxMegabytes: MAX_MEGABYTES,
    });
    if (cached && status === 304) return parse(cached.bytes);
    const listing = parse(bytes);
    cache.keepListing(url, bytes, etag);
    return listing;
  } catch (error) {
    if (!cached || !UNREACHABLE.test(codeOf(error) ?? "")) throw error;
    const message = `The registry ${showRegistry(registry)} cannot be reached, so pi uses the listings that it last saw`;
    report({ level: "warning", message });
    return parse(cached.bytes);
  }
}
