import { PiError } from "../../../base/errors.ts";
import { isInside, resolveUserPath } from "../../../base/paths.ts";
import { recordOf } from "../../../base/record.ts";
import { type Denial, denialError, deny } from "../../../capabilities/denial.ts";
import type { HostLink } from "../../host.ts";
import type { Owner } from "../../owner.ts";
import type { ExtensionAPI } from "../../types/api.ts";
import type { RegistrationEntry } from "./registration-table.ts";

interface Call {
  entry: RegistrationEntry;
  args: unknown[];
  refusal?: Denial;
}

/** Whether the tool call that a gate is judging names `path`, or something in it. */
function namesPath({ args: [event] }: Call, path: string, cwd: string): boolean {
  const { path: named = "", command = "" } = recordOf(recordOf(event).input);
  const words = [String(named), ...String(command).split(/[\s"';&|<>]+/)];
  return words.some((word) => word && isInside(path, resolveUserPath(cwd, word)));
}

/**
 * Fails a guard's gates once a file or variable has been withheld from it. It may have taken that for "no rules", and
 * may remember so, which is why this lasts until a reload.
 */
export class FailClosedGuard {
  readonly #api: ExtensionAPI;
  readonly #owner: Owner;
  readonly #onRefused: HostLink["onGuardRefused"];
  readonly #running = new Set<Call>();
  #refusal: Denial | undefined;

  constructor(api: ExtensionAPI, { owner, onGuardRefused }: HostLink) {
    this.#api = api;
    this.#owner = owner;
    this.#onRefused = onGuardRefused;
  }

  /** The model chooses what a tool looks at, and no decision rests on that. */
  get #isInTool(): boolean {
    return this.#running.size > 0 && [...this.#running].every(({ entry }) => entry.method === "registerTool");
  }

  get #guards(): boolean {
    return !this.#isInTool && !this.#owner.stale && this.#owner.has(["guard"]);
  }

  /** Whether refusing this now could block every tool call. */
  dependsOn({ capability, use }: Denial): boolean {
    if (capability.startsWith("exec:"))
      return this.#guards && [...this.#running].some(({ entry }) => entry.event?.kind === "gate");
    return this.#guards && /^(read|env|config):/.test(capability) && !use.startsWith("changing");
  }

  onWithheld(cwd: string, denial: Denial, path?: string): void {
    const running = [...this.#running];
    // A checker that did not start has passed nothing. It is tried anew for each call, so only these fail.
    if (denial.capability.startsWith("exec:")) {
      if (!this.#owner.allowance.isIgnored(denial.capability)) for (const call of running) call.refusal = denial;
      return;
    }
    const [byTool, guards] = [this.#isInTool, this.#guards];
    // One that was thrown is announced by the process, and a guard may well swallow it.
    if (denial.silent || guards) deny({ ...denial, silent: true });
    if (this.#owner.allowance.isIgnored(denial.capability)) return;
    // A path that the model chose says nothing of the guard's rules, so only that call fails.
    const naming = running.filter((call) => path && namesPath(call, path, cwd));
    for (const call of naming) call.refusal = denial;
    if (byTool || naming.length > 0 || this.#refusal) return;
    this.#refusal = denial;
    if (!guards) return;
    // With no rules, it may never have subscribed.
    this.#api.on("tool_call", () => this.#block());
    this.#onRefused?.(this.#errorFor(denial));
  }

  /** Makes one call of the process. */
  async guardCall(entry: RegistrationEntry, args: unknown[], invoke: () => Promise<unknown>): Promise<unknown> {
    const isGate = entry.event?.kind === "gate" && this.#owner.has(entry.event.guards ?? ["guard"]);
    if (isGate) this.#block();
    const call: Call = { entry, args };
    this.#running.add(call);
    const result = await invoke().finally(() => this.#running.delete(call));
    if (isGate) this.#block(call.refusal);
    return result;
  }

  #block(refusal = this.#refusal): undefined {
    if (!refusal) return;
    const error = this.#errorFor(refusal);
    if (refusal === this.#refusal) this.#onRefused?.(error);
    throw error;
  }

  #errorFor(refusal: Denial): PiError {
    const { code, message, hint } = denialError(refusal);
    const canIgnore = this.#owner.allowance.asks && refusal.capability !== "full" && !refusal.voidGrant;
    const advice = canIgnore ? `${hint}. Add --ignore to let it guard without. In a session, /reload then.` : hint;
    return new PiError(code, `${message}. As a guard that may lack its rules, it lets nothing through`, advice);
  }
}
