// The process of a load check: runs extensions' factories, starts no session, and says what came of it.
import { cacheOwnCode, saveCode } from "@pi-market/core/base/code-cache";
import type { Diagnostic } from "@pi-market/core/base/diagnostic";
import { codeOf, messageOf, PiError } from "@pi-market/core/base/errors";
import { onActivity } from "@pi-market/core/capabilities/activity";
import { Allowance } from "@pi-market/core/capabilities/allowance";
import { type Denial, onDenial } from "@pi-market/core/capabilities/denial";
import { findLocations } from "@pi-market/core/config/locations";
import { readSettings } from "@pi-market/core/config/settings";
import type { ModuleLoaderOptions } from "@pi-market/core/extensions/module-loader";
import type { Registered as Owned } from "@pi-market/core/extensions/named-registrations";
import type { ExtensionAPI } from "@pi-market/core/extensions/types/api";
import { ModelRegistry } from "@pi-market/core/models/registry";
import { Runtime } from "@pi-market/core/runtime/runtime";
import { SessionManager } from "@pi-market/core/session/session-manager";
import { headlessUi } from "../headless-ui.ts";
import { hostFor } from "../hosts.ts";
import type { LoadCheckMessage, LoadCheckOrder, LoadCheckResult, LoadFailure } from "./protocol.ts";

const send = (message: LoadCheckMessage): Promise<unknown> => new Promise((sent) => process.send?.(message, sent));
const finish = (message: LoadCheckMessage): Promise<never> => send(message).then(() => process.exit());

/** What it takes to find the user's folders and to start a confined process. */
const NEEDED_VARIABLES =
  /^(HOME|USERPROFILE|PATH|TMPDIR|TE?MP|LANG|LC_\w+|TZ|LD_LIBRARY_PATH|SystemRoot|PI_SYSTEM_POLICY)$/i;

/** The names stay, so that a look at one is noticed. */
function blankVariables(): void {
  for (const name of Object.keys(process.env)) if (!NEEDED_VARIABLES.test(name)) process.env[name] = "";
}

/** The parameters that `anySchema` set aside, by tool. */
const notedSchemas = new Map<string, object>();
let refusedSchema = false;

/** With `anySchema`, registers a tool without its parameters, since a confined extension's are held to stricter rules. */
function watchSchemas(api: ExtensionAPI, anySchema?: boolean): ExtensionAPI {
  const registerTool: ExtensionAPI["registerTool"] = (tool) => {
    if (!tool?.parameters) return api.registerTool(tool);
    if (anySchema) notedSchemas.set(tool.name, tool.parameters);
    try {
      return api.registerTool(anySchema ? { ...tool, parameters: { type: "object" } as never } : tool);
    } catch (error) {
      refusedSchema = !anySchema && Object(tool.parameters).type !== "object";
      throw error;
    }
  };
  return Object.create(null, { ...Object.getOwnPropertyDescriptors(api), registerTool: { value: registerTool } });
}

function toFailure({ code, message, hint, cause }: PiError): LoadFailure {
  if (refusedSchema) return { code, message, hint, origin: "schema" };
  if (codeOf(cause)?.endsWith("MODULE_NOT_FOUND")) return { code, message, hint, origin: "import" };
  return { code, message, hint, origin: code === "EXTENSION_LOAD" && !(cause instanceof PiError) ? "code" : undefined };
}

/** The extensions of earlier orders. One that is slow to end may still be refused something. */
const earlierNames = new Set<string>();

async function loadExtensions({ request, isReusable }: LoadCheckOrder): Promise<LoadCheckResult> {
  const { sources, agentDir, withSchemas, anySchema, processCapabilities } = request;
  if (processCapabilities) blankVariables();
  const resources = { extensions: sources, skills: [], prompts: [], themes: [] };
  // A broken settings file is reported by whoever asked for the load check.
  const { confinement } = (await readSettings(agentDir).catch(() => undefined))?.settings ?? {};
  const settings = { confinement };
  const workspace = {
    locations: findLocations(".", agentDir),
    settings,
    resources,
    projectTrusted: false,
    problems: [],
  };
  const diagnostics: Diagnostic[] = [];
  const denials: Denial[] = [];
  for (const { name } of sources) earlierNames.delete(name);
  const stopListening = onDenial((denial) => {
    if (earlierNames.has(denial.name)) return;
    denials.push(denial);
    void send({ activity: { name: denial.name, kind: "refused", target: denial.capability, use: denial.use } });
  });
  const onMissingImport: ModuleLoaderOptions["onMissingImport"] = ({ file, specifier, name }) => {
    const message = `${file} imports "${name}" from ${specifier}, which pi does not supply`;
    diagnostics.push({ level: "warning", message, hint: "It loads, but the code that uses that name will fail." });
  };
  const runtime = new Runtime({
    mode: "print",
    hasUI: false,
    ui: headlessUi(() => {}),
    choices: { contextFiles: [] },
    openWorkspace: async () => workspace,
    hostFor: (source) => ({
      start: (_, api, link) =>
        send({ loading: source.name }).then(() =>
          hostFor(source, workspace, { onMissingImport }).start(
            { ...source, capabilities: processCapabilities ?? source.capabilities },
            withSchemas ? watchSchemas(api, anySchema) : api,
            { ...link, eager: true, processAllowance: processCapabilities && new Allowance(processCapabilities) },
          ),
        ),
    }),
    report: (diagnostic) => diagnostics.push(diagnostic),
  });
  // The user's own models have no part in whether an extension loads, so they come from a folder that has none.
  await runtime.load(workspace, SessionManager.inMemory(), ModelRegistry.create(import.meta.dirname));

  const { session } = runtime;
  const extensions = session.extensions.map(({ owner, loadMs, error }) => {
    const own = (all: Owned<unknown>[]): string[] => all.flatMap((each) => (each.owner === owner ? each.name : []));
    return {
      loadMs: Math.round(loadMs),
      tools: own(session.tools.describe().flatMap(({ name }) => session.tools.get(name) ?? [])),
      commands: own(session.registered.commands.all()),
      error: error && toFailure(error),
    };
  });
  const subcommands = session.registered.subcommands.all().map(({ name }) => name);
  const described = withSchemas ? extensions.flatMap(({ tools }) => tools) : [];
  const schemas = Object.fromEntries(
    described.map((name) => [name, notedSchemas.get(name) ?? session.tools.get(name)?.value.parameters ?? {}]),
  );
  const result = { extensions, subcommands, diagnostics: [...diagnostics, ...session.notes], denials, schemas };
  stopListening();
  for (const { name } of sources) earlierNames.add(name);
  if (isReusable) await runtime.close();
  return result;
}

cacheOwnCode();
onActivity((activity) => void send({ activity }));
process.on("uncaughtException", (error) => finish({ crashed: messageOf(error) }));
process.on("beforeExit", () => finish({ crashed: "its factory never finishes" }));
process.on("disconnect", () => process.exit(1));
process.on("message", async (order: LoadCheckOrder) => {
  const variables = { ...process.env };
  process.chdir(order.cwd);
  if (order.path !== undefined) process.env.PATH = order.path;
  // An open channel would keep a factory that waits for nothing from being noticed.
  process.channel?.unref();
  const result = await loadExtensions(order);
  // The process is killed in the end.
  saveCode();
  if (!order.isReusable) return finish({ result });
  Object.assign(process.env, variables);
  process.chdir(import.meta.dirname);
  notedSchemas.clear();
  refusedSchema = false;
  process.channel?.ref();
  await send({ result });
});
// With time to spare, it loads what a confined extension would wait for.
if (process.argv.includes("ahead")) {
  void import("@pi-market/core/extensions/checks/sanitizer");
  void import("@pi-market/core/extensions/confined/host/confined-extension");
  void import("@pi-market/core/extensions/confined/host/start-process");
}
