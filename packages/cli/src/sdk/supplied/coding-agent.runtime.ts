import { resolveUserPath } from "@pi-market/core/base/paths";
import { Owner } from "@pi-market/core/extensions/owner";
import type { WithSession } from "@pi-market/core/extensions/types/context";
import { replacedContext } from "@pi-market/core/runtime/contexts";
import type { Runtime } from "@pi-market/core/runtime/runtime";
import type { SessionManager } from "@pi-market/core/session/session-manager";
import { importCopy } from "../../host/session/import-copy.ts";
import type { AgentSession } from "../agent-session.ts";

type Diagnostic = { type: string; message: string };
type Switch = { withSession?: WithSession };
type Target = { cwd: string; agentDir: string; sessionManager: SessionManager };
type Factory = (target: Target) => Promise<{
  session: AgentSession;
  services: object;
  diagnostics?: Diagnostic[];
  modelFallbackMessage?: string;
}>;

const sourceInfo = { path: "<inline:program>", source: "inline", scope: "temporary", origin: "top-level" } as const;
const PROGRAM = { name: sourceInfo.path, sourceInfo, capabilities: ["full"] };

/** Our `AgentSession` outlasts a change of session, so `session` stays one object and the factory runs once. */
export class AgentSessionRuntime {
  readonly session: AgentSession;
  readonly services: object;
  readonly diagnostics: readonly Diagnostic[];
  readonly modelFallbackMessage: string | undefined;
  readonly #unreported: Diagnostic[];
  #rebind: ((session: AgentSession) => Promise<void>) | undefined;

  constructor(
    session: AgentSession,
    services: object,
    _create: Factory,
    diagnostics: Diagnostic[] = [],
    modelFallbackMessage?: string,
  ) {
    this.session = session;
    this.services = services;
    this.diagnostics = diagnostics;
    this.modelFallbackMessage = modelFallbackMessage;
    this.#unreported = [...diagnostics];
  }

  get cwd(): string {
    return this.session.runtime.session.workspace.locations.cwd;
  }

  takeUnreportedDiagnostics(): Diagnostic[] {
    return this.#unreported.splice(0);
  }

  /** `rebind` runs after each change of session that is made through this object. */
  setRebindSession(rebind?: (session: AgentSession) => Promise<void>): void {
    this.#rebind = rebind;
  }

  async newSession(options: Parameters<Runtime["newSession"]>[0] & Switch = {}): Promise<{ cancelled: boolean }> {
    return this.#finish(await this.session.runtime.newSession(options), options);
  }

  async switchSession(path: string, options: Switch = {}): Promise<{ cancelled: boolean }> {
    return this.#finish(await this.session.runtime.switchSession(path), options);
  }

  async fork(entryId: string, options: Parameters<Runtime["fork"]>[1] & Switch = {}) {
    const { cancelled, text } = await this.session.runtime.fork(entryId, options);
    return { ...(await this.#finish(!cancelled, options)), selectedText: text };
  }

  async importFromJsonl(path: string): Promise<{ cancelled: boolean }> {
    return this.switchSession(importCopy(this.session.sessionManager, resolveUserPath(this.cwd, path)).file);
  }

  dispose(): Promise<void> {
    return this.session.dispose();
  }

  async #finish(hasChanged: boolean, { withSession }: Switch): Promise<{ cancelled: boolean }> {
    if (!hasChanged) return { cancelled: true };
    const { runtime } = this.session;
    await this.#rebind?.(this.session);
    await withSession?.(replacedContext(runtime, runtime.carryOverOwner(new Owner(PROGRAM, 0))));
    return { cancelled: false };
  }
}

export async function createAgentSessionRuntime(create: Factory, target: Target): Promise<AgentSessionRuntime> {
  const { session, services, diagnostics, modelFallbackMessage } = await create(target);
  return new AgentSessionRuntime(session, services, create, diagnostics, modelFallbackMessage);
}
