import { PiError } from "@pi-market/core/base/errors";
import type { Run } from "@pi-market/core/extensions/types/command-row";
import { searchPackages } from "@pi-market/registry/search/search";
import { searchMarketplaces } from "@pi-market/registry/search/search-marketplaces";
import { summaryLines } from "../../host/packages/summary-lines.ts";
import { printJson } from "../../io/print-json.ts";
import { report } from "../../io/report.ts";
import { printWrapped } from "../../io/wrap.ts";
import { type MarketOptions, withMarket } from "./with-market.ts";

function parseCount(flag: string, typed: string, max: number): number {
  const count = Number(typed.normalize("NFKC"));
  if (Number.isInteger(count) && count >= 1 && count <= max) return count;
  throw new PiError("USAGE", `${flag} is ${JSON.stringify(typed)}`, `Give a whole number from 1 to ${max}.`);
}

export const run: Run<MarketOptions & { page?: string; limit?: string }> = async (args, options) => {
  const page = parseCount("--page", options.page ?? "1", 1000);
  const limit = parseCount("--limit", options.limit ?? "10", 100);
  const words = args.join(" ").replace(/\s+/g, " ").trim();
  return withMarket(options, async ({ client, policy, machine, locations }) => {
    const plugins = await searchMarketplaces({ locations, scope: locations.project ?? locations.user, report }, words);
    const { packages, more, warnings } = await searchPackages(client, policy, { words, page, limit }, plugins);
    for (const warning of warnings) report(warning);
    if (options.json) printJson({ page, limit, more, packages });
    else if (packages.length === 0) process.stdout.write(`No ${page > 1 ? "more " : ""}packages found.\n`);
    else printWrapped(`${packages.map((each) => summaryLines(each, machine).join("\n")).join("\n\n")}\n`);
    if (more && !options.json) report({ level: "info", message: `There are more: add --page ${page + 1}` });
    return 0;
  });
};
