import { deferred, MAX_TIMER_MS } from "@pi-market/core/base/async";
import type { DialogOptions } from "@pi-market/core/extensions/types/ui";
import { writeRecord } from "../../io/stdout.ts";

export type UiRequest = { method: string } & Record<string, unknown>;
type UiResponse = { id?: unknown; value?: unknown; confirmed?: unknown; cancelled?: unknown };

export function sendUiRequest(request: UiRequest, id: string = crypto.randomUUID()): void {
  writeRecord({ type: "extension_ui_request", id, ...request });
}

/** The questions that wait for the client's answer. */
export class Dialogs {
  readonly #open = new Map<
    unknown,
    { finish(response?: UiResponse): void; limit(ms: number, resend: boolean): void }
  >();
  #opened = deferred();
  #closed = false;
  #isClientGone = false;

  /** Resolves to nothing where the dialog is dismissed, by either side. */
  ask(request: UiRequest, { timeout, signal }: DialogOptions = {}): Promise<UiResponse | undefined> {
    const isClosed = request.askedBy === "pi" ? this.#isClientGone : this.#closed;
    if (isClosed || signal?.aborted) return Promise.resolve(undefined);
    return new Promise((resolve) => {
      const id = crypto.randomUUID();
      sendUiRequest({ ...request, timeout }, id);
      const finish = (response?: UiResponse): void => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", dismiss);
        this.#open.delete(id);
        if (this.#open.size === 0) this.#opened = deferred();
        resolve(response?.cancelled ? undefined : response);
      };
      const dismiss = (): void => finish();
      let timer = timeout ? setTimeout(dismiss, Math.min(timeout, MAX_TIMER_MS)) : undefined;
      const limit = (ms: number, resend: boolean): void => {
        if (!timer && resend) sendUiRequest({ ...request, timeout: ms }, id);
        timer ??= setTimeout(dismiss, ms);
      };
      signal?.addEventListener("abort", dismiss);
      this.#open.set(id, { finish, limit });
      this.#opened.resolve();
    });
  }

  /** An answer that comes too late, or to another's question, is dropped. */
  answer(response: UiResponse): void {
    this.#open.get(response.id)?.finish(response);
  }

  /** Resolves once any dialog is open. */
  whenOpen(): Promise<void> {
    return this.#opened.promise;
  }

  /** Gives a timeout to each open dialog that has none, and with `resend` sends it again under the same id. */
  limitAll(timeout: number, resend: boolean): void {
    for (const { limit } of this.#open.values()) limit(timeout, resend);
  }

  dismissAll(): void {
    for (const { finish } of [...this.#open.values()]) finish();
  }

  get closed(): boolean {
    return this.#closed;
  }

  /** Nobody is left to answer. */
  close(): void {
    this.#isClientGone = true;
    this.closeToExtensions();
  }

  /** pi is about to exit, and only its own questions may still hold that up. */
  closeToExtensions(): void {
    this.#closed = true;
    this.dismissAll();
  }
}
