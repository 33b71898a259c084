// `createAgentSession` in a confined process. Every file that its options name is read or written here, with the
// package's own rights, and the host gets only text.
import { AsyncLocalStorage, AsyncResource } from "node:async_hooks";
import { dirname, resolve } from "node:path";
import type { ToolCall } from "@pi-market/core/ai/types";
import type { ExtensionAPI, ExtensionFactory } from "@pi-market/core/extensions/types/api";
import type { ToolDefinition } from "@pi-market/core/extensions/types/tool";
import { isBuiltinEntry } from "@pi-market/core/resources/loose";
import { LoadedResources } from "@pi-market/core/runtime/loaded-resources";
import { getDefaultSessionDir } from "@pi-market/core/session/folders";
import { SessionManager } from "@pi-market/core/session/session-manager";
import type { ChildRequest, ServedEvent, ServedSession } from "../../host/session/confined-children/service.ts";
import type { CreateAgentSessionOptions } from "../create-session.ts";
import { createExtensionRuntime, type LoadExtensionsResult } from "../extension-list.ts";
import { choicesOf, DefaultResourceLoader, type ResourceLoader } from "../resource-loader.ts";
import { ChildSession } from "./child-session.ts";
import { type ChildExtension, inlineExtension } from "./extensions.ts";
import { agentService, parentModels } from "./service.ts";

/** What the `pi` command adds. */
export interface CommandOptions {
  provider?: string;
  mode?: ChildRequest["mode"];
  /** Gives the values of the package's own flags. */
  readFlags?(flags: ReturnType<ServedSession["flags"]>): Parameters<ServedSession["start"]>[0];
  onEvent?(event: ServedEvent): void;
}

/** The child whose tool is running, so that an agent which that starts is its child in turn. */
const runningIn = new AsyncLocalStorage<number | undefined>();

function asChildCode(factory: ExtensionFactory, id: () => number | undefined): ExtensionFactory {
  // Packages tell by a store of their own that they are being loaded into a child.
  return AsyncResource.bind((api: ExtensionAPI) => {
    const { registerTool } = api;
    api.registerTool = ((tool: ToolDefinition) => {
      const execute: ToolDefinition["execute"] = (...args) => runningIn.run(id(), () => tool.execute(...args));
      return registerTool(Object.assign(Object.create(Object.getPrototypeOf(tool)), tool, { execute }));
    }) as ExtensionAPI["registerTool"];
    return factory(api);
  });
}

/** What a default loader was not told to change is left to the host, since the package may not have been shown it. */
function promptChoices(loader: ResourceLoader): ChildRequest["choices"] {
  const { systemPrompt, appendSystemPrompt, contextFiles, skills } = choicesOf(loader);
  const own = loader instanceof DefaultResourceLoader ? loader.options : undefined;
  return {
    skills,
    ...((!own || (own.systemPrompt ?? own.systemPromptOverride) !== undefined) && { systemPrompt }),
    ...((!own || own.appendSystemPrompt || own.appendSystemPromptOverride) && { appendSystemPrompt }),
    ...((!own || own.noContextFiles || own.agentsFilesOverride) && { contextFiles }),
  };
}

export async function createChildSession(
  options: CreateAgentSessionOptions,
  { provider, mode = "print", readFlags, onEvent }: CommandOptions = {},
): Promise<{ session: ChildSession; extensionsResult: LoadExtensionsResult }> {
  const { model, thinkingLevel, excludeTools, noTools, customTools = [], extensionFactories = [] } = options;
  const { resourceLoader = new DefaultResourceLoader({ cwd: options.cwd, approve: options.approve }) } = options;
  const loader = resourceLoader instanceof DefaultResourceLoader ? resourceLoader : undefined;
  const cwd = resolve(options.cwd ?? options.sessionManager?.getCwd() ?? loader?.options.cwd ?? ".");
  await loader?.reload();
  const extensionsResult = loader?.getExtensions() ?? { extensions: [], errors: [], runtime: createExtensionRuntime() };
  const tools: ExtensionFactory = (pi) => customTools.forEach((tool) => void pi.registerTool(tool));
  const inline = [...extensionFactories, ...(customTools.length > 0 ? [tools] : [])];
  const extensions: ChildExtension[] = [...extensionsResult.extensions, ...inline.map(inlineExtension)];

  const given = options.sessionManager ?? SessionManager.create(cwd);
  const file = given.getSessionFile();
  // Only pi writes among the user's sessions.
  const isSaved = file !== undefined && dirname(file) === getDefaultSessionDir(given.getCwd());
  const log = isSaved ? given.unsavedCopy() : given;
  log.claim();
  const { id, parentSession } = log.getHeader();
  const { compaction, retry } = options.settingsManager?.getSettings() ?? {};

  let session: ChildSession | undefined;
  let served: ServedSession | undefined;
  served = await (await agentService())
    .open({
      cwd,
      mode,
      within: runningIn.getStore(),
      extensions: extensions.map(({ path, factory }) => (factory ? asChildCode(factory, () => served?.id) : path)),
      builtins: {
        byDefault: !!loader && !loader.options.noExtensions,
        switches: loader?.options.additionalExtensionPaths?.filter(isBuiltinEntry) ?? [],
      },
      log: { entries: log.getEntries(), leafId: log.getLeafId(), id, parentSession, isSaved },
      choices: {
        ...promptChoices(resourceLoader),
        ...{ provider, thinkingLevel, tools: options.tools, excludeTools, noTools },
        model: typeof model === "object" ? { provider: model.provider, id: model.id } : model,
      },
      settings: { compaction: compaction?.enabled, retry: retry?.enabled },
      onEvent(event: ServedEvent) {
        session?.receive(event);
        onEvent?.(event);
      },
      beforeToolCall: (toolCall: ToolCall) => session?.agent.beforeToolCall?.({ toolCall, args: toolCall.arguments }),
    })
    .catch((error) => {
      log.release();
      throw error;
    });
  const { toolsOf } = served;
  for (const [at, extension] of extensions.entries()) extension.listTools = () => toolsOf(at);
  const { skills, templates } = choicesOf(resourceLoader);
  session = new ChildSession(served, log, new LoadedResources(() => {}, { skills, templates }), await parentModels());
  try {
    await served.start(readFlags?.(served.flags()) ?? Object.fromEntries(extensionsResult.runtime.flagValues));
  } catch (error) {
    await session.dispose();
    throw error;
  }
  return { session, extensionsResult };
}
