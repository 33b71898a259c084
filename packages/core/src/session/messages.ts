import type { AgentMessage } from "../agent/types.ts";
import type { Content, Message, TextContent, Tool } from "../ai/types.ts";
import { PiError } from "../base/errors.ts";
import { isRecord } from "../base/record.ts";

/** The prompt and tools as a message. Later ones patch earlier ones: see `replaySystemMessages`. */
export interface SystemMessage {
  role: "system";
  content: string | TextContent[];
  /** `null` removes a section. */
  sections?: Record<string, string | null>;
  toolsAdded?: Tool[];
  toolsRemoved?: { name: string }[];
  timestamp: number;
}

/** A shell command that the user ran. */
export interface BashExecutionMessage {
  role: "bashExecution";
  command: string;
  output: string;
  exitCode: number | undefined;
  cancelled: boolean;
  truncated: boolean;
  fullOutputPath?: string;
  excludeFromContext?: boolean;
  timestamp: number;
}

/** From an extension. The model reads `content` as the user's words, and never sees `details`. */
export interface CustomMessage<TDetails = unknown> {
  role: "custom";
  customType: string;
  content: string | Content[];
  display: boolean;
  details?: TDetails;
  timestamp: number;
}

export type CustomMessageInput<TDetails = unknown> = Omit<CustomMessage<TDetails>, "role" | "timestamp">;

export interface BranchSummaryMessage {
  role: "branchSummary";
  summary: string;
  fromId: string | null;
  timestamp: number;
}

export interface CompactionSummaryMessage {
  role: "compactionSummary";
  summary: string;
  tokensBefore: number;
  timestamp: number;
}

declare module "../agent/types.ts" {
  interface CustomAgentMessages {
    system: SystemMessage;
    bashExecution: BashExecutionMessage;
    custom: CustomMessage;
    branchSummary: BranchSummaryMessage;
    compactionSummary: CompactionSummaryMessage;
  }
}

/** Extensions are not always type-checked, and stored content of another shape would fail every later prompt. */
export function checkContent(customType: string, content: unknown): void {
  if (typeof content === "string" || (Array.isArray(content) && content.every(isRecord))) return;
  const cause = `The content of a "${customType}" message is neither text nor a list of blocks`;
  throw new PiError("EXTENSION_FAILED", cause, "Its author should put other data in `details`.");
}

export function customMessage({ customType, content, display, details }: CustomMessageInput): CustomMessage {
  checkContent(customType, content ?? "");
  return { role: "custom", customType, content: content ?? "", display, details, timestamp: Date.now() };
}

function describeShellRun(run: BashExecutionMessage): string {
  const { command, output, exitCode, cancelled, truncated, fullOutputPath } = run;
  const ending = cancelled ? "It was cancelled." : exitCode ? `It exited with code ${exitCode}.` : "";
  const rest = fullOutputPath
    ? `The output is cut; all of it is in ${fullOutputPath}.`
    : truncated && "The output is cut.";
  return [`I ran a shell command: ${command}`, `<output>\n${output}\n</output>`, ending, rest]
    .filter(Boolean)
    .join("\n");
}

/** What the model reads of each message. A role that this does not know is left out. */
export function convertToLlm(messages: readonly AgentMessage[]): Message[] {
  return messages.flatMap((message): Message[] => {
    const asUser = (content: string | Content[]): Message[] => [
      { role: "user", content, timestamp: message.timestamp },
    ];
    switch (message.role) {
      case "user":
      case "assistant":
      case "toolResult":
        return [message];
      case "custom":
        return asUser(message.content);
      case "bashExecution":
        return message.excludeFromContext ? [] : asUser(describeShellRun(message));
      case "branchSummary":
        return asUser(
          `We tried another path and left it. What happened there:\n<summary>\n${message.summary}\n</summary>`,
        );
      case "compactionSummary":
        return asUser(
          `This stands in for the earlier part of our conversation:\n<summary>\n${message.summary}\n</summary>`,
        );
      default:
        return [];
    }
  });
}
