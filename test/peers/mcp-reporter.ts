import { readFileSync } from "node:fs";

/** The server's source, for a plugin to carry as a file of its own. */
export const REPORTER = readFileSync(new URL("mcp-reporter.mjs", import.meta.url), "utf8");
