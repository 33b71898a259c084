import { PiError } from "@pi-market/core/base/errors";
import { printable } from "@pi-market/core/base/printable";
import { findLocations } from "@pi-market/core/config/locations";
import type { Run } from "@pi-market/core/extensions/types/command-row";
import { listMarketplaces } from "@pi-market/registry/marketplace/marketplaces";
import { parsePluginName } from "@pi-market/registry/marketplace/plugin-name";
import { withMarketplaceHint } from "@pi-market/registry/marketplace/resolve";
import { packageInfo } from "@pi-market/registry/search/info";
import { parseSource } from "@pi-market/registry/sources/source";
import { inferCapabilities } from "../../host/infer/on-demand.ts";
import { factLines, installedEntryOptions } from "../../host/packages/fact-lines.ts";
import { summaryLines } from "../../host/packages/summary-lines.ts";
import { printJson } from "../../io/print-json.ts";
import { printWrapped } from "../../io/wrap.ts";
import { fetchItem, installedPlugin, printItem } from "./source-info.ts";
import { type MarketOptions, withMarket } from "./with-market.ts";

export const run: Run<MarketOptions & { readme?: boolean }> = async ([typed = ""], options) => {
  const source = parseSource(typed);
  const here = findLocations();
  const place = { locations: here, scope: here.project ?? here.user };
  const plugin = parsePluginName(typed);
  const isPlugin =
    plugin && (await listMarketplaces(here, place.scope)).some(({ name }) => name === plugin.marketplace);
  const isOnNpm = source.kind === "npm" && !isPlugin;
  if (!isOnNpm && options.readme) {
    throw new PiError("USAGE", "--readme takes the name of a package in a registry", "Leave it out.");
  }
  // `npm:` in front asks the registry, whatever is installed under that name.
  const installed = options.readme ? undefined : await installedPlugin(here, typed);
  const item = installed ?? (isOnNpm ? undefined : await fetchItem(typed, options));
  if (item) await printItem(item, options);
  if (item || !isOnNpm) return 0;
  return withMarket(options, async ({ client, policy, machine, locations }) => {
    const info = await packageInfo(client, policy, source, {
      ...(await installedEntryOptions(locations, source.name)),
      inferCapabilities,
    }).catch(async (error) => {
      throw await withMarketplaceHint(place, error, [typed]);
    });
    if (options.json) printJson({ ...info, readme: options.readme ? info.readme : undefined });
    else if (!options.readme) printWrapped(`${[...summaryLines(info, machine), ...factLines(info)].join("\n")}\n`);
    else if (info.readme !== undefined) process.stdout.write(`${printable(info.readme).trimEnd()}\n`);
    else {
      const hint = "Without --readme, pi shows its manifest.";
      throw new PiError("NO_README", `${info.name}@${info.version} has no README`, hint);
    }
    return 0;
  });
};
