// Reads what a command line asks of the desktop. pi then does that in its own way, and runs no line that it was handed.
import { basename } from "node:path";

export type DesktopRequest =
  /** With no text, the program's input is copied. */
  | { kind: "copy"; text?: string }
  | { kind: "notify"; title: string; body: string }
  | { kind: "open"; target: string }
  | { kind: "edit"; file: string }
  /** `query` is one of the fixed command lines that tell whether the desktop is dark. */
  | { kind: "appearance"; query: string[] };

type Reader = (args: string[]) => DesktopRequest | undefined;

const COMMON_EDITORS = "vi vim nvim nano pico micro emacs hx notepad".split(" ");

const programName = (command: string): string => basename(command.replaceAll("\\", "/")).replace(/\.exe$/i, "");

/** The arguments that are no option, nor the value of one that `takesValue` matches. */
function operands(args: string[], takesValue?: RegExp): string[] {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const isOperand = (arg: string, at: number): boolean => !arg.startsWith("-") && !takesValue?.test(args[at - 1] ?? "");
  return [...args.slice(0, end).filter(isOperand), ...args.slice(end + 1)];
}

/** Any other argument could make it read the clipboard, or a file. */
const copyWith =
  (known: RegExp): Reader =>
  (args) =>
    args.every((arg) => known.test(arg)) ? { kind: "copy" } : undefined;

const copyOperands: Reader = (args) => ({ kind: "copy", text: operands(args, /^(-t|--type)$/).join(" ") || undefined });

/** With options such as `open -a`, the caller would choose the program. */
const openOne: Reader = (args) => {
  const [target, ...more] = args.filter((arg) => !/^(-[Rg]|--background|--)$/.test(arg));
  return target && more.length === 0 && !target.startsWith("-") ? { kind: "open", target } : undefined;
};

const start: Reader = (args) => openOne(args.filter((arg) => !/^(""|\/b)?$/i.test(arg)));

function appleScript([flag, script = "", ...more]: string[]): DesktopRequest | undefined {
  const text = (after: string): string | undefined =>
    new RegExp(`${after} +"((?:[^"\\\\]|\\\\.)*)"`).exec(script)?.[1]?.replace(/\\(.)/g, "$1");
  const body = flag === "-e" && more.length === 0 ? text("^\\s*display notification") : undefined;
  return body === undefined ? undefined : { kind: "notify", title: text("with title") ?? "", body };
}

/** As the `open` package calls it on Windows. */
function powerShell(args: string[]): DesktopRequest | undefined {
  if (args.at(-2) !== "-EncodedCommand") return undefined;
  const [, , target] =
    /^Start (["'])([^"']+)\1$/.exec(Buffer.from(args.at(-1) ?? "", "base64").toString("utf16le")) ?? [];
  return target ? { kind: "open", target } : undefined;
}

/** In a sandbox these cannot see the user's settings, and would answer with the defaults. */
const APPEARANCE_QUERIES = [
  /^gsettings get org\.gnome\.desktop\.interface (color-scheme|gtk-theme|accent-color)$/,
  /^dconf read \/org\/gnome\/desktop\/interface\/(color-scheme|gtk-theme|accent-color)$/,
  /^kreadconfig[56] --group General --key ColorScheme$/,
];

const READERS: Record<string, Reader> = {
  pbcopy: copyWith(/^(-pboard|general)$/),
  clip: copyWith(/^$/),
  xclip: copyWith(/^(-sel\w*|-i|-in|c|clip\w*|primary)$/),
  xsel: (args) =>
    args.some((arg) => /^(--input|-b?ib?)$/.test(arg))
      ? copyWith(/^(--input|--clipboard|--primary|-[bip]+)$/)(args)
      : undefined,
  "wl-copy": copyOperands,
  "termux-clipboard-set": copyOperands,
  "notify-send"(args) {
    const [title, body = ""] = operands(args, /^(-[utaichAr]|--(urgency|expire-time|app-name|icon|category|hint))$/);
    return title === undefined ? undefined : { kind: "notify", title, body };
  },
  "terminal-notifier"(args) {
    const value = (name: string): string => (args.includes(name) && args[args.indexOf(name) + 1]) || "";
    return { kind: "notify", title: value("-title"), body: value("-message") };
  },
  osascript: appleScript,
  "xdg-open": openOne,
  open: openOne,
  wslview: openOne,
  explorer: openOne,
  "sensible-browser": openOne,
  gio: ([verb, ...args]) => (verb === "open" ? openOne(args) : undefined),
  rundll32: ([entry, ...args]) => (entry === "url.dll,FileProtocolHandler" ? openOne(args) : undefined),
  start,
  cmd: ([flag = "", verb, ...args]) => (/^\/c$/i.test(flag) && verb === "start" ? start(args) : undefined),
  powershell: powerShell,
};

/** `editors` are the command lines that the user has named as their editor. */
export function desktopRequest([command = "", ...args]: string[], editors: string[]): DesktopRequest | undefined {
  const name = programName(command);
  const named = editors.flatMap((line) => [line, line.split(" ")[0] ?? ""]).map(programName);
  const file = args.at(-1);
  const isEditor = named.includes(name) || COMMON_EDITORS.includes(name);
  if (isEditor && file && !/^[-+]/.test(file)) return { kind: "edit", file };
  const line = [name, ...args].join(" ");
  if (APPEARANCE_QUERIES.some((query) => query.test(line))) return { kind: "appearance", query: line.split(" ") };
  return Object.hasOwn(READERS, name) ? READERS[name]?.(args) : undefined;
}
