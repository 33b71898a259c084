import { type Callback, codeOf, listenForCallback, messageOf } from "@pi-market/core";
import { Failure } from "../client/failure.ts";
import type { OAuthSettings } from "../server.ts";

const LOOPBACK = /^http:\/\/(localhost|127\.0\.0\.1|\[::1\])(?::(\d+))?([/?].*)?$/;

/** Listens for the browser where a server's entry says. */
export async function listenAsConfigured({ callbackUrl, callbackPort }: OAuthSettings): Promise<Callback> {
  const [, host, given, path = ""] = LOOPBACK.exec(callbackUrl ?? "http://127.0.0.1/callback") ?? [];
  if (!host) {
    throw new Failure("has a callbackUrl off this machine", "Use http:// with localhost, 127.0.0.1 or [::1].");
  }
  const port = Number(given ?? callbackPort ?? 0);
  return listenForCallback({ host, port, path }).catch((error: unknown) => {
    const cause = codeOf(error) === "EADDRINUSE" ? "it is in use" : messageOf(error);
    throw new Failure(`cannot sign in on port ${port}: ${cause}`, 'Free it, or change "callbackPort" in its entry.');
  });
}
