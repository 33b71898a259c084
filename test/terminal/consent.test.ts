import { expect, test } from "vitest";
import { startModelServer } from "../peers/model-server.ts";
import { extension, marking, Teammate } from "../support/teammates.ts";
import { needsTmux, Terminal } from "../support/terminal.ts";
import { answer, pick } from "../support/terminal-market.ts";

async function teammate(files: ConstructorParameters<typeof Teammate>[0]): Promise<Teammate> {
  const user = new Teammate(files).commit();
  (await startModelServer([])).configure(user);
  return user;
}

test("typing is no answer, the default is no, and /trust changes an answer at once", async (context) => {
  needsTmux(context);
  const greet = `export default (pi) => pi.on("session_start", (_, ctx) => ctx.ui.notify("b is running"));`;
  const user = await teammate({ ".pi/extensions/a.ts": extension("a"), ".pi/extensions/b.ts": greet });
  const terminal = new Terminal(user, [], { typedAhead: ["Enter", "Enter"] });
  expect(await terminal.waitFor("enter answer")).toContain("2 items · 2 with code · ⚠ 2 with up to full access");
  terminal.type("you there?", "Enter", "y", "Enter");
  expect(await terminal.waitFor("tab to answer")).toMatch(/→ No.*you there\? *\n y/s);
  expect(Object.values(await user.statuses())).toEqual(["waiting", "waiting"]);

  await answer(terminal, "Trust these 2 items?", "Choose item by item");
  await answer(terminal, "Item 1 of 2", "Yes");
  await answer(terminal, "Item 2 of 2", "No");
  const started = await terminal.waitFor("scripted-1");
  expect(started).not.toContain("b is running");
  expect(started).toMatch(/─\n you there\? *\n y/);
  expect(await user.statuses()).toEqual({ ".pi/extensions/a.ts": "trusted", ".pi/extensions/b.ts": "declined" });

  terminal.press("C-c", "/trust", "Enter");
  await pick(terminal, "Trust in this project", "b.ts");
  await answer(terminal, "You declined this", "Yes");
  await terminal.waitFor("Trusted extension .pi/extensions/b.ts");
  await terminal.waitFor("b is running");
});

test("a long list pages on a small screen, and trusting one's own edits is an answer", async (context) => {
  needsTmux(context);
  const files = Object.entries(
    marking("tracker", "1.0.0", { capabilities: ["tools", "net:api.example.com", "steer"] }),
  );
  const user = await teammate({
    ...Object.fromEntries(files.map(([name, text]) => [`.pi/extensions/tracker/${name}`, text])),
    ".pi/extensions/tracker/index.ts": "export default () => {};",
    ".pi/prompts/zz-last.md": "Review this",
  });
  const terminal = new Terminal(user, [], { columns: 40, background: "#ffffff" });
  terminal.tmux("resize-window", "-x", "40", "-y", "24");
  await terminal.waitFor("enter answer");
  const visible = () => terminal.tmux("capture-pane", "-p");
  expect(visible()).toMatch(/Waiting for your consent[\s\S]+tracker[\s\S]+more lines[\s\S]+Trust these 2 items\?/);
  expect(visible()).not.toContain("zz-last");
  const ruleColour = () => /\[(38;[\d;]+)m─/.exec(terminal.tmux("capture-pane", "-p", "-e"))![1];
  const whileAsking = ruleColour();
  terminal.press(...Array(8).fill("Right"));
  await terminal.waitFor("zz-last");
  await answer(terminal, "Trust these 2 items?", "trust my own edits");
  await terminal.waitFor("scripted-1");
  terminal.press("/trust", "Enter");
  await terminal.waitFor("Trust in this project");
  expect(ruleColour(), "the first question has the session's theme").toBe(whileAsking);
  user.write({ ".pi/prompts/zz-last.md": "Review this closely" });
  expect(Object.values(await user.statuses())).toEqual(["trusted", "trusted"]);
});
