import { findLocations } from "@pi-market/core/config/locations";
import type { Run } from "@pi-market/core/extensions/types/command-row";
import { storedCredentials } from "@pi-market/core/models/auth-file";
import { BUILTIN_PROVIDERS } from "@pi-market/core/models/builtin";
import type { KeySource } from "@pi-market/core/models/keys";
import { ModelRegistry } from "@pi-market/core/models/registry";
import { printJson } from "../../io/print-json.ts";
import { writeTable } from "../../io/stdout.ts";

const SOURCES: Record<KeySource["kind"], string> = {
  runtime: "--api-key",
  stored: "auth.json",
  oauth: "auth.json",
  config: "models.json",
  environment: "environment",
  token: "environment",
  aws: "AWS variables",
  "aws-files": "AWS files",
  google: "Google credentials",
  "google-files": "Google credentials",
  none: "none needed",
};

export const run: Run<{ json?: boolean }> = async (_args, { json }) => {
  const { agentDir } = findLocations();
  const models = ModelRegistry.create(agentDir);
  const stored = storedCredentials(agentDir);
  const ids = new Set([...models.getProviderIds(), ...stored.map(({ provider }) => provider)]);
  const rows = [...ids].map((provider) => {
    const source = models.keySource(provider);
    const isPlan = Boolean(source) && models.isPlan(provider);
    return {
      provider,
      ready: source?.ready ?? false,
      source: isPlan ? "chatgpt-auth.json" : source ? SOURCES[source.kind] : null,
      signIn: isPlan || stored.some((each) => each.provider === provider && each.isSignIn),
      variable: BUILTIN_PROVIDERS.get(provider)?.keyVariable ?? null,
    };
  });
  const lines = rows.map(({ provider, ready, source, signIn, variable }) => {
    const key = source && (ready ? source : `${source}, but its variable is unset`);
    return [provider, key ?? (signIn ? "a sign-in, for an extension or another program" : "-"), variable ?? ""];
  });
  if (json) printJson(rows);
  else writeTable([["provider", "key", "variable"], ...lines]);
  return 0;
};
