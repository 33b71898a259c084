import { type Choice, choose } from "../../ui/dialogs/choose.ts";
import type { Dialogs } from "./dialogs.ts";

/** What it runs resolves to true to end the menu, and to false to come back to it. */
export type MenuItem = Choice<() => Promise<boolean>>;

/** Resolves to false where the user leaves it. */
export async function showMenu(dialogs: Dialogs, title: string, items: MenuItem[], filter?: string): Promise<boolean> {
  for (let selected = 0; ; ) {
    const run = await dialogs.show(choose(title, items, { selected, filter }));
    if (!run) return false;
    if (await run()) return true;
    selected = items.findIndex(({ value }) => value === run);
  }
}
