import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { shellWord } from "./shell-word.ts";

test("a shell reads each word back as it was, and a plain one has no quotes", () => {
  const words = ["", "a b", "it's", "a\\b", "$HOME", "~", "*", "=ls", "café", "@acme/x@1.0,net:a.b"];
  const printed = execFileSync("sh", ["-c", `printf '%s\\n' ${words.map(shellWord).join(" ")}`], { encoding: "utf8" });
  expect(printed).toBe(`${words.join("\n")}\n`);
  expect(shellWord("@acme/x@1.0,net:a.b")).toBe("@acme/x@1.0,net:a.b");
});
