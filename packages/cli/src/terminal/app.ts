import { getCapabilities } from "@earendil-works/pi-tui";
import { deferred } from "@pi-market/core/base/async";
import type { Report } from "@pi-market/core/base/diagnostic";
import { withHelperEnv } from "@pi-market/core/base/helper-programs";
import { readSettings } from "@pi-market/core/config/settings";
import type { InlineExtension } from "@pi-market/core/extensions/types/api";
import type { Runtime } from "@pi-market/core/runtime/runtime";
import { describeExtensionError, type SessionEvent } from "@pi-market/core/runtime/session-events";
import { abortUserBash } from "@pi-market/core/runtime/user-bash";
import { createRuntime, type ModeOptions } from "../host/session/create-runtime.ts";
import type { Invocation } from "../host/session/invocation.ts";
import { themeExtension } from "../host/session/themes.ts";
import { report } from "../io/report.ts";
import { enableExternalEditor } from "../ui/dialogs/ask-text.ts";
import { setConfiguredTheme } from "../ui/theme/current.ts";
import { enableHighlighting } from "../ui/theme/lazy-highlight.ts";
import { Dialogs } from "./dialogs/dialogs.ts";
import { terminalDrawing, terminalUi } from "./extension-ui/ui.ts";
import { PromptEditor } from "./input/prompt-editor.ts";
import { Screen } from "./screen/screen.ts";
import { Footer } from "./views/footer.ts";
import { Header } from "./views/header.ts";
import { Transcript } from "./views/transcript.ts";
import type { View } from "./views/view.ts";
import { reportErrors } from "./views/view.ts";
import { Working } from "./views/working.ts";

/** Joins the views to the runtime, whose events are all that they hear of the agent. */
export class App {
  readonly flags: Invocation["flags"];
  readonly runtime: Runtime;
  readonly screen = new Screen();
  readonly dialogs = new Dialogs(this.screen);
  readonly header = new Header(this);
  readonly transcript = new Transcript(this);
  readonly working = new Working(this.screen, (diagnostic) => this.report(diagnostic));
  readonly footer = new Footer(this);
  readonly editor = new PromptEditor(this);
  readonly quitting = deferred();
  readonly #views: View[] = [this.header, this.transcript, this.working, this.footer, this.editor];
  readonly #agentDir: string;
  /** Until then the command line may turn out to ask for something else, whose messages belong on stderr. */
  isInteractive = false;
  /** Resolves once the terminal has said what its background is. Unset until it is asked. */
  background: Promise<void> | undefined;

  constructor(invocation: Invocation) {
    this.flags = invocation.flags;
    this.#agentDir = invocation.locations.agentDir;
    // pi-tui asks `tmux`, by name, and remembers the answer.
    withHelperEnv(getCapabilities);
    this.screen.onPrinted = (text) => {
      if (text.trim()) this.report({ level: "info", message: text.trimEnd() });
    };
    enableHighlighting(() => this.screen.redraw());
    enableExternalEditor((field, command) =>
      reportErrors(this.report, async () =>
        (await import("./input/external-editor.ts")).openExternalEditor(this, field, command),
      ),
    );
    const options: ModeOptions = {
      mode: "tui",
      hasUI: true,
      ui: terminalUi(this),
      drawing: terminalDrawing(this),
      report: this.report,
      ask: async (...question) => (await this.#trustDialogs()).ask(...question),
      adopt: async (...packages) => (await this.#trustDialogs()).adopt(...packages),
      askCapability: async (prompt, signal) => {
        const { askCapability } = await import("./dialogs/capability.ts");
        await this.#openForQuestion();
        return askCapability(this.dialogs, prompt, signal);
      },
      // Named, so that it cannot pass for a notice of pi's own.
      onConfinedOutput: (name, text) => void process.stderr.write(text.replace(/^(?=.)/gm, () => `[${name}] `)),
      onShutdownRequest: () => void this.runtime.session.runner.waitForIdle().then(() => this.quit()),
      extensionFactories: () => [
        themeExtension(() => this.runtime.session, invocation.flags.useTheme),
        this.#sessionListener(),
      ],
    };
    this.runtime = createRuntime(invocation, options, (event) => this.#onEvent(event));
  }

  readonly report: Report = (diagnostic) => {
    if (this.isInteractive || this.screen.isOpen) this.transcript.notify(diagnostic);
    else report(diagnostic);
  };

  quit(): void {
    this.quitting.resolve();
  }

  openScreen(): void {
    this.screen.open();
    this.background ??= this.screen.followBackground();
  }

  /** The first question comes before any session, and has to be legible on the user's background all the same. */
  async #openForQuestion(): Promise<void> {
    if (this.background) return;
    setConfiguredTheme(this.flags.useTheme ?? (await readSettings(this.#agentDir)).settings.theme);
    this.openScreen();
    await this.background;
  }

  async #trustDialogs(): Promise<Pick<Required<ModeOptions>, "ask" | "adopt">> {
    const { gateInDialogs } = await import("./dialogs/consent-ui.ts");
    await this.#openForQuestion();
    return gateInDialogs(this.dialogs, this.report);
  }

  #onEvent(event: SessionEvent): void {
    if (event.type === "extension_error") this.report(describeExtensionError(event));
    for (const view of this.#views) view.onEvent?.(event);
    // A reply that is arriving asks for its own frames, at the pace that it can afford.
    if (event.type !== "message_update") this.screen.draw();
  }

  /** The session's own comings and goings are events for extensions, so the terminal listens as one. */
  #sessionListener(): InlineExtension {
    const first = { priority: Number.MAX_SAFE_INTEGER };
    const show = (): void => {
      for (const view of this.#views) view.onSession?.();
      this.screen.redraw();
    };
    const leave = (): Promise<void> => {
      for (const view of this.#views) view.onLeave?.();
      this.dialogs.dismissAll();
      return abortUserBash(this.runtime.session);
    };
    return {
      name: "terminal",
      builtin: true,
      factory(pi) {
        pi.on("session_start", show, first);
        pi.on("session_tree", show, first);
        pi.on("session_shutdown", leave, first);
      },
    };
  }
}
