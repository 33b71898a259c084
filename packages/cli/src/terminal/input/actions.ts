import { type EditorComponent, matchesKey } from "@earendil-works/pi-tui";
import { abortUserBash } from "@pi-market/core/runtime/user-bash";
import type { CustomEditor } from "../../ui/components/custom-editor.ts";
import { type AppAction, keybindings } from "../../ui/keys/bindings.ts";
import { keyText } from "../../ui/keys/hints.ts";
import { activeShortcuts } from "../../ui/keys/shortcuts.ts";
import { RemoteEditor } from "../../ui/remote/remote-editor.ts";
import { runSlashCommand } from "../slash/table.ts";
import { reportErrors } from "../views/view.ts";
import type { InputContext } from "./prompt-editor.ts";

/** Returns a function that tells whether its last call was within `ms`. */
function doublePress(ms: number): () => boolean {
  let last = Number.NEGATIVE_INFINITY;
  return () => {
    const double = performance.now() - last < ms;
    last = double ? Number.NEGATIVE_INFINITY : performance.now();
    return double;
  };
}

function stopWork({ runtime }: InputContext): Promise<unknown> {
  return Promise.all([runtime.interrupt(), abortUserBash(runtime.session)]);
}

function keyActions(ctx: InputContext): Record<AppAction, () => unknown> {
  const [secondEscape, secondClear] = [doublePress(500), doublePress(1500)];
  const command = (name: string) => () => runSlashCommand(ctx, name);
  const models = () => import("../slash/model.ts");
  const externalEditor = () => import("./external-editor.ts");
  const takeText = (): string => {
    const text = ctx.editor.getText();
    ctx.editor.setText("");
    return text;
  };
  const abort = (): Promise<unknown> => {
    ctx.editor.restoreQueued();
    return stopWork(ctx);
  };
  return {
    "app.interrupt": () => {
      const { runner, settings } = ctx.runtime.session;
      const stopping = abort();
      if (!runner.idle || ctx.editor.getText() || !secondEscape()) return stopping;
      const action = settings.doubleEscapeAction ?? "tree";
      return (action === "tree" || action === "fork") && runSlashCommand(ctx, action);
    },
    "app.clear": () => {
      if (ctx.editor.getText()) return ctx.editor.remember(takeText());
      if (secondClear()) return ctx.quit();
      if (ctx.runtime.session.runner.idle)
        ctx.report({ level: "info", message: `Press ${keyText("app.clear")} twice to quit` });
      return abort();
    },
    "app.exit": () => ctx.quit(),
    "app.tools.expand": () => {
      ctx.transcript.expanded = !ctx.transcript.expanded;
      ctx.screen.redraw();
    },
    "app.thinking.toggle": () => {
      ctx.transcript.hideThinking = !ctx.transcript.hideThinking;
      ctx.screen.redraw();
    },
    "app.suspend": async () => (await externalEditor()).suspend(ctx.screen),
    "app.editor.external": async () => (await externalEditor()).openExternalEditor(ctx, ctx.editor),
    "app.clipboard.pasteImage": async () => (await import("./paste-clipboard.ts")).pasteClipboard(ctx),
    "app.model.select": command("model"),
    "app.model.cycleForward": async () => (await models()).cycleModel(ctx, "forward"),
    "app.model.cycleBackward": async () => (await models()).cycleModel(ctx, "backward"),
    "app.thinking.cycle": async () => (await models()).cycleThinking(ctx),
    "app.message.followUp": () => ctx.editor.send(takeText(), "followUp"),
    "app.message.dequeue": () => ctx.editor.restoreQueued(),
    "app.message.copy": command("copy"),
    "app.session.new": command("new"),
    "app.session.resume": command("resume"),
    "app.session.tree": command("tree"),
    "app.session.fork": command("fork"),
  };
}

/** Runs the extension's shortcut that `data` is, if it is one. */
function runShortcut({ runtime: { session }, dialogs, screen }: InputContext, data: string): boolean {
  const shortcut = activeShortcuts(session).find(({ key }) => matchesKey(data, key));
  if (!shortcut) return false;
  if (session.runner.idle) dialogs.keys.expect("extension");
  const running = (async () => shortcut.value.run())().finally(() => screen.draw());
  session.inBackground(shortcut.owner, `the shortcut ${shortcut.key}`, running);
  return true;
}

/**
 * Gives pi's keys to an editor. A `CustomEditor` calls them itself, so that a subclass sees each key first. For any
 * other, the function that this returns takes them out of its input.
 */
export function bindKeys(
  ctx: InputContext,
  editor: EditorComponent &
    Partial<Pick<CustomEditor, "actionHandlers" | "onEscape" | "onCtrlD" | "onPasteImage" | "onExtensionShortcut">>,
): (data: string) => boolean {
  const actions = keyActions(ctx);
  const names = Object.keys(actions) as AppAction[];
  const run = (action: AppAction) => (): void =>
    void reportErrors(ctx.report, actions[action]).then(() => ctx.screen.draw());
  if (editor.actionHandlers instanceof Map) {
    editor.onEscape ??= run("app.interrupt");
    editor.onCtrlD ??= run("app.exit");
    editor.onPasteImage ??= run("app.clipboard.pasteImage");
    editor.onExtensionShortcut ??= (data) => runShortcut(ctx, data);
    for (const action of names) if (!editor.actionHandlers.has(action)) editor.actionHandlers.set(action, run(action));
    return () => false;
  }
  if (editor instanceof RemoteEditor) editor.onEscape = run("app.interrupt");
  return (data) => {
    if (runShortcut(ctx, data)) return true;
    const action = names.find((each) => keybindings.matches(data, each));
    if (!action || (action === "app.exit" && editor.getText())) return false;
    if (action === "app.interrupt" && editor instanceof RemoteEditor) return false;
    // With nothing to abort, Escape may mean something to the editor.
    const shared = action === "app.interrupt" && ctx.runtime.session.runner.idle;
    if (shared) void stopWork(ctx);
    else run(action)();
    return !shared;
  };
}
