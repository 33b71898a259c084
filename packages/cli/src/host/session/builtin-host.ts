import type { Builtin, BuiltinSessionHost } from "@pi-market/core/extensions/types/builtin";
import type { Workspace } from "@pi-market/core/trust/workspace";
import { builtinHost } from "../builtins/host.ts";
import { type Agent, askUser, modelKeysOf } from "../children/agents.ts";
import { globalCode } from "../trust/global-code.ts";

export function builtinSessionHost(
  builtin: Builtin,
  { locations, resources }: Workspace,
  agent: Agent,
): BuiltinSessionHost {
  const rootLocations = agent.origin?.inheritance.root.locations ?? locations;
  return {
    ...builtinHost(builtin, locations),
    plugins: resources.plugins ?? [],
    rootLocations,
    report: agent.reportNotice,
    ask: (prompt, signal) => askUser(agent, prompt, signal),
    agentType: agent.origin?.type,
    runAgent: async (options) => (await import("./builtin-child.ts")).runChildAgent(agent, options),
    async skillText(name) {
      const { resources } = agent.runtime.session;
      const [skill, ...others] = resources.named(`skill:${name}`);
      const isUsable = skill && "baseDir" in skill && !skill.disableModelInvocation && others.length === 0;
      return isUsable ? resources.expand(`skill:${name}`, "") : undefined;
    },
    globalCode: () => globalCode(rootLocations),
    modelKeys: () => modelKeysOf(agent),
    appendToPath: (folder) => void agent.runtime.session.resources.programFolders.push(folder),
    runInlinePrograms(run) {
      agent.runtime.session.resources.runInline = run;
    },
    skillFiles: () =>
      [...agent.runtime.session.resources.skills.values()].flatMap(({ body, filePath }) =>
        body === undefined ? filePath : [],
      ),
  };
}
