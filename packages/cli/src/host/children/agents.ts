// The agents of this process, and which of them the running code belongs to.

import type { AsyncLocalStorage } from "node:async_hooks";
import { setMaxListeners } from "node:events";
import { PARENT_VARIABLE } from "@pi-market/core/base/child-environment";
import type { Report } from "@pi-market/core/base/diagnostic";
import type { CapabilityPrompt } from "@pi-market/core/capabilities/capability-prompt";
import type { ModelKeys } from "@pi-market/core/models/key-variables";
import type { ModelRegistry } from "@pi-market/core/models/registry";
import type { Runtime } from "@pi-market/core/runtime/runtime";
import { CHILD_USAGE } from "@pi-market/core/session/spending";
import type { OpenOptions } from "../trust/gate.ts";
import type { Inheritance, Parent, Spending } from "./parent.ts";

/** A runtime, with what its children need to know of it. */
export interface Agent {
  runtime: Runtime;
  gate: Pick<OpenOptions, "approve" | "explicit" | "held" | "disabled">;
  /** Set where a notice reaches nobody unless there is a UI, as in the SDK. */
  reportNotice?: Report;
  /** Set where it is a child itself. */
  origin?: Origin;
  /** The agent of this process in whose code it was made. */
  creator?: Agent;
  /** Fires when the guards that its children began under are gone. It is replaced where the agent goes on elsewhere. */
  tenure: AbortController;
  /** When its last aborted run ended. */
  abortedAt: number;
  cwd?: string;
  /** It holds the guards of a parent that cannot answer. */
  isFromSnapshot?: boolean;
}

export interface Origin {
  parent: Parent;
  inheritance: Inheritance;
  /** When it was asked for, if that was a while before its first run. */
  since?: number;
  /** What the built-in extension that started it calls it. */
  type?: string;
}

/** Read before this process puts its own address there. */
export const inheritedAddress = process.env[PARENT_VARIABLE] || undefined;

export const agents = new WeakMap<Runtime, Agent>();
export const servingRegistries = new WeakSet<ModelRegistry>();

let main: Agent | undefined;
// Made at first use, since it slows every promise on Node 20.
let storage: AsyncLocalStorage<Agent | undefined> | undefined;

function newTenure(): AbortController {
  const tenure = new AbortController();
  setMaxListeners(0, tenure.signal);
  return tenure;
}

/** To the main agent, which is the `pi` command's, all code belongs that is no other's. */
export function addAgent(parts: Pick<Agent, "runtime" | "gate" | "origin" | "reportNotice">, isMain: boolean): Agent {
  const agent: Agent = { ...parts, creator: currentAgent(), tenure: newTenure(), abortedAt: 0 };
  agents.set(agent.runtime, agent);
  if (isMain) main = agent;
  agent.runtime.subscribe((event) => {
    if (event.type === "agent_settled" && event.aborted) agent.abortedAt = Date.now();
  });
  return agent;
}

/** Another folder has other guards, so the children end. */
export function enterFolder(agent: Agent, cwd: string): void {
  if (agent.tenure.signal.aborted || (agent.cwd && agent.cwd !== cwd)) {
    agent.tenure.abort();
    agent.tenure = newTenure();
  }
  agent.cwd = cwd;
}

export function currentAgent(): Agent | undefined {
  let agent = storage?.getStore();
  // A timer or a queue can outlast the agent in whose code it was made.
  while (agent?.tenure.signal.aborted && agent.creator) agent = agent.creator;
  return agent ?? main;
}

export function recordSpending(agent: Agent, { child, part, provider, model, usage }: Spending): void {
  const { log, publish } = agent.runtime.session;
  const entry = log.append({ type: "usage", kind: CHILD_USAGE, provider, model, usage, note: `${child} ${part}` });
  runAs(agent, () => publish({ type: "entry_appended", entry }));
}

/** A child's client is an extension's code, and no user. */
export async function askUser({ runtime, origin }: Agent, prompt: CapabilityPrompt, signal: AbortSignal) {
  const { mode, askCapability } = runtime.session.options;
  if (origin && mode !== "tui") return origin.parent.ask(prompt, signal);
  if (!askCapability) return undefined;
  const { session } = runtime;
  const wait = { reason: "ui_prompt", kind: "select", title: prompt.title } as const;
  session.track(session.dispatcher.emit({ type: "ui_prompt_start", ...wait }));
  try {
    return { label: await askCapability(prompt, signal) };
  } finally {
    await session.dispatcher.emit({ type: "ui_prompt_end", ...wait });
  }
}

export async function modelKeysOf({ runtime: { session }, origin }: Agent): Promise<ModelKeys> {
  const { findModelKeys } = await import("@pi-market/core/models/key-variables");
  const { variables, values } = findModelKeys(session.models, [session.options.choices.apiKey]);
  return { variables: [...new Set([...variables, ...(origin?.inheritance.keyVariables ?? [])])], values };
}

/** Runs `work`, and all that it sets going, as `agent`'s code. */
export function runAs<T>(agent: Agent | undefined, work: () => T): T {
  if (!storage && agent === main) return work();
  storage ??= new (process.getBuiltinModule("node:async_hooks").AsyncLocalStorage)();
  return storage.run(agent, work);
}
