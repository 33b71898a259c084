// Where a request to Azure goes, and under which deployment's name.
import { ModelFailure } from "../failure.ts";

const AZURE_HOST = /\.((openai|cognitiveservices|ai)\.azure\.(com|us|cn)|api\.cognitive\.microsoft\.com)$/;
/** Dated versions before this one have no Responses API. */
const FIRST_WITH_RESPONSES = "2025-03";

/** The v1 API's root, from a resource's endpoint, a project's, or a request's whole address. A gateway keeps its path. */
export function azureRoot(baseUrl: string): URL {
  const url = new URL(baseUrl);
  const path = url.pathname.replace(/(\/(responses|chat\/completions))?\/*$/, "");
  const own = AZURE_HOST.test(url.hostname) && /^(\/api\/projects\/[^/]+)?(\/openai(\/.*)?)?$/.exec(path);
  url.pathname = own ? `${own[1] ?? ""}/openai/v1` : path;
  // A version that came with a pasted address belongs to the path that has just been replaced.
  if (own) url.searchParams.delete("api-version");
  return url;
}

export function responsesRoot(baseUrl: string, version: string | undefined): URL {
  const url = azureRoot(baseUrl);
  let chosen = version?.trim() || url.searchParams.get("api-version") || "v1";
  // The v1 path refuses a dated version, which many have set for other programs.
  if (/^\d{4}-/.test(chosen) && url.pathname.endsWith("/openai/v1")) {
    if (chosen < FIRST_WITH_RESPONSES || url.pathname.includes("/api/projects/")) chosen = "v1";
    else url.pathname = url.pathname.slice(0, -"/v1".length);
  }
  url.searchParams.set("api-version", chosen);
  return url;
}

/** `map` is `model=deployment,model=deployment`. A model that it does not name is its own deployment. */
export function deploymentName(modelId: string, map = ""): string {
  const entries = map.split(/[,\n]/).filter((entry) => entry.trim());
  const pairs = entries.map((entry) => entry.split("=").map((part) => part.trim()));
  const broken = pairs.findIndex((pair) => pair.length !== 2 || pair.includes(""));
  if (broken >= 0) {
    const found = entries[broken]?.trim();
    throw new ModelFailure("request", `AZURE_OPENAI_DEPLOYMENT_NAME_MAP has "${found}" where MODEL=DEPLOYMENT belongs`);
  }
  return pairs.findLast(([id]) => id === modelId)?.[1] ?? modelId;
}
