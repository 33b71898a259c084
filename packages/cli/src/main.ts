import { runCli } from "./commands/run-cli.ts";

void runCli(process.argv.slice(2));
