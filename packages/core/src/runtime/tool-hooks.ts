import { errorResult, type ToolCallHooks } from "../agent/tool-call.ts";
import type { AgentEvent } from "../agent/types.ts";
import { holdsImage } from "../ai/text.ts";
import type { ToolCallReply } from "../extensions/events/payloads.ts";
import type { EventOf } from "../extensions/events/table.ts";
import { fitIncomingImages } from "./incoming-images.ts";
import type { Session } from "./session.ts";

type ToolEvent = Extract<AgentEvent, { toolCallId: string }>;

/** What the guards changed is in `event` afterwards. */
export function askGuards(
  { dispatcher, options, workspace }: Session,
  event: EventOf<"tool_call">,
  cwd = workspace.locations.cwd,
): Promise<ToolCallReply | undefined> {
  const askOwn = () => dispatcher.emit(event);
  return options.aroundGuards?.(event, cwd, askOwn) ?? askOwn();
}

/** Puts every call, the model's or a tool's, through the extensions' gates and result handlers. */
export function toolHooks(session: Session): ToolCallHooks {
  const { dispatcher, publish, nestedInstructions } = session;
  return {
    async emit(event: ToolEvent) {
      await dispatcher.emit(event);
      publish(event);
    },
    async beforeToolCall(call) {
      const event = { type: "tool_call" as const, ...call };
      const reply = await askGuards(session, event);
      call.input = event.input;
      if (!reply?.block) return undefined;
      return {
        ...errorResult(String(reply.reason || "An extension blocked this call.")),
        terminate: reply.terminate,
      };
    },
    async afterToolCall(call, result) {
      const event = {
        ...result,
        ...call,
        type: "tool_result" as const,
        content: holdsImage(result.content) ? await fitIncomingImages(session, result.content) : result.content,
        details: result.details,
        isError: result.isError === true,
      };
      await dispatcher.emit(event);
      const { content, details, structuredContent, usage, isError } = event;
      if (!isError) nestedInstructions?.noteCall(call.toolName, call.input);
      return { content, details, structuredContent, usage, isError, terminate: result.terminate };
    },
  };
}
