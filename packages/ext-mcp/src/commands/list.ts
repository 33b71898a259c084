import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { type BuiltinCommandHost, codeOf, type Diagnostic, messageOf, PiError, printableLine } from "@pi-market/core";
import type { Hooks } from "../client/types.ts";
import { type Access, accessOf } from "../config/access.ts";
import { masked, summaryOf } from "../config/literal-secrets.ts";
import { listTrustItems } from "../config/trust-items.ts";
import type { Server } from "../server.ts";
import { recordDescriptions } from "../session/description-changes.ts";
import { filterFor } from "../session/exposure.ts";
import { describeTools } from "../session/listing.ts";
import { loadServers } from "./load-servers.ts";
import type { CommonOptions } from "./save.ts";

const AT_ONCE = 8;

const STATES = {
  connected: "connected",
  enabled: "on",
  disabled: "off",
  failed: "failed",
  denied: "denied",
  "needs-sign-in": "needs a sign-in",
  waiting: "waiting for your consent: run `pi trust`",
  declined: "you declined it",
};

interface Row extends Pick<Server, "name" | "scope" | "origin" | "summary" | "exposure"> {
  state: keyof typeof STATES;
  /** For a local server. */
  confinement?: Access["level"];
  capabilities?: string[];
  access?: string[];
  tools?: string[];
  error?: string;
  hint?: string;
}

async function rowOf(server: Server, hooks: Hooks | undefined): Promise<Row> {
  const { name, scope, origin, summary, exposure, enabled, refusal } = server;
  const about = { name, scope, origin, summary, exposure };
  if (enabled && refusal) return { ...about, state: "denied", error: refusal.message, hint: refusal.hint };
  if (!enabled || !hooks) return { ...about, state: enabled ? "enabled" : "disabled" };
  try {
    const connection = await (await import("../connect.ts")).connect(server, hooks);
    const tools = await connection.listTools().finally(() => connection.close());
    const changes = await recordDescriptions(hooks.agentDir, server, describeTools(tools, connection));
    if (changes) hooks.onWarning?.(changes);
    return { ...about, state: "connected", tools: tools.map((tool) => tool.name).filter(filterFor(server)) };
  } catch (error) {
    const state = codeOf(error) === "MCP_SIGN_IN" ? "needs-sign-in" : "failed";
    return { ...about, state, error: messageOf(error), hint: error instanceof PiError ? error.hint : undefined };
  }
}

async function rowsOf(servers: readonly Server[], hooks: Hooks | undefined): Promise<Row[]> {
  const rows: Row[] = [];
  const queue = servers.entries();
  const work = async (): Promise<void> => {
    for (const [at, server] of queue) rows[at] = await rowOf(server, hooks);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return rows;
}

function textOf({ name, scope, summary, state, access = [], tools, error, hint }: Row): string {
  const count = tools ? `, ${tools.length} ${tools.length === 1 ? "tool" : "tools"}` : "";
  const details = [summary, ...access, tools?.join(", "), error, ...(hint?.split("\n") ?? [])].flatMap((each) =>
    each ? `  ${printableLine(each)}\n` : [],
  );
  return `${printableLine(name)} (${scope === "user" ? "global" : scope})  ${STATES[state]}${count}\n${details.join("")}`;
}

export async function run(host: BuiltinCommandHost, _args: string[], options: CommonOptions & { connect: boolean }) {
  const { locations, report } = host;
  const { on, servers, trusted, problems, clientSettings } = await loadServers(host, options);
  const faults: Diagnostic[] = options.local ? [] : problems;
  const unused = (options.global ? [] : host.projects()).flatMap((project) => {
    const { projectRoot } = project.locations;
    return listTrustItems(project.locations, (fault) => faults.push(fault))
      .filter(({ id }) => !trusted.some((item) => item.id === id && item.projectRoot === projectRoot))
      .map((item): Row => {
        const { name, file, entry } = item.data;
        const state = project.answerTo(item) === "no" ? "declined" : "waiting";
        const summary = entry.command || entry.url ? summaryOf(masked(entry)) : JSON.stringify(entry);
        return { name, scope: "project", origin: join(projectRoot, file), summary, state };
      });
  });
  const hooks: Hooks = {
    ...clientSettings,
    sandboxes: { create: host.createSandbox, inspect: host.inspectSandbox, logActivity: host.logActivity },
    roots: [{ uri: pathToFileURL(locations.projectRoot).href }],
    // Some servers list more tools to a client that can be asked, as a session can.
    elicit: async () => ({ action: "decline" }),
    onWarning: (message) => report({ level: "warning", message }),
  };
  const rows = [...(await rowsOf(servers, options.connect ? hooks : undefined)), ...unused];
  for (const [at, row] of rows.entries()) {
    const access = await accessOf(servers[at]?.confinement?.(), host.inspectSandbox);
    if (access)
      Object.assign(row, { confinement: access.level, capabilities: access.capabilities, access: access.lines });
  }

  if (options.json) host.printJson(rows.map(({ access: _lines, ...row }) => row));
  else host.printWrapped(rows.map(textOf).join("") || "There are no MCP servers here. `pi mcp add` adds one.\n");
  for (const fault of faults) report({ ...fault, level: "error" });
  if (!on && rows.length > 0) {
    const hint = `\`pi enable ${options.global ? "--global " : ""}mcp\` switches it on.`;
    report({ level: "info", message: "Sessions use none of these, since mcp is off", hint });
  }
  return Number(faults.length > 0 || rows.some(({ error }) => error));
}
