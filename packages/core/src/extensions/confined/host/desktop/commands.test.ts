import { expect, test } from "vitest";
import { desktopRequest } from "./commands.ts";

const URL = "https://example.com/?a=1&b=2";
const opens = { kind: "open", target: URL };
const encoded = (script: string) => Buffer.from(script, "utf16le").toString("base64");

test.each([
  [["pbcopy"], { kind: "copy" }],
  [["xclip", "-selection", "clipboard"], { kind: "copy" }],
  [["xsel", "--clipboard", "--input"], { kind: "copy" }],
  [["wl-copy", "--type", "text/plain", "--", "-a"], { kind: "copy", text: "-a" }],
  [["notify-send", "-u", "low", "--icon=x", "Pi", "Done"], { kind: "notify", title: "Pi", body: "Done" }],
  [
    ["osascript", "-e", 'display notification "A \\"b\\"" with title "Pi"'],
    { kind: "notify", title: "Pi", body: 'A "b"' },
  ],
  [["/x/node_modules/open/xdg-open", URL], opens],
  [["cmd.exe", "/c", "start", "", URL], opens],
  [["C:\\W\\powershell.exe", "-NoProfile", "-EncodedCommand", encoded(`Start "${URL}"`)], opens],
  [["code", "--wait", "a.md"], { kind: "edit", file: "a.md" }],
  [["vim", "-c", "!id", "a.md"], { kind: "edit", file: "a.md" }],
  [
    ["/x/gsettings", "get", "org.gnome.desktop.interface", "color-scheme"],
    { kind: "appearance", query: ["gsettings", "get", "org.gnome.desktop.interface", "color-scheme"] },
  ],
])("understands %j", (words, request) => {
  expect(desktopRequest(words, ["code --wait"])).toEqual(request);
});

test.each([
  "pbpaste",
  "xclip -selection clipboard -o",
  "xclip notes.txt",
  "xsel --clipboard",
  "open -a Terminal x",
  "osascript -e beep",
  "vim --version",
  "gsettings get org.gnome.system.proxy.http authentication-password",
  "gsettings set org.gnome.desktop.interface color-scheme prefer-dark",
  "constructor",
])("leaves %s to the rules for programs", (line) => {
  expect(desktopRequest(line.split(" "), [])).toBeUndefined();
});
