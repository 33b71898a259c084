/** Every proxy that the user has named, as it was written. `fallback` is the `httpProxy` setting. */
export function proxyValues(fallback: string | undefined): string[] {
  const set = Object.entries(process.env).flatMap(([name, value]) => (/^(https?|all)_proxy$/i.test(name) ? value : []));
  return [...set, fallback].flatMap((proxy) => proxy || []);
}

/** A bare `host:port` is a plain HTTP proxy, as it is for curl. */
export const withScheme = (proxy: string): string => (proxy.includes("://") ? proxy : `http://${proxy}`);
