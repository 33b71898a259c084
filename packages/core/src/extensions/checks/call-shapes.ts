import { Kind, type TSchema, Type, TypeRegistry } from "@sinclair/typebox";
import { THINKING_LEVELS } from "../../ai/types.ts";
import { ProviderSchema } from "../../models/models-file.ts";
import {
  Amount,
  Callback,
  Content,
  CustomInput,
  Data,
  type Expose,
  Fields,
  Flag,
  messageShapes,
  Name,
  Optional,
  Options,
  object,
  oneOf,
  Parameters,
  Text,
  TextFields,
  Texts,
  ToolResult,
  Usage,
} from "../shapes.ts";
import { WidgetSchema } from "../widget-schema.ts";
import { dataOnly } from "./data-only.ts";

TypeRegistry.Set("AbortSignal", (_, value) => value instanceof AbortSignal);
const Signal = Type.Unsafe({ [Kind]: "AbortSignal" });
const Level = oneOf(...THINKING_LEVELS);
const ModelName = object({ provider: Name, id: Name });
const Result = Optional(Type.Union([Text, ToolResult]));
/** A function that is told of something, and gets only data. */
const Listener = Callback({ given: (args) => dataOnly(args) });

const Tool = object(
  {
    name: Text,
    parameters: Parameters,
    execute: Callback({
      given: ([id, input, signal, onUpdate, ctx], expose) => [
        ...dataOnly([id, input, signal]),
        expose("onUpdate", onUpdate, [ToolResult]),
        ctx,
      ],
      returns: Result,
    }),
  },
  {
    ...{ label: Text, description: Text, promptSnippet: Text, promptGuidelines: Texts, defaultActive: Flag },
    executionMode: oneOf("sequential", "parallel"),
    exposure: oneOf("direct", "model-only", "codemode", "deferred", "hidden"),
    annotations: Fields,
    namespace: object({ name: Name }, { description: Text }),
    keepsDigits: Flag,
    prepareArguments: Callback({ returns: Data }),
    ...{ renderShell: oneOf("default", "self"), renderCall: Callback(), renderResult: Callback() },
  },
);

/** The options of a request, without the user's proxy, whose address can hold a password. */
function requestOptions(options: unknown, expose: Expose): object {
  const { onPayload, onResponse, onProviderStreamEvent, ...rest } = Object(options);
  const payloadHook = expose("onPayload", onPayload, [Data]);
  return {
    ...dataOnly({ ...rest, proxy: undefined }),
    onPayload: payloadHook && (async (payload: unknown) => dataOnly(await payloadHook(payload))),
    onResponse: expose("onResponse", onResponse, [object({ status: Amount, headers: TextFields })]),
    onProviderStreamEvent: expose("onProviderStreamEvent", onProviderStreamEvent, [Data]),
  };
}

/** Its other fields would be stored as the provider's key, which may be a command. */
const SignIn = object(
  { access: Text, expires: Amount },
  { refresh: Text, type: Type.Literal("oauth"), key: Type.Undefined(), env: Type.Undefined() },
);

function loginCallbacks(callbacks: unknown, expose: Expose): object {
  const shapes = {
    onAuth: [object({ url: Text }, { instructions: Text })],
    onDeviceCode: [object({ userCode: Text, verificationUri: Text })],
    onProgress: [Text],
    onPrompt: [object({ message: Text }, { placeholder: Text })],
    onManualCodeInput: [],
    onSelect: [object({ message: Text, options: Type.Array(object({ id: Text, label: Text })) })],
  };
  const { signal, ...own } = Object(callbacks);
  const exposed = Object.entries(shapes).map(([name, each]) => [name, expose(name, own[name], each)]);
  return { ...Object.fromEntries(exposed), signal };
}

const providerShape = (): TSchema =>
  Options({
    ...ProviderSchema.properties,
    // Kept so that it is refused, not dropped unseen.
    refreshModels: Callback(),
    streamSimple: Callback({
      given: ([model, context, options], expose) => [...dataOnly([model, context]), requestOptions(options, expose)],
    }),
    oauth: Options({
      name: Text,
      login: Callback({ given: ([callbacks], expose) => [loginCallbacks(callbacks, expose)], returns: SignIn }),
      refreshToken: Callback({ returns: SignIn }),
      getApiKey: Callback({ returns: Text }),
      modifyModels: Callback(),
    }),
  });

const Completions = Optional(Type.Array(object({ value: Text }, { label: Text, description: Text })));
const Outcome = Optional(Options({ output: Text, exitCode: Type.Integer({ minimum: 0, maximum: 255 }) }));
const options = (fields: Record<string, TSchema>): TSchema => Optional(Options(fields));
const Dialog = options({ signal: Signal, timeout: Amount });
const Size = Type.Union([Amount, Type.String({ pattern: "^\\d{1,3}(\\.\\d+)?%$" })]);
const overlayShape = (): TSchema =>
  Options({
    ...{ width: Size, maxHeight: Size, row: Size, col: Size, minWidth: Amount, offsetX: Amount, offsetY: Amount },
    anchor: Type.String({ pattern: "^(center|(top|bottom)-(left|right|center)|(left|right)-center)$" }),
    margin: Type.Union([Amount, Options({ top: Amount, right: Amount, bottom: Amount, left: Amount })]),
    nonCapturing: Flag,
  });
const withSession = Callback();

const sendMessage = (): TSchema[] => [
  CustomInput,
  options({ triggerTurn: Flag, deliverAs: oneOf("steer", "followUp", "nextTurn") }),
];
const sendUserMessage = (): TSchema[] => [
  Content,
  options({ deliverAs: oneOf("steer", "followUp"), expandPromptTemplates: Flag }),
];
const request = (): TSchema[] => [
  ModelName,
  messageShapes().Transcript,
  options({
    ...{ signal: Signal, reasoning: Level, reasoningEffort: Level, temperature: Amount, maxTokens: Amount },
    ...{ timeoutMs: Amount, cacheRetention: oneOf("none", "short", "long") },
    thinkingBudgets: Options(Object.fromEntries(THINKING_LEVELS.map((level) => [level, Amount]))),
    // It is sent in a header.
    sessionId: Type.String({ pattern: "^[ -~]{0,256}$" }),
    ...{ onPayload: Callback(), onResponse: Callback(), onProviderStreamEvent: Callback() },
  }),
];

/** Each row is built at its first use, since a start needs only a few. */
const CALL_SHAPES: Record<string, () => TSchema[]> = {
  "pi.on": () => [Name, Callback(), options({ priority: Amount })],
  "pi.registerTool": () => [Tool],
  "pi.registerCommand": () => [
    Name,
    object({ handler: Callback() }, { description: Text, getArgumentCompletions: Callback({ returns: Completions }) }),
  ],
  "pi.registerSubcommand": () => [Name, object({ handler: Callback({ returns: Outcome }) }, { description: Text })],
  "pi.registerShortcut": () => [Name, object({ handler: Callback() }, { description: Text })],
  "pi.registerFlag": () => [
    Name,
    object({ type: oneOf("boolean", "string") }, { description: Text, default: Type.Union([Flag, Text]) }),
  ],
  "pi.registerMessageRenderer": () => [Name, Callback()],
  "pi.registerEntryRenderer": () => [Name, Callback()],
  "pi.registerToolRenderer": () => [Callback()],
  "pi.registerMarkdownTransformer": () => [Callback(), options({ messageTypes: Texts })],
  "pi.registerProvider": () => [Type.String({ pattern: "^\\w[\\w.-]{0,63}$" }), providerShape()],
  "pi.setActiveTools": () => [Texts],
  "pi.sendMessage": sendMessage,
  "pi.sendUserMessage": sendUserMessage,
  "pi.appendEntry": () => [Name, Data],
  "pi.appendUsage": () => [object({ kind: Name, provider: Name, model: Name, usage: Usage }, { note: Text })],
  "pi.setSessionName": () => [Text],
  "pi.setLabel": () => [Name, Optional(Text)],
  "pi.setModel": () => [ModelName],
  "pi.setThinkingLevel": () => [Level],
  "pi.events.emit": () => [Name, Data],
  "pi.events.on": () => [Name, Listener, options({ open: Flag })],

  "ctx.compact": () => [options({ customInstructions: Text, onComplete: Listener, onError: Listener })],
  "ctx.executeTool": () => [Name, Optional(Fields), options({ signal: Signal, onUpdate: Listener })],
  "ctx.newSession": () => [options({ parentSession: Text, setup: Callback(), withSession })],
  "ctx.fork": () => [Name, options({ position: oneOf("before", "at"), withSession })],
  "ctx.navigateTree": () => [
    Name,
    options({ summarize: Flag, customInstructions: Text, replaceInstructions: Flag, label: Text }),
  ],
  "ctx.switchSession": () => [Text, options({ withSession })],
  "ctx.sendMessage": sendMessage,
  "ctx.sendUserMessage": sendUserMessage,

  "ctx.ui.select": () => [Text, Texts, Dialog],
  "ctx.ui.confirm": () => [Text, Optional(Text), Dialog],
  "ctx.ui.input": () => [Text, Optional(Text), Dialog],
  "ctx.ui.editor": () => [Text, Optional(Text)],
  "ctx.ui.notify": () => [Type.Union([Text, Amount, Flag]), Optional(Name)],
  "ctx.ui.setStatus": () => [Name, Optional(Type.Union([Text, ...WidgetSchema.anyOf]))],
  "ctx.ui.setWidget": () => [
    Name,
    Optional(Type.Union([Texts, Callback(), ...WidgetSchema.anyOf])),
    options({ placement: Name }),
  ],
  "ctx.ui.setHeader": () => [Optional(Callback())],
  "ctx.ui.setFooter": () => [Optional(Type.Union([Callback(), ...WidgetSchema.anyOf]))],
  "ctx.ui.setTitle": () => [Text],
  "ctx.ui.setWorkingMessage": () => [Optional(Text)],
  "ctx.ui.setWorkingVisible": () => [Flag],
  "ctx.ui.setWorkingIndicator": () => [options({ frames: Texts, intervalMs: Amount })],
  "ctx.ui.setHiddenThinkingLabel": () => [Optional(Text)],
  "ctx.ui.setToolsExpanded": () => [Flag],
  "ctx.ui.custom": () => [
    Callback(),
    options({
      overlay: Flag,
      overlayOptions: Type.Union([overlayShape(), Callback({ returns: Optional(overlayShape()) })]),
      onHandle: Callback(),
    }),
  ],
  "ctx.ui.setEditorText": () => [Text],
  "ctx.ui.pasteToEditor": () => [Text],
  "ctx.ui.onTerminalInput": () => [Callback()],
  "ctx.ui.addAutocompleteProvider": () => [Callback()],
  "ctx.ui.setEditorComponent": () => [Optional(Callback())],
  "ctx.ui.setTheme": () => [Type.Union([Name, object({ name: Name })])],

  "ctx.modelRegistry.stream": request,
  "ctx.modelRegistry.streamSimple": request,
  "ctx.modelRegistry.complete": request,
  "ctx.modelRegistry.getApiKeyAndHeaders": () => [ModelName],
  "ctx.modelRegistry.getApiKeyForProvider": () => [Text],
  "ctx.modelRegistry.getProviderAuth": () => [Text],

  "sessionManager.appendMessage": () => [messageShapes().StoredMessage],
  "sessionManager.appendCustomEntry": () => [Name, Data],
  "sessionManager.appendCustomMessageEntry": () => [Name, Content, Optional(Flag), Data],
  "sessionManager.appendSessionInfo": () => [Text],
  "sessionManager.appendLabelChange": () => [Name, Optional(Text)],
  "sessionManager.appendThinkingLevelChange": () => [Level],
  "sessionManager.appendModelChange": () => [Name, Name],
};

const built = new Map<string, TSchema[] | undefined>();

/** The arguments of a member that keeps them or acts on them. Any other member gets its arguments as plain data. */
export function callShapes(use: string): TSchema[] | undefined {
  if (!built.has(use)) built.set(use, CALL_SHAPES[use]?.());
  return built.get(use);
}

/** The members whose result is not copied. Each is made for the one extension, or holds no rights. */
export const LIVE_RESULTS: ReadonlySet<string> = new Set([
  ..."pi.on pi.events pi.events.on ctx.ui ctx.ui.theme ctx.ui.getTheme ctx.ui.custom ctx.sessionManager".split(" "),
  "ctx.sessionManager.getTree",
  "ctx.ui.onTerminalInput",
  ..."ctx.modelRegistry ctx.modelRegistry.stream ctx.modelRegistry.streamSimple ctx.modelRegistry.getProvider".split(
    " ",
  ),
]);
