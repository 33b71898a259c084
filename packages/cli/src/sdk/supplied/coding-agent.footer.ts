import type { Component } from "@earendil-works/pi-tui";
import type { FooterData } from "@pi-market/core/extensions/types/ui";
import { sessionStats } from "@pi-market/core/session/stats";
import { type FooterUsage, footerLines } from "../../ui/components/footer-lines.ts";
import { safeLine } from "../../ui/components/lines.ts";
import type { AgentSession } from "../agent-session.ts";

type Selection = Pick<AgentSession, "model" | "thinkingLevel">;
/** An `AgentSession`, or an extension's `ctx`, or something made of its parts. */
type FooterSession = Pick<AgentSession, "sessionManager" | "getContextUsage"> & (Selection | { state: Selection });

export class FooterComponent implements Component {
  #session: FooterSession;
  readonly #data: FooterData;
  #autoCompact = true;
  /** It takes a walk through the session, so it is kept until the leaf or the model changes. */
  #usage: (FooterUsage & { key: string }) | undefined;

  constructor(session: FooterSession, data: FooterData) {
    this.#session = session;
    this.#data = data;
  }

  setSession(session: FooterSession): void {
    this.#session = session;
    this.invalidate();
  }

  setAutoCompactEnabled(enabled: boolean): void {
    this.#autoCompact = enabled;
  }

  invalidate(): void {
    this.#usage = undefined;
  }

  dispose(): void {
    this.invalidate();
  }

  render(width: number): string[] {
    const session = this.#session;
    const log = session.sessionManager;
    const { model, thinkingLevel } = "thinkingLevel" in session ? session : session.state;
    const key = JSON.stringify([log.getSessionId(), log.getLeafId(), model?.provider, model?.id]);
    if (this.#usage?.key !== key)
      this.#usage = { key, context: session.getContextUsage(), cost: sessionStats(log).cost };
    return footerLines(width, {
      cwd: log.getCwd(),
      branch: this.#data.getGitBranch() ?? undefined,
      name: log.getSessionName(),
      model,
      thinkingLevel,
      usage: this.#usage,
      note: this.#autoCompact ? undefined : "no auto-compact",
      statuses: [...this.#data.getExtensionStatuses().values()].map((text) => safeLine(text, true)),
    });
  }
}
