import type { ChildAgents } from "@pi-market/core/extensions/confined/setup";
import type { Agent } from "../../children/agents.ts";
import { waitForTask } from "../../children/spawns.ts";

/** Where one confined process stands among the agents. */
export interface Lineage {
  /** The one that the package's extension runs in. */
  agent: Agent;
  /** That of the agents which the process starts. */
  parent: Agent;
  /** When it started, where it is a program. An abort counts from then for its first agent. */
  since?: number;
  /** In a `pi`, all else is the work of its first agent. */
  isPi?: boolean;
}

export function childAgents(lineage: Lineage): ChildAgents {
  return {
    connect: async (shared) => (await import("./serve-agents.ts")).serveAgents(lineage, shared),
    forProgram({ script, args }, exited) {
      const { agent, parent } = lineage;
      if (!script) waitForTask(parent, args, exited);
      return childAgents({ agent, parent, since: args.includes("rpc") ? undefined : Date.now(), isPi: !script });
    },
  };
}
