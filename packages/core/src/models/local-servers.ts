import { join } from "node:path";
import { withLock } from "../base/file-lock.ts";
import { readJson } from "../base/json.ts";
import { checkShape } from "../base/shape.ts";
import { writeDataFile } from "../files/data-file.ts";
import type { Environment } from "./config-value.ts";
import { readModelsFile } from "./models-file.ts";
import type { ModelEntry, ProviderConfig } from "./provider-config.ts";
import { listedWindow, ModelListSchema } from "./query-window.ts";
import { baseUrlOf } from "./server-address.ts";

export interface LocalAddress {
  /** Its provider's id in `models.json`. */
  id: string;
  name: string;
  baseUrl: string;
  keyVariable?: string;
}

export type LocalServer = LocalAddress & { models: ModelEntry[]; isLlama?: boolean };

const TIMEOUT_MS = 2000;
const KNOWN = [
  { id: "llama-cpp", name: "llama.cpp", ports: [8080, 9931], variable: "LLAMA_BASE_URL", keyVariable: "LLAMA_API_KEY" },
  { id: "ollama", name: "Ollama", ports: [11434], variable: "OLLAMA_HOST" },
  { id: "lm-studio", name: "LM Studio", ports: [1234] },
];

/** By the owner that their lists give. Under these ids, pi asks the server for the window, so none is saved. */
const OWNERS = new Map([
  ["library", { id: "ollama", name: "Ollama" }],
  ["organization_owner", { id: "lm-studio", name: "LM Studio" }],
  ["vllm", { id: "vllm", name: "vLLM" }],
  ["sglang", { id: "sglang", name: "SGLang" }],
]);

/** Where to look. `PI_LOCAL_SERVERS` lists addresses that take the place of the usual ports, or says `none`. */
export function localAddresses(env: Environment): LocalAddress[] {
  const listed = env.PI_LOCAL_SERVERS?.split(/[\s,]+/).filter((each) => each && each.toLowerCase() !== "none");
  const known = KNOWN.flatMap(({ id, name, ports, variable = "", keyVariable = "" }) => {
    const named = env[variable]?.trim();
    const urls = named || !listed ? ports.map((port) => baseUrlOf(named || "127.0.0.1", port)) : [];
    // Whatever happens to listen on the usual port is sent no key.
    return urls.map((baseUrl, at) => ({
      id,
      name,
      baseUrl,
      ...(named && at === 0 && env[keyVariable] && { keyVariable }),
    }));
  });
  const all = [...known, ...(listed ?? []).map((each) => ({ id: "local", name: "Local", baseUrl: baseUrlOf(each) }))];
  return all.flatMap(({ baseUrl, ...rest }, at) =>
    baseUrl && all.findIndex((other) => other.baseUrl === baseUrl) === at ? [{ ...rest, baseUrl }] : [],
  );
}

/** The models to chat with in an answer from `/models`, and the kind of server where it shows. */
export function readModelList(answer: unknown, source: string) {
  const { data } = checkShape(ModelListSchema, answer, source);
  const owner = data.map(({ owned_by }) => OWNERS.get(owned_by ?? "")).find(Boolean);
  const models = data
    .filter(({ id }) => !/embed/i.test(id))
    .map((entry) => {
      const window = owner ? undefined : listedWindow(entry);
      return { id: entry.id, ...(window && { contextWindow: window }) };
    });
  return { owner, models };
}

async function serverAt(address: LocalAddress, env: Environment): Promise<LocalServer> {
  const { baseUrl, keyVariable } = address;
  const headers = keyVariable ? { authorization: `Bearer ${env[keyVariable]}` } : undefined;
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const response = await fetch(`${baseUrl}/models`, { headers, signal, redirect: "error" });
  const { owner, models } = readModelList(await response.json(), baseUrl);
  const isLlama = response.headers.get("server") === "llama.cpp";
  return { ...address, ...owner, models, ...(isLlama && { isLlama, name: "llama.cpp" }) };
}

/** The OpenAI-compatible servers that answer with a model to chat with. */
export async function findLocalServers(env: Environment = process.env): Promise<LocalServer[]> {
  const asked = localAddresses(env).map((each) => serverAt(each, env).catch(() => ({ ...each, models: [] })));
  return (await Promise.all(asked)).filter(({ models }) => models.length > 0);
}

/** Adds a server to `models.json`, and returns its provider's id. What the user wrote there stays as it is. */
export function saveLocalServer(agentDir: string, server: LocalServer): Promise<string> {
  const path = join(agentDir, "models.json");
  const { name, baseUrl, keyVariable } = server;
  return withLock(path, async () => {
    const known = readModelsFile(path).providers;
    let id = [...known].find(([, each]) => each.baseUrl?.replace(/\/+$/, "") === baseUrl)?.[0];
    for (let count = 1; id === undefined; count++) {
      const candidate = count > 1 ? `${server.id}-${count}` : server.id;
      if (!known.has(candidate)) id = candidate;
    }
    const file = (readJson(path) ?? {}) as { providers?: Record<string, ProviderConfig> };
    const { models = [], ...old } = file.providers?.[id] ?? {};
    const added = server.models.filter((model) => !models.some((each) => each.id === model.id));
    const apiKey = keyVariable ? `$${keyVariable}` : "none";
    const provider = { name, baseUrl, api: "openai-completions", apiKey, ...old, models: [...models, ...added] };
    await writeDataFile(path, { ...file, providers: { ...file.providers, [id]: provider } }, { from: file });
    return id;
  });
}
