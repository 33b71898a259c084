import type { AgentMessage } from "@pi-market/core/agent/types";
import { textOf } from "@pi-market/core/ai/text";
import type { Content, ImageContent, Model, ThinkingLevel } from "@pi-market/core/ai/types";
import { messageOf } from "@pi-market/core/base/errors";
import type { SendMessageOptions, SendUserMessageOptions } from "@pi-market/core/extensions/types/context";
import type { ModelRegistry } from "@pi-market/core/models/registry";
import { type PromptOptions, slashParts } from "@pi-market/core/runtime/input";
import type { LoadedResources } from "@pi-market/core/runtime/loaded-resources";
import type { SessionEvent } from "@pi-market/core/runtime/session-events";
import type { SessionEntry } from "@pi-market/core/session/entries";
import type { CustomMessageInput } from "@pi-market/core/session/messages";
import type { SessionManager } from "@pi-market/core/session/session-manager";
import type { ServedEvent, ServedSession } from "../../host/session/confined-children/service.ts";
import type { AgentSession } from "../agent-session.ts";
import type { AgentState, AgentView } from "../agent-view.ts";

/** These would have the host open another session, which the package may not choose for it. */
type LeftOut = "runtime" | "newSession" | "switchSession" | "fork" | "navigateTree" | "reload";

function stateOf(session: ChildSession, served: ServedSession): AgentState {
  function append(messages: AgentMessage[]): number {
    for (const message of messages) session.sessionManager.appendMessage(message);
    return session.messages.length;
  }
  return {
    get messages() {
      return Object.defineProperty([...session.messages], "push", {
        value: (...added: AgentMessage[]) => append(added),
      });
    },
    set messages(messages) {
      session.sessionManager.resetLeaf();
      append(messages);
    },
    get systemPrompt() {
      return served.systemPrompt();
    },
    set systemPrompt(text) {
      served.setSystemPrompt(text);
    },
    get model() {
      return session.model;
    },
    get thinkingLevel() {
      return session.thinkingLevel;
    },
    get isStreaming() {
      return session.isStreaming;
    },
    get tools() {
      const active = served.activeTools();
      return served.allTools().filter(({ name }) => active.includes(name)) as never;
    },
  };
}

/** An `AgentSession` that the host runs. The package's own session manager follows its log, and writes any file. */
export class ChildSession implements Omit<AgentSession, LeftOut> {
  readonly agent: AgentView;
  readonly modelRegistry: ModelRegistry;
  /** @internal */
  readonly served: ServedSession;
  /** @internal */
  readonly resources: LoadedResources;
  readonly #log: SessionManager;
  readonly #listeners = new Set<(event: SessionEvent) => void>();
  #known: number;
  #leafId: string | null;
  #disposed: Promise<void> | undefined;

  constructor(served: ServedSession, log: SessionManager, resources: LoadedResources, models: ModelRegistry) {
    this.served = served;
    this.resources = resources;
    this.modelRegistry = models;
    this.#log = log;
    this.#known = log.getEntryCount();
    this.#leafId = log.getLeafId();
    log.append = (draft, parentId) => {
      this.#follow();
      served.append(draft, parentId === undefined ? log.getLeafId() : parentId);
      this.#follow();
      return log.getLeafEntry() as SessionEntry;
    };
    this.agent = {
      state: stateOf(this, served),
      subscribe: (listener) => this.subscribe(listener),
      abort: served.abort,
      waitForIdle: served.waitForIdle,
      hasQueuedMessages: () => served.state().pendingMessageCount > 0,
    };
  }

  #follow(): void {
    const { entries, leafId } = this.served.entriesFrom(this.#known);
    for (const entry of entries) {
      this.#log.adopt(entry);
      this.#known++;
    }
    // A move that the package has made here stands until the host makes one.
    if (leafId !== this.#leafId) this.#log.moveTo(leafId);
    this.#leafId = leafId;
  }

  /** @internal */
  receive(event: ServedEvent): void {
    try {
      if (!event.type.endsWith("_update")) this.#follow();
    } catch {
      // Work that cannot be saved stops, and `prompt` meets the same error.
      if (this.isStreaming) void this.abort();
    }
    if (event.type === "closed") Reflect.deleteProperty(this.#log, "append");
    else for (const listener of this.#listeners) this.#tell(() => listener(event));
  }

  /** Nobody waits for an event, so a failure would go unseen. */
  #tell(work: () => void): void {
    try {
      work();
    } catch (error) {
      console.error(`A child agent's listener failed: ${messageOf(error)}`);
    }
  }

  subscribe(listener: (event: SessionEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  async prompt(given: string, options: PromptOptions = {}): Promise<void> {
    const { images, streamingBehavior, preflightResult, expandPromptTemplates: runsCommands = true } = options;
    const [name, args] = slashParts(given);
    const expands = runsCommands && name && !this.served.commands().some((each) => each.name === name);
    const text = (expands ? await this.resources.expand(name, args) : undefined) ?? given;
    await this.served.prompt({ text, images, streamingBehavior, runsCommands, preflightResult });
    this.#follow();
  }

  steer(text: string, images?: ImageContent[]): Promise<void> {
    return this.prompt(text, { images, streamingBehavior: "steer" });
  }

  followUp(text: string, images?: ImageContent[]): Promise<void> {
    return this.prompt(text, { images, streamingBehavior: "followUp" });
  }

  sendUserMessage(content: string | Content[], options: SendUserMessageOptions = {}): Promise<void> {
    const images = typeof content === "string" ? undefined : content.filter((block) => block.type === "image");
    const { deliverAs: streamingBehavior, expandPromptTemplates = false } = options;
    return this.prompt(textOf(content), { images, streamingBehavior, expandPromptTemplates });
  }

  sendCustomMessage(message: CustomMessageInput, options: SendMessageOptions = {}): Promise<void> {
    return this.served.sendCustomMessage(message, options);
  }

  abort = () => this.served.abort();
  waitForIdle = () => this.served.waitForIdle();
  clearQueue = () => this.served.clearQueue();
  compact = (instructions?: string) => this.served.compact(instructions);
  setModel = ({ provider, id }: Model) => this.served.setModel({ provider, id });
  setThinkingLevel = (level: ThinkingLevel) => this.served.setThinkingLevel(level);
  getAllTools = () => this.served.allTools();
  getActiveToolNames = () => this.served.activeTools();
  setActiveToolsByName = (names: string[]) => this.served.setActiveTools(names);
  getSessionStats = () => this.served.stats();
  getContextUsage = () => this.served.stats().contextUsage;

  get isIdle(): boolean {
    return this.served.state().isIdle;
  }

  get isStreaming(): boolean {
    return this.served.state().isStreaming;
  }

  get model(): Model | undefined {
    return this.served.state().model;
  }

  get thinkingLevel(): ThinkingLevel {
    return this.served.state().thinkingLevel;
  }

  get systemPrompt(): string {
    return this.served.systemPrompt();
  }

  get state(): AgentState {
    return this.agent.state;
  }

  get sessionManager(): SessionManager {
    this.#follow();
    return this.#log;
  }

  get messages(): AgentMessage[] {
    return this.sessionManager.getContextMessages();
  }

  getLastAssistantText(): string | undefined {
    const last = this.messages.findLast((message) => message.role === "assistant");
    return (last && textOf(last.content)) || undefined;
  }

  get sessionId(): string {
    return this.served.state().sessionId;
  }

  get sessionFile(): string | undefined {
    return this.#log.getSessionFile() ?? this.served.state().sessionFile;
  }

  get sessionName(): string | undefined {
    return this.sessionManager.getSessionName();
  }

  async setSessionName(name: string): Promise<void> {
    this.sessionManager.appendSessionInfo(name);
  }

  /** A child has no UI: the package would be answering other extensions' dialogs. */
  async bindExtensions({ onError }: Parameters<AgentSession["bindExtensions"]>[0] = {}): Promise<void> {
    if (onError) this.subscribe((event) => event.type === "extension_error" && onError(event));
  }

  get extensionRunner(): AgentSession["extensionRunner"] {
    return {
      hasHandlers: (event) => event === "session_shutdown",
      emit: async ({ type }) => (type === "session_shutdown" ? this.dispose() : undefined),
    };
  }

  dispose(): Promise<void> {
    this.#disposed ??= this.served.dispose().finally(() => this.#log.release());
    return this.#disposed;
  }
}
