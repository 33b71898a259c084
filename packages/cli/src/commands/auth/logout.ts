import { findLocations } from "@pi-market/core/config/locations";
import type { Run } from "@pi-market/core/extensions/types/command-row";
import { ModelRegistry } from "@pi-market/core/models/registry";
import { providerNamed, storedLogins } from "../../host/sign-ins.ts";
import { report } from "../../io/report.ts";

export const run: Run<object> = async ([typed = ""]) => {
  const locations = findLocations();
  const { agentDir } = locations;
  const name = providerNamed(typed);
  const logins = storedLogins(agentDir);
  const stored = logins.map(({ provider }) => provider);
  const provider = stored.find((id) => id === name) ?? stored.find((id) => id.toLowerCase() === name.toLowerCase());
  if (provider === undefined) {
    const hint = stored.length > 0 ? `There are keys for ${stored.join(", ")}.` : undefined;
    report({ level: "info", message: "Nothing of pi's is stored under that name.", hint });
    return 0;
  }
  const login = logins[stored.indexOf(provider)];
  const proxy = login?.isSignIn ? await (await import("./sign-in.ts")).userProxy(locations) : undefined;
  report((await login?.remove(proxy)) ?? { level: "info", message: `Logged out of ${provider}.` });
  if (ModelRegistry.create(agentDir).getProviderAuthStatus(provider).source) {
    report({ level: "info", message: "It still has a key from the environment or models.json." });
  }
  return 0;
};
