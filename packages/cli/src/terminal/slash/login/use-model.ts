import { saveAddress } from "@pi-market/core/models/auth-file";
import { chooseModel } from "@pi-market/core/models/choose";
import { type LocalServer, saveLocalServer } from "@pi-market/core/models/local-servers";
import { discoverModels } from "@pi-market/core/runtime/live-providers";
import type { Session } from "@pi-market/core/runtime/session";
import { LLAMA } from "@pi-market/ext-llama/builtin";
import { saveSetting } from "../../../host/save-setting.ts";
import type { Choice } from "../../../ui/dialogs/choose.ts";
import type { SlashContext } from "../context.ts";

export type LoginOption = Choice<() => Promise<unknown>>;

/** After a login: the provider's model is used at once, unless the conversation has one that works. */
export async function useProvider(
  ctx: SlashContext<"screen">,
  provider: string,
  done: string,
  hint?: string,
): Promise<void> {
  const { session } = ctx.runtime;
  const { models, selection, settings } = session;
  const awaited = models.isPlan(provider) ? selection.awaitedModel : undefined;
  const hadModel = selection.model && models.hasConfiguredAuth(selection.model) && !awaited;
  await models.refresh();
  await discoverModels(session, [provider]);
  const offersModels = models.getOffered(provider).length > 0;
  if (!hadModel && offersModels && selection.model?.provider !== provider) {
    const model = chooseModel(models, { provider, settings, ...awaited })?.model;
    if (model) await selection.setModel(model);
    // Such a provider would not be chosen at the next start.
    if (model && models.needsNaming(provider))
      await saveSetting(session, { defaultProvider: provider, defaultModel: model.id });
  }
  const { model } = selection;
  const using = model?.provider === provider ? ` Using ${provider}/${model.id}.` : "";
  ctx.report({
    level: "info",
    hint: hint ?? models.addressProblem(provider),
    message: `${done}.${using || (offersModels ? " /model chooses one of its models." : "")}`,
  });
  ctx.screen.redraw();
}

/** llama.cpp has a provider of its own, unless that is switched off. */
async function saveServer(session: Session, server: LocalServer): Promise<string> {
  const { agentDir } = session.workspace.locations;
  const { name, addressVariable } = LLAMA;
  if (!server.isLlama || !session.models.liveProviders().some(([id]) => id === name)) {
    return saveLocalServer(agentDir, server);
  }
  await saveAddress(agentDir, name, addressVariable, server.baseUrl.replace(/\/v1$/, ""));
  return name;
}

async function useLocal(ctx: SlashContext<"screen">, server: LocalServer, id: string): Promise<void> {
  const { session } = ctx.runtime;
  const provider = await saveServer(session, server);
  await session.models.refresh();
  await discoverModels(session, [provider]);
  const { model } = chooseModel(session.models, { provider, pattern: id }) ?? {};
  if (!model) return;
  await session.selection.setModel(model);
  const saved = await saveSetting(session, { defaultProvider: provider, defaultModel: model.id });
  ctx.report({ level: "info", message: `Using ${provider}/${model.id}${saved ? ", now and at the next start" : ""}.` });
  ctx.screen.redraw();
}

export function localModelOptions(ctx: SlashContext<"screen">, servers: readonly LocalServer[]): LoginOption[] {
  return servers.flatMap((server) =>
    server.models.map(({ id }) => ({
      label: id,
      description: `${server.name} at ${new URL(server.baseUrl).host}`,
      value: () => useLocal(ctx, server, id),
    })),
  );
}
