import type { Settings } from "@pi-market/core/config/settings-schema";

/** The user's own editor. `own` are their settings without a project's. */
export function editorCommand(own: Settings): string {
  const { VISUAL, EDITOR } = process.env;
  return own.externalEditor || VISUAL || EDITOR || (process.platform === "win32" ? "notepad" : "nano");
}
