import { basename } from "node:path";
import { counted } from "@pi-market/core/base/printable";
import type { SessionInfo } from "@pi-market/core/session/listing";
import { askText } from "./ask-text.ts";
import { choose, chooseOrAct, confirm, type ListMaker } from "./choose.ts";

const UNITS = [
  ["y", 525_600],
  ["mo", 43_200],
  ["d", 1440],
  ["h", 60],
  ["m", 1],
] as const;

function age(date: Date): string {
  const minutes = (Date.now() - date.getTime()) / 60_000;
  const unit = UNITS.find(([, size]) => minutes >= size);
  return unit ? `${Math.floor(minutes / unit[1])}${unit[0]}` : "now";
}

const titleOf = ({ name, firstMessage }: SessionInfo): string => String(name ?? (firstMessage || "No prompt"));

interface SessionListOptions {
  /** Whether they are of all folders. */
  all: boolean;
  /** The file of the session in use. */
  open?: string;
  heading?: string;
  noMatch?: string;
  filter?: string;
  canRename?: boolean;
}

export function sessionList(sessions: readonly SessionInfo[], options: SessionListOptions) {
  const { all, open, heading = "Sessions", noMatch, filter = "", canRename = true } = options;
  const choices = sessions.map((info) => ({
    value: info,
    prefix: `${(info.path === open ? "✓" : age(info.modified)).padStart(3)}  `,
    label: titleOf(info),
    description: all ? basename(info.cwd ?? "") : counted(info.messageCount, "message"),
    search: `${info.id} ${info.allMessagesText}`,
  }));
  return chooseOrAct(
    `${heading} of ${all ? "all folders" : "this folder"}`,
    choices,
    {
      scope: ["tui.input.tab", all ? "this folder" : "all folders"],
      rename: canRename && ["app.session.rename", "rename"],
      remove: ["app.session.delete", "delete"],
    },
    { filter, selected: Number(sessions[0]?.path === open), noMatch, verbs: { confirm: "open" } },
  );
}

export const askSessionName = (info: SessionInfo) => askText("Name the session", { value: info.name });

export const confirmDeletion = (info: SessionInfo): ListMaker<boolean> =>
  confirm(`Delete "${titleOf(info).slice(0, 60)}" for good?`, "Delete it");

/** The prompts that a fork can start before. */
export function promptList<T>(
  prompts: readonly { value: T; text: string }[],
  selected = prompts.length - 1,
): ListMaker<T> {
  const choices = prompts.map(({ value, text }) => ({ value, label: text, search: text }));
  return choose("Fork from before a prompt", choices, { selected, filter: "" });
}
