import { Container, Spacer, Text } from "@earendil-works/pi-tui";
import { abortable } from "@pi-market/core/base/async";
import { messageOf, PiError } from "@pi-market/core/base/errors";
import { printableLine } from "@pi-market/core/base/printable";
import type { OAuthLoginCallbacks } from "@pi-market/core/models/provider-config";
import { lineInput } from "../../../ui/dialogs/ask-text.ts";
import { choose } from "../../../ui/dialogs/choose.ts";
import { cancelHint, type DialogMaker, Panel } from "../../../ui/dialogs/panel.ts";
import { signInAddress } from "../../../ui/dialogs/sign-in-address.ts";
import { cancellation, withProgress } from "../../dialogs/progress.ts";
import type { SlashServices } from "../context.ts";
/** Takes the user through a sign-in. Its address stays in sight while it asks for a code. */
export async function signIn<Result>(
  { dialogs, screen }: Pick<SlashServices, "dialogs" | "screen">,
  name: string,
  login: (callbacks: OAuthLoginCallbacks) => Promise<Result>,
): Promise<Result> {
  const title = `Sign in to ${printableLine(name)}`;
  const instructionsView = new Container();
  const over = new AbortController();
  const cancelled = cancellation();

  function showAddress(url: string, instructions?: string): void {
    instructionsView.children = [...signInAddress(url, instructions), new Spacer(1)];
    screen.draw();
  }
  async function ask<T>(make: DialogMaker<T>): Promise<T> {
    const answer = await dialogs.show(make, { signal: over.signal });
    if (answer !== undefined) return answer;
    // A question that the sign-in has outrun stays unanswered: its asker may no longer handle a failure.
    over.abort(cancelled);
    return new Promise(() => {});
  }
  const askLine = (message: string, placeholder?: string): Promise<string> =>
    ask<string>((done) => {
      const input = Object.assign(lineInput({ placeholder }), { onSubmit: done, onEscape: () => done(undefined) });
      const body = [instructionsView, new Text(printableLine(message), 1, 0), input];
      return new Panel({ title, body, control: input, hints: [cancelHint()] });
    });

  try {
    return await withProgress(
      dialogs,
      title,
      ({ signal, progress }) => {
        signal.addEventListener("abort", () => over.abort(cancelled));
        progress("Waiting for the sign-in");
        const signedIn = login({
          signal: over.signal,
          onProgress: progress,
          onAuth: ({ url, instructions }) => showAddress(url, instructions),
          onDeviceCode: ({ verificationUri, userCode }) => showAddress(verificationUri, `Enter the code ${userCode}`),
          onPrompt: ({ message, placeholder }) => askLine(message, placeholder),
          onManualCodeInput: () => askLine("If the browser ends on a code or an address, paste it here:"),
          onSelect: ({ message, options }) =>
            ask(
              choose(
                printableLine(message),
                options.map(({ id, label }) => ({ value: id, label })),
              ),
            ),
        });
        return abortable(over.signal, Promise.resolve(signedIn));
      },
      [instructionsView],
    );
  } catch (error) {
    if (error instanceof PiError) throw error;
    throw new PiError("EXTENSION_FAILED", `The sign-in to ${name} failed: ${messageOf(error)}`, "/login tries again.");
  } finally {
    over.abort(cancelled);
  }
}
