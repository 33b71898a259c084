import type { IncomingHttpHeaders } from "node:http";
import * as bedrock from "./model-server-bedrock.ts";
import * as gemini from "./model-server-gemini.ts";
import * as responses from "./model-server-responses.ts";
import { NAME, schemaFaults, signatureOf, type View } from "./model-server-wire.ts";

export const FORMATS = [
  "openai-completions",
  "anthropic-messages",
  "openai-responses",
  "google-generative-ai",
  "bedrock-converse-stream",
] as const;
export type Format = (typeof FORMATS)[number];

/** A request, read the same way whichever format it came in. */
export interface ModelRequest {
  format: Format;
  path: string;
  system: string;
  tools: string[];
  messages: { role: "user" | "assistant" | "tool"; text: string }[];
  toolResults: string[];
  headers: IncomingHttpHeaders;
  body: any;
}

const blocksOf = (content: any): any[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
const ofType = (content: any, type: string) => blocksOf(content).filter((block) => block.type === type);
const textOf = (content: any) =>
  ofType(content, "text")
    .map((block) => block.text)
    .join("\n");
const isSystem = (message: any) => message.role === "system" || message.role === "developer";

/** The request's own list, and then what Kimi's and Claude's system messages do to it. */
function offeredTools(body: any): string[] {
  const nameOf = (tool: any) => tool.name ?? tool.function.name;
  let names: string[] = (body.tools ?? []).filter((tool: any) => !tool.defer_loading).map(nameOf);
  for (const { tools = [], content } of body.messages.filter(isSystem)) {
    names.push(...tools.map(nameOf));
    for (const { type, tool } of blocksOf(content).filter((block) => block.tool)) {
      const { name } = tool.definition ?? tool;
      names = [...names.filter((other) => other !== name), ...(type === "tool_addition" ? [name] : [])];
    }
  }
  return names;
}

/** Chat Completions and Messages are alike enough for one reader. */
function chatView(body: any): View {
  const messages: ModelRequest["messages"] = body.messages.flatMap((message: any) => {
    if (isSystem(message)) return [];
    const results = ofType(message.content, "tool_result").map(({ content }) => ({
      role: "tool",
      text: textOf(content),
    }));
    const onlyResults = results.length > 0 && results.length === message.content.length;
    return onlyResults ? results : [...results, { role: message.role, text: textOf(message.content) }];
  });
  return {
    system: textOf(body.system ?? body.messages.find(isSystem)?.content),
    tools: offeredTools(body),
    messages,
  };
}

function* completionsFaults(body: any): Generator<string> {
  if (body.tools?.length === 0) yield "tools is empty";
  if (body.max_tokens && body.max_completion_tokens) yield "two output limits are set";
  for (const tool of body.tools ?? []) yield* schemaFaults(tool.function.parameters);
  const seen = new Set<string>();
  const open = new Set<string>();
  for (const message of body.messages) {
    if (message.role === "tool") {
      if (!open.delete(message.tool_call_id)) yield `result for ${message.tool_call_id} follows no call`;
      if (blocksOf(message.content).some((block) => block.type !== "text")) yield "a tool message holds only text";
      continue;
    }
    if (open.size > 0) yield `no result for ${[...open]}`;
    if (message.tool_calls?.length === 0) yield "tool_calls is empty";
    const [first] = message.tool_calls ?? [];
    if (/^gemini-3/.test(body.model) && first && !first.extra_content?.google?.thought_signature)
      yield "a call is missing its thought signature";
    if (message.tools && "content" in message) yield "a message with tools has no content";
    if (!message.content?.length && !message.tool_calls && !message.tools?.length)
      yield `empty ${message.role} message`;
    for (const { id, function: called } of message.tool_calls ?? []) {
      if (!id || id.length > 40 || seen.has(id)) yield `illegal or repeated call id ${id}`;
      if (!NAME.test(called.name)) yield `illegal tool name ${called.name}`;
      if (typeof called.arguments !== "string") yield "arguments is not a string";
      seen.add(id);
      open.add(id);
    }
  }
  if (open.size > 0) yield `no result for ${[...open]}`;
}

function* systemMessageFaults({ messages }: any, headers: IncomingHttpHeaders): Generator<string> {
  const betas = headers["anthropic-beta"] ?? "";
  if (messages.some((message: any) => message.output_config) && !betas.includes("mid-conversation-output-config"))
    yield "output_config: Extra inputs are not permitted";
  const spoken = messages.filter((message: any) => blocksOf(message.content).length > 0);
  for (const [index, { role, content }] of spoken.entries()) {
    if (role !== "system") continue;
    if (spoken[index - 1]?.role !== "user") yield "role 'system' must follow a 'user' message";
    if ((spoken[index + 1]?.role ?? "assistant") !== "assistant") yield "role 'system' must precede a reply";
    if (blocksOf(content).some((block) => block.tool) && !betas.includes("inline-tools-2026-09-15"))
      yield "tool changes need their beta header";
  }
}

function* messagesFaults(body: any, _path: string, headers: IncomingHttpHeaders): Generator<string> {
  yield* systemMessageFaults(body, headers);
  if (!(body.max_tokens > 0)) yield "max_tokens is required";
  const budget = body.thinking?.budget_tokens;
  if (budget < 1024 || budget >= body.max_tokens) yield "budget_tokens is out of range";
  if (body.messages[0]?.role !== "user") yield "the first message is not the user's";
  if (JSON.stringify(body).split('"cache_control":').length > 5) yield "more than four cache_control blocks";
  if (blocksOf(body.system).some((block) => !block.text.trim())) yield "empty system block";
  for (const tool of body.tools ?? []) yield* schemaFaults(tool.input_schema);
  const seen = new Set<string>();
  const open = new Set<string>();
  for (const message of body.messages) {
    const blocks = blocksOf(message.content);
    if (blocks.length === 0 && !message.output_config) yield `empty ${message.role} message`;
    const results = ofType(blocks, "tool_result");
    if (results.some((result, index) => blocks[index] !== result)) yield "results must come first";
    for (const result of results) {
      if (!open.delete(result.tool_use_id)) yield `result for ${result.tool_use_id} follows no call`;
      if (result.is_error && !result.content?.length) yield "an error result is empty";
      if (result.is_error && ofType(result.content, "image").length > 0)
        yield "all content must be type `text` if `is_error` is true";
    }
    if (open.size > 0) yield `no result for ${[...open]}`;
    for (const block of [...blocks, ...results.flatMap((result) => blocksOf(result.content))]) {
      if (block.type === "text" && !block.text.trim()) yield "empty text block";
      if (block.type === "thinking" && block.signature !== signatureOf(block.thinking)) yield "invalid signature";
      if (block.type !== "tool_use") continue;
      if (!NAME.test(block.id) || seen.has(block.id)) yield `illegal or repeated call id ${block.id}`;
      if (!NAME.test(block.name)) yield `illegal tool name ${block.name}`;
      seen.add(block.id);
      open.add(block.id);
    }
  }
  if (open.size > 0) yield `no result for ${[...open]}`;
}

interface Reader {
  path: RegExp;
  view(body: any): View;
  faults(body: any, path: string, headers: IncomingHttpHeaders): Generator<string>;
}

const READERS: Record<Format, Reader> = {
  "openai-completions": { path: /^\/v1\/chat\/completions$/, view: chatView, faults: completionsFaults },
  "anthropic-messages": { path: /^\/v1\/messages$/, view: chatView, faults: messagesFaults },
  "openai-responses": { path: /^\/v1\/responses$/, ...responses },
  "google-generative-ai": { path: /^\/v1beta\/models\/[^/]+:streamGenerateContent$/, ...gemini },
  "bedrock-converse-stream": { path: /^\/model\/[^/]+\/converse-stream$/, ...bedrock },
};

export function viewOf(url: string, headers: IncomingHttpHeaders, body: any): ModelRequest | undefined {
  const path = new URL(url, "http://127.0.0.1").pathname;
  const format = FORMATS.find((format) => READERS[format].path.test(path));
  if (!format) return undefined;
  const view = READERS[format].view(body);
  const toolResults = view.messages.filter(({ role }) => role === "tool").map(({ text }) => text);
  return { format, path, ...view, toolResults, headers, body };
}

function hasLoneSurrogate(value: unknown): boolean {
  if (typeof value === "string") return /\p{Surrogate}/u.test(value);
  return typeof value === "object" && value !== null && Object.values(value).some(hasLoneSurrogate);
}

/** Why a real service would answer 400, if it would. */
export function faultIn({ format, path, headers, body, tools, messages }: ModelRequest): string | undefined {
  if (messages.length === 0) return "messages is empty";
  if (hasLoneSurrogate(body)) return "a string holds half a surrogate pair";
  if (tools.some((name) => !NAME.test(name)) || new Set(tools).size < tools.length) return `illegal tools ${tools}`;
  const [fault] = READERS[format].faults(body, path, headers);
  return fault;
}
