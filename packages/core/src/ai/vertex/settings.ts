// What the variables say of Vertex AI. A start reads this to tell whether it is available, so it loads no SDK.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { resolveUserPath } from "../../base/paths.ts";

type Variables = Record<string, string | undefined>;

/** In place of a key, asks for Google's default credentials, with a Google Cloud machine's own as the last resort. */
export const DEFAULT_CREDENTIALS = "gcp-vertex-credentials";

/** The built-in providers, whose ids are also their formats' names. */
export const isVertex = (id: string): boolean => id === "google-vertex" || id === "anthropic-vertex";

export function vertexSettings(
  api: string,
  env: Variables,
): Record<"project" | "location" | "address", string | undefined> {
  const first = (...names: string[]): string | undefined => names.map((name) => env[name]?.trim()).find(Boolean);
  const [project, location] = [first("GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT"), first("GOOGLE_CLOUD_LOCATION")];
  if (api === "google-vertex") return { project, location, address: first("GOOGLE_VERTEX_BASE_URL") };
  return {
    project: first("ANTHROPIC_VERTEX_PROJECT_ID") ?? project,
    location: first("CLOUD_ML_REGION") ?? location,
    address: first("ANTHROPIC_VERTEX_BASE_URL"),
  };
}

/** Whether the variables are set up for this provider, and not only for other work on Google Cloud. */
export function isMeantForVertex(provider: string, env: Variables): boolean {
  const { project, location } = vertexSettings(provider, env);
  return Boolean(provider === "google-vertex" ? project && location : env.ANTHROPIC_VERTEX_PROJECT_ID);
}

/** The file that the variable names, even if it is missing, or else the one that gcloud has written. */
export function credentialsFile(env: Variables): string | undefined {
  const named = env.GOOGLE_APPLICATION_CREDENTIALS?.trim();
  // Some hosts put the file's content here, which must not be shown as a path.
  if (named) return named.startsWith("{") ? named : resolveUserPath(process.cwd(), named);
  const parent = process.platform === "win32" ? env.APPDATA : env.HOME && join(env.HOME, ".config");
  const folder = env.CLOUDSDK_CONFIG || (parent && join(parent, "gcloud"));
  const path = folder && join(folder, "application_default_credentials.json");
  return path && existsSync(path) ? path : undefined;
}
