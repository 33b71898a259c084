// `pi grant`, on a package's page.
import { normalizeCapabilities } from "@pi-market/core/capabilities/capability";
import { describeCapability, type Machine } from "@pi-market/core/sandbox/describe-capability";
import type { ConfiguredPackage } from "@pi-market/registry/installed/configured";
import { canInfer, changeGrants, FROM_WORDS, type Grants, WHY_WORDS } from "../../../host/package-grants.ts";
import { askText } from "../../../ui/dialogs/ask-text.ts";
import { type Choice, choose } from "../../../ui/dialogs/choose.ts";
import { applyChange } from "../apply-change.ts";
import type { SlashContext } from "../context.ts";
import { confine } from "./operations.ts";

interface Change {
  answer: "allowed" | "revoked";
  /** Absent where the user is to type it. */
  capability?: string;
}

function changesFor({ capabilities, refused }: Grants, machine: Machine): Choice<Change>[] {
  const row = (answer: Change["answer"], capability: string, note: string): Choice<Change> => {
    const { text, warning } = describeCapability(capability, machine);
    const label = `${answer === "allowed" ? "Allow" : "Revoke"} ${capability}`;
    return { value: { answer, capability }, label, description: `${warning ? "⚠ " : ""}${text} (${note})` };
  };
  const grantable = refused.filter(({ capability, why }) => why !== "policy" && capability !== "full");
  return [
    { value: { answer: "allowed" }, label: "Allow something else…" },
    ...grantable.map(({ capability, why }) => row("allowed", capability, WHY_WORDS[why])),
    ...capabilities.map(({ capability, from }) => row("revoked", capability, FROM_WORDS[from])),
  ];
}

async function change(ctx: SlashContext, found: ConfiguredPackage, grants: Grants, machine: Machine): Promise<unknown> {
  const picked = await ctx.dialogs.show(
    choose(`What ${found.name} may do`, changesFor(grants, machine), { filter: "" }),
  );
  const placeholder = "net:example.com, env:NAME or read:~/folder";
  const typed = picked && (picked.capability ?? (await ctx.dialogs.show(askText("Allow", { placeholder })))?.trim());
  if (!picked || !typed) return "stay";
  const capabilities = normalizeCapabilities([typed]);
  return applyChange(ctx, async (say) => {
    await changeGrants(found, ctx.runtime.session.workspace.locations, picked.answer, capabilities);
    const verb = picked.answer === "allowed" ? "Allowed" : "Revoked";
    say({ level: "info", message: `${verb} ${capabilities.join()} for ${found.name}` });
    return true;
  });
}

/** `grants` are there where its capabilities are inferred. */
export function grantAction(
  ctx: SlashContext,
  found: ConfiguredPackage,
  grants: Grants | undefined,
  machine: Machine,
): Choice<() => Promise<unknown>> | undefined {
  if (grants) return { label: "Change what it may do", value: () => change(ctx, found, grants, machine) };
  if (!canInfer(found)) return undefined;
  return { label: "Confine it", description: "to what its code uses", value: () => confine(ctx, found) };
}
