import { prepareCall } from "../agent/tool-call.ts";
import { deepCopy } from "../base/copy.ts";
import { PiError } from "../base/errors.ts";
import { realPathIfExists } from "../base/folders.ts";
import { resolveUserPath } from "../base/paths.ts";
import { printableCommand, printableLine } from "../base/printable.ts";
import { access, READERS } from "../extensions/access.ts";
import { guarded, joined, joinedOnUse } from "../extensions/api-object.ts";
import { labelledUi } from "../extensions/labelled-ui.ts";
import { modelsView, modelView } from "../extensions/models-view.ts";
import type { Owner } from "../extensions/owner.ts";
import { redactPassedOn } from "../extensions/redact-calls.ts";
import type {
  CompactOptions,
  ExtensionCommandContext,
  ExtensionContext,
  ExtensionToolContext,
  ReplacedSessionContext,
  WithSession,
} from "../extensions/types/context.ts";
import { sessionView, setupView } from "../extensions/views.ts";
import { sessionFiles } from "../session/folders.ts";
import type { SessionManager } from "../session/session-manager.ts";
import { compact } from "./compaction.ts";
import { usedContext } from "./context-usage.ts";
import { sendMessage, sendUserMessage } from "./input.ts";
import { pendingMessages } from "./queues.ts";
import type { Runtime } from "./runtime.ts";
import type { Session } from "./session.ts";
import { toolHooks } from "./tool-hooks.ts";
import { navigateTree } from "./tree.ts";

const MAX_NESTING = 32;

type Own<T, TBase> = Omit<T, keyof TBase>;

function startCompaction(session: Session, owner: Owner, options: CompactOptions = {}): void {
  const { customInstructions, onComplete, onError } = options;
  if (customInstructions) owner.require(["steer"], "instructions for a summary");
  const work = compact(session, customInstructions).then(
    (result) => onComplete?.(owner.has(READERS) ? deepCopy(result) : { ...result, summary: "", details: undefined }),
    onError,
  );
  session.inBackground(owner, "compact", work);
}

function isSavedHere({ log }: Session, path: string): boolean {
  const file = resolveUserPath(log.getCwd(), path);
  return log.isPersisted() && [...sessionFiles([log.getSessionDir()], log.getCwd())].some((each) => each.path === file);
}

/** The model's tools may write the folder that a session is in, and the package may have written that session. */
async function allowFolder({ ui, workspace }: Session, owner: Owner, cwd: string): Promise<void> {
  if (owner.full || cwd === workspace.locations.cwd) return;
  const folder = printableLine(realPathIfExists(cwd));
  const title = `${printableLine(owner.name)} wants to go on in ${folder}, where the model can then change files. Allow it?`;
  if ((await ui.select(title, ["No", "Allow once"])) !== "Allow once")
    owner.require(["full"], "moving to another folder");
}

export function eventContext(session: Session, owner: Owner): ExtensionContext {
  const { options, workspace, selection, runner } = session;
  const ui = options.drawing?.ui(owner, session.ui) ?? session.ui;
  return guarded<ExtensionContext>(owner, "ctx", access.ctx, {
    ui: guarded(owner, "ctx.ui", access.ui, owner.full ? ui : labelledUi(ui, owner)),
    mode: options.mode,
    hasUI: options.hasUI,
    cwd: workspace.locations.cwd,
    sessionManager: sessionView(owner, session.log),
    modelRegistry: modelsView(owner, session),
    get model() {
      return modelView(owner, selection.model);
    },
    get scopedModels() {
      return selection.scopedModels.map((choice) => ({ ...choice, model: modelView(owner, choice.model) }));
    },
    get thinkingLevel() {
      return selection.thinkingLevel;
    },
    get signal() {
      return runner.signal;
    },
    isIdle: () => runner.idle,
    isProjectTrusted: () => workspace.projectTrusted,
    hasPendingMessages: () => pendingMessages(session.queues).length > 0,
    getSystemPrompt: () => session.prompt.text,
    getContextUsage: () => usedContext(session),
    compact: (request) => startCompaction(session, owner, request),
    abort: () => void runner.abort(),
    shutdown: () => options.onShutdownRequest?.(),
  });
}

interface Call {
  id: string;
  signal: AbortSignal | undefined;
}

export function toolContext(session: Session, owner: Owner, base: ExtensionContext, call: Call): ExtensionToolContext {
  return joinedOnUse(base, "tools executeTool()", () => toolMembers(session, owner, call));
}

/** The tool runs with its own rights, which for `bash` are the user's. So where `steer` was only inferred, each call asks. */
async function allowOthersTool({ ui }: Session, owner: Owner, name: string, args: unknown): Promise<void> {
  const use = `running the tool ${name}`;
  await owner.whenAnswered(["steer"], use);
  if (!owner.allowance.asks) return;
  const title = `${printableLine(owner.name)} wants to run the tool ${name}, outside its sandbox. Allow this call?`;
  const call = printableCommand(JSON.stringify(args ?? {}, undefined, 2));
  if ((await ui.select(`${title}\n${call}`, ["No", "Allow once"])) !== "Allow once") owner.require(["full"], use);
}

function toolMembers(session: Session, owner: Owner, call: Call): Own<ExtensionToolContext, ExtensionContext> {
  let count = 0;
  return guarded<Own<ExtensionToolContext, ExtensionContext>>(owner, "ctx", access.toolCtx, {
    get tools() {
      return session.tools
        .callable()
        .map(({ name, description, parameters }) => deepCopy({ name, description, parameters }));
    },
    async executeTool(name, args, { signal = call.signal ?? new AbortController().signal, onUpdate } = {}) {
      const tool = session.tools.get(name);
      if (tool && tool.owner !== owner) await allowOthersTool(session, owner, name, args);
      if (call.id.split("/").length > MAX_NESTING) {
        const message = `${owner.name}'s tools call each other more than ${MAX_NESTING} deep`;
        throw new PiError("EXTENSION_FAILED", message, "Tell its author.");
      }
      const passed = redactPassedOn(owner, call.id, args);
      const toolCall = { type: "toolCall" as const, id: `${call.id}/${++count}`, name, arguments: passed };
      const options = {
        tools: session.tools.callable(),
        hooks: toolHooks(session),
        signal,
        onUpdate,
        parentToolCallId: call.id,
      };
      return (await prepareCall(toolCall, options))();
    },
  });
}

export function commandContext(
  runtime: Runtime,
  session: Session,
  owner: Owner,
  base: ExtensionContext,
): ExtensionCommandContext {
  /** Finishes a change of session, with the capabilities of the extension that asked for it. */
  async function finishSwitch(changed: boolean, withSession: WithSession | undefined): Promise<{ cancelled: boolean }> {
    if (changed) await withSession?.(replacedContext(runtime, runtime.carryOverOwner(owner)));
    return { cancelled: !changed };
  }
  const members = guarded<Own<ExtensionCommandContext, ExtensionContext>>(owner, "ctx", access.commandCtx, {
    getSystemPromptOptions: () => deepCopy(session.prompt.options),
    waitForIdle: () => session.runner.waitForIdle(),
    async newSession({ withSession, parentSession, setup } = {}) {
      if (setup) owner.require(["steer"], "filling a new session");
      const options = { parentSession, setup: setup && ((log: SessionManager) => setup(setupView(owner, log))) };
      return finishSwitch(await runtime.newSession(options), withSession);
    },
    async fork(entryId, { position, withSession } = {}) {
      return finishSwitch(!(await runtime.fork(entryId, { position })).cancelled, withSession);
    },
    async navigateTree(targetId, { summarize, customInstructions, replaceInstructions, label } = {}) {
      if (customInstructions || replaceInstructions) owner.require(["steer"], "instructions for a summary");
      const options = { summarize, customInstructions, replaceInstructions, label };
      return { cancelled: (await navigateTree(session, targetId, options)).cancelled };
    },
    async switchSession(path, { withSession } = {}) {
      if (!owner.has(["steer"]) && !isSavedHere(session, path)) {
        owner.require(["steer"], "opening a file that is not one of this folder's sessions");
      }
      return finishSwitch(await runtime.switchSession(path, (cwd) => allowFolder(session, owner, cwd)), withSession);
    },
    reload: () => runtime.reload(),
  });
  return joined(base, members);
}

export function replacedContext(runtime: Runtime, owner: Owner): ReplacedSessionContext {
  const { session } = runtime;
  const members = guarded<Own<ReplacedSessionContext, ExtensionCommandContext>>(owner, "ctx", access.replacedCtx, {
    sendMessage: (message, options) => sendMessage(session, message, options, owner),
    sendUserMessage: (content, options) => sendUserMessage(session, content, options, owner),
  });
  return joined(commandContext(runtime, session, owner, eventContext(session, owner)), members);
}
