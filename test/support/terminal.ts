import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { onTestFinished, type TestContext, vi } from "vitest";
import { needsProgram } from "./programs.ts";
import { scratch, writeFiles } from "./scratch.ts";
import type { RunOptions, User } from "./user.ts";

export const needsTmux = (context: Pick<TestContext, "skip">): void => needsProgram(context, "tmux");

interface TerminalOptions extends RunOptions {
  columns?: number;
  background?: string;
  /** Keys that are in the terminal before pi has started. */
  typedAhead?: string[];
}

/** The built CLI in a real terminal, on a tmux server of its own. Lasts for the running test. */
export class Terminal {
  readonly #socket = join(scratch(), "tmux");
  readonly #env: RunOptions["env"];

  constructor(
    user: User,
    args: string[],
    { cwd = user.project, env, columns = 80, background, typedAhead }: TerminalOptions = {},
  ) {
    this.#env = { ...user.env, LANG: "C.UTF-8", ...env };
    // The shell outlives pi, to keep the screen and show the exit code.
    const command = ["sh", "-c", 'trap : INT; "$@"; echo "[exit $?]"; exec sleep 600', "sh", user.node, user.bin];
    const paper = background ? ["set", "-g", "window-style", `bg=${background}`, ";"] : [];
    this.tmux(
      "set",
      "-g",
      "history-limit",
      "10000",
      ";",
      ...paper,
      "new-session",
      "-d",
      "-x",
      `${columns}`,
      "-y",
      "50",
      "-c",
      cwd,
      ...command,
      ...args,
      ...(typedAhead ? [";", "send-keys", ...typedAhead] : []),
    );
    onTestFinished(() => void this.tmux("kill-server"));
  }

  tmux(...args: string[]): string {
    return execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", this.#socket, ...args], {
      env: this.#env,
      encoding: "utf8",
    });
  }

  /** All that has been drawn, without colour. */
  screen(): string {
    return this.tmux("capture-pane", "-p", "-S", "-").trimEnd();
  }

  /** Keys by tmux's names, such as `y`, `Enter` or `C-c`. Like a person, it waits while a dialog shows that it is not ready. */
  press(...keys: string[]): void {
    const mark = keys[0] === "Enter" ? " ⋯" : " ⋯ wait";
    const deadline = Date.now() + 25_000;
    while (this.tmux("capture-pane", "-p").includes(mark) && Date.now() < deadline)
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
    this.type(...keys);
  }

  /** The same, without a look at the screen. */
  type(...keys: string[]): void {
    this.tmux("send-keys", ...keys);
  }

  /** As a terminal pastes: in brackets, with carriage returns. */
  paste(text: string): void {
    const file = join(writeFiles(scratch(), { text }), "text");
    this.tmux("load-buffer", file, ";", "paste-buffer", "-p");
  }

  waitFor(text: string): Promise<string> {
    const look = () => {
      const screen = this.screen();
      if (!screen.includes(text)) throw new Error(`No "${text}" on the screen:\n${screen}`);
      // tmux can be caught halfway through a large frame, before the lines below the text.
      const whole = this.screen();
      return whole.includes(text) ? whole : screen;
    };
    return vi.waitFor(look, { timeout: 25_000, interval: 50 });
  }

  async exitCode(): Promise<number> {
    return Number(/\[exit (\d+)\]/.exec(await this.waitFor("[exit "))![1]);
  }
}
