import { type Component, Loader } from "@earendil-works/pi-tui";
import type { Report } from "@pi-market/core/base/diagnostic";
import { messageOf, PiError } from "@pi-market/core/base/errors";
import { printableLine } from "@pi-market/core/base/printable";
import { cancelHint, type DialogMaker, Panel } from "../../ui/dialogs/panel.ts";
import { keybindings } from "../../ui/keys/bindings.ts";
import { themeColor } from "../../ui/theme/component-themes.ts";
import type { Dialogs } from "./dialogs.ts";

interface Task {
  signal: AbortSignal;
  progress(message: string): void;
}

export const cancellation = (): PiError => new PiError("CANCELLED", "Cancelled, so nothing has changed", "");

export const isCancellation = (error: unknown): boolean =>
  error instanceof PiError && (error.code === "CANCELLED" || error.code === "CONSENT_DECLINED");

/** Leaving a question or a download is no error. */
export async function cancellable(report: Report, work: () => Promise<unknown>): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (!isCancellation(error)) throw error;
    report({ level: "info", message: `${messageOf(error)}.` });
  }
}

/**
 * Shows how far `work` is. Escape gives the editor back at once and fires the signal. The result is still that of the
 * work, since a change that was already being recorded goes through.
 */
export async function withProgress<T>(
  dialogs: Dialogs,
  title: string,
  work: (task: Task) => Promise<T>,
  above: Component[] = [],
): Promise<T> {
  const [cancel, ended] = [new AbortController(), new AbortController()];
  let progress: Task["progress"] = () => {};
  const make: DialogMaker<never> = (done, tui) => {
    const loader = new Loader(tui, themeColor("accent"), themeColor("muted"), "Working");
    progress = (message) => loader.setMessage(printableLine(message, 300));
    const control: Component = {
      render: (width) => loader.render(width).slice(1),
      invalidate: () => loader.invalidate(),
      handleInput: (data) => void (keybindings.matches(data, "tui.select.cancel") && done(undefined)),
    };
    const panel = new Panel({ title, body: [...above, control], control, hints: [cancelHint()] });
    return Object.assign(panel, { dispose: () => loader.stop() });
  };
  void dialogs.show(make, { signal: ended.signal }).then(() => {
    if (!ended.signal.aborted) cancel.abort(cancellation());
  });
  try {
    return await work({ signal: cancel.signal, progress: (message) => progress(message) });
  } catch (error) {
    throw cancel.signal.aborted ? cancel.signal.reason : error;
  } finally {
    ended.abort();
  }
}
