// What Azure and Vertex AI ask of a request, by their docs, before the model maker's format applies.
import type { IncomingHttpHeaders } from "node:http";

/** Each cloud format, with the path that its `baseUrl` has on the scripted server. */
export const CLOUD_ROOTS = {
  "azure-openai-responses": "/openai/v1",
  "google-vertex": "",
  "anthropic-vertex": "/v1/projects/scripted/locations/global",
} as const;
export type CloudFormat = keyof typeof CLOUD_ROOTS;

const AZURE = /^\/openai(\/v1)?\/(responses|chat\/completions)$/;
const VERTEX =
  /^\/v1(?:beta1)?(\/projects\/[\w-]+\/locations\/[a-z\d-]+)?\/publishers\/(\w+)\/models\/([\w.@-]+):(\w+)$/;

function* azureFaults(isV1: boolean, version: string | null, headers: IncomingHttpHeaders): Generator<string> {
  if (isV1 ? ![null, "v1", "preview"].includes(version) : !/^2025-(0[3-9]|1)/.test(version ?? ""))
    yield "API version not supported";
  if (headers["api-key"] && headers.authorization) yield "two credentials";
  if (String(headers["api-key"]).startsWith("eyJ")) yield "an Entra token is no api-key";
}

function* geminiFaults(url: URL, isScoped: boolean, headers: IncomingHttpHeaders): Generator<string> {
  if (!url.pathname.endsWith(":streamGenerateContent") || url.search !== "?alt=sse") yield "not a stream of events";
  if (headers.authorization && !isScoped) yield "a token needs a project and a location";
  if (headers.authorization && headers["x-goog-api-key"]) yield "two credentials";
}

function* claudeFaults(url: URL, isScoped: boolean, headers: IncomingHttpHeaders, body: any): Generator<string> {
  if (!url.pathname.endsWith(":streamRawPredict") || !body.stream) yield "not a stream of events";
  if (!isScoped) yield "a project and a location are required";
  if (body.anthropic_version !== "vertex-2023-10-16") yield "anthropic_version is not vertex-2023-10-16";
  if ("model" in body) yield "model: Extra inputs are not permitted";
  if (headers["x-api-key"] || headers["x-goog-api-key"]) yield "API keys are not supported by this API";
}

/** For a request to a cloud: the path that the model's maker has for it, and why the cloud would refuse it. */
export function cloudRequest(address: string, headers: IncomingHttpHeaders, body: any) {
  const url = new URL(address, "http://127.0.0.1");
  const [, v1, operation] = AZURE.exec(url.pathname) ?? [];
  if (operation) {
    const [fault] = azureFaults(!!v1, url.searchParams.get("api-version"), headers);
    return { path: `/v1/${operation}`, fault };
  }
  const [, scope, publisher, model] = VERTEX.exec(url.pathname) ?? [];
  if (publisher === "google") {
    const [fault] = geminiFaults(url, !!scope, headers);
    return { path: `/v1beta/models/${model}:streamGenerateContent`, fault };
  }
  if (publisher !== "anthropic") return undefined;
  const [fault] = claudeFaults(url, !!scope, headers, body);
  return { path: "/v1/messages", fault };
}
