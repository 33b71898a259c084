import { spawn } from "node:child_process";
import { findProgram, helperEnv } from "@pi-market/core/base/helper-programs";
import { hostServices } from "@pi-market/core/extensions/host-services";

function copiers(): [string, ...string[]][] {
  const { platform, env } = process;
  if (platform === "darwin") return [["pbcopy"]];
  if (platform === "win32") return [["clip"]];
  const offers: [string | undefined, [string, ...string[]]][] = [
    [env.TERMUX_VERSION, ["termux-clipboard-set"]],
    [env.WAYLAND_DISPLAY, ["wl-copy"]],
    [env.DISPLAY, ["xclip", "-selection", "clipboard"]],
    [env.DISPLAY, ["xsel", "--clipboard", "--input"]],
  ];
  return offers.flatMap(([present, command]) => (present ? [command] : []));
}

function pipeTo([name, ...args]: [string, ...string[]], text: string): Promise<boolean> {
  return new Promise((resolve) => {
    const program = findProgram(name);
    if (!program) return resolve(false);
    // These programs leave a child to hold the selection, which would keep an output pipe open.
    const child = spawn(program, args, { env: helperEnv(), stdio: ["pipe", "ignore", "ignore"], timeout: 5000 });
    child.on("error", () => resolve(false)).on("exit", (code) => resolve(code === 0));
    child.stdin.on("error", () => {}).end(text);
  });
}

/** Through the desktop's own program, or else the terminal (OSC 52). Rejects where there is neither. */
export async function copyToClipboard(text: string): Promise<void> {
  const host = hostServices();
  if (host) return host.copy(text);
  for (const command of copiers()) if (await pipeTo(command, text)) return;
  if (!process.stderr.isTTY) throw new Error("There is no clipboard: install wl-clipboard, xclip or xsel");
  process.stderr.write(`\x1b]52;c;${Buffer.from(text).toString("base64")}\x07`);
}
