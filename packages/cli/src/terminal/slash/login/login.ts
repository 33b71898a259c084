import { abortable } from "@pi-market/core/base/async";
import { PiError } from "@pi-market/core/base/errors";
import { printableLine } from "@pi-market/core/base/printable";
import { saveApiKey, saveSignIn } from "@pi-market/core/models/auth-file";
import { findLocalServers } from "@pi-market/core/models/local-servers";
import { BROWSER_SIGN_INS, providerNamed, storedLogins } from "../../../host/sign-ins.ts";
import { askText } from "../../../ui/dialogs/ask-text.ts";
import { choose } from "../../../ui/dialogs/choose.ts";
import { pagerDialog } from "../../dialogs/pager-dialog.ts";
import { cancellable, withProgress } from "../../dialogs/progress.ts";
import type { SlashContext } from "../context.ts";
import { browserOption } from "./browser-option.ts";
import { signIn } from "./sign-in.ts";
import { type LoginOption, localModelOptions, useProvider } from "./use-model.ts";

const SOURCES = {
  stored: "stored",
  runtime: "set by --api-key",
  environment: "set in the environment",
  models_json_key: "already set",
  models_json_command: "already set",
};

function loginOptions(ctx: SlashContext<"screen">, id: string, isNamed: boolean): LoginOption[] {
  const { models, workspace } = ctx.runtime.session;
  const { agentDir } = workspace.locations;
  const name = models.getProviderDisplayName(id);
  const { oauth } = models.getRegisteredProviderConfig(id) ?? {};
  const { source } = models.getProviderAuthStatus(id);
  const option = (label: string, kind: string, enter: () => Promise<void>): LoginOption => ({
    label,
    description: source ? `${kind} · ${SOURCES[source]}` : kind,
    async value() {
      if (models.takesStoredKey(id)) return enter();
      const cause = `The extension behind ${name} does not declare "credentials", so it is given no stored key`;
      throw new PiError("CAPABILITY_DENIED", cause, "Set the variable that its README names, or tell its author.");
    },
  });
  const byKey = option(name, "API key", async () => {
    const key = await ctx.dialogs.show(askText(`API key for ${printableLine(name)}`, { masked: true }));
    if (key === undefined) return;
    await saveApiKey(agentDir, id, key);
    await useProvider(ctx, id, `Saved the key for ${name}`);
  });
  const startSignIn = oauth?.login?.bind(oauth);
  const offered = BROWSER_SIGN_INS.get(id);
  const own = offered && (isNamed || offered.provider === id) ? [browserOption(ctx, offered)] : [];
  if (!startSignIn) return models.isPlan(id) ? own : [byKey, ...own];
  const bySignIn = option(`Sign in to ${oauth?.name ?? name}`, "browser", async () => {
    await saveSignIn(agentDir, id, await signIn(ctx, name, startSignIn));
    await useProvider(ctx, id, `Signed in to ${name}`);
  });
  return [bySignIn, byKey, ...own];
}

export const login = (ctx: SlashContext<"screen">, args: string): Promise<void> =>
  cancellable(ctx.report, async () => {
    const ids = ctx.runtime.session.models.getProviderIds();
    const named = ids.find((id) => id.toLowerCase() === providerNamed(args).toLowerCase());
    // What was typed is not repeated, since it may be the key itself.
    if (args && !named) throw new PiError("USAGE", "/login takes a provider's name", `Use one of ${ids.join(", ")}.`);
    const options = (named ? [named] : ids).flatMap((id) => loginOptions(ctx, id, Boolean(named)));
    if (!named) {
      const servers = await withProgress(ctx.dialogs, "Log in", ({ signal, progress }) => {
        progress("Looking for local servers");
        return abortable(signal, findLocalServers());
      });
      options.push(...localModelOptions(ctx, servers));
    }
    const enter =
      options.length === 1 ? options[0]?.value : await ctx.dialogs.show(choose("Log in", options, { filter: "" }));
    await enter?.();
  });

export async function logout(ctx: SlashContext, args: string): Promise<void> {
  const { models, workspace, settings } = ctx.runtime.session;
  const stored = storedLogins(workspace.locations.agentDir, (id) => models.getRegisteredProviderIds().includes(id))
    .filter(({ provider }) => !args || provider.toLowerCase() === providerNamed(args).toLowerCase())
    .map((each) => ({
      value: each,
      label: models.getProviderDisplayName(each.provider),
      description: each.isSignIn ? "sign-in" : "API key",
    }));
  if (stored.length === 0)
    return ctx.report({ level: "info", message: `No key or sign-in is stored${args && ` for ${args}`}.` });
  const chosen = args ? stored[0]?.value : await ctx.dialogs.show(choose("Log out", stored));
  if (!chosen) return;
  const { provider } = chosen;
  const outcome = await chosen.remove(settings.httpProxy);
  await models.refresh();
  if (outcome) return ctx.report(outcome);
  const { configured } = models.getProviderAuthStatus(provider);
  const hint = configured ? "It still has a key from the environment, models.json or --api-key." : undefined;
  ctx.report({ level: "info", message: `Logged out of ${models.getProviderDisplayName(provider)}.`, hint });
}

/** Leads a user who has no model to one. The editor works meanwhile, and is never taken from someone who is typing. */
export async function firstRun(ctx: SlashContext<"screen" | "editor">): Promise<void> {
  const { neededSignIn } = ctx.runtime.session.selection;
  if (neededSignIn) return ctx.report({ level: "warning", message: neededSignIn.message, hint: neededSignIn.hint });
  const { models } = ctx.runtime.session;
  // An Ollama that nobody has set up is offered below, where the choice is saved.
  if (models.getAvailable().some(({ provider }) => provider !== "ollama" || models.isInFile(provider)))
    return ctx.report({ level: "warning", message: "No model is chosen yet.", hint: "/model lists them." });
  const hint = "Type /login to sign in with ChatGPT, or add an API key or a local server.";
  ctx.report({ level: "warning", message: "pi has no model to talk to yet.", hint });
  const servers = await findLocalServers();
  if (servers.length === 0 || ctx.runtime.session.selection.model) return;
  const found = servers.map(({ name, baseUrl }) => `${name} at ${new URL(baseUrl).host}`).join(", ");
  if (ctx.dialogs.anyOpen || ctx.editor.getText())
    return ctx.report({ level: "info", message: `Found ${found}. /login lists the models.` });
  const withKey = { label: "Use an API key instead", value: () => login(ctx, "") };
  const choices = [...localModelOptions(ctx, servers), withKey];
  const text = () => [`Found ${found}.`];
  const offer = pagerDialog({ title: "Choose a model", text, question: "Which one?", choices, cancelLabel: "later" });
  await (await ctx.dialogs.show(offer, { trigger: "unasked" }))?.();
}
