import type { Diagnostic } from "@pi-market/core/base/diagnostic";
import type { ErrorCode } from "@pi-market/core/base/errors";
import type { Activity } from "@pi-market/core/capabilities/activity";
import type { Denial } from "@pi-market/core/capabilities/denial";
import type { ExtensionSource } from "@pi-market/core/resources/types";

export interface LoadCheckRequest {
  sources: ExtensionSource[];
  agentDir: string;
  /** Fills `schemas`, which can be large. */
  withSchemas?: boolean;
  /** With `withSchemas`: takes any tool parameters, as a run with `full` would. */
  anySchema?: boolean;
  /** For code that nobody has agreed to: its process has these capabilities alone, and no variable keeps its value. */
  processCapabilities?: string[];
}

/** What a load check's process is sent. */
export interface LoadCheckOrder {
  request: LoadCheckRequest;
  cwd: string;
  /** In place of its own PATH. */
  path?: string;
  /** It ends the extensions' processes, and waits for another order. */
  isReusable: boolean;
}

export interface RegisteredNames {
  tools: string[];
  commands: string[];
}

export interface LoadFailure {
  code: ErrorCode;
  message: string;
  hint: string;
  /**
   * `code`: the extension's own code threw or crashed. `import`: a module is missing. `schema`: pi refused a tool's
   * parameters, which are no object.
   */
  origin?: "code" | "import" | "schema";
}

export interface LoadCheckResult {
  /** One for each source, in order. */
  extensions: (RegisteredNames & { loadMs: number; error?: LoadFailure })[];
  subcommands: string[];
  /** Name clashes, unknown events and the like. */
  diagnostics: Diagnostic[];
  /** Those that an extension caught too. */
  denials: Denial[];
  /** The parameters of each extension's tools, by name. */
  schemas: Record<string, object>;
}

/** `loading` comes before each extension, so that one which takes the process down can be named. */
export type LoadCheckMessage =
  { loading: string } | { activity: Activity } | { crashed: string } | { result: LoadCheckResult };
