// `/mcp`: by arguments, or by dialogs when it has none.
import { type CommandDefinition, type ExtensionContext, nearest, PiError } from "@pi-market/core";
import { openBrowser } from "../auth/open-browser.ts";
import { keyOf } from "../config/entry.ts";
import type { Bridge } from "./bridge.ts";
import type { Member } from "./member.ts";
import { byUrgency, describeServer, headline } from "./status.ts";

type Completions = Awaited<ReturnType<NonNullable<CommandDefinition["getArgumentCompletions"]>>>;

interface Action {
  label: string;
  fits(member: Member): boolean;
  /** Gives what to tell the user. */
  run(bridge: Bridge, member: Member, ctx: ExtensionContext): Promise<string>;
}

const isOn = ({ server }: Member): boolean => server.enabled;
const isRemote = ({ server }: Member): boolean => server.enabled && /^(https?:|\$\{?\w+\}?\S*$)/i.test(server.summary);

function memberNamed({ members }: Bridge, name: string): Member {
  const member = members.find((each) => keyOf(each.name) === keyOf(name));
  if (member) return member;
  const names = members.map((each) => each.name);
  const guess = nearest(name, names);
  const hint = guess ? `Did you mean ${guess}?` : `The servers are: ${names.join(", ") || "none"}.`;
  throw new PiError("USAGE", `There is no MCP server "${name}"`, hint);
}

async function reconnect(bridge: Bridge, member: Member): Promise<string> {
  await member.disconnect();
  await member.connected();
  await bridge.settle();
  return headline(bridge, member);
}

async function switchTo(enabled: boolean, bridge: Bridge, { name }: Member): Promise<string> {
  await bridge.servers.setEnabled(name, enabled);
  bridge.sync();
  await Promise.all([bridge.retired(), bridge.settle()]);
  return headline(bridge, memberNamed(bridge, name));
}

async function signIn(bridge: Bridge, member: Member, { ui, hasUI }: ExtensionContext): Promise<string> {
  const { login } = await import("../auth/login.ts");
  const dismissed = new AbortController();
  async function askForUrl(signal: AbortSignal, problem?: string): Promise<string | undefined> {
    const title = `Signing in to ${member.name}. If the browser is on another machine, paste the address that it ends at`;
    const answer = await ui.input(problem ? `${problem}\n${title}` : title, undefined, { signal });
    if (answer === undefined && !signal.aborted) dismissed.abort();
    return answer;
  }
  const outcome = await login(member.server, {
    agentDir: bridge.servers.locations.agentDir,
    proxy: bridge.pi.getSettings().httpProxy,
    signal: AbortSignal.any([dismissed.signal, bridge.ended]),
    showUrl(url) {
      ui.notify(`Sign in to ${member.name} at ${url}`);
      openBrowser(url);
    },
    askForUrl: hasUI ? askForUrl : undefined,
  }).catch((error) => (dismissed.signal.aborted ? "cancelled" : Promise.reject(error)));
  if (outcome === "cancelled") return `The sign-in to ${member.name} was cancelled.`;
  if (outcome === "not-needed") return `${member.name} needs no sign-in.`;
  return `Signed in to ${member.name}.${isOn(member) ? `\n${await reconnect(bridge, member)}` : ""}`;
}

async function signOut(bridge: Bridge, member: Member): Promise<string> {
  const { logout } = await import("../auth/login.ts");
  // First, or a refresh under way would store the tokens again.
  await member.disconnect();
  const had = await logout(member.server, bridge.servers.locations.agentDir);
  return had ? `Signed out of ${member.name}.` : `You were not signed in to ${member.name}.`;
}

const ACTIONS = new Map<string, Action>([
  [
    "status",
    { label: "Show its tools", fits: isOn, run: async (bridge, member) => describeServer(bridge, member, true) },
  ],
  ["reconnect", { label: "Reconnect", fits: isOn, run: reconnect }],
  ["login", { label: "Sign in", fits: isRemote, run: signIn }],
  ["logout", { label: "Sign out", fits: isRemote, run: signOut }],
  [
    "enable",
    { label: "Switch on", fits: (member) => !isOn(member), run: (bridge, member) => switchTo(true, bridge, member) },
  ],
  ["disable", { label: "Switch off", fits: isOn, run: (bridge, member) => switchTo(false, bridge, member) }],
]);
const ALIASES = new Map([
  ["on", "enable"],
  ["off", "disable"],
  ["list", "status"],
]);
const USAGE = `Usage: /mcp [${[...ACTIONS.keys()].join("|")}] [SERVER]`;

async function pick<T>({ ui }: ExtensionContext, title: string, options: [label: string, value: T][]) {
  const label = await ui.select(
    title,
    options.map(([each]) => each),
  );
  return options.find(([each]) => each === label)?.[1];
}

export async function runCommand(bridge: Bridge, typed: string, ctx: ExtensionContext): Promise<void> {
  // A server's name may hold spaces.
  const [, word, given] = /^(\S+)\s*(.*)$/s.exec(typed.trim()) ?? [];
  const name = given?.replace(/^(["'])(.*)\1$/, "$2");
  const verb = word && (ALIASES.get(word) ?? word);
  let action = verb ? ACTIONS.get(verb) : undefined;
  if (verb && !action) throw new PiError("USAGE", `/mcp does not take "${word}"`, USAGE);

  const members = byUrgency(bridge.members);
  if (!name && (verb === "status" || (!verb && !ctx.hasUI) || members.length === 0)) {
    const lines = [...bridge.problems(), ...members.map((member) => describeServer(bridge, member))];
    return ctx.ui.notify(lines.join("\n") || "There are no MCP servers. `pi mcp add` adds one.");
  }
  if (!name && !ctx.hasUI) throw new PiError("USAGE", `/mcp ${verb} needs a server`, USAGE);

  const lines = members.map((member): [string, Member] => [headline(bridge, member), member]);
  const member = name ? memberNamed(bridge, name) : await pick(ctx, "MCP servers", lines);
  if (!member) return;
  const fitting = [...ACTIONS.values()].filter(({ fits }) => fits(member));
  action ??= await pick(
    ctx,
    describeServer(bridge, member),
    fitting.map((each) => [each.label, each]),
  );
  if (action) ctx.ui.notify(await action.run(bridge, member, ctx));
}

export function completions({ members }: Bridge, typed: string): Completions {
  // Or else Enter after "/mcp " would take a completion, and not open the dialogs.
  if (!typed.trim()) return null;
  const [, verb] = /^(\S+)\s/.exec(typed) ?? [];
  const fitting = members.filter((member) => ACTIONS.get(ALIASES.get(verb ?? "") ?? verb ?? "")?.fits(member));
  const all = verb
    ? fitting.map(({ name, state }) => ({ value: `${verb} ${name}`, label: name, description: state }))
    : [...ACTIONS].map(([value, { label }]) => ({ value, label: value, description: label }));
  return all.filter(({ value }) => value.startsWith(typed.replace(/\s+/, " ")));
}
