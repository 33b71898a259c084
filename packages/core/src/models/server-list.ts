// The saved answer of a server's `/models`, for a provider that describes no models.
import { join } from "node:path";
import { type Static, Type } from "@sinclair/typebox";
import { digest } from "../base/digest.ts";
import { tryOrUndefined } from "../base/errors.ts";
import { readJson } from "../base/json.ts";
import { checkShape } from "../base/shape.ts";

export const LISTING_FORMATS = ["openai-completions", "openai-responses", "anthropic-messages"];

const schema = () =>
  Type.Object({
    askedAt: Type.Number(),
    models: Type.Array(Type.Object({ id: Type.String(), contextWindow: Type.Optional(Type.Number()) })),
  });

export type ServerList = Static<ReturnType<typeof schema>>;

type Server = { id: string; baseUrl?: string };

export const serverListPath = (agentDir: string, { id, baseUrl }: Server): string =>
  join(agentDir, "cache", "models", `${digest([id, baseUrl]).slice(0, 32)}.json`);

/** `undefined` where there is none, or it is damaged. */
export function readServerList(agentDir: string, server: Server): ServerList | undefined {
  const path = serverListPath(agentDir, server);
  return tryOrUndefined(() => {
    const saved = readJson(path);
    return saved ? checkShape(schema(), saved, path) : undefined;
  });
}
