import { childProcess, helperEnv, programPath, windowsProgram } from "../base/helper-programs.ts";

const OPENERS: Record<string, [string, ...string[]]> = {
  darwin: ["open"],
  win32: [windowsProgram("rundll32"), "url.dll,FileProtocolHandler"],
};

/** The program that shows an address or a file, with its first arguments. */
export const systemOpener = (): [string, ...string[]] => OPENERS[process.platform] ?? ["xdg-open"];

/** The address in its normal form, where it is a web page's. Any other scheme can start a program. */
export function webAddress(url: string): string | undefined {
  const parsed = URL.parse(url);
  return parsed && /^https?:$/.test(parsed.protocol) ? parsed.href : undefined;
}

/** Tries to show a web page in the user's browser, which may be absent: print the address too. False if it is none. */
export function openBrowser(url: string): boolean {
  const address = webAddress(url);
  if (!address) return false;
  const [command, ...args] = process.env.BROWSER ? [process.env.BROWSER] : systemOpener();
  try {
    childProcess()
      .spawn(programPath(command), [...args, address], { env: helperEnv(), stdio: "ignore", detached: true })
      .on("error", () => {})
      .unref();
  } catch {
    // There is no such program.
  }
  return true;
}
