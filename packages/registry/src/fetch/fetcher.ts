import type { Report } from "@pi-market/core/base/diagnostic";
import type { ClientOptions, RegistryClient } from "../npm/client.ts";
import { Staging } from "../store/staging.ts";
import { withSharedStore } from "../store/store-use.ts";
import { shareRepositories } from "./git-repository.ts";

export interface Fetcher {
  /** Opened at first use, which is when the repository's `.npmrc` is asked about. */
  client(): Promise<RegistryClient>;
  staging: Staging;
  /** By checksum, where the git and URL dependencies fetched so far are staged. */
  dependencies: Map<string, string>;
  /** Fires before the staging folder goes. */
  ended: AbortSignal;
  offline?: boolean;
  report?: Report;
}

/** Gives `work` the user's registries and a staging folder, and leaves nothing of either behind. */
export function withFetcher<T>(options: ClientOptions, work: (fetcher: Fetcher) => Promise<T>): Promise<T> {
  let opened: Promise<RegistryClient> | undefined;
  const client = () => (opened ??= import("../npm/client.ts").then(({ openClient }) => openClient(options)));
  return withSharedStore(options.locations.agentDir, async () => {
    const staging = new Staging(options.locations.agentDir);
    const ending = new AbortController();
    try {
      const { offline, report } = options;
      const fetcher = { client, staging, dependencies: new Map(), ended: ending.signal, offline, report };
      return await shareRepositories(staging, () => work(fetcher));
    } finally {
      ending.abort();
      await (await opened?.catch(() => undefined))?.close();
      staging.discard();
    }
  });
}

/** Like `Promise.all`, but it fails only once all have ended, so that none writes to a staging folder that is gone. */
export async function awaitAll<T>(tasks: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(tasks);
  return Promise.all(tasks);
}

/** The same for two tasks of different kinds. */
export const awaitBoth = <A, B>(first: Promise<A>, second: Promise<B>): Promise<[A, B]> =>
  awaitAll<A | B>([first, second]) as Promise<[A, B]>;
