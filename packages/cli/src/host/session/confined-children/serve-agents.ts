// The host's side of one confined process's child agents. Nothing that the process sends is trusted.
import { resolve } from "node:path";
import { PiError } from "@pi-market/core/base/errors";
import { readText } from "@pi-market/core/base/files";
import { realTarget } from "@pi-market/core/base/real-target";
import { checkShape } from "@pi-market/core/base/shape";
import { deny } from "@pi-market/core/capabilities/denial";
import { READERS } from "@pi-market/core/extensions/access";
import { dataOnly } from "@pi-market/core/extensions/checks/data-only";
import type { SharedProcess } from "@pi-market/core/extensions/confined/host/shared-process";
import { modelsView, modelView } from "@pi-market/core/extensions/models-view";
import { chooseModel } from "@pi-market/core/models/choose";
import { readContextFiles } from "@pi-market/core/resources/context-files";
import { fileRefusal } from "@pi-market/core/sandbox/file-refusal";
import type { Agent } from "../../children/agents.ts";
import type { Lineage } from "./child-agents.ts";
import { openChild } from "./open-child.ts";
import { serveSession } from "./serve-session.ts";
import {
  type AgentService,
  type ChildRequest,
  ChildRequestSchema,
  type Discovery,
  ModelQuerySchema,
} from "./service.ts";

/** Each takes memory in pi's own process, until it is disposed of. */
const MAX_OPEN = 256;

async function discover({ runtime: { session } }: Agent, { owner }: SharedProcess): Promise<Discovery> {
  const { locations, resources } = session.workspace;
  const mayRead = owner.has(READERS);
  const read = (path: string | undefined): string[] => (path && mayRead ? [readText(path)?.trim() ?? ""] : []);
  return dataOnly({
    extensions: resources.extensions.flatMap(({ entries, sourceInfo }) => (entries[0] ? { entries, sourceInfo } : [])),
    skills: [...session.resources.skills.values()],
    templates: [...session.resources.templates.values()],
    contextFiles: mayRead ? await readContextFiles(locations, () => {}) : [],
    systemPrompt: read(resources.systemPromptFile)[0],
    appendSystemPrompt: resources.appendSystemPromptFiles?.flatMap(read) ?? [],
  });
}

export function serveAgents(lineage: Lineage, shared: SharedProcess): AgentService {
  const { agent } = lineage;
  const { owner, sandbox, ended } = shared;
  const children = new Map<number, Agent>();
  let [opened, opening] = [0, 0];
  ended.addEventListener("abort", () => {
    for (const { runtime } of children.values()) void runtime.close().catch(() => {});
  });

  /** The real path of a child's folder, which is the parent's own or one that the package may read. */
  async function folderFor(named: string): Promise<string> {
    const { cwd } = agent.runtime.session.workspace.locations;
    const folder = realTarget(resolve(cwd, named));
    if (folder === realTarget(cwd)) return cwd;
    const lack = () => {
      const denial = fileRefusal(owner.name, sandbox.permissions, "read", folder);
      return denial && { ...denial, use: `starting an agent in ${folder}` };
    };
    await owner.allowance.request(lack);
    const denial = lack();
    if (denial) throw deny(denial);
    return folder;
  }

  async function open(given: ChildRequest) {
    const request: ChildRequest = checkShape(ChildRequestSchema, given, `${owner.name}'s child agent`, "USAGE");
    if (children.size + opening >= MAX_OPEN) {
      const message = `${owner.name} has ${MAX_OPEN} child agents already`;
      throw new PiError("LIMIT_EXCEEDED", message, "Its author can dispose of those that are done.");
    }
    opening++;
    try {
      const parent = children.get(request.within ?? 0) ?? lineage.parent;
      const id = ++opened;
      const since = id === 1 ? lineage.since : undefined;
      const child = await openChild(
        { ...request, cwd: await folderFor(request.cwd) },
        { agent, parent, shared, since },
      );
      children.set(id, child.agent);
      if (lineage.isPi && id === 1) lineage.parent = child.agent;
      child.agent.tenure.signal.addEventListener("abort", () => {
        children.delete(id);
        shared.connection.tell(request.onEvent, [{ type: "closed" }]);
      });
      if (ended.aborted) await child.agent.runtime.close();
      return serveSession(id, child, shared, request);
    } finally {
      opening--;
    }
  }

  return {
    discover: () => discover(agent, shared),
    models: () => modelsView(owner, agent.runtime.session),
    chooseModel(query) {
      const { provider, pattern } = checkShape(ModelQuerySchema, query, "The model", "USAGE");
      const choice = chooseModel(agent.runtime.session.models, { provider, pattern });
      return choice && dataOnly({ ...choice, model: modelView(owner, choice.model) });
    },
    // The connection takes the wait out of the result.
    open: (request) => owner.whenAllowed(["agents"], "starting a child agent", () => open(request)) as Promise<never>,
  };
}
