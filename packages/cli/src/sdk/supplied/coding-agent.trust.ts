import { resolve } from "node:path";
import { PiError } from "@pi-market/core/base/errors";
import { getAgentDir } from "@pi-market/core/config/locations";
import { projectAnswers } from "../project-answers.ts";

export function hasTrustRequiringProjectResources(cwd: string): boolean {
  return projectAnswers({ cwd: resolve(cwd), agentDir: getAgentDir() }).statuses.length > 0;
}

/** Reads the user's consent. Callers take a yes as leave to pass `--approve`, so it needs a yes to every item. */
export class ProjectTrustStore {
  readonly #agentDir: string;

  constructor(agentDir: string = getAgentDir()) {
    this.#agentDir = resolve(agentDir);
  }

  get(cwd: string): boolean | null {
    return this.getEntry(cwd)?.decision ?? null;
  }

  getEntry(cwd: string): { path: string; decision: boolean } | null {
    const { project, statuses } = projectAnswers({ cwd: resolve(cwd), agentDir: this.#agentDir });
    const decision = !statuses.includes("declined");
    return statuses.length === 0 || (decision && statuses.includes("waiting"))
      ? null
      : { path: project ?? resolve(cwd), decision };
  }

  /** Always throws: a yes would run code that nobody has seen, and a no would switch a guard off. */
  set(cwd: string): never {
    throw new PiError("USAGE", "Only the user can say whether a project is trusted", `Run \`pi trust\` in ${cwd}.`);
  }

  setMany(decisions: { path: string }[]): void {
    for (const { path } of decisions) this.set(path);
  }
}
