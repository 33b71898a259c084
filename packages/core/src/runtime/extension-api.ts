import { bindMethods, deepCopy } from "../base/copy.ts";
import { PiError } from "../base/errors.ts";
import { once } from "../base/lazy.ts";
import { nearest } from "../base/nearest.ts";
import { access, READERS } from "../extensions/access.ts";
import { guarded } from "../extensions/api-object.ts";
import { openDataDir } from "../extensions/data-dir.ts";
import { events, isEventName } from "../extensions/events/table.ts";
import { knownModel } from "../extensions/models-view.ts";
import type { Owner } from "../extensions/owner.ts";
import { redactedTool, runRedacted, wrapRedacted } from "../extensions/redact-calls.ts";
import type { ExtensionAPI } from "../extensions/types/api.ts";
import type { ExtensionContext } from "../extensions/types/context.ts";
import type { EntryRenderer, FlagDefinition, MessageRenderer } from "../extensions/types/registrations.ts";
import type { ToolDefinition } from "../extensions/types/tool.ts";
import { exec } from "../tools/exec.ts";
import type { TrustedItem } from "../trust/declared.ts";
import { commandContext, eventContext, toolContext } from "./contexts.ts";
import { listCommands, sendMessage, sendUserMessage } from "./input.ts";
import { providerMembers } from "./providers.ts";
import { checkName, mayNameCommand, shortcutName } from "./registrations.ts";
import type { Runtime } from "./runtime.ts";
import type { Session } from "./session.ts";
import type { SessionTool } from "./toolset.ts";

export function setSessionName({ log, publish, dispatcher }: Session, text: string): Promise<unknown> {
  const name = text.replace(/\s+/g, " ").trim() || undefined;
  log.append({ type: "session_info", name });
  publish({ type: "session_info_changed", name });
  return dispatcher.emit({ type: "session_info_changed", name });
}

/** The `pi` of one extension in one session. Whichever host runs the extension, its calls end here. */
export function extensionApi(runtime: Runtime, session: Session, owner: Owner): ExtensionAPI {
  const { log, tools, registered, selection, models } = session;
  const flags = new Map<string, FlagDefinition>();
  const remote = owner.full ? undefined : session.options.drawing;
  const settingsView = once(() => ({
    view: owner.sanitizer?.settingsView(session.workspace.locations, owner.sourceInfo),
  }));
  const ctx = once(() => eventContext(session, owner));
  const withContext = (tool: ToolDefinition): SessionTool => ({
    ...tool,
    execute: (id, params, signal, onUpdate) =>
      tool.execute(id, params, signal, onUpdate, toolContext(session, owner, ctx(), { id, signal })),
  });

  return guarded<ExtensionAPI>(owner, "pi", access.pi, {
    on(name, handler, { priority = 0 } = {}) {
      if (isEventName(name)) {
        return session.dispatcher.add(name, {
          owner,
          priority,
          handle(event) {
            const handle = (given: unknown) =>
              (handler as (event: unknown, ctx: ExtensionContext) => unknown)(given, ctx());
            // A header is where a package means to send its key, and only those who may read credentials see it.
            if (name === "before_provider_headers") return handle(event);
            // A confined handler's edits count only where the row says so.
            if (!owner.full && !events[name].mutate) return handle(event);
            return runRedacted(owner.configuration, event, handle, events[name].growing);
          },
        });
      }
      // Many extensions still name events that upstream has dropped, and load there.
      const guess = nearest(name, Object.keys(events));
      const hint = `That handler never runs.${guess ? ` The nearest event is "${guess}".` : ""}`;
      session.notes.push({ level: "warning", message: `${owner.name} listens for "${name}", which is no event`, hint });
      return () => {};
    },

    registerTool(given) {
      const definition = bindMethods(given);
      const tool =
        owner.sanitizer?.limitTool(owner, definition as ToolDefinition, {
          signal: () => session.runner.signal,
          onRefusal: (error) => session.reportFailure(owner, "a tool's result", error),
        }) ?? (definition as ToolDefinition);
      tools.add({ ...redactedTool(owner, withContext(tool)), ...remote?.toolRenderers(owner, tool) }, owner);
    },
    registerToolsOnDemand(register) {
      const reporting = (): void => {
        try {
          register();
        } catch (error) {
          session.reportFailure(owner, "registerToolsOnDemand", error);
        }
      };
      tools.addOnDemand(reporting, owner);
    },
    wrapTools(wrap) {
      const wrapOne = (inner: SessionTool): SessionTool => ({ ...withContext(wrap(inner)), name: inner.name });
      tools.addWrapper((inner) => wrapRedacted(owner, inner, wrapOne), owner);
    },
    registerCommand(name, command) {
      if (!mayNameCommand(session, owner, name)) return;
      const run = (args: string): unknown => command.handler(args, commandContext(runtime, session, owner, ctx()));
      registered.commands.add(name, { ...command, run }, owner);
    },
    unregisterCommand: (name) => registered.commands.remove(name, owner),
    registerSubcommand(name, subcommand) {
      checkName("subcommand", name);
      const run = async (args: string[]) =>
        runRedacted(owner.configuration, args, () => subcommand.handler(args, ctx()));
      registered.subcommands.add(name, { ...subcommand, run }, owner);
    },
    registerShortcut(key, shortcut) {
      registered.shortcuts.add(shortcutName(owner, key), { ...shortcut, run: () => shortcut.handler(ctx()) }, owner);
    },
    registerFlag(written, flag) {
      const name = written.replace(/^--/, "");
      checkName("flag", name);
      flags.set(name, flag);
      registered.flags.add(name, flag, owner);
    },
    getFlag(written) {
      const name = written.replace(/^--/, "");
      const values = session.options.choices.flags ?? {};
      // Where another's flag of that name stands, the value is meant for the other, and may be a token.
      const given = flags.has(name) && (owner.full || registered.flags.get(name)?.owner === owner);
      const loaded = session.extensions.some((each) => each.owner === owner);
      return (given && loaded && Object.hasOwn(values, name) ? values[name] : undefined) ?? flags.get(name)?.default;
    },
    registerMessageRenderer(type, renderer) {
      owner.require(READERS, "a renderer of messages");
      registered.messageRenderers.add(type, (remote?.renderer(owner, renderer) ?? renderer) as MessageRenderer, owner);
    },
    registerEntryRenderer(type, renderer) {
      const render = (remote?.renderer(owner, renderer) ?? renderer) as EntryRenderer;
      registered.entryRenderers.add(owner.sanitizer?.storedType(type) ?? type, render, owner);
    },
    registerToolRenderer(resolver) {
      owner.require(READERS, "a renderer of every tool's calls");
      registered.toolRenderers.add(owner.id, remote?.toolResolver(owner, resolver) ?? resolver, owner);
    },
    registerMarkdownTransformer(
      transform,
      { messageTypes = ["user", "assistant", "assistant-thinking"] as const } = {},
    ) {
      owner.require(READERS, "a transformer of the conversation's Markdown");
      const synchronous = remote?.transformer(owner, transform) ?? transform;
      registered.markdownTransformers.add(owner.id, { transform: synchronous, messageTypes }, owner);
    },
    ...providerMembers(session, owner),
    registerMcpServer: (name, config) => session.mcpServers.add(name, config, owner),
    unregisterMcpServer: (name) => session.mcpServers.remove(name, owner),
    getMcpServers: () => session.mcpServers.all(),
    getTrustedItems: <TData>() => [...(session.workspace.trustedItems?.get(owner.name) ?? [])] as TrustedItem<TData>[],
    events: guarded(owner, "pi.events", access.bus, session.busFor(owner)),
    getSettings() {
      const whole = () => deepCopy(session.settings);
      const view = owner.has(["credentials"]) ? undefined : settingsView().view;
      // A guard must not take a part of its rules for all of them.
      if (view && !(owner.has(["guard"]) && view.lacksPart(session.settings)))
        return deepCopy(view.of(session.settings));
      return owner.whenAllowed(["credentials"], "pi.getSettings", whole) as ReturnType<typeof whole>;
    },

    getActiveTools: () => tools.activeNames(),
    // Copying every schema is slow where servers bring hundreds.
    getAllTools: () => (owner.full ? tools.describe() : deepCopy(tools.describe())),
    setActiveTools: (names) => tools.setActive(names, owner),
    getCommands: () => deepCopy(listCommands(session)),

    sendMessage: (message, options) =>
      session.inBackground(owner, "sendMessage", sendMessage(session, message, options, owner)),
    sendUserMessage: (content, options) =>
      session.inBackground(owner, "sendUserMessage", sendUserMessage(session, content, options, owner)),
    appendEntry(type, data) {
      const customType = owner.sanitizer?.storedType(type) ?? type;
      const entry = log.append({ type: "custom", customType, data: deepCopy(data), extension: owner.id });
      session.publish({ type: "entry_appended", entry });
    },
    appendUsage({ kind, provider, model, usage, note }) {
      log.append({ type: "usage", kind, provider, model, usage: deepCopy(usage), note });
    },
    getSessionName: () => log.getSessionName(),
    setSessionName: (name) => session.inBackground(owner, "setSessionName", setSessionName(session, name)),
    setLabel: (targetId, label) => void log.append({ type: "label", targetId, label }),

    async setModel(wanted) {
      const model = knownModel(owner, models, wanted);
      // The provider would read the conversation and write the tool calls.
      if (models.needsNaming(model.provider)) owner.require(["steer"], `choosing a model of ${model.provider}`);
      if (!models.hasConfiguredAuth(model)) return false;
      await selection.setModel(model);
      return true;
    },
    getThinkingLevel: () => selection.thinkingLevel,
    setThinkingLevel: (level) => session.inBackground(owner, "setThinkingLevel", selection.setThinkingLevel(level)),

    get dataDir() {
      return openDataDir(session.workspace.locations, owner.sourceInfo);
    },
    exec(command, args, options) {
      owner.require([`exec:${command}`], "pi.exec");
      return exec(command, args, {
        ...options,
        env: options?.env ?? owner.environment,
        cwd: options?.cwd ?? session.workspace.locations.cwd,
      });
    },
    async createSandbox(options) {
      const own = owner.sourceInfo.origin === "package" ? { name: owner.name, version: owner.version } : undefined;
      const sandbox = await session.options.createSandbox?.({ package: own, ...options }, session.workspace);
      if (!sandbox)
        throw new PiError("CONFINEMENT_UNAVAILABLE", "No sandbox can be made here", "Make it on first use.");
      if (owner.stale) sandbox.close();
      owner.assertActive();
      return Object.assign(sandbox, { close: owner.own(sandbox.close) });
    },
  });
}
