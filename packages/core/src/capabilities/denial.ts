import { PiError } from "../base/errors.ts";
import { allowingCommand, type Grant, wideningCommand } from "./grant.ts";

/** Something that confined code tried, and the capability that would have allowed it. */
export interface Denial {
  /** The extension's or the sandbox's. */
  name: string;
  capability: string;
  /** Completes the sentence "… needs the capability for". */
  use: string;
  /** A grant that would have allowed it, had pi been started in a project and not in the home folder or above. */
  voidGrant?: string;
  /** No error will tell the user: to the extension, a file or variable that is there may have passed for absent. */
  silent?: boolean;
}

const listeners = new Set<(denial: Denial) => void>();

/** Hears of every denial in this process, caught by the extension or not. */
export function onDenial(listener: (denial: Denial) => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** Where an extension's capabilities come from, if not from its manifest alone. */
export interface Limit {
  grant?: Grant;
  inferred?: boolean;
  isOnTrial?: boolean;
  /** For a sandbox whose list is a ceiling. */
  howToAllow?(capability: string): string;
}

const limits = new Map<string, Limit>();

/** Called as an extension loads, so that its denials can say whether the user or the author can lift them. */
export function noteGrant({ name, grant, inferred, isOnTrial, howToAllow }: Limit & { name: string }): void {
  limits.set(name, { grant, inferred, isOnTrial, howToAllow });
}

/** What a denial says, and what to do about it. */
export function explainDenial(denial: Denial, limit: Limit = {}): { message: string; hint: string } {
  const { grant, inferred, isOnTrial, howToAllow } = limit;
  const { name, capability, use, voidGrant } = denial;
  const needs = `${name} needs the capability "${capability}"${use && ` for ${use}`}`;
  if (voidGrant) {
    const message = `${needs}: its "${voidGrant}" is for a project, and never covers the home folder, one above it or a credential folder`;
    return { message, hint: "Start pi in a project's folder." };
  }
  if (howToAllow) return { message: `${needs}, which its list leaves out`, hint: howToAllow(capability) };
  const effect = capability === "full" ? "To run it unconfined" : "To allow that";
  if (inferred)
    return {
      message: `${needs}, which you have not allowed`,
      hint: `${effect}: \`${allowingCommand(name, [capability])}\``,
    };
  const command = grant && wideningCommand(grant, [capability]);
  if (!grant || !command) {
    const hint = `Its author can add "${capability}" to pi.capabilities in its package.json.`;
    return { message: isOnTrial ? needs : `${needs}, and does not declare it`, hint };
  }
  const then = grant.afterWidening ? `, then ${grant.afterWidening}.` : "";
  return { message: `${needs}, which its --grant leaves out`, hint: `${effect}: \`${command}\`${then}` };
}

/** Announces a denial, and returns the error to throw. */
export function deny(denial: Denial): PiError {
  for (const listener of listeners) listener(denial);
  return denialError(denial);
}

export function denialError(denial: Denial): PiError {
  const { message, hint } = explainDenial(denial, limits.get(denial.name));
  return new PiError("CAPABILITY_DENIED", message, hint);
}
