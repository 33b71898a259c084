const TIMEOUT_MS = 30_000;
const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];

/** Read at each call, so that the extension loads before it is set up. */
export function account(): { server: URL; token: string } {
  const token = process.env.GITHUB_TOKEN?.trim();
  if (!token) throw new Error("GITHUB_TOKEN is not set. The user must set it, and start pi again.");
  const address = process.env.GITHUB_SERVER_URL?.trim() || "https://github.com";
  const server = URL.canParse(address) ? new URL(address) : undefined;
  if (server?.protocol !== "https:" && !(server?.protocol === "http:" && LOOPBACK.includes(server.hostname))) {
    throw new Error("GITHUB_SERVER_URL must be an https address, such as https://github.example.com.");
  }
  return { server, token };
}

/** The `owner/name` in a remote's address, be it https or ssh. */
export function repositoryIn(remote: string): string {
  const { hostname } = account().server;
  const [, host, name] =
    /^(?:\w+:\/\/)?(?:[^@/]+@)?([^:/]+)(?::\d+)?[:/]([\w.-]+\/[\w.-]+?)(?:\.git)?\/?$/.exec(remote) ?? [];
  if (host !== hostname || !name) throw new Error(`The remote origin is no repository on ${hostname}.`);
  return name;
}

/** A GET, or a POST where there is a body. What it throws is what the model reads. */
export async function request<T>(path: string, signal: AbortSignal | undefined, body?: object): Promise<T> {
  const { server, token } = account();
  const root = server.host === "github.com" ? "https://api.github.com" : `${server.origin}/api/v3`;
  const response = await fetch(`${root}/${path}`, {
    method: body ? "POST" : "GET",
    headers: { authorization: `Bearer ${token}`, accept: "application/vnd.github+json" },
    body: body && JSON.stringify(body),
    signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(signal ? [signal] : [])]),
  });
  if (response.ok) return (await response.json()) as T;
  throw new Error(`GitHub answered ${response.status}: ${JSON.stringify((await response.text()).slice(0, 500))}`);
}
