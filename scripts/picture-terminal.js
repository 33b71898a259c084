// A scratch home with a project and a tmux of its own, for the README's pictures.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const inRepository = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

export function pictureTerminal(moreEnv = {}) {
  const home = mkdtempSync(join(tmpdir(), "pi-picture-"));
  const project = join(home, "shop");
  mkdirSync(project);
  execFileSync("git", ["init", "--quiet", "--initial-branch=main", project]);
  const env = { PATH: process.env.PATH, HOME: home, LANG: "C.UTF-8", COLORTERM: "truecolor", ...moreEnv };
  const tmux = (...args) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", join(home, "tmux"), ...args], { env, encoding: "utf8" });
  return {
    home,
    project,
    tmux,
    startPi(columns, ...args) {
      const pi = [process.execPath, inRepository("packages/cli/bin/pi.js"), ...args];
      tmux("new-session", "-d", "-x", columns, "-y", "60", "-c", project, ...pi);
    },
    async waitFor(isReady) {
      for (let tries = 0; tries < 1200; tries++) {
        const capture = tmux("capture-pane", "-p", "-e", "-N");
        if (isReady(capture)) return capture;
        await sleep(100);
      }
      throw new Error(`The screen is not as expected:\n${tmux("capture-pane", "-p")}`);
    },
    close() {
      // This ends tmux too. A pi that is left to exit would write to the folder while it is being removed.
      process.kill(Number(tmux("display-message", "-p", "#{pane_pid}")), "SIGKILL");
      rmSync(home, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
