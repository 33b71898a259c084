import { type BuiltinCommandHost, openBrowser, PiError, pastedLines, printableLine } from "@pi-market/core";
import { type Interaction, login, logout } from "../auth/login.ts";
import { nameKey } from "../config/entry.ts";
import { readProjectServers } from "../config/files.ts";
import { loadServers } from "./load-servers.ts";
import { type CommonOptions, say } from "./save.ts";

interface Options extends CommonOptions {
  browser: boolean;
  timeout?: string;
}

async function serverNamed(host: BuiltinCommandHost, name: string, options: CommonOptions) {
  const { servers, problems, clientSettings } = await loadServers(host, options);
  const isIt = (each: { name: string }): boolean => nameKey(each.name) === nameKey(name);
  const server = servers.find(isIt);
  if (server) return { server, clientSettings };
  if (!options.global && readProjectServers(host.locations, (fault) => problems.push(fault)).some(isIt)) {
    const hint = `\`pi trust ${name}\` shows it and asks.`;
    throw new PiError("CONSENT_NEEDED", `You have not agreed to this project's MCP server "${name}"`, hint);
  }
  for (const problem of problems) host.report(problem);
  throw new PiError("USAGE", `There is no MCP server "${name}"`, "`pi mcp list` shows them.");
}

function limitOf(timeout: string | undefined): Pick<Interaction, "signal" | "timeoutMs"> {
  if (timeout === undefined) return {};
  const seconds = Number(timeout);
  if (!(seconds > 0 && seconds <= 86_400)) {
    throw new PiError("USAGE", "--timeout takes a number of seconds, up to a day", "Write it as in --timeout 300.");
  }
  const late = new PiError("MCP_FAILED", `The sign-in did not finish within ${seconds} s`, "Run the command again.");
  const limit = new AbortController();
  setTimeout(() => limit.abort(late), seconds * 1000).unref();
  return { signal: limit.signal, timeoutMs: seconds * 1000 };
}

export async function signIn(host: BuiltinCommandHost, [name = ""]: string[], options: Options): Promise<number> {
  const limit = limitOf(options.timeout);
  const { server, clientSettings } = await serverNamed(host, name, options);
  const tell = (line: string): void => void process.stderr.write(`${printableLine(line)}\n`);
  const pasted = pastedLines();
  const outcome = await login(server, {
    ...clientSettings,
    ...limit,
    showUrl(url) {
      tell(`Sign in to ${server.name} at:`);
      tell(url);
      if (options.browser) void openBrowser(url);
    },
    async askForUrl(_signal, problem) {
      tell(problem ?? "If the browser is on another machine, paste the address that it ends at, and press Enter.");
      return pasted.next();
    },
  }).finally(pasted.close);
  if (options.json) host.printJson({ name: server.name, outcome });
  else say(outcome === "signed-in" ? `Signed in to ${server.name}` : `${server.name} needs no sign-in`);
  return 0;
}

export async function signOut(host: BuiltinCommandHost, [name = ""]: string[], options: CommonOptions) {
  const { server, clientSettings } = await serverNamed(host, name, options);
  const had = await logout(server, clientSettings.agentDir);
  if (options.json) host.printJson({ name: server.name, outcome: had ? "signed-out" : "not-signed-in" });
  else say(had ? `Signed out of ${server.name}` : `You were not signed in to ${server.name}`);
  return 0;
}
