// The shapes of what a confined extension hands to pi. A start with no such extension never loads them.
// Each holds what pi acts on, stores or sends to a model. Other fields pass, as data.

import { type TSchema, Type } from "@sinclair/typebox";
import { once } from "../base/lazy.ts";

export type Shapes = Record<string, TSchema>;
export type Callable = (...args: unknown[]) => unknown;

/** Wraps a function of pi's, so that the extension can call it only with these shapes. */
export type Expose = (use: string, target: unknown, shapes: TSchema[]) => Callable | undefined;

export interface CallbackRules {
  /** What the extension's function gets, of the arguments that pi passes. By default, all of them. */
  given?(args: unknown[], expose: Expose): unknown[];
  returns?: TSchema;
}

/** A place where an extension may hand over a function. */
export const Callback = (rules: CallbackRules = {}): TSchema => Type.Function([], Type.Unknown(), { rules });

/** The same fields, each of which may be left out. `Type.Partial` takes milliseconds more of each start. */
const optionally = (fields: Shapes): Shapes =>
  Object.fromEntries(Object.entries(fields).map(([key, shape]) => [key, Type.Optional(shape)]));

export const Options = (fields: Shapes): TSchema => Type.Object(optionally(fields));

/** About a million tokens, which no model could read beside anything else. */
const MAX_TEXT = 4_000_000;

export const { Intersect, Optional, Union } = Type;
export const Text = Type.String({ maxLength: MAX_TEXT });
export const Name = Type.String({ minLength: 1, maxLength: 256 });
export const Flag = Type.Boolean();
export const Amount = Type.Number();
export const Data = Optional(Type.Unknown());
export const Texts = Type.Array(Text);
/** `Type.Record` would leave a key with a line break unchecked. */
const recordOf = (shape: TSchema): TSchema => Type.Object({}, { additionalProperties: shape });
export const Fields = Type.Object({});
export const TextFields = recordOf(Text);
export const oneOf = (...words: readonly string[]): TSchema => Type.Union(words.map((word) => Type.Literal(word)));

/** An object with the `needed` fields, and perhaps the `optional` ones. */
export const object = (needed: Shapes, optional: Shapes = {}): TSchema =>
  Type.Object({ ...needed, ...optionally(optional) });
/** The same for one branch of a union, which the field `key` tells apart. */
export const taggedBy =
  (key: string) =>
  (tag: string, needed: Shapes = {}, optional: Shapes = {}): TSchema =>
    object({ [key]: Type.Literal(tag), ...needed }, optional);
const ofType = taggedBy("type");

const TextBlock = ofType("text", { text: Text }, { textSignature: Text });
const ImageBlock = ofType("image", { data: Type.String({ pattern: "^[\\w+/=\\s-]*$" }), mimeType: Name });
export const Blocks = Type.Array(Type.Union([TextBlock, ImageBlock]));
export const Content = Type.Union([Text, Blocks]);

const amounts = { input: Amount, output: Amount, cacheRead: Amount, cacheWrite: Amount };
export const Usage = object(
  { ...amounts, cost: object({ total: Amount }, amounts) },
  { totalTokens: Amount, reasoning: Amount, cacheWrite1h: Amount },
);

export const ToolResult = Options({ content: Content, usage: Usage, isError: Flag, terminate: Flag });

/** The keywords that providers check. One tool that they reject fails every request. */
const JsonSchema = Type.Recursive((This) => {
  const Part = Type.Union([This, Flag]);
  const Parts = Type.Array(Part);
  const NamedParts = recordOf(Part);
  const Kind = oneOf("object", "array", "string", "number", "integer", "boolean", "null");
  return Options({
    type: Type.Union([Kind, Type.Array(Kind)]),
    description: Text,
    required: Texts,
    enum: Type.Array(Type.Unknown()),
    pattern: Text,
    $ref: Text,
    items: Type.Union([Part, Parts]),
    additionalProperties: Part,
    ...{ properties: NamedParts, patternProperties: NamedParts, $defs: NamedParts, definitions: NamedParts },
    ...{ anyOf: Parts, oneOf: Parts, allOf: Parts, prefixItems: Parts },
    ...{ minimum: Amount, maximum: Amount, minLength: Amount, maxLength: Amount, minItems: Amount, maxItems: Amount },
  });
});
export const Parameters = Type.Intersect([Options({ type: Type.Literal("object") }), JsonSchema]);

const customFields = { content: Content, display: Flag };
export const CustomInput = object({ customType: Text }, customFields);

export const Images = Optional(Type.Array(ImageBlock));
export const ExitCode = Optional(Type.Integer());
export const NullableTexts = recordOf(Type.Union([Text, Type.Null()]));

export const promptOptions = (): TSchema =>
  object(
    {
      ...{ appendSystemPrompt: Text, cwd: Text, selectedTools: Texts, promptGuidelines: Texts },
      ...{ toolSnippets: TextFields, toolGuidelines: recordOf(Texts), sections: TextFields },
      contextFiles: Type.Array(object({ path: Text, content: Text })),
      skills: Type.Array(object({ name: Text, description: Text, filePath: Text })),
    },
    { customPrompt: Text, forceSystemPrompt: Text },
  );

export const bashOperations = (): TSchema =>
  object({
    exec: Callback({
      given([command, cwd, options], expose) {
        const { signal, timeout, onData } = Object(options);
        const Chunk = Type.Union([Type.String(), Type.Uint8Array()]);
        return [command, cwd, { signal, timeout, onData: expose("onData", onData, [Chunk]) }];
      },
      returns: Options({ exitCode: ExitCode }),
    }),
  });

const ofRole = taggedBy("role");

/** Most runs need none of these, and building them would slow every start. */
export const messageShapes = once(() => {
  const ToolCall = ofType(
    "toolCall",
    { id: Text, name: Text },
    { arguments: Fields, argumentsError: Text, thoughtSignature: Text },
  );
  const Thinking = ofType("thinking", { thinking: Text }, { thinkingSignature: Text, redacted: Flag });
  const ReplyBlocks = Type.Array(Type.Union([TextBlock, Thinking, ToolCall]));

  const Tools = Type.Array(object({ name: Name }, { description: Text, parameters: Fields }));

  const replyFields = {
    usage: Usage,
    stopReason: oneOf("pending", "stop", "length", "toolUse", "error", "aborted"),
  };
  const replyExtras = {
    ...{ api: Text, provider: Text, model: Text, errorMessage: Text, timestamp: Amount },
    failure: object({ kind: Name }, { retryAfterMs: Amount }),
  };
  const Reply = ofRole("assistant", { content: ReplyBlocks, ...replyFields }, replyExtras);

  const otherRoles = [
    ofRole("user", { content: Content }),
    ofRole("toolResult", { toolCallId: Text, content: Blocks }, { toolName: Text, isError: Flag, usage: Usage }),
    ofRole("custom", { customType: Text }, customFields),
    ofRole("bashExecution", { command: Text, output: Text }, { fullOutputPath: Text }),
    ofRole("branchSummary", { summary: Text }),
    ofRole("compactionSummary", { summary: Text }),
    ofRole(
      "system",
      {},
      {
        content: Content,
        sections: NullableTexts,
        toolsAdded: Tools,
        toolsRemoved: Type.Array(object({ name: Name })),
      },
    ),
  ];
  /** A message for the session to keep. */
  const StoredMessage = Type.Union([Reply, ...otherRoles]);

  const knownRoles = [Reply, ...otherRoles].map((shape) => shape.properties.role.const).join("|");
  /** Messages for one request. A reply needs no counts there, and a role that pi does not know is left out of it. */
  const Messages = Type.Array(
    Type.Union([
      ofRole("assistant", { content: ReplyBlocks }),
      ...otherRoles,
      object({ role: Type.String({ pattern: `^(?!(${knownRoles})$)` }) }),
    ]),
  );
  const Transcript = object({ messages: Messages }, { systemPrompt: Text, tools: Tools });

  const StreamEvent = Type.Union([
    ofType("done", { reason: oneOf("stop", "length", "toolUse"), message: Reply }),
    ofType("error", { reason: oneOf("error", "aborted"), error: Reply }),
    ofType("start", { partial: Reply }),
    ...["text", "thinking", "toolcall"].flatMap((kind) => [
      ofType(`${kind}_start`, { contentIndex: Amount, partial: Reply }),
      ofType(`${kind}_delta`, { contentIndex: Amount, partial: Reply, delta: Text }),
      ofType(`${kind}_end`, { contentIndex: Amount, partial: Reply }, { content: Text, toolCall: ToolCall }),
    ]),
  ]);

  const Replacement = Type.Union([Type.Null(), object({ content: Type.Union([Content, ReplyBlocks]) })]);
  const EntryDrafts = Type.Array(
    Type.Union([
      ofType("custom", { customType: Text }),
      ofType("custom_message", { customType: Text, content: Content }, { display: Flag }),
      ofType("context_edit", { targetId: Name, replacement: Replacement }),
      ofType(
        "compaction",
        { summary: Text },
        { firstKeptEntryId: Type.Union([Text, Type.Null()]), usage: Usage, systemMessage: Type.Undefined() },
      ),
    ]),
  );
  return { StoredMessage, Messages, Transcript, StreamEvent, EntryDrafts };
});
