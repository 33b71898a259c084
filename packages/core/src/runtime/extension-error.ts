import type { Diagnostic } from "../base/diagnostic.ts";
import type { SessionEvent } from "./session-events.ts";

export type ExtensionError = Extract<SessionEvent, { type: "extension_error" }>;

/** How the user hears that an extension's code threw. */
export function diagnosticOf({ extension, extensionPath, event, error, hint }: ExtensionError): Diagnostic {
  // Only a `PiError` has a hint. From a built-in's command, that is pi's own answer to what the user typed.
  const isPlain = extensionPath.startsWith("builtin:") && event === "command" && hint !== undefined;
  return { level: "error", message: isPlain ? error : `${extension} failed in ${event}: ${error}`, hint };
}
