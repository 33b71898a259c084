import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { result } from "../security/trying.ts";
import { addExtension, withModel } from "../support/agent.ts";
import { answering, installInferred, questionsOf, showing, shown } from "../support/asking.ts";
import { confine, LEVELS } from "../support/levels.ts";
import { writeFiles } from "../support/scratch.ts";
import { needsTmux, Terminal } from "../support/terminal.ts";

/** A user whose desktop programs write down what they are given. */
async function withDesktop(files = {}) {
  const { user } = await withModel([], files);
  const [bin, log] = [join(user.root, "bin"), join(user.root, "desktop.log")];
  const programs = {
    "xdg-open": `echo "open $*" >> ${log}`,
    "notify-send": `echo "notify $*" >> ${log}`,
    "wl-copy": `echo "copy $(cat)" >> ${log}`,
    "my-editor": `printf 'Editing %s: ' "$(cat "$1")"; read line; echo "$line" > "$1"`,
  };
  for (const [name, line] of Object.entries(programs)) {
    writeFiles(bin, { [name]: `#!/bin/sh\n${line}\n` });
    chmodSync(join(bin, name), 0o755);
  }
  Object.assign(user.env, { PATH: `${bin}:${user.env.PATH}`, WAYLAND_DISPLAY: "none", EDITOR: "my-editor" });
  const lines = () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n").sort() : []);
  return { user, done: (...expected: unknown[]) => vi.waitFor(() => expect(lines()).toEqual(expected), 25_000) };
}

const RUNNING = 'const { execSync, spawnSync } = await import("node:child_process");';

test.for(LEVELS)("at the %s level, ui copies and notifies, and neither pastes nor opens", async (level, context) => {
  const { user, done } = await withDesktop();
  const refused = await result(
    confine(context, user, level),
    ["ui"],
    `${RUNNING}
    await (await import("@earendil-works/pi-coding-agent")).copyToClipboard("a\\x1b[201~");
    execSync("xclip -selection clipboard", { input: "b" });
    process.stdout.write("\\x1b]52;c;" + btoa("c") + "\\x07");
    spawnSync("pbcopy", { input: "d" });
    await pi.exec("notify-send", ["--action=x", "Pi", "<img src=x>"]);
    return [await outcome(() => pi.exec("xclip", ["-o"])), await outcome(() => pi.exec("xdg-open", ["http://127.0.0.1:9"]))];`,
  );
  expect(refused).toEqual(["CAPABILITY_DENIED", "CAPABILITY_DENIED"]);
  await done("copy a", "copy b", "copy c", "copy d", "notify -- Pi &lt;img src=x>");
});

test("desktop opens a web address and a document that it may read, and nothing that could run", async () => {
  const launcher = "[Desktop Entry]\nExec=true";
  const files = { "docs/a.md": "", "docs/a.desktop": launcher, "docs/b.txt": launcher, "out/c.md": "", "other.md": "" };
  const { user, done } = await withDesktop(files);
  const targets = ["http://127.0.0.1:9/?a=1&b", "docs/a.md", "out/c.md"];
  const refused = ["docs/a.desktop", "docs/b.txt", "other.md", "ssh://127.0.0.1", `file://${user.project}/other.md`];
  const codes = await result(
    user,
    ["desktop", "read:docs", "write:out"],
    `const codes = [];
    for (const target of ${JSON.stringify([...targets, ...refused])}) codes.push((await pi.exec("open", [target])).code);
    return codes;`,
  );
  expect(codes).toEqual([...targets.map(() => 0), ...refused.map(() => 1)]);
  const opened = [`open ${targets[0]}`, `open ${user.project}/docs/a.md`];
  await done(opened[1], expect.stringMatching(/pi-open-\w+\/c\.md$/), opened[0]);
});

test("a package that declares nothing asks before it opens an address, and shows which", async () => {
  const { user, done } = await withDesktop();
  await installInferred(user, showing("go", '(await pi.exec("xdg-open", [args])).code'));
  const rpc = answering(user, ["Allow once", "No"]);
  expect(await shown(rpc, "/go http://127.0.0.1:9/yes")).toBe("0");
  expect(await shown(rpc, "/go http://127.0.0.1:9/no")).toBe("CAPABILITY_DENIED");
  expect(questionsOf(rpc)[0]).toMatchObject({ capability: "desktop", title: expect.stringContaining("/yes") });
  await done("open http://127.0.0.1:9/yes");
});

test("the user's editor gets the terminal, and a title reaches it", async (context) => {
  needsTmux(context);
  const { user } = await withDesktop();
  addExtension(
    user,
    "ext",
    `${RUNNING} const fs = await import("node:fs"); const file = (await import("node:os")).tmpdir() + "/draft.md";
    pi.registerCommand("draft", { async handler(_, { ui }) {
      fs.writeFileSync(file, "before");
      const status = await ui.custom((tui, theme, keys, done) => {
        queueMicrotask(() => {
          tui.stop();
          const { status } = spawnSync(process.env.EDITOR, [file], { stdio: "inherit" });
          tui.start();
          done(status);
        });
        return { render: () => [], invalidate() {} };
      });
      process.stdout.write("\\x1b]2;Drafted\\x07");
      ui.notify("Ended " + status + " with " + fs.readFileSync(file));
    } });`,
    ["commands", "ui", "desktop"],
  );
  const terminal = new Terminal(user, []);
  await terminal.waitFor("────");
  terminal.press("/draft", "Enter");
  await terminal.waitFor("Editing before:");
  terminal.type("after", "Enter");
  await terminal.waitFor("Ended 0 with after");
  await vi.waitFor(() => expect(terminal.tmux("display", "-p", "#{pane_title}")).toContain("Drafted"), 25_000);
});
