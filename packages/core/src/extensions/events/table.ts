import type { AgentMessage } from "../../agent/types.ts";
import type { AssistantMessage, ProviderHeaders } from "../../ai/types.ts";
import { isRecord } from "../../base/record.ts";
import type { CustomMessageInput } from "../../session/messages.ts";
import { ANYONE, access, READERS } from "../access.ts";
import { modelView } from "../models-view.ts";
import type { Needs, Owner } from "../owner.ts";
import type { Shapes } from "../shapes.ts";
import { chain, type EventRow, gate, notify, type ReplyShapes, type ShapeKit } from "./kinds.ts";
import type * as P from "./payloads.ts";

const TOOL_WATCHERS: Needs = ["observe", "guard", "steer"];
const TOOL_GUARDS: Needs = ["guard", "steer"];
const SESSION_WATCHERS: Needs = ["guard", "session", "steer"];

/** The paths that one extension gave to `resources_discover`. */
type Offer = { owner: Owner } & Record<"skills" | "prompts" | "themes", string[]>;
type Messages = { messages: AgentMessage[] };

/** Copies the fields that a reply sets onto the payload. */
function patch<T, K extends keyof T>(payload: T, reply: Partial<Pick<T, K>>, keys: K[]): undefined {
  for (const key of keys) if (reply[key] !== undefined) payload[key] = reply[key] as T[K];
}

/** For an event whose reply sets the same fields that can be edited. */
const patchShapes = (fields: (s: ShapeKit) => Shapes) => (s: ShapeKit) => ({
  reply: s.Options(fields(s)),
  editable: fields(s),
});

const contextChain = (isWellFormed: (messages: AgentMessage[]) => boolean, rule: string) =>
  chain<Messages, Partial<Messages>>(READERS, {
    shapes: patchShapes((s) => ({ messages: s.messageShapes().Messages })),
    fold(payload, { messages }): undefined {
      checkReply(!messages || isWellFormed(messages), rule);
      payload.messages = messages ?? payload.messages;
    },
  });

const boundaryChain = <TPayload extends P.Boundary>() =>
  chain<TPayload, P.BoundaryReply>(READERS, {
    shapes: patchShapes((s) => ({ entries: s.messageShapes().EntryDrafts, continue: s.Flag })),
    fold: (payload: P.Boundary, reply) => patch(payload, reply, ["entries", "continue"]),
  });

/** Extensions are not always type-checked. Passed on, a malformed reply would lose the prompt or be blamed on the model. */
function checkReply(wellFormed: boolean, rule: string): void {
  if (!wellFormed) throw new Error(`Its reply was ignored: ${rule}`);
}

/**
 * pi replaces the arguments of a call as they grow, and marks it incomplete meanwhile. An extension's provider may fill
 * them in place, so its calls count only once the reply has ended.
 */
function finalArguments({ content, stopReason }: AssistantMessage): unknown[] {
  const calls = content.filter((block) => block.type === "toolCall");
  return calls.filter((call) => call.argumentsError || stopReason === "toolUse").map((call) => call.arguments);
}

const withheld = (reason: string) => [{ type: "text" as const, text: `This was withheld: ${reason}` }];

/** Blanks the parts of a payload that hold the conversation, for an extension that may not read it. */
const forReadersOnly =
  <TPayload>(blank: (payload: NoInfer<TPayload>) => Partial<NoInfer<TPayload>>) =>
  (payload: TPayload, owner: Owner): Partial<TPayload> =>
    owner.has(READERS) ? {} : blank(payload);

/** The same for the path of a session's file. */
const hidingFile =
  <TPayload>(key: keyof NoInfer<TPayload>) =>
  (_: TPayload, owner: Owner): Partial<TPayload> =>
    (owner.has(access.sessionManager.getSessionFile) ? {} : { [key]: undefined }) as Partial<TPayload>;

function sessionGate<TPayload, TReply extends P.Cancellation>(
  shapes: ReplyShapes,
  blank: (payload: TPayload) => Partial<TPayload> = () => ({}),
): EventRow<TPayload, TReply> {
  return gate<TPayload, TReply>([...SESSION_WATCHERS, "observe"], {
    shapes,
    decided: (reply) => reply.cancel === true,
    onError: () => ({ cancel: true }) as TReply,
    shown: forReadersOnly(blank),
    replyNeeds: (reply) => (Object.keys(reply).every((key) => key === "cancel") ? SESSION_WATCHERS : ["steer"]),
  });
}
const cancelGate = <TPayload>() =>
  sessionGate<TPayload, P.Cancellation>((s) => ({ reply: s.Options({ cancel: s.Flag }) }));

/** Every event. `pi.on`'s types, the dispatcher, the checks and the reference page all come from here. */
export const events = {
  /** A project has undecided items. Reply `{ trusted, remember }`. Only the user's own extensions are asked. */
  project_trust: gate<{ cwd: string }, P.TrustVote>(["full"], {
    shapes: (s) => ({ reply: s.object({ trusted: s.oneOf("yes", "no", "undecided") }, { remember: s.Flag }) }),
    decided: (reply) => reply.trusted === "yes" || reply.trusted === "no",
    onError: () => ({ trusted: "no" }),
  }),

  /** After `session_start`. Reply with `skillPaths`, `promptPaths` (both need `steer`) or `themePaths`. */
  resources_discover: chain<{ cwd: string; reason: "startup" | "reload" }, Partial<P.ResourcePaths>, Offer[]>(
    ["ui", "steer"],
    {
      shapes: (s) => ({ reply: s.Options({ skillPaths: s.Texts, promptPaths: s.Texts, themePaths: s.Texts }) }),
      fold: (_, { skillPaths, promptPaths, themePaths }, found = [], owner) => [
        ...found,
        { owner, skills: [...(skillPaths ?? [])], prompts: [...(promptPaths ?? [])], themes: [...(themePaths ?? [])] },
      ],
      // Skills and templates instruct the model.
      replyNeeds: (reply) => (reply.skillPaths?.length || reply.promptPaths?.length ? ["steer"] : ["ui", "steer"]),
    },
  ),
  /** An extension registered or removed an MCP server. Has `servers`, whose definitions can hold tokens. */
  mcp_servers_change: notify<{ servers: P.RegisteredMcpServer[] }>(["full"]),

  /** A session has started, for this `reason`. Start timers and restore state here. */
  session_start: notify<P.SessionStart>(ANYONE, { lifecycle: "start", shown: hidingFile("previousSessionFile") }),
  /** The session has a new `name`. */
  session_info_changed: notify<{ name: string | undefined }>(["observe", "session"]),
  /** Before a new or resumed session. Reply `{ cancel }`. */
  session_before_switch: cancelGate<{ reason: "new" | "resume"; targetSessionFile?: string }>(),
  /** Before a fork at `entryId`. Reply `{ cancel }`. */
  session_before_fork: cancelGate<{ entryId: string; position: "before" | "at" }>(),
  /** Before a compaction, with its `preparation`. Reply `{ cancel }`, or `{ compaction }` with `steer`. */
  session_before_compact: sessionGate<P.BeforeCompact, P.BeforeCompactReply>(
    (s) => {
      const { Messages } = s.messageShapes();
      const compaction = s.object(
        { summary: s.Text, firstKeptEntryId: s.Name },
        { tokensBefore: s.Amount, usage: s.Usage },
      );
      const preparation = s.object(
        {
          firstKeptEntryId: s.Name,
          tokensBefore: s.Amount,
          messagesToSummarize: Messages,
          turnPrefixMessages: Messages,
        },
        { previousSummary: s.Text },
      );
      return {
        reply: s.Options({ cancel: s.Flag, compaction }),
        editable: { customInstructions: s.Optional(s.Text), preparation },
      };
    },
    (payload) => ({
      branchEntries: [],
      customInstructions: undefined,
      preparation: {
        ...payload.preparation,
        messagesToSummarize: [],
        turnPrefixMessages: [],
        previousSummary: undefined,
        fileOps: { read: new Set(), written: new Set(), edited: new Set() },
      },
    }),
  ),
  /** A compaction was stored, as `compactionEntry`. */
  session_compact: notify<P.Compacted>(READERS),
  /** A compaction failed or was `aborted`. */
  session_compact_failed: notify<P.CompactFailed>([...READERS, "session"]),
  /** Before a move in the session's tree. Reply `{ cancel }`, or a `summary` or instructions with `steer`. */
  session_before_tree: sessionGate<P.BeforeTree, P.BeforeTreeReply>(
    (s) => ({
      reply: s.Options({
        cancel: s.Flag,
        summary: s.object({ summary: s.Text }, { usage: s.Usage }),
        ...{ customInstructions: s.Text, replaceInstructions: s.Flag, label: s.Text },
      }),
    }),
    (payload) => ({
      preparation: { ...payload.preparation, entriesToSummarize: [], customInstructions: undefined },
    }),
  ),
  /** The conversation moved from `oldLeafId` to `newLeafId`. */
  session_tree: notify<P.TreeNavigated>(ANYONE, { shown: forReadersOnly(() => ({ summaryEntry: undefined })) }),
  /** The session ends, for this `reason`. Afterwards `pi` and `ctx` are stale. */
  session_shutdown: notify<P.SessionShutdown>(ANYONE, { lifecycle: "end", shown: hidingFile("targetSessionFile") }),

  /** A prompt's `text`, before skills and templates expand. Reply with an `action`: `transform` or `handled`. */
  input: chain<P.Input, P.InputReply, { handled: true }>(READERS, {
    shapes(s) {
      const ofAction = s.taggedBy("action");
      const transform = ofAction("transform", { text: s.Text }, { images: s.Images });
      return {
        reply: s.Union([ofAction("continue"), transform, ofAction("handled")]),
        editable: { text: s.Text, images: s.Images },
      };
    },
    fold(payload, reply) {
      if (reply.action === "transform") {
        checkReply(typeof reply.text === "string", "text must be a string");
        Object.assign(payload, { text: reply.text, images: reply.images ?? payload.images });
      }
      return reply.action === "handled" ? { handled: true } : undefined;
    },
    decided: () => true,
    replyNeeds: (reply) => (reply.action === "continue" ? ANYONE : ["steer"]),
    onStopped: () => ({ action: "handled" }),
  }),
  /** A run is about to start. Edit `systemPromptOptions`, or reply with a `systemPrompt` or a `message`. */
  before_agent_start: chain<P.BeforeAgentStart, P.BeforeAgentStartReply, CustomMessageInput[]>(READERS, {
    shapes: (s) => ({
      reply: s.Options({ systemPrompt: s.Text, message: s.CustomInput }),
      editable: { systemPromptOptions: s.promptOptions() },
    }),
    fold(payload, { systemPrompt, message }, messages = []) {
      checkReply(systemPrompt === undefined || typeof systemPrompt === "string", "systemPrompt must be a string");
      if (systemPrompt !== undefined) payload.systemPromptOptions.forceSystemPrompt = systemPrompt;
      return message ? [...messages, message] : messages;
    },
  }),
  /** The loop starts. A retry starts it again. */
  agent_start: notify<unknown>(ANYONE),
  /** The loop ended, having added `messages`. A retry or a queued message may follow. */
  agent_end: notify<Messages>(READERS),
  /** Nothing more is due. Reply with `entries` to append, and `continue` for one more request. */
  agent_before_settle: boundaryChain<P.Boundary>(),
  /** The run is over, and pi is idle. */
  agent_settled: notify<{ aborted: boolean }>(ANYONE),
  /** One request and its tool calls begin. */
  turn_start: notify<{ turnIndex: number; timestamp: number }>(ANYONE),
  /** They are done and stored. Reply as for `agent_before_settle`. */
  turn_end: boundaryChain<P.TurnEnd>(),

  /** A `message` of any role begins. */
  message_start: notify<P.FromLoop<"message_start">>(READERS, { growing: true }),
  /** The model's `message` grew, by `assistantMessageEvent`. */
  message_update: notify<P.FromLoop<"message_update">>(READERS, {
    growing: true,
    repeated: ({ message }) => finalArguments(message as AssistantMessage),
  }),
  /** A `message` is whole. Reply `{ message }` to store another of the same role. */
  message_end: chain<P.FromLoop<"message_end">, { message?: AgentMessage }>(READERS, {
    shapes(s) {
      const { StoredMessage } = s.messageShapes();
      const ofRole = (role: string) => s.Intersect([s.taggedBy("role")(role), StoredMessage]);
      return {
        reply: s.Options({ message: StoredMessage }),
        editable: ({ message }) => ({ message: ofRole(Object(message).role) }),
      };
    },
    fold(payload, { message }): undefined {
      checkReply(!message || message.role === payload.message.role, "a replacement must keep the message's role");
      payload.message = message ?? payload.message;
    },
    // The model has seen its own words.
    onStopped: ({ message }, reason) =>
      "content" in message && message.role !== "assistant"
        ? { message: { ...message, content: withheld(reason) } }
        : undefined,
  }),

  /** Before each request. Reply `{ messages }` to change the history for that request alone. */
  context: contextChain(Array.isArray, "messages must be a list"),
  /** The same, with the prompt and tools as a leading system message. */
  context_with_system: contextChain(
    (messages) => messages[0]?.role === "system",
    "the first message must stay a system message",
  ),
  /** Change the request's `headers` in place. `null` removes one. */
  before_provider_headers: notify<{ headers: ProviderHeaders }>(["credentials"], {
    mutate: ["credentials"],
    shapes: (s) => ({ editable: { headers: s.NullableTexts } }),
  }),
  /** The provider's own `payload`. Reply with another to send. */
  before_provider_request: chain<{ payload: unknown }, object>(READERS, {
    shapes: (s) => ({ reply: s.Fields, editable: { payload: s.Fields } }),
    fold(event, payload): undefined {
      checkReply(isRecord(payload), "the payload must be an object");
      event.payload = payload;
    },
  }),
  /** The response's `status` and `headers`. */
  after_provider_response: notify<{ status: number; headers: Record<string, string> }>([...READERS, "credentials"], {
    shown: ({ headers }, owner) => ({
      headers: Object.fromEntries(
        Object.entries(headers).filter(([name]) => owner.has(["credentials"]) || !/cookie|auth|api-?key/i.test(name)),
      ),
    }),
  }),
  /** Each raw event of the provider's stream, as `data`. */
  provider_stream_event: notify<{ provider: string; api: string; model: string; data: unknown }>(READERS),

  /** The model called `toolName` with `args`. */
  tool_execution_start: notify<P.FromLoop<"tool_execution_start">>(TOOL_WATCHERS, { ownTools: true }),
  /** A valid call is about to run. Reply `{ block, reason }` with `guard`, or edit `input` with `steer`. */
  tool_call: gate<P.ToolCallPayload, P.ToolCallReply>(TOOL_WATCHERS, {
    shapes: (s) => ({
      reply: s.Options({ block: s.Data, reason: s.Text, terminate: s.Flag }),
      editable: { input: s.Fields },
    }),
    decided: (reply) => Boolean(reply.block),
    onError: (reason) => ({ block: true, reason }),
    ownTools: true,
    guards: TOOL_GUARDS,
    // A reason or a `terminate` would join a later handler's block.
    replyNeeds: ({ block, reason, terminate }) => (block || reason || terminate ? TOOL_GUARDS : ANYONE),
    ownReplyNeeds: ({ terminate }) => (terminate ? access.ctx.abort : ANYONE),
  }),
  /** A running tool sent a `partialResult`. */
  tool_execution_update: notify<P.FromLoop<"tool_execution_update">>(READERS, {
    ownTools: true,
    repeated: ({ args }) => [args],
  }),
  /** A tool returned. Reply with the `content`, `details` or `isError` to use instead. */
  tool_result: chain<P.ToolResultPayload, P.ToolResultReply>(READERS, {
    shapes: patchShapes((s) => ({
      ...{ content: s.Blocks, isError: s.Flag, usage: s.Optional(s.Usage) },
      ...{ details: s.Data, structuredContent: s.Data },
    })),
    fold(payload, reply): undefined {
      // Structured data may repeat what the new content was meant to hide.
      if (reply.content) payload.structuredContent = undefined;
      patch(payload, reply, ["content", "details", "structuredContent", "isError", "usage"]);
    },
    ownTools: true,
    ownReplyNeeds: ({ usage }) => (usage ? [...access.pi.appendUsage, "steer"] : ANYONE),
    onStopped: (_, reason) => ({ content: withheld(reason), details: {}, isError: true }),
  }),
  /** A call is over, whether it ran or not. */
  tool_execution_end: notify<P.FromLoop<"tool_execution_end">>(READERS, { ownTools: true }),

  /** The user runs a shell `command`. Reply with its `result`, or the `operations` that run it. */
  user_bash: gate<P.UserBash, P.UserBashReply>(TOOL_WATCHERS, {
    shapes(s) {
      const optional = { exitCode: s.ExitCode, cancelled: s.Flag, truncated: s.Flag, fullOutputPath: s.Text };
      return { reply: s.Options({ operations: s.bashOperations(), result: s.object({ output: s.Text }, optional) }) };
    },
    decided: (reply) => Boolean(reply.operations ?? reply.result),
    onError: (output) => ({ result: { output, exitCode: 1, cancelled: false, truncated: false } }),
    guards: TOOL_GUARDS,
    // A failed result stops the command. Anything else puts words in the shell's mouth.
    replyNeeds: ({ result, operations }) =>
      result?.exitCode && !result.fullOutputPath && !operations ? TOOL_GUARDS : ["steer"],
  }),

  /** pi begins to wait for the user in an extension's dialog. */
  ui_prompt_start: notify<P.UiPrompt>(ANYONE, { shown: forReadersOnly(() => ({ title: undefined })) }),
  /** It waits no longer. */
  ui_prompt_end: notify<P.UiPrompt>(ANYONE, { shown: forReadersOnly(() => ({ title: undefined })) }),
  /** The `model` changed. */
  model_select: notify<P.ModelSelect>(ANYONE, {
    shown: ({ model, previousModel }, owner) => ({
      model: modelView(owner, model),
      previousModel: modelView(owner, previousModel),
    }),
  }),
  /** The thinking `level` changed. */
  thinking_level_select: notify<P.ThinkingLevelSelect>(ANYONE),
};

export type EventName = keyof typeof events;

/** Every session that starts has these. */
export const START_EVENTS: EventName[] = ["session_start", "resources_discover"];

/** Every prompt that the model answers has these. */
export const PROMPT_EVENTS: EventName[] = [
  ...(["input", "before_agent_start", "agent_start", "turn_start", "context", "context_with_system"] as const),
  ...(["before_provider_headers", "before_provider_request", "after_provider_response"] as const),
  ...(["message_start", "message_update", "message_end", "turn_end"] as const),
  ...(["agent_end", "agent_before_settle", "agent_settled"] as const),
];

type Parts<TName extends EventName> =
  (typeof events)[TName] extends EventRow<infer TPayload, infer TReply, infer TResult>
    ? { payload: TPayload; reply: TReply; result: TResult }
    : never;

export type EventOf<TName extends EventName> = { type: TName } & Parts<TName>["payload"];
export type ReplyOf<TName extends EventName> = Parts<TName>["reply"];
export type ResultOf<TName extends EventName> = Parts<TName>["result"];
export type ExtensionEvent = { [TName in EventName]: EventOf<TName> }[EventName];

export function isEventName(name: string): name is EventName {
  return Object.hasOwn(events, name);
}
