import { dropConfiguredVariables } from "@pi-market/core/base/child-environment";
import { cacheOwnCode } from "@pi-market/core/base/code-cache";
import { runCli } from "./commands/run-cli.ts";

cacheOwnCode();
dropConfiguredVariables();
void runCli(process.argv.slice(2));
