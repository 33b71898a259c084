import type { ModelServices } from "../../../host-services.ts";
import { placeholderKey, providerOfPlaceholder } from "../../../placeholder-key.ts";

/**
 * A placeholder in a request of the extension's own would only earn a puzzling 401. So that request needs `credentials`,
 * and goes on with the real key if the user allows them. Nothing rests on this: the process has no key to leak.
 */
export function swapPlaceholdersInFetch({ keyFor }: ModelServices): void {
  const original = globalThis.fetch;
  globalThis.fetch = async function fetch(input, init) {
    const request = input instanceof Request ? input : undefined;
    const url = request?.url ?? String(input);
    const headers = [...new Headers(init?.headers ?? request?.headers)];
    const provider = providerOfPlaceholder([url, ...headers].join());
    if (provider === undefined) return original(input, init);
    const key = (await keyFor(provider)) ?? "";
    const swap = (text: string, real: string): string => text.replaceAll(placeholderKey(provider), () => real);
    const address = swap(url, encodeURIComponent(key));
    const keyed = headers.map(([name, value]): [string, string] => [name, swap(value, key)]);
    return original(request ? new Request(address, request) : address, { ...init, headers: keyed });
  };
}
