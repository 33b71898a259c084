import { printable } from "../../../../base/printable.ts";
import type { HostLink } from "../../../host.ts";
import { type TerminalRequest, takeTerminalRequests } from "./terminal-requests.ts";

export type Copy = (text: string) => Promise<void>;

export const MAX_COPY = 16 * 1024 * 1024;
export const COPYING = "copying to the clipboard";

/** Writing to the clipboard, and messages to the terminal, for one confined process. */
export function serveDesktop({ owner, onFault }: HostLink, toClipboard: Copy) {
  async function copy(text: unknown): Promise<void> {
    owner.assertActive();
    await owner.whenAnswered(["ui"], COPYING);
    if (typeof text !== "string" || text.length > MAX_COPY) throw new TypeError("pi copies text, of up to 16 MB");
    // Pasted into a terminal, a control sequence could end the paste and run the rest.
    await toClipboard(text.split("\r").map(printable).join("\r"));
  }

  let hasRefused = false;
  async function show(requests: TerminalRequest[]): Promise<void> {
    if (hasRefused || owner.stale) return;
    await owner.whenAnswered(["ui"], "a title, notification, bell or copy through the terminal").catch((error) => {
      hasRefused = true;
      throw error;
    });
    const { writeToTerminal } = await import("./actions.ts");
    for (const request of requests) await ("copy" in request ? copy(request.copy) : writeToTerminal(request.sequence));
  }

  let shown: Promise<unknown> = Promise.resolve();
  /** Does what the control sequences in the process's output ask, in order. Returns the rest of it. */
  function filterOutput(printed: string): string {
    const { requests, rest } = takeTerminalRequests(printed);
    // Nothing fails for want of a bell, so a refusal is only reported.
    if (requests.length > 0) shown = shown.then(() => show(requests)).catch(onFault);
    return rest;
  }

  return { copy, filterOutput };
}
