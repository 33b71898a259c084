// What a confined package may do with its child agent. Each argument is checked, and each result is a copy.
import { PiError } from "@pi-market/core/base/errors";
import { recordOf } from "@pi-market/core/base/record";
import { checkShape } from "@pi-market/core/base/shape";
import { READERS } from "@pi-market/core/extensions/access";
import { dataOnly } from "@pi-market/core/extensions/checks/data-only";
import type { SharedProcess } from "@pi-market/core/extensions/confined/host/shared-process";
import { modelView } from "@pi-market/core/extensions/models-view";
import { compact } from "@pi-market/core/runtime/compaction";
import { contextUsage } from "@pi-market/core/runtime/context-usage";
import { listCommands, sendMessage, slashParts, submit } from "@pi-market/core/runtime/input";
import { clearQueues, pendingMessages } from "@pi-market/core/runtime/queues";
import type { Session } from "@pi-market/core/runtime/session";
import { asEntry } from "@pi-market/core/session/entry-tree";
import { sessionStats } from "@pi-market/core/session/stats";
import { type Static, type TSchema, Type } from "@sinclair/typebox";
import { runAs } from "../../children/agents.ts";
import { type OpenChild, ownEntry } from "./open-child.ts";
import {
  type ChildRequest,
  ChildRequestSchema,
  ModelNameSchema,
  PromptSchema,
  type ServedSession,
  ThinkingLevelSchema,
} from "./service.ts";

const checked = <T extends TSchema>(schema: T, value: unknown): Static<T> =>
  checkShape(schema, value, "A call to a child agent", "USAGE");

export function serveSession(
  id: number,
  { agent, sources, isOwn }: OpenChild,
  { owner, connection }: SharedProcess,
  request: ChildRequest,
): ServedSession {
  const { runtime } = agent;
  const current = (): Session => runtime.session;
  let hasStarted = false;

  /** The log records the system prompt, which takes a capability to read. */
  function shown<T>(value: T): T {
    const copy = owner.sanitizer?.copy(value) as T;
    if (owner.has(READERS)) return copy;
    const adjust = (fields: Record<string, unknown>): void => {
      if (fields.role !== "system") return;
      for (const key of Object.keys(fields)) if (!["role", "timestamp"].includes(key)) delete fields[key];
      fields.content = "";
    };
    return dataOnly(copy, { adjust });
  }

  /** For what sets the agent going. */
  async function run<T>(work: (session: Session) => Promise<T>): Promise<T> {
    if (!current().started) throw new PiError("SESSION_STATE", "The child agent has ended", "Start another.");
    return runAs(agent, () => work(current()));
  }

  const ownFlags = () =>
    current()
      .registered.flags.all()
      .filter((each) => isOwn(each.owner));
  const configure: ServedSession["configure"] = (settings) => {
    const { recovery } = current();
    const { compaction = recovery.autoCompaction, retry = recovery.autoRetry } = checked(
      ChildRequestSchema.properties.settings,
      settings,
    );
    Object.assign(recovery, { autoCompaction: compaction, autoRetry: retry });
  };
  configure(request.settings);
  runtime.subscribe((event) => connection.tell(request.onEvent, [shown(event)]));

  return {
    id,
    configure,
    flags: () => ownFlags().map(({ name, value }) => ({ name, type: value.type })),
    async start(given) {
      if (hasStarted) return;
      hasStarted = true;
      // Another extension's flag can name a file or a program.
      const values = checked(
        Type.Record(Type.String(), Type.Union([Type.String(), Type.Boolean(), Type.Undefined()])),
        given,
      );
      current().options.choices.flags = Object.fromEntries(ownFlags().map(({ name }) => [name, values[name]]));
      await runAs(agent, () => runtime.start());
    },
    state() {
      const { log, selection, runner, queues, recovery } = current();
      return shown({
        sessionId: log.getSessionId(),
        sessionFile: log.getSessionFile(),
        model: modelView(owner, selection.model),
        thinkingLevel: selection.thinkingLevel,
        isIdle: runner.idle,
        isStreaming: runner.running,
        isCompacting: recovery.compacting,
        steeringMode: queues.steer.mode,
        followUpMode: queues.followUp.mode,
        autoCompactionEnabled: recovery.autoCompaction,
        pendingMessageCount: pendingMessages(queues).length,
      });
    },
    entriesFrom(count) {
      const { log } = current();
      return shown({ entries: log.getEntries().slice(Number(count)), leafId: log.getLeafId() });
    },
    append(given, parentId) {
      const { log, runner } = current();
      const draft = ownEntry(owner, given);
      if (!asEntry({ ...draft, id: "new", parentId, timestamp: new Date().toISOString() }))
        throw new PiError("USAGE", "That is no session entry", "See docs/sessions.md.");
      if (draft.type === "message" && !runner.idle)
        throw new PiError("SESSION_STATE", "The agent is running", "Change its messages when it is idle.");
      log.append(draft, parentId === null ? null : log.requireEntry(parentId).id);
    },
    prompt: (given) =>
      run((session) => {
        const { text, images, streamingBehavior, runsCommands, preflightResult } = checked(PromptSchema, given);
        // Another extension's command would run with that one's rights, and no model between.
        const command = session.registered.commands.get(slashParts(text)[0]);
        return submit(session, text, {
          images: images?.map(({ type, data, mimeType }) => ({ type, data, mimeType })),
          streamingBehavior,
          source: "extension",
          expandPromptTemplates: runsCommands && !!command && isOwn(command.owner),
          preflightResult: preflightResult && ((disposition) => connection.tell(preflightResult, [disposition])),
        });
      }),
    sendCustomMessage: (...args) =>
      run((session) => {
        const [message, options] = owner.sanitizer?.checkArguments("pi.sendMessage", args) ?? [];
        return sendMessage(session, message as never, recordOf(options));
      }),
    abort: () => runtime.interrupt(),
    waitForIdle: () => runtime.drain(),
    clearQueue: () => clearQueues(current().queues),
    compact: (instructions) => run((session) => compact(session, instructions && String(instructions))).then(shown),
    systemPrompt: () => owner.whenAllowed(READERS, "a child's system prompt", () => current().prompt.text) as string,
    setSystemPrompt: (text) => current().prompt.replace(String(text)),
    setModel: (given) =>
      run(({ models, selection }) => {
        const { provider, id } = checked(ModelNameSchema, given);
        const model = models.find(provider, id) ?? models.unlisted(provider, id);
        if (model && models.hasConfiguredAuth(model)) return selection.setModel(model).then(() => {});
        throw new PiError("NO_MODEL", `Model not found: ${provider}/${id}`, "Choose one that has a key.");
      }),
    setThinkingLevel: (level) =>
      run(({ selection }) => selection.setThinkingLevel(checked(ThinkingLevelSchema, level))),
    commands: () => shown(listCommands(current()).filter(isOwn)),
    allTools: () => shown(current().tools.describe()),
    toolsOf(at) {
      const { tools } = current();
      const { sourceInfo } = sources[Number(at)] ?? {};
      return shown(
        tools.describe().filter(({ name }) => sourceInfo && tools.get(name)?.owner?.sourceInfo === sourceInfo),
      );
    },
    activeTools: () => current().tools.activeNames(),
    setActiveTools: (names) => void current().tools.setActive(checked(Type.Array(Type.String()), names)),
    stats: () => shown({ ...sessionStats(current().log), contextUsage: contextUsage(current()) }),
    dispose: () => runAs(agent, () => runtime.close()),
  };
}
