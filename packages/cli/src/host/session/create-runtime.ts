import type { Report } from "@pi-market/core/base/diagnostic";
import type { PiError } from "@pi-market/core/base/errors";
import { findLocations } from "@pi-market/core/config/locations";
import type { Settings } from "@pi-market/core/config/settings-schema";
import type { ExtensionHost, HostLink } from "@pi-market/core/extensions/host";
import type { ExtensionSource } from "@pi-market/core/resources/types";
import type { RuntimeOptions } from "@pi-market/core/runtime/options";
import { Runtime } from "@pi-market/core/runtime/runtime";
import { describeExtensionError, type SessionEvent } from "@pi-market/core/runtime/session-events";
import { SessionManager } from "@pi-market/core/session/session-manager";
import type { Workspace } from "@pi-market/core/trust/workspace";
import { holdTrees } from "@pi-market/registry/store/running";
import { noteServed, noteWorkspace } from "../activity/actors.ts";
import { builtinExtensions } from "../builtins/extensions.ts";
import { addAgent, enterFolder } from "../children/agents.ts";
import { linkSpawns } from "../children/spawns.ts";
import { watchDenials } from "../denials/watch-denials.ts";
import { hostFor } from "../hosts.ts";
import { pathInInstallation } from "../installation.ts";
import { type OpenOptions, type OpenWorkspace, openWorkspace } from "../trust/gate.ts";
import { watchWriters } from "../trust/other-writers.ts";
import { builtinSessionHost } from "./builtin-host.ts";
import { childAgents } from "./confined-children/child-agents.ts";
import type { Invocation } from "./invocation.ts";

/** What differs between the modes. */
export type ModeOptions = Omit<RuntimeOptions, "choices" | "openWorkspace" | "hostFor" | "createSandbox"> &
  Pick<OpenOptions, "ask" | "adopt"> & {
    /** An embedding program's settings, in place of those on disk. */
    settings?(workspace: OpenWorkspace): Settings;
    /** Called once the gate has been passed, before each session loads. */
    onWorkspace?(workspace: Workspace): Promise<void>;
    /** In place of passing the gate, for each session. */
    fixedWorkspace?: OpenWorkspace;
    /** Set where `ui` drops notices, until a UI is bound. */
    dropsNotices?: boolean;
    /** For extensions whose code is running somewhere already. */
    ownHost?(source: ExtensionSource): ExtensionHost | undefined;
    /** Gets what confined extensions print, in place of stderr. */
    onConfinedOutput?(name: string, text: string): void;
    /** A confined guard may lack its rules, and blocks every tool call. The mode reports the error. */
    onGuardRefused?(error: PiError): void;
  };

/** Asks the user's own extensions about a project. They are loaded for this alone, and no session starts. */
async function askVoters(
  options: RuntimeOptions,
  voters: Workspace,
  listener: (event: SessionEvent) => void,
): Promise<{ answer: "yes" | "no"; remember: boolean } | undefined> {
  if (voters.resources.extensions.length === 0) return undefined;
  noteWorkspace(voters, false);
  // Whatever is wrong with them is reported when they load for the session.
  const runtime = new Runtime({
    ...options,
    extensionFactories: undefined,
    onClose: undefined,
    arrangeExtensions: undefined,
    report: () => {},
  });
  let failed = false;
  const unsubscribe = runtime.subscribe((event) => {
    if (event.type !== "extension_error" || event.event !== "project_trust") return;
    failed = true;
    listener(event);
  });
  try {
    const { cwd } = voters.locations;
    await runtime.load(voters, SessionManager.inMemory(cwd));
    const vote = await runtime.session.dispatcher.emit({ type: "project_trust", cwd });
    // A failure is no decision: taken for a no, it would let print mode run without the project's guard.
    if (failed || (vote?.trusted !== "yes" && vote?.trusted !== "no")) return undefined;
    return { answer: vote.trusted, remember: vote.remember === true };
  } finally {
    unsubscribe();
    await runtime.close();
  }
}

const reportExtensionErrors = (report: Report) => (event: SessionEvent) => {
  if (event.type === "extension_error") report(describeExtensionError(event));
};

/** Joins a mode to the trust gate and the extension hosts. Every way of starting the agent comes through here. */
export function createRuntime(
  {
    locations: { agentDir },
    choices,
    gate: ownGate,
    child,
    isMain = false,
    beforeLoad,
    extensionFactories = [],
  }: Pick<Invocation, "locations" | "choices" | "gate" | "beforeLoad" | "extensionFactories" | "child" | "isMain">,
  { ask, adopt, settings, onWorkspace, onConfinedOutput, fixedWorkspace, ownHost, dropsNotices, ...parts }: ModeOptions,
  listener: (event: SessionEvent) => void = reportExtensionErrors(parts.report),
): Runtime {
  const gate = child?.gate(ownGate) ?? ownGate;
  const denials = watchDenials(parts.report, () => options.askCapability);
  const writers = watchWriters(gate);
  const onGuardRefused = (error: PiError): void => {
    if (!parts.onGuardRefused) return;
    denials.noteHint(error.hint);
    parts.onGuardRefused(error);
  };
  const options: RuntimeOptions = {
    ...parts,
    aroundGuards: child?.guards(parts.aroundGuards) ?? parts.aroundGuards,
    async onClose(reason) {
      if (reason === "quit") agent.tenure.abort();
      await attached?.onClose(reason === "quit");
      for (const { hint } of runtime.session.problems) denials.noteHint(hint);
      denials.flush();
      await writers.end();
    },
    authoringGuide: pathInInstallation("docs/authoring.md"),
    choices,
    onServed: noteServed,
    hostFor(source, workspace) {
      if (source.capabilities.includes("full")) linkSpawns(agent, isMain);
      const onOutput = onConfinedOutput?.bind(undefined, source.name);
      const host =
        ownHost?.(source) ??
        hostFor(source, workspace, {
          ask: denials.askFor(source, workspace),
          agents: childAgents({ agent, parent: agent }),
        });
      const linked = (link: HostLink): HostLink => ({ ...link, onOutput, onGuardRefused });
      const { prepare } = host;
      return {
        start: (_, api, link) => host.start(source, api, linked(link)),
        prepare: prepare && ((_, api, link, expected) => prepare(source, api, linked(link), expected)),
      };
    },
    createSandbox: async (wanted, workspace) =>
      (await import("../denials/program-sandbox.ts")).createProgramSandbox(wanted, workspace, denials),
    // The built-in ones come last here, since an embedding program's unnamed extensions are named by their place.
    extensionFactories: (workspace) => {
      enterFolder(agent, workspace.locations.cwd);
      return [
        ...extensionFactories,
        ...(parts.extensionFactories?.(workspace) ?? []),
        ...builtinExtensions(workspace, gate, parts.report, (builtin) => builtinSessionHost(builtin, workspace, agent)),
        writers.extensionFor(workspace),
        ...(attached ? [attached.extension] : []),
      ];
    },
    async openWorkspace(cwd) {
      if (beforeLoad) gate.held = await beforeLoad();
      const workspace =
        fixedWorkspace ??
        (await openWorkspace({
          ...gate,
          locations: findLocations(cwd, agentDir),
          ask,
          showsAdvisories: parts.mode === "tui",
          adopt,
          vote: (voters) => askVoters(options, voters, listener),
          report: parts.report,
        }));
      holdTrees(agentDir, workspace.resources);
      denials.watch(workspace);
      noteWorkspace(workspace, child !== undefined);
      const { extensions, plugins = [] } = workspace.resources;
      if (!child && [...extensions, ...plugins].some(({ config }) => config?.some(({ required }) => required))) {
        const { loadedConfigs } = await import("../configure/missing.ts");
        for (const { warning } of loadedConfigs(workspace)) if (warning) parts.report(warning);
      }
      await onWorkspace?.(workspace);
      const own = settings ? { ...workspace, settings: settings(workspace) } : workspace;
      return child?.workspace(own) ?? own;
    },
  };
  const runtime = new Runtime(options);
  // A child's parent has said the same.
  const reportNotice = dropsNotices && !child ? parts.report : undefined;
  const agent = addAgent({ runtime, gate, origin: child?.origin, reportNotice }, isMain);
  const attached = child?.attach(runtime);
  runtime.subscribe(listener);
  runtime.subscribe(denials.onEvent);
  return runtime;
}
