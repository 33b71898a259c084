import { PiError } from "@pi-market/core/base/errors";
import { printable } from "@pi-market/core/base/printable";
import type { Run } from "@pi-market/core/extensions/types/command-row";
import { packageInfo } from "@pi-market/registry/search/info";
import { parseSource } from "@pi-market/registry/sources/source";
import { inferCapabilities } from "../../host/infer/on-demand.ts";
import { factLines, termsHere } from "../../host/packages/fact-lines.ts";
import { summaryLines } from "../../host/packages/summary-lines.ts";
import { printJson } from "../../io/print-json.ts";
import { type MarketOptions, withMarket } from "./with-market.ts";

export const run: Run<MarketOptions & { readme?: boolean }> = async ([typed = ""], options) => {
  const source = parseSource(typed);
  if (source.kind !== "npm") {
    const hint = "`pi install --dry-run SOURCE` shows what any source would bring.";
    throw new PiError("USAGE", "`pi info` takes the name of a package in a registry", hint);
  }
  return withMarket(options, async ({ client, policy, machine, locations }) => {
    const info = await packageInfo(client, policy, source, {
      ...(await termsHere(locations, source.name)),
      inferCapabilities,
    });
    if (options.json) printJson({ ...info, readme: options.readme ? info.readme : undefined });
    else if (!options.readme)
      process.stdout.write(`${[...summaryLines(info, machine), ...factLines(info)].join("\n")}\n`);
    else if (info.readme !== undefined) process.stdout.write(`${printable(info.readme).trimEnd()}\n`);
    else {
      const hint = "Without --readme, pi shows its manifest.";
      throw new PiError("NO_README", `${info.name}@${info.version} has no README`, hint);
    }
    return 0;
  });
};
